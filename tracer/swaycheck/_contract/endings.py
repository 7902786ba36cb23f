"""The ways in which providers say that a reply is no answer, for the tracer and the readers alike."""

from typing import Any, Literal

Shortfall = Literal["cut", "filtered", "error"]

_SPELLINGS: dict[Shortfall, str] = {
    "cut": "length max_tokens max_output_tokens model_length model_context_window_exceeded incomplete "
    "max_messages reasoning_deadline_exceeded",
    "filtered": "content_filter content_filtered refusal guardrail_intervened safety recitation language "
    "blocklist prohibited_content spii model_armor image_safety image_prohibited_content image_recitation "
    "error_toxic sensitive",
    "error": "error failed network_error malformed_function_call malformed_response malformed_tool_use "
    "malformed_model_output unexpected_tool_call too_many_tool_calls missing_thought_signature "
    "schema_enforcement_failed insufficient_system_resource",
}
_SHORTFALLS = {reason: kind for kind, reasons in _SPELLINGS.items() for reason in reasons.split()}
# Gateways turn a reason that they have no word for into "stop", and keep the provider's as the native one.
_REASON_KEYS = frozenset(
    {"finish_reason", "finishReason", "native_finish_reason", "stop_reason", "stopReason", "done_reason"}
)
# Where replies, and the objects that frameworks wrap around them, keep the reason. None holds content.
_HOLDERS = frozenset(
    {"choices", "candidates", "generations", "generation_info", "message", "kwargs", "data", "raw"}
    | {"response_metadata", "additional_kwargs", "provider_specific_fields"}
)
_FEEDBACK = frozenset({"promptFeedback", "prompt_feedback"})
_TELLING = _REASON_KEYS | _HOLDERS | _FEEDBACK | {"refusal", "status", "error", "error_code"}
_ERROR_BODY = frozenset(
    {"error", "type", "id", "object", "created", "model", "provider", "usage", "request_id", "user_id"}
    | {"status", "code", "message"}
)
_MAX_DEPTH = 8


def shortfall_of(reason: object) -> Shortfall | None:
    """Return what a finish reason such as `length` or `FinishReason.SAFETY` means, or None if all is well."""
    return _SHORTFALLS.get(reason.rpartition(".")[2].lower()) if isinstance(reason, str) else None


def is_error_body(reply: dict[str, Any]) -> bool:
    """Return whether a reply holds an error and nothing that a model wrote."""
    if not reply.get("error") or isinstance(reply.get("message"), dict):
        return False
    return _ERROR_BODY.issuperset(key for key, value in reply.items() if value)


def bad_ending(reply: object, depth: int = 0) -> str | None:
    """Return the reason why a reply in any provider's shape is no answer, going by its first choice."""
    if depth > _MAX_DEPTH:
        return None
    if isinstance(reply, list | tuple):
        return bad_ending(reply[0], depth + 1) if reply else None
    if not isinstance(reply, dict) or _TELLING.isdisjoint(reply):
        return None
    for key, value in reply.items():
        if key not in _TELLING or not value:
            continue
        if key in _HOLDERS:
            reason = bad_ending(value, depth + 1)
        else:
            reason = _stated_reason(reply, key, value, is_nested=depth > 0)
        if reason:
            return reason
    return None


def _stated_reason(reply: dict[str, Any], key: str, value: Any, *, is_nested: bool) -> str | None:
    if key in _FEEDBACK:
        blocked = isinstance(value, dict) and (value.get("blockReason") or value.get("block_reason"))
        return "content_filter" if blocked and "UNSPECIFIED" not in str(blocked) else None
    # A structured answer may have a `refusal`, an `error` or a `status` of its own.
    if key == "refusal":
        return "refusal" if isinstance(value, str) and (is_nested or "role" in reply) else None
    if key == "error":
        return "error" if is_error_body(reply) else None
    if key == "status":
        is_response = "incomplete_details" in reply or reply.get("object") == "response"
        if not is_response or value not in ("incomplete", "failed"):
            return None
        details = reply.get("incomplete_details")
        if isinstance(details, dict) and shortfall_of(details.get("reason")):
            value = details["reason"]
    return str(value) if shortfall_of(value) else None
