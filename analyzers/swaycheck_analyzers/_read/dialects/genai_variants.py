"""Spans that have the GenAI conventions' names, and keep their content elsewhere.

Earlier conventions kept messages in events, or in `gen_ai.prompt` and `gen_ai.completion`. Earlier releases
of Logfire and Pydantic AI, and 1.x of Google's Agent Development Kit (ADK), have attributes of their own.
"""

from typing import Any

from msgspec.structs import replace

from swaycheck_analyzers._read.dialects import genai
from swaycheck_analyzers._read.dialects.messages import messages_from, tool_names
from swaycheck_analyzers._read.dialects.values import count, decoded, mapping, real, sequence, word
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Message, Step, ToolRequest, Usage

EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_DETAILS = "gen_ai.client.inference.operation.details"
_NOT_RECORDED = (None, "{}", "<not serializable>")


def older_model(span: Span) -> Step:
    """Return a model call that was recorded by the earlier conventions."""
    step = genai.model(span)
    step.output_messages = _whole(span, "gen_ai.completion", "gen_ai.output.messages", "assistant")
    if not step.output_messages:
        choices = [_body(fields) for name, fields in _events(span) if name == "gen_ai.choice"]
        step.output_messages = messages_from(choices[:1], "assistant")
    step.sent = _older_request
    return step


def _older_request(span: Span) -> ToolRequest:
    details = {
        key: value for name, fields in span.events if name == _DETAILS for key, value in fields.items()
    }
    details.pop("gen_ai.input.messages", None)  # read below, from an event of any name
    request = genai.request(replace(span, attributes=details | span.attributes))
    request.messages += _whole(span, "gen_ai.prompt", "gen_ai.input.messages", "user") or messages_from(
        [{"role": EVENT_ROLES[name]} | _body(fields) for name, fields in _events(span) if name in EVENT_ROLES]
    )
    return request


def _events(span: Span) -> list[tuple[str, dict[str, Any]]]:
    """Return the span's events, with those that Logfire and Pydantic AI listed in an attribute."""
    listed = map(mapping, sequence(span.attributes.get("events")))
    return [*span.events, *((str(event.get("event.name")), event) for event in listed)]


def _body(fields: dict[str, Any]) -> dict[str, Any]:
    return mapping(fields.get("gen_ai.event.content")) or fields


def _whole(span: Span, key: str, current_key: str, role: str) -> tuple[Message, ...]:
    """Return messages that are kept in one value, on the span or on one of its events."""
    holders = [span.attributes, *(fields for _, fields in span.events)]
    value = next((fields[key] for fields in holders if key in fields), None)
    if value is None:
        value = next((fields[current_key] for fields in holders[1:] if current_key in fields), None)
    content = decoded(value)
    if type(content) is dict and "role" not in content:  # the text itself is JSON
        return messages_from([{"role": role, "content": content}])
    return messages_from(content, role)


def logfire_model(span: Span) -> Step | None:
    """Return a model call that Logfire kept as the provider's own request and response."""
    if span.name.startswith(("Embedding", "Image", "streaming response")):
        return None
    step = genai.model(span)
    response = mapping(span.attributes.get("response_data"))
    step.output_messages = messages_from(response.get("message"), "assistant")
    if step.usage and step.usage.input_tokens is None:
        used = mapping(response.get("usage"))
        step.name = step.name or word(mapping(span.attributes.get("request_data")).get("model")) or ""
        step.usage = Usage(
            step.usage.model or step.name,
            step.usage.provider,
            count(used.get("prompt_tokens", used.get("input_tokens"))),
            count(used.get("completion_tokens", used.get("output_tokens"))),
        )
    step.sent = _logfire_request
    return step


def _logfire_request(span: Span) -> ToolRequest:
    sent = mapping(span.attributes.get("request_data"))
    system = messages_from([{"role": "system", "content": sent["system"]}]) if "system" in sent else ()
    messages = system + messages_from(sent.get("messages", sent.get("input")))
    return ToolRequest(messages, real(sent.get("temperature")), tool_names(sent.get("tools")))


def logfire_tool(span: Span) -> Step:
    """Return a tool's execution in Pydantic AI."""
    step = genai.tool(span)
    step.arguments = decoded(span.attributes.get("tool_arguments", step.arguments))
    step.result = span.attributes.get("tool_response", step.result)
    return step


def adk_model(span: Span) -> Step:
    """Return a model call that ADK recorded."""
    step = genai.model(span)
    response = mapping(span.attributes.get("gcp.vertex.agent.llm_response"))
    step.output_messages = messages_from(response.get("content"), "assistant")
    step.sent = _adk_request
    return step


def _adk_request(span: Span) -> ToolRequest:
    sent = mapping(span.attributes.get("gcp.vertex.agent.llm_request"))
    config = mapping(sent.get("config"))
    messages = messages_from(config.get("system_instruction"), "system") + messages_from(sent.get("contents"))
    return ToolRequest(messages, real(config.get("temperature")), tool_names(config.get("tools")))


def adk_tool(span: Span) -> Step | None:
    """Return a tool's execution, or None for the span in which ADK joins parallel calls' results."""
    step = genai.tool(span)
    if step.name == "(merged tools)":
        return None
    arguments = span.attributes.get("gcp.vertex.agent.tool_call_args")
    result = span.attributes.get("gcp.vertex.agent.tool_response")
    if result not in _NOT_RECORDED:
        step.result = result
    # With content off the kit writes `{}`, which must not read as a call without arguments.
    if arguments not in _NOT_RECORDED or (arguments == "{}" and step.result is not None):
        step.arguments = decoded(arguments)
    return step
