"""Chat messages in the shapes of OpenTelemetry, OpenAI, Anthropic, Gemini, Bedrock, LangChain and Vercel."""

import unicodedata
from functools import lru_cache
from typing import Any

from swaycheck._contract.endings import bad_ending
from swaycheck_analyzers._read.dialects.values import as_text, decoded, mapping, sequence, word
from swaycheck_analyzers._read.steps import Message, ToolCall

_ROLES = {
    "human": "user",
    "ai": "assistant",
    "model": "assistant",
    "aimessagechunk": "assistant",
    "developer": "system",
    "function": "tool",
}
_TEXT_PARTS = frozenset({"text", "input_text", "output_text", "refusal"})
_CALL_PARTS = frozenset(
    {"tool_call", "tool_use", "server_tool_use", "mcp_tool_use", "function_call", "tool-call"}
)
_RESULT_KEYS = ("response", "result", "content", "output", "server_tool_call_response")


def _joined(text: str, piece: str) -> str:
    """Join two text blocks. Providers cut a sentence at each citation; other blocks are paragraphs."""
    return f"{text}\n{piece}" if text[-1:].strip() and piece[:1].isalnum() else text + piece


def messages_from(value: Any, default_role: str = "user") -> tuple[Message, ...]:
    """Read a list of messages, or its JSON. Whatever is no message is passed over."""
    if value is None:
        return ()
    items = decoded(value)
    if type(items) is not list:
        if type(items) is str:
            return (Message(default_role, items),) if items else ()
        items = items if type(items) is tuple else (items,)
    messages: list[Message] = []
    for item in items:
        if type(item) is dict:
            first = len(messages)
            _add_message(item, default_role, messages)
            if first < len(messages) and (added := messages[first]).role == "assistant":
                is_cut = item.get("status") == "incomplete"  # an item of the Responses API
                added.bad_ending = added.bad_ending or bad_ending(item) or ("incomplete" if is_cut else None)
    return tuple(messages)


def role_named(name: Any, default: str) -> str:
    """Return the standard name of a role, such as `assistant` for `AI`, or else `default`."""
    if type(name) is not str:
        return default
    return _role(name)


@lru_cache(maxsize=256)
def _role(written: str) -> str:
    name = unicodedata.normalize("NFKC", written).casefold().strip(" \t\r\n.:\u200b\ufeff")
    return _ROLES.get(name, name)


def _add_message(item: dict[str, Any], default_role: str, messages: list[Message]) -> None:
    role = item.get("role")
    if role is None:
        outer, item = item, mapping(item.get("kwargs") or item.get("data") or item.get("message")) or item
        role = item.get("role") or item.get("type") or outer.get("type")
        if type(role) is str and ("_call" in role or role == "reasoning"):
            _add_parts("assistant", [item], [], messages)  # an item of the Responses API
            return
    role = role_named(role, default_role)
    parts = item.get("parts")
    if type(parts) is list:
        _add_parts(role, parts, [], messages)
        return
    content = item.get("content")
    if role == "tool":
        if type(content) is list and content and "toolCallId" in mapping(content[0]):
            messages += [_vercel_result(mapping(part)) for part in content]
            return
        call_id = word(item.get("tool_call_id") or item.get("id"))
        messages.append(Message(role, as_text(content), (), call_id, item.get("status") == "error"))
        return
    if type(content) is not list:
        text = content or item.get("refusal")
        content = [{"type": "text", "text": text, "annotations": item.get("annotations")}]
    asked = item.get("tool_calls") or [item.get("function_call")]
    _add_parts(role, content, [_call(call) for call in sequence(asked) if type(call) is dict], messages)


def _add_parts(role: str, parts: list[Any], listed: list[ToolCall], messages: list[Message]) -> None:
    text = ""
    calls: list[ToolCall] = []
    results: list[Message] = []
    citations: tuple[str, ...] = ()
    ending = None
    for part in parts:
        if type(part) is not dict:
            text += part if type(part) is str else ""
            continue
        kind = part.get("type")
        if type(kind) is not str:
            kind, part = _untyped_part(part)  # noqa: PLW2901
        if kind in _TEXT_PARTS:
            text = _joined(text, as_text(part.get("content") or part.get("text") or part.get("refusal")))
            ending = kind if kind == "refusal" else ending
            if marks := part.get("annotations") or part.get("citations"):
                citations += _cited(marks)
        elif kind == "blob" and role != "assistant" and as_text(part.get("content")).startswith("[media: "):
            text = _joined(text, part["content"])  # so that runs given different images differ
        elif kind in _CALL_PARTS:
            calls.append(_call(part))
        elif kind.endswith(("_response", "tool_result", "_output")):
            results.append(_result(part))
        elif kind.endswith("_call"):
            _add_hosted_call(kind, part, calls, results)
    # LangChain lists Anthropic's calls both among the blocks and beside them.
    calls += [call for call in listed if call not in calls] if calls else listed
    if role == "assistant":
        messages.append(Message(role, text, tuple(calls), None, False, citations, False, ending))
    messages += results
    if role != "assistant" and (text or not results):
        messages.append(Message(role, text))


