"""Tool calls that a model writes as text, and the results that go back to it as text."""

import re
from typing import Any

from swaycheck_analyzers._read.dialects.values import mapping, structured, word
from swaycheck_analyzers._read.steps import Step, ToolCall

_HINT = re.compile(r"Action|<tool_call>|next_tool_name")
_NAMED = (
    # ReAct, as LangChain, LlamaIndex and CrewAI write it, and then as its paper does.
    re.compile(
        r"^Action ?\d{0,3}: ?(?P<name>[\w .-]{1,80})\s{1,8}Action ?\d{0,3} ?Input ?\d{0,3}:"
        r"(?P<given>.*?)(?=^(?:Observation|Thought|Final Answer)\b|\Z)",
        re.MULTILINE | re.DOTALL,
    ),
    re.compile(r"^Action ?\d{0,3}: ?(?P<name>\w{1,80})\[(?P<given>.{1,2000})\] *$", re.MULTILINE),
    re.compile(  # DSPy
        r"\[\[ ## next_tool_name ## \]\]\s{0,8}(?P<name>[\w.-]{1,80})\s{0,8}\[\[ ## next_tool_args ## \]\]"
        r"(?P<given>.*?)(?=\[\[ ## |\Z)",
        re.DOTALL,
    ),
)
_AS_JSON = re.compile(
    r"(?:^Action:\s{0,8}(?:```\w{0,8}\s{0,8})?|<tool_call>\s{0,8})(\{.*?)(?=```|</tool_call>|^Observation\b|\Z)",
    re.MULTILINE | re.DOTALL,
)
_FENCE = re.compile(r"\A```\w{0,8}|```\Z")
_ENDINGS = frozenset({"finish", "final answer", "none"})
_RESULT_START = re.compile(
    r"^Observation ?\d{0,3}:|<tool_response>|\[\[ ## observation_\d{1,4} ## \]\]", re.MULTILINE
)
_RESULT_END = re.compile(r"^Thought ?\d{0,3}:|</tool_response>|\[\[ ## |^Respond with ", re.MULTILINE)
_WINDOW = 8  # model calls; a tool may make some of its own before its result goes back


def calls_in(reply: str) -> list[ToolCall]:
    """Return the calls in a reply that has no tool calls of the provider's kind."""
    if not _HINT.search(reply):
        return []
    if match := next(filter(None, (pattern.search(reply) for pattern in _NAMED)), None):
        found = [(match["name"].strip(), structured(_FENCE.sub("", match["given"].strip()).strip()))]
    else:
        found = [_named_in(mapping(source)) for source in _AS_JSON.findall(reply)]
    return [ToolCall(None, name, given) for name, given in found if name and name.lower() not in _ENDINGS]


def _named_in(call: dict[str, Any]) -> tuple[str, Any]:
    given = call.get("arguments", call.get("action_input"))
    return "" if given is None else word(call.get("name") or call.get("action")) or "", given


def observations(turn: Step, later: list[Step], count: int) -> list[str]:
    """Return the results of a turn's `count` calls from a later call's text, or none if it has too few."""
    before = len(_results_in(turn))
    for model in later[:_WINDOW]:
        if model.parent_id == turn.parent_id and len(results := _results_in(model)) >= before + count:
            return results[-count:]
    return []


def _results_in(model: Step) -> list[str]:
    return [
        _RESULT_END.split(rest, maxsplit=1)[0].strip()
        for message in model.input_messages
        for rest in _RESULT_START.split(message.text)[1:]
    ]
