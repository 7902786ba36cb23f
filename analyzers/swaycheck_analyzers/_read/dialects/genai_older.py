"""Earlier GenAI conventions, which kept messages in events or in `gen_ai.prompt` and `gen_ai.completion`."""

from typing import Any

from swaycheck_analyzers._read.dialects import genai
from swaycheck_analyzers._read.dialects.messages import messages_from
from swaycheck_analyzers._read.dialects.values import decoded, mapping, sequence
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Message, Step, ToolRequest

_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


def model(span: Span) -> Step:
    """A model call."""
    step = genai.model(span)
    step.output_messages = _whole(span, "gen_ai.completion", "gen_ai.output.messages", "assistant")
    if not step.output_messages:
        choices = [_body(fields) for name, fields in _events(span) if name == "gen_ai.choice"]
        step.output_messages = messages_from(choices[:1], "assistant")
    step.sent = _request
    return step


def _request(span: Span) -> ToolRequest:
    request = genai.request(span)
    request.messages += _whole(span, "gen_ai.prompt", "gen_ai.input.messages", "user") or messages_from(
        [
            {"role": _EVENT_ROLES[name]} | _body(fields)
            for name, fields in _events(span)
            if name in _EVENT_ROLES
        ]
    )
    return request


def _events(span: Span) -> list[tuple[str, dict[str, Any]]]:
    """The span's events, with those that Logfire and Pydantic AI listed in an attribute."""
    listed = map(mapping, sequence(span.attributes.get("events")))
    return [*span.events, *((str(event.get("event.name")), event) for event in listed)]


def _body(fields: dict[str, Any]) -> dict[str, Any]:
    return mapping(fields.get("gen_ai.event.content")) or fields


def _whole(span: Span, key: str, current_key: str, role: str) -> tuple[Message, ...]:
    """Messages kept in one value, on the span or on one of its events."""
    holders = [span.attributes, *(fields for _, fields in span.events)]
    value = next((fields[key] for fields in holders if key in fields), None)
    if value is None:
        value = next((fields[current_key] for fields in holders[1:] if current_key in fields), None)
    content = decoded(value)
    if type(content) is dict and "role" not in content:  # the text itself is JSON
        return messages_from([{"role": role, "content": content}])
    return messages_from(content, role)
