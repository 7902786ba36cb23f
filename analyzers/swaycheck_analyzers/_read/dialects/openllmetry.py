"""OpenLLMetry: GenAI names beside `traceloop.*`, and in earlier releases an attribute for each message."""

from typing import Any

from swaycheck_analyzers._read.dialects import genai
from swaycheck_analyzers._read.dialects.messages import messages_from
from swaycheck_analyzers._read.dialects.values import decoded, mapping, numbered, structured, word
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Message, Step, ToolRequest


def model(span: Span) -> Step:
    """Return a model call that an earlier release recorded."""
    step = genai.model(span)
    step.output_messages = _messages(span, "gen_ai.completion.", "assistant")
    step.sent = _request
    return step


def _request(span: Span) -> ToolRequest:
    request = genai.request(span)
    request.messages += _messages(span, "gen_ai.prompt.", "user")
    names = (word(function.get("name")) for function in numbered(span.attributes, "llm.request.functions."))
    request.tools = request.tools or tuple(sorted(filter(None, names)))
    return request


def _messages(span: Span, prefix: str, role: str) -> tuple[Message, ...]:
    items = numbered(span.attributes, prefix)
    for item in items:
        item["tool_calls"] = numbered(item, "tool_calls.")
        blocks = decoded(item.get("content"))
        if item.get("role") != "tool" and type(blocks) is list and blocks and "type" in mapping(blocks[0]):
            item["content"] = blocks
    return messages_from([item for item in items if "content" in item or item["tool_calls"]], role)


def tool(span: Span) -> Step:
    """Return a tool's execution."""
    step = genai.tool(span)
    get = span.attributes.get
    step.name = word(get("gen_ai.tool.name") or get("traceloop.entity.name")) or span.name
    step.arguments = _arguments(step.arguments or decoded(get("traceloop.entity.input")))
    step.result = get("traceloop.entity.output", step.result)
    return step


def _arguments(recorded: Any) -> Any:
    if type(recorded) is not dict:
        return recorded
    if "input_str" in recorded:
        return recorded.get("inputs") or structured(recorded["input_str"])
    if recorded.keys() == {"args", "kwargs"}:
        return recorded["kwargs"] or recorded["args"]
    return recorded


def retrieval(span: Span) -> Step:
    """Return a search, which OpenLLMetry calls a task."""
    step = genai.retrieval(span)
    step.arguments = mapping(span.attributes.get("traceloop.entity.input")).get("query")
    step.result = span.attributes.get("traceloop.entity.output")
    return step


def agent(span: Span) -> Step:
    """Return the call of a function that has OpenLLMetry's own agent decorator."""
    step = genai.agent(span)
    step.name = word(span.attributes.get("traceloop.entity.name")) or step.name
    step.result = step.result or span.attributes.get("traceloop.entity.output")
    return step
