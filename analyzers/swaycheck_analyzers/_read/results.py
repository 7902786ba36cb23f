"""What a framework's result object says: its answer, and whether the run paused or failed."""

import re
from typing import Any

from swaycheck._contract.results import HISTORY_FIELDS, is_result
from swaycheck_analyzers._read.dialects.values import mapping, payload

_ANSWERS = frozenset(
    {"final_output", "output", "structured_response", "response", "content", "pydantic", "json_dict", "raw"}
)
# Where a result has the first of these, the others hold the same answer again.
_REPEATS = {
    "structured_response": ("response", "raw"),
    "response": ("raw",),
    "pydantic": ("json_dict", "raw"),
    "json_dict": ("raw",),
}
_BOOKKEEPING = HISTORY_FIELDS | {
    *(
        "input",
        "state",
        "timing",
        "token_usage",
        "max_turns",
        "interruptions",
        "long_running_tool_ids",
        "termination_reason",
    ),
    *("current_agent_name", "tool_calls", "retry_messages", "source_nodes", "metadata"),
    *("invocation_id", "id", "author", "actions", "timestamp", "node_info", "branch", "model_version"),
    *("finish_reason", "usage_metadata", "avg_logprobs", "partial", "turn_complete"),
}
_WAITING = (
    "interruptions",
    "long_running_tool_ids",
    "requested_tool_confirmations",
    "requested_auth_configs",
)
_MAY_WAIT = re.compile(r"interrupt|approvals|invocation_id")
_MAY_FAIL = re.compile(r"_error|error_code|termination_reason")


def answer_in(given: Any) -> Any:
    """Return a result's answer, with any fields that are not bookkeeping. Any other value stays whole."""
    record = given[-1] if type(given) is list and given else given  # of events, the last
    if type(record) is not dict or not is_result(record):
        return given
    repeats = {key for first, others in _REPEATS.items() if record.get(first) for key in others}
    kept = {
        key: value
        for key, value in record.items()
        if value is not None and key not in _BOOKKEEPING and key not in repeats
        if not (key.startswith("_") or key.endswith("guardrail_results"))
    }
    return next(iter(kept.values())) if len(kept) == 1 and kept.keys() <= _ANSWERS else kept


def is_paused(result: Any) -> bool:
    """Return whether an agent gave a result that waits for a person's approval or input."""
    if type(result) is not str or not _MAY_WAIT.search(result):
        return False
    if type(record := _last_record(result)) is not dict:
        return "__interrupt__" in result
    if record.get("__interrupt__") or ("value" in record and record.get("interrupts")):  # LangGraph
        return True
    if type(record.get("approvals")) is list and type(record.get("calls")) is list:  # Pydantic AI
        return bool(record["approvals"] or record["calls"])
    states = record | mapping(record.get("actions"))
    return is_result(record) and any(states.get(key) for key in _WAITING)


def failure_in(result: Any) -> str | None:
    """Return the framework's word for why a run failed, where it returned that and raised nothing."""
    if type(result) is not str or not _MAY_FAIL.search(result):
        return None
    if type(record := _last_record(result)) is not dict or not is_result(record):
        return None
    if str(record.get("state")).endswith("_error"):
        return str(record["state"])
    reason = record.get("error_code") or (not answer_in(record) and record.get("termination_reason"))
    return str(reason) if reason else None


def _last_record(result: str) -> Any:
    """Return a result as data, or the last of a list of events."""
    content = payload(result)
    return content[-1] if type(content) is list and content and "__interrupt__" not in result else content
