"""Strands Agents, which keeps messages and tool results in events, as Bedrock's content blocks."""

from typing import Any

from swaycheck_analyzers._read.dialects import genai, genai_variants
from swaycheck_analyzers._read.dialects.messages import bedrock_result, messages_from
from swaycheck_analyzers._read.dialects.values import decoded, mapping, sequence
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Message, Step, ToolRequest

MARKER = "gen_ai.event.start_time"


def model(span: Span) -> Step:
    """Return a model call, under either of the conventions that Strands can be set to."""
    if not any(name in genai_variants.EVENT_ROLES for name, _ in span.events):
        return genai_variants.older_model(span)
    step = genai.model(span)
    if reply := _event(span, "gen_ai.choice"):
        step.output_messages = _messages("assistant", reply.get("message"), reply.get("finish_reason"))
    step.sent = _request
    return step


def _request(span: Span) -> ToolRequest:
    request = genai.request(span)
    for name, fields in span.events:
        if role := genai_variants.EVENT_ROLES.get(name):
            request.messages += _messages(role, fields.get("content"))
    return request


def _messages(role: str, blocks: Any, reason: Any = None) -> tuple[Message, ...]:
    return messages_from([{"role": role, "parts": sequence(blocks) or [blocks], "finish_reason": reason}])


def tool(span: Span) -> Step:
    """Return a tool's execution."""
    step = genai.tool(span)
    if step.arguments is None:
        step.arguments = decoded(_event(span, "gen_ai.tool.message").get("content"))
    blocks = step.result or _event(span, "gen_ai.choice").get("message") or _response(span)
    step.result = bedrock_result(decoded(blocks))
    step.failed = step.failed or span.attributes.get("gen_ai.tool.status") == "error"
    return step


def _response(span: Span) -> Any:
    for _, fields in span.events:
        for message in sequence(fields.get("gen_ai.output.messages")):
            for part in sequence(mapping(message).get("parts")):
                return mapping(part).get("response")
    return None


def _event(span: Span, wanted: str) -> dict[str, Any]:
    return next((fields for name, fields in span.events if name == wanted), {})
