"""Which adapter reads a span. Wrappers, about half of all spans, are turned away by a few look-ups."""

from collections.abc import Callable
from typing import Any

from swaycheck_analyzers._read.dialects import (
    genai,
    genai_variants,
    openinference,
    openllmetry,
    platforms,
    strands,
    vercel,
)
from swaycheck_analyzers._read.dialects.endings import add_ending
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Step

Adapter = Callable[[Span], Step | None]


def step_of(span: Span) -> Step | None:
    """Return the step that a span records, or None for a wrapper. Its parent is still the span's own."""
    attributes = span.attributes
    kind = attributes.get("openinference.span.kind")
    if type(kind) is str:
        adapter = _OPENINFERENCE.get(kind)
    elif type(operation := attributes.get("gen_ai.operation.name")) is str:
        adapter = _OPERATIONS.get(operation)
    else:
        adapter = _unmarked(attributes)
    step = adapter(span) if adapter else None
    if step and step.kind == "model":
        add_ending(step, attributes)
    return step


def _model(span: Span) -> Step | None:
    attributes = span.attributes
    if "gen_ai.output.messages" in attributes or "gen_ai.input.messages" in attributes:
        return genai.model(span)
    if platforms.LANGSMITH.kind in attributes:
        return platforms.step_of(span)
    if strands.MARKER in attributes:
        return strands.model(span)
    if "gen_ai.prompt.0.content" in attributes or "gen_ai.completion.0.role" in attributes:
        return openllmetry.model(span)
    if "gcp.vertex.agent.llm_request" in attributes:
        return genai_variants.adk_model(span)
    if "request_data" in attributes:
        return genai_variants.logfire_model(span)
    return genai_variants.older_model(span)


def _tool(span: Span) -> Step | None:
    attributes = span.attributes
    if platforms.LANGSMITH.kind in attributes:
        return platforms.step_of(span)
    if strands.MARKER in attributes:
        return strands.tool(span)
    if "traceloop.span.kind" in attributes:
        return openllmetry.tool(span)
    if "gcp.vertex.agent.event_id" in attributes:
        return genai_variants.adk_tool(span)
    if "tool_arguments" in attributes:
        return genai_variants.logfire_tool(span)
    return genai.tool(span)


def _unmarked(attributes: dict[str, Any]) -> Adapter | None:
    """Return the adapter for a span with no operation name: an old one, or one that lost attributes."""
    if _MARKERS.isdisjoint(attributes):
        return None
    if vercel.OPERATION in attributes:
        return vercel.step_of
    # MLflow gives the kind "null" to other libraries' spans that pass through it.
    if any(attributes.get(names.kind, "null") != "null" for names in platforms.PLATFORMS):
        return platforms.step_of
    kind = attributes.get("traceloop.span.kind")
    if kind == "agent":
        return openllmetry.agent
    if kind == "tool" or "gen_ai.tool.name" in attributes:
        return _tool
    if "all_messages_events" in attributes or "pydantic_ai.all_messages" in attributes:
        return genai.agent
    if "llm.output_messages.0.message.role" in attributes:
        return openinference.model
    if kind is not None or attributes.get("llm.request.type") in ("embedding", "rerank"):
        return None
    return _model


_OPENINFERENCE: dict[str, Adapter] = {
    "LLM": openinference.model,
    "TOOL": openinference.tool,
    "RETRIEVER": openinference.retrieval,
    "AGENT": openinference.agent,
}
_OPERATIONS: dict[str, Adapter] = {
    "chat": _model,
    "generate_content": _model,
    "text_completion": _model,
    "execute_tool": _tool,
    "retrieval": genai.retrieval,
    "vector_db_retrieve": openllmetry.retrieval,
    "invoke_agent": genai.agent,
    "chain": platforms.step_of,  # LangSmith's
    "embeddings": platforms.step_of,  # which is also what LangSmith calls a retriever
}
_MARKERS = frozenset(
    {
        "all_messages_events",
        "gen_ai.request.model",
        "gen_ai.response.model",
        "gen_ai.tool.name",
        "llm.output_messages.0.message.role",
        "llm.request.type",
        "pydantic_ai.all_messages",
        "response_data",
        "traceloop.span.kind",
        vercel.OPERATION,
        *(names.kind for names in platforms.PLATFORMS),
    }
)
