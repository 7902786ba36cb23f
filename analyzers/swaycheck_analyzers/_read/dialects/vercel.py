"""The `ai.*` attributes of Vercel's AI SDK. Its newer integration writes the GenAI conventions instead."""

from msgspec.structs import replace

from swaycheck._contract.endings import shortfall_of
from swaycheck_analyzers._read.dialects import genai
from swaycheck_analyzers._read.dialects.messages import messages_from, tool_names
from swaycheck_analyzers._read.dialects.values import decoded, real, word
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Step, ToolRequest

OPERATION = "ai.operationId"
_AGENTS = frozenset({"ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject"})
_GENAI_NAMES = {
    "ai.model.id": "gen_ai.request.model",
    "ai.usage.cachedInputTokens": "gen_ai.usage.cache_read.input_tokens",
    "ai.usage.inputTokenDetails.cacheWriteTokens": "gen_ai.usage.cache_write.input_tokens",
    "ai.usage.reasoningTokens": "gen_ai.usage.reasoning.output_tokens",
    "ai.usage.totalTokens": "gen_ai.usage.total_tokens",
}


def step_of(span: Span) -> Step | None:
    """Return the step that a span records, or None for an embedding or the like."""
    get = span.attributes.get
    operation = str(get(OPERATION))
    if operation.endswith((".doGenerate", ".doStream")) and operation.rpartition(".")[0] in _AGENTS:
        return _model(span)
    if operation == "ai.toolCall":
        step = genai.new_step("tool", word(get("ai.toolCall.name")) or span.name, span)
        step.call_id = word(get("ai.toolCall.id"))
        step.arguments, step.result = decoded(get("ai.toolCall.args")), get("ai.toolCall.result")
        return step
    if operation in _AGENTS:
        step = genai.new_step("agent", word(get("ai.telemetry.functionId")) or operation, span)
        step.result = get("ai.response.object") or get("ai.response.text") or None
        return step
    return None


def _model(span: Span) -> Step:
    attributes, get = span.attributes, span.attributes.get
    renamed = {new: attributes[old] for old, new in _GENAI_NAMES.items() if old in attributes}
    # The provider is written with its API, as in `openai.chat`.
    renamed["gen_ai.provider.name"] = str(get("gen_ai.system", "")).partition(".")[0]
    step = genai.model(replace(span, attributes=renamed | attributes))
    step.span, step.sent = span, _request
    text, calls = get("ai.response.object", get("ai.response.text")), get("ai.response.toolCalls")
    reason = str(get("ai.response.finishReason")).replace("-", "_")
    if text is not None or calls or shortfall_of(reason):
        reply = {"role": "assistant", "content": text, "tool_calls": calls, "finish_reason": reason}
        step.output_messages = messages_from([reply])
    return step


def _request(span: Span) -> ToolRequest:
    get = span.attributes.get
    temperature = real(get("gen_ai.request.temperature"))
    return ToolRequest(
        messages_from(get("ai.prompt.messages")), temperature, tool_names(get("ai.prompt.tools"))
    )
