"""How a model call ended, and whether it gave several choices, wherever its dialect records that."""

from typing import Any

from swaycheck._contract.endings import bad_ending, shortfall_of
from swaycheck_analyzers._read.dialects.platforms import PLATFORMS
from swaycheck_analyzers._read.dialects.values import count, mapping, sequence
from swaycheck_analyzers._read.steps import Step

_REASONS = "gen_ai.response.finish_reasons"
_REASON_KEYS = (
    _REASONS,
    "gen_ai.response.finish_reason",
    "gen_ai.response.stop_reason",
    "gen_ai.completion.0.finish_reason",
    "llm.finish_reason",
    "llm.response.finish_reason",
    "llm.response.stop_reason",
    "anthropic.message.stop_reason",
)
# These hold the provider's own reply, and its own request.
_REPLY_KEYS = ("output.value", "response_data", "gcp.vertex.agent.llm_response")
_REQUEST_KEYS = (
    *("llm.invocation_parameters", "request_data", "gcp.vertex.agent.llm_request"),
    *(key for names in PLATFORMS for key in (names.input, names.settings)),
)
_OPTION_HOLDERS = ("config", "generation_config", "generationConfig", "inferenceConfig", "options")
_LIMIT_NAMES = (
    *("gen_ai.request.max_tokens", "llm.request.max_tokens", "max_tokens", "max_completion_tokens"),
    *("max_output_tokens", "maxOutputTokens", "maxTokens", "max_new_tokens", "num_predict"),
)
_CHOICE_NAMES = ("gen_ai.request.choice.count", "n", "candidate_count", "candidateCount")


def add_ending(step: Step, attributes: dict[str, Any]) -> None:
    """Give a model call the reason why its reply is no answer, if there is one, and mark its choices."""
    if len(step.output_messages) > 1:
        step.has_choices = (
            step.has_choices
            or len(sequence(attributes.get(_REASONS))) > 1
            or "gen_ai.completion.1.finish_reason" in attributes
            or (_setting(attributes, _CHOICE_NAMES) or 1) > 1
        )
    step.bad_ending = _bad_ending(step, attributes)
    if step.bad_ending:
        step.token_limit = _setting(attributes, _LIMIT_NAMES)


def _bad_ending(step: Step, attributes: dict[str, Any]) -> str | None:
    for key in filter(attributes.__contains__, _REASON_KEYS):
        reason = (sequence(attributes[key]) or [attributes[key]])[0]
        if shortfall_of(reason):
            return str(reason)
    for message in step.output_messages[:1] if step.has_choices else step.output_messages:
        if message.bad_ending:
            return message.bad_ending
    if attributes.get("gen_ai.completion.0.refusal"):
        return "refusal"
    for key in _REPLY_KEYS:
        if key in attributes and (reason := bad_ending(mapping(attributes[key]))):
            return reason
    return None


def _setting(attributes: dict[str, Any], names: tuple[str, ...]) -> int | None:
    """Return the number that a request gives under any of these names."""
    requests = [mapping(attributes.get(key)) for key in _REQUEST_KEYS]
    options = [mapping(request.get(key)) for request in requests for key in _OPTION_HOLDERS]
    found = (count(holder.get(name)) for holder in (attributes, *requests, *options) for name in names)
    return next((number for number in found if number is not None), None)
