"""Google's Agent Development Kit, whose 1.x releases keep content in attributes of their own."""

from swaycheck_analyzers._read.dialects import genai
from swaycheck_analyzers._read.dialects.messages import messages_from, tool_names
from swaycheck_analyzers._read.dialects.values import decoded, mapping, real
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Step, ToolRequest

_NOT_RECORDED = (None, "{}", "<not serializable>")


def model(span: Span) -> Step:
    """A model call."""
    step = genai.model(span)
    response = mapping(span.attributes.get("gcp.vertex.agent.llm_response"))
    step.output_messages = messages_from(response.get("content"), "assistant")
    step.sent = _request
    return step


def _request(span: Span) -> ToolRequest:
    sent = mapping(span.attributes.get("gcp.vertex.agent.llm_request"))
    config = mapping(sent.get("config"))
    messages = messages_from(config.get("system_instruction"), "system") + messages_from(sent.get("contents"))
    return ToolRequest(messages, real(config.get("temperature")), tool_names(config.get("tools")))


def tool(span: Span) -> Step | None:
    """A tool's execution. Parallel calls get one more span, which only joins their results."""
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
