"""OpenInference, as written for LangChain, LlamaIndex, smolagents and the OpenAI SDKs."""

import re
from functools import lru_cache
from typing import Any

from swaycheck_analyzers._read.dialects.genai import new_step
from swaycheck_analyzers._read.dialects.messages import role_named, tool_names
from swaycheck_analyzers._read.dialects.values import as_text, count, decoded, mapping, real, word
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Message, Step, ToolCall, ToolRequest, Usage

_HIDDEN = "__REDACTED__"
_RESPONSE_ID = re.compile(r'"id": ?"((?:chatcmpl|resp|msg|gen)[-_][\w-]{1,200})"')
# smolagents retells calls and results as prose under roles of its own.
_RETOLD = {"tool-call": "assistant", "tool-response": "observation"}


def unless_hidden(span: Span, key: str) -> Any:
    """Return an attribute's value, or None if the instrumentor was told to hide it."""
    value = span.attributes.get(key)
    return None if value == _HIDDEN else value


def model(span: Span) -> Step | None:
    """Return a model call, or None for a private helper of LlamaIndex that is marked as one."""
    get = span.attributes.get
    outputs = _messages(span.attributes, "llm.output_messages")
    tokens = count(get("llm.token_count.prompt"))
    if not outputs and tokens is None and "._" in span.name:
        return None
    name = word(get("llm.model_name"))
    step = new_step("model", name or "", span)
    step.usage = Usage(
        name,
        word(get("llm.provider") or get("llm.system")),
        tokens,
        count(get("llm.token_count.completion")),
        count(get("llm.token_count.prompt_details.cache_read")),
        count(get("llm.token_count.prompt_details.cache_write")),
        count(get("llm.token_count.completion_details.reasoning")),
    )
    if step.usage.reasoning_tokens:
        step.usage = step.usage.with_reasoning(count(get("llm.token_count.total")))
    reply = unless_hidden(span, "output.value")
    if type(reply) is str and (found := _RESPONSE_ID.search(reply)):
        step.call_id = found[1]
    step.output_messages = outputs or _completion(span, reply)
    step.sent = _request
    return step


def _completion(span: Span, reply: Any) -> tuple[Message, ...]:
    """Return the output of a model that takes text rather than messages."""
    text = unless_hidden(span, "llm.choices.0.completion.text")
    if text is None and span.attributes.get("output.mime_type") != "application/json":
        text = reply
    return (Message("assistant", text),) if type(text) is str else ()


def _request(span: Span) -> ToolRequest:
    attributes = span.attributes
    parameters = mapping(attributes.get("llm.invocation_parameters"))
    schemas: list[str] = []
    while type(schema := attributes.get(f"llm.tools.{len(schemas)}.tool.json_schema")) is str:
        schemas.append(schema)
    return ToolRequest(
        _messages(attributes, "llm.input_messages"),
        real(parameters.get("temperature")),
        _offered(tuple(schemas)) or tool_names(parameters.get("tools")),
    )


_offered = lru_cache(maxsize=64)(tool_names)


@lru_cache(maxsize=4096)
def _keys(prefix: str, index: int, *names: str) -> tuple[str, ...]:
    """Return the attribute names of one list item. Building them costs more than the cache's look-up."""
    return tuple(f"{prefix}.{index}.{name}" for name in names)


def _messages(attributes: dict[str, Any], prefix: str) -> tuple[Message, ...]:
    get = attributes.get
    messages: list[Message] = []
    index = 0
    while True:
        role, content, call_id, calls, parts = _keys(
            prefix,
            index,
            "message.role",
            "message.content",
            "message.tool_call_id",
            "message.tool_calls",
            "message.contents",
        )
        index += 1
        if role not in attributes:
            if messages or index > 2:  # a list may start at 1, leaving 0 for a system prompt
                return tuple(messages)
            continue
        text = as_text(get(content)) or _parts_text(attributes, parts)
        asked = _calls(attributes, calls)
        if text == _HIDDEN:
            return ()
        name = role_named(get(role), "assistant")
        messages.append(Message(_RETOLD.get(name, name), text, asked, word(get(call_id))))


def _parts_text(attributes: dict[str, Any], prefix: str) -> str:
    texts: list[str] = []
    while True:
        kind, text = _keys(prefix, len(texts), "message_content.type", "message_content.text")
        if kind not in attributes and text not in attributes:
            return "\n".join(filter(None, texts))
        texts.append(as_text(attributes.get(text)) if attributes.get(kind, "text") == "text" else "")


def _calls(attributes: dict[str, Any], prefix: str) -> tuple[ToolCall, ...]:
    get = attributes.get
    calls: tuple[ToolCall, ...] = ()
    while True:
        call_id, name, arguments = _keys(
            prefix, len(calls), "tool_call.id", "tool_call.function.name", "tool_call.function.arguments"
        )
        if name not in attributes:
            return calls
        calls += (ToolCall(word(get(call_id)), word(get(name)) or "tool", decoded(get(arguments))),)


def tool(span: Span) -> Step:
    """Return a tool's execution. LlamaIndex and smolagents nest its arguments under `kwargs`."""
    step = new_step("tool", word(span.attributes.get("tool.name")) or span.name, span)
    arguments = decoded(unless_hidden(span, "input.value"))
    if type(arguments) is dict and type(arguments.get("kwargs")) is dict:
        arguments = arguments["kwargs"] or arguments.get("args") or {}
    step.arguments = arguments
    step.result = unless_hidden(span, "output.value")
    step.call_id = word(span.attributes.get("tool.id"))
    return step


def retrieval(span: Span) -> Step:
    """Return a search."""
    step = new_step("retrieval", "", span)
    step.role = "search"
    step.arguments = decoded(unless_hidden(span, "input.value"))
    step.result = _documents(span) or unless_hidden(span, "output.value")
    return step


def _documents(span: Span) -> list[dict[str, Any]]:
    get = span.attributes.get
    documents: list[dict[str, Any]] = []
    while True:
        id_key, content_key, metadata_key = _keys(
            "retrieval.documents", len(documents), "document.id", "document.content", "document.metadata"
        )
        document_id, content, metadata = get(id_key), unless_hidden(span, content_key), get(metadata_key)
        if document_id is None and content is None and metadata is None:
            return documents
        documents.append({"id": document_id, "content": content, "metadata": metadata})


def agent(span: Span) -> Step | None:
    """Return an agent's invocation, or None for a LangGraph node that only has "agent" in its name."""
    get = span.attributes.get
    if '"langgraph_node"' in as_text(get("metadata")):
        return None
    step = new_step("agent", word(get("agent.name")) or span.name, span)
    step.arguments = unless_hidden(span, "input.value")
    step.result = unless_hidden(span, "output.value")
    return step
