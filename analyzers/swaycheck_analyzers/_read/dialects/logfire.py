"""Earlier releases of Logfire and Pydantic AI. Current ones write the GenAI conventions."""

from swaycheck_analyzers._read.dialects import genai
from swaycheck_analyzers._read.dialects.messages import messages_from, tool_names
from swaycheck_analyzers._read.dialects.values import count, decoded, mapping, real, word
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Step, ToolRequest, Usage


def model(span: Span) -> Step | None:
    """A model call, kept as the provider's own request and response."""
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
    step.sent = _request
    return step


def _request(span: Span) -> ToolRequest:
    sent = mapping(span.attributes.get("request_data"))
    system = messages_from([{"role": "system", "content": sent["system"]}]) if "system" in sent else ()
    messages = system + messages_from(sent.get("messages", sent.get("input")))
    return ToolRequest(messages, real(sent.get("temperature")), tool_names(sent.get("tools")))


def tool(span: Span) -> Step:
    """A tool's execution in Pydantic AI."""
    step = genai.tool(span)
    step.arguments = decoded(span.attributes.get("tool_arguments", step.arguments))
    step.result = span.attributes.get("tool_response", step.result)
    return step
