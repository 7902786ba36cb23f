"""The OpenTelemetry GenAI conventions, which our own tracer and most SDKs write."""

from functools import lru_cache
from typing import Any

from swaycheck._contract import names
from swaycheck_analyzers._read.dialects.messages import messages_from, tool_names
from swaycheck_analyzers._read.dialects.values import count, decoded, real, sequence, structured, word
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Message, Step, StepKind, ToolRequest, Usage

# Names of other releases and libraries, each with the current one.
_OTHER_USAGE_NAMES = {
    "gen_ai.usage.prompt_tokens": "gen_ai.usage.input_tokens",
    "gen_ai.usage.completion_tokens": "gen_ai.usage.output_tokens",
    "gen_ai.usage.cache_read_input_tokens": "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens": "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_write_input_tokens": "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens": "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.reasoning_tokens": "gen_ai.usage.reasoning.output_tokens",
}
_OTHER_USAGE_KEYS = frozenset(_OTHER_USAGE_NAMES)


def new_step(kind: StepKind, name: str, span: Span) -> Step:
    """Return a step with the span's ids, times and status."""
    return Step(kind, name, span.span_id, span.parent_id, span.start_ns, span.end_ns, span.failed, span)


def model(span: Span) -> Step:
    """Return a model call. Where a library keeps the messages elsewhere, its own adapter adds them."""
    attributes = span.attributes
    if not _OTHER_USAGE_KEYS.isdisjoint(attributes):
        renamed = {new: attributes[old] for old, new in _OTHER_USAGE_NAMES.items() if old in attributes}
        attributes = renamed | attributes
    get = attributes.get
    requested = word(get("gen_ai.request.model"))
    answered = word(get("gen_ai.response.model")) or requested
    step = new_step("model", requested or answered or "", span)
    step.call_id = word(get("gen_ai.response.id"))
    step.usage = Usage(
        answered,
        word(get("gen_ai.provider.name") or get("gen_ai.system")),
        count(get("gen_ai.usage.input_tokens")),
        count(get("gen_ai.usage.output_tokens")),
        count(get("gen_ai.usage.cache_read.input_tokens")),
        count(get("gen_ai.usage.cache_write.input_tokens")),
        count(get("gen_ai.usage.reasoning.output_tokens")),
    )
    if step.usage.reasoning_tokens:
        step.usage = step.usage.with_reasoning(count(get("gen_ai.usage.total_tokens")))
    step.output_messages = messages_from(get("gen_ai.output.messages"), "assistant")
    step.sent = request
    return step


def request(span: Span) -> ToolRequest:
    """Return what a model call was sent."""
    get = span.attributes.get
    messages = messages_from(get("gen_ai.input.messages"))
    if instructions := get("gen_ai.system_instructions"):
        parts = sequence(instructions) or [instructions]
        system = messages_from([{"role": "system", "parts": parts}])
        messages = messages if messages[:1] == system else system + messages
    definitions = get("gen_ai.tool.definitions")
    tools = _offered(definitions) if type(definitions) is str else tool_names(definitions)
    return ToolRequest(messages, real(get("gen_ai.request.temperature")), tools)


_offered = lru_cache(maxsize=64)(tool_names)


def tool(span: Span) -> Step:
    """Return a tool's execution."""
    get = span.attributes.get
    step = new_step("tool", word(get("gen_ai.tool.name")) or span.name.removeprefix("execute_tool "), span)
    step.call_id = word(get("gen_ai.tool.call.id"))
    step.arguments = decoded(get("gen_ai.tool.call.arguments"))
    if type(step.arguments) is str and step.arguments.startswith("{'"):  # as OpenLIT prints them
        step.arguments = structured(step.arguments)
    step.result = get("gen_ai.tool.call.result")
    if step.result is None:
        step.result = get("anthropic.tool_result.content")
    if names.ROLE in span.attributes:
        step.role = word(get(names.ROLE))
    step.over_http = "url.full" in span.attributes and step.name.startswith("http_")
    return step


def retrieval(span: Span) -> Step:
    """Return a search."""
    get = span.attributes.get
    step = new_step("retrieval", word(get("gen_ai.tool.name")) or "", span)
    step.call_id = word(get("gen_ai.tool.call.id"))
    step.arguments = get("gen_ai.retrieval.query.text", decoded(get("gen_ai.tool.call.arguments")))
    step.result = get("gen_ai.retrieval.documents", get("gen_ai.tool.call.result"))
    step.role = "search"
    step.over_http = "url.full" in span.attributes and step.name.startswith("http_")
    return step


def agent(span: Span) -> Step:
    """Return an agent's invocation, without its token counts, which repeat those of its model calls."""
    get = span.attributes.get
    name = word(get("gen_ai.agent.name") or get("agent_name")) or span.name.removeprefix("invoke_agent ")
    step = new_step("agent", name, span)
    step.arguments = _last_text(get("gen_ai.input.messages"), "user")
    step.result = _last_text(get("gen_ai.output.messages"), "assistant") or get("final_result")
    start = len(names.LABEL_PREFIX)
    step.labels = {
        key[start:]: value for key, value in span.attributes.items() if key.startswith(names.LABEL_PREFIX)
    }
    return step


def _last_text(recorded: Any, role: str) -> str | None:
    messages: tuple[Message, ...] = messages_from(recorded, role) if recorded else ()
    for message in reversed(messages):
        if message.role == role:
            return message.text
    return None