def _untyped_part(part: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the kind and the fields of one of Gemini's or Bedrock's parts."""
    if call := part.get("function_call") or part.get("functionCall"):
        return "tool_call", mapping(call)
    if response := part.get("function_response") or part.get("functionResponse"):
        return "tool_call_response", mapping(response)
    if use := mapping(part.get("toolUse")):
        return "tool_call", use | {"id": use.get("toolUseId")}
    if result := mapping(part.get("toolResult")):
        fields = {"id": result.get("toolUseId"), "is_error": result.get("status") == "error"}
        return "tool_call_response", fields | {"response": bedrock_result(result.get("content"))}
    return "" if part.get("thought") else "text", part


def bedrock_result(blocks: Any) -> Any:
    """Return what a tool gave, from the blocks of text or JSON in which Bedrock holds it."""
    if type(blocks) is not list:
        return blocks
    values = [mapping(block).get("text", mapping(block).get("json", block)) for block in blocks]
    return values[0] if len(values) == 1 else [decoded(value) for value in values]


def _vercel_result(part: dict[str, Any]) -> Message:
    output = mapping(part.get("output"))
    failed = str(output.get("type")).startswith(("error", "execution-denied")) or part.get("isError") is True
    text = as_text(output.get("value", part.get("result")))
    return Message("tool", text, (), word(part.get("toolCallId")), failed)


def _call(part: dict[str, Any]) -> ToolCall:
    call_id = word(part.get("call_id") or part.get("id") or part.get("toolCallId"))
    if "function" in part:
        function = part["function"]  # in Inspect's logs, only its name
        part = mapping(function) or part | {"name": function}
    arguments = part.get("arguments")
    if arguments is None:
        arguments = part.get("input", part.get("args"))
    return ToolCall(call_id, word(part.get("name") or part.get("toolName")) or "tool", decoded(arguments))


def _result(part: dict[str, Any]) -> Message:
    call_id = word(part.get("tool_use_id") or part.get("call_id") or part.get("id"))
    for key in _RESULT_KEYS:
        if key in part:
            return Message("tool", as_text(part[key]), (), call_id, part.get("is_error") is True)
    return Message("tool", "", (), call_id)


def _add_hosted_call(kind: str, part: dict[str, Any], calls: list[ToolCall], results: list[Message]) -> None:
    """Add a tool call that the provider ran itself, and any results that came in the same item."""
    call_id = word(part.get("call_id") or part.get("id"))
    arguments = mapping(part.get(kind) or part.get("action") or part.get("arguments")) or part
    arguments = mapping(arguments.get("action")) or arguments
    found = arguments.get("sources") or part.get("results") or part.get("output")
    name = word(part.get("name")) or kind.removesuffix("_call")
    if arguments.get("type") in ("open_page", "find", "find_in_page"):
        name = "open_page"
        found = found or {"url": arguments.get("url")}
    kept = {
        key: arguments[key] for key in arguments if key not in {"id", "type", "status", "sources", "results"}
    }
    calls.append(ToolCall(call_id, name, kept))
    if found is not None:
        results.append(
            Message("tool", as_text(found), (), call_id, part.get("status") == "failed", hosted=True)
        )


def _cited(marks: Any) -> tuple[str, ...]:
    cited = []
    for mark in sequence(marks):
        fields = mapping(mapping(mark).get("url_citation") or mark)
        keys = ("url", "file_id", "id", "source", "document_title", "title")
        if name := next(filter(None, (word(fields.get(key)) for key in keys)), None):
            cited.append(name)
    return tuple(cited)


def tool_names(definitions: Any) -> tuple[str, ...]:
    """Return the sorted names in a list of tool definitions."""
    names = []
    for definition in map(mapping, sequence(definitions)):
        declared = sequence(definition.get("function_declarations")) or [
            definition.get("function", definition)
        ]
        names += [word(mapping(tool).get("name") or definition.get("type")) for tool in declared]
    return tuple(sorted(filter(None, names)))


def exchanges(messages: tuple[Message, ...]) -> list[tuple[ToolCall | None, Message | None]]:
    """Return each call of a conversation with its result, in order. Ids may be missing or reused."""
    pairs: list[tuple[ToolCall | None, Message | None]] = []
    waiting: dict[str | None, list[int]] = {}
    for message in messages:
        if message.role == "tool":
            places = waiting.get(message.call_id)
            if message.call_id is None and not places:
                places = next(filter(None, waiting.values()), None)
            if places:
                place = places.pop(0)
                pairs[place] = (pairs[place][0], message)
            else:
                pairs.append((None, message))
        elif message.tool_calls:
            if pairs and pairs[-1][1] is not None:
                waiting.clear()
            for call in message.tool_calls:
                waiting.setdefault(call.id, []).append(len(pairs))
                pairs.append((call, None))
    return pairs
