"""Read Anthropic's Messages format, hosted tools and their citations included."""

import weakref
from collections.abc import Mapping
from typing import Any

from swaycheck._contract.media import blob_part
from swaycheck._model_apis.api import Body, Editor, decode, end_in_error
from swaycheck._model_apis.openai_chat import as_dict, convert_content, text_of
from swaycheck._record.intercept import has_hooks
from swaycheck._record.model_steps import Message, ModelStep
from swaycheck._record.steps import LiveRun, current_step
from swaycheck._record.tool_steps import parse_arguments

_DELTAS = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}

# The server may hold the thread, so that a request has a tool's result but not the call that it answers.
_tool_uses: weakref.WeakKeyDictionary[LiveRun, list[Mapping[str, Any]]] = weakref.WeakKeyDictionary()


def _blocks(content: object) -> list[Mapping[str, Any]]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [as_dict(block) for block in content] if isinstance(content, list | tuple) else []


def _message(given: object) -> Message:
    message = as_dict(given)
    parts = [_part(block) for block in _blocks(message.get("content"))]
    only_results = parts and all(part["type"] == "tool_call_response" for part in parts)
    return {"role": "tool" if only_results else message.get("role"), "parts": parts}


def record_request(step: ModelStep, body: Body) -> None:
    given, system = body.get("messages"), convert_content(body.get("system"))
    messages = given if isinstance(given, list) else _blocks(given)
    tools = [
        {"parameters" if key == "input_schema" else key: value for key, value in tool.items()}
        for tool in _blocks(body.get("tools"))
    ]
    step.set_request(messages, convert=_message, system=system, tools=tools, settings=body)
    if isinstance(thread := body.get("thread"), Mapping):
        step.set("gen_ai.request.previous_response.id", thread.get("previous_message_id"))


def record_reply(step: ModelStep, reply: Body) -> None:
    blocks = _blocks(reply.get("content"))
    message: Message = {"role": "assistant", "parts": [_part(block) for block in blocks]}
    message["finish_reason"] = reply.get("stop_reason")
    step.set_response([message], model=reply.get("model"), response_id=reply.get("id"))
    if has_hooks():
        _tool_uses.setdefault(step.run, []).extend(b for b in blocks if b.get("type") == "tool_use")
    usage = _with_compaction(reply.get("usage") or {})
    read, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
    fresh = usage.get("input_tokens")  # Anthropic's count leaves out what was cached
    step.set_usage(
        fresh + (read or 0) + (written or 0) if isinstance(fresh, int) else None,
        usage.get("output_tokens"),
        cache_read=read,
        cache_write=written,
        reasoning=(usage.get("output_tokens_details") or {}).get("thinking_tokens"),
    )
    if reply.get("error") and not blocks:
        end_in_error(step, reply["error"])


def _with_compaction(usage: Mapping[str, Any]) -> Mapping[str, Any]:
    """Add the tokens spent on compacting the context, which are billed but left out of the totals."""
    for iteration in usage.get("iterations") or ():
        if iteration.get("type") == "compaction":
            spent = {key: n for key, n in iteration.items() if type(n) is int}
            usage = {**usage, **{key: n + (usage.get(key) or 0) for key, n in spent.items()}}
    return usage


def _part(block: Mapping[str, Any]) -> dict[str, Any]:
    kind = str(block.get("type"))
    if kind == "text":
        part = {"type": "text", "content": block.get("text")}
        cited = [_source(citation) for citation in _blocks(block.get("citations"))]
        return part | {"annotations": cited} if cited else part
    if kind == "thinking":
        return {"type": "reasoning", "content": block.get("thinking")}
    call = {"id": block.get("id"), "name": block.get("name")}
    if kind == "tool_use":
        return {"type": "tool_call", **call, "arguments": block.get("input")}
    if kind.endswith("_tool_use"):
        return {"type": "server_tool_call", **call, "server_tool_call": block.get("input")}
    answered = {"id": block.get("tool_use_id")}
    if kind == "tool_result":
        return {"type": "tool_call_response", **answered, "response": readable_result(block.get("content"))}
    if kind.endswith("_tool_result"):
        found = _hosted_result(block.get("content"))
        return {"type": "server_tool_call_response", **answered, "server_tool_call_response": found}
    if kind in {"search_result", "document"}:
        return {"type": "document", **_source(block)}
    return blob_part(kind, block)


def readable_result(content: object) -> object:
    """Return a tool's result as its documents, if it has any, or else as text."""
    blocks = _blocks(content)
    documents = [_source(block) for block in blocks if block.get("type") in {"search_result", "document"}]
    return documents or text_of(content)


def _hosted_result(content: object) -> Mapping[str, Any]:
    if not isinstance(content, Mapping):
        blocks = _blocks(content)
        if any(block.get("type") == "text" for block in blocks):
            return {"output": parse_arguments(text_of(content))}
        return {"results": [_source(block) for block in blocks]}
    if content.get("type") == "web_fetch_result":
        return {"results": [_source(as_dict(content.get("content"))) | _source(content)]}
    return {"error": content["error_code"]} if "error_code" in content else {"output": content}


def _source(block: Mapping[str, Any]) -> dict[str, Any]:
    """Return a search result, document or citation, without its encrypted or encoded bulk."""
    source = block.get("source")
    inner = source if isinstance(source, Mapping) else {}
    named = source if isinstance(source, str) else None
    found = {
        "url": block.get("url") or inner.get("url") or (named if named and "://" in named else None),
        "id": named or block.get("file_id") or inner.get("file_id"),
        "title": block.get("title") or block.get("document_title"),
        "content": inner.get("data") if inner.get("type") == "text" else text_of(block.get("content")),
        "published": block.get("page_age"),
    }
    return {key: value for key, value in found.items() if value and isinstance(value, str)}


def record_events(step: ModelStep, events: list[str]) -> bool:
    reply: dict[str, Any] = {}
    usage: dict[str, Any] = {}
    blocks: dict[int, dict[str, Any]] = {}
    pieces: dict[tuple[int, str], list[str]] = {}
    error = None
    for event in map(decode, events):
        match event:
            case {"type": "content_block_delta", "index": index, "delta": delta} if index in blocks:
                if key := _DELTAS.get(delta.get("type")):
                    pieces.setdefault((index, key), []).append(delta[key])
                elif "citation" in delta:
                    blocks[index]["citations"] = [*(blocks[index].get("citations") or ()), delta["citation"]]
            case {"type": "content_block_start", "index": index, "content_block": block}:
                blocks[index] = block
            case {"type": "message_start", "message": message}:
                reply = message
                # Its count of output tokens is a placeholder, until a delta gives the total.
                usage = {**(message.get("usage") or {}), "output_tokens": None}
            case {"type": "message_delta", "delta": delta}:
                reply |= delta
                usage |= {key: n for key, n in (event.get("usage") or {}).items() if n is not None}
            case {"type": "error"}:
                error = event.get("error") or event
    for (index, key), texts in pieces.items():
        if key != "partial_json":
            blocks[index][key] = (blocks[index].get(key) or "") + "".join(texts)
        elif any(texts):
            blocks[index]["input"] = parse_arguments("".join(texts))
    record_reply(step, reply | {"content": list(blocks.values()), "usage": usage})
    if error:
        end_in_error(step, error, incomplete=True)
    return bool(reply.get("stop_reason"))


def edit(body: Body) -> Body:
    """Offer a request to the hooks. Return it unchanged, or an edited copy."""
    editor, copy = Editor(body.get("model")), dict(body)
    step = current_step()
    for use in _tool_uses.get(step.run, ()) if step else ():
        editor.note_call(use["id"], use["name"], use.get("input"))
    editor.add(copy, "system", "system")
    copy["messages"] = [dict(message) for message in _blocks(body.get("messages"))]
    for message in copy["messages"]:
        role = message.get("role") if message.get("role") in {"assistant", "system"} else "user"
        if not isinstance(message.get("content"), list | tuple):
            editor.add(message, "content", role)
            continue
        message["content"] = [dict(block) for block in _blocks(message["content"])]
        for block in message["content"]:
            if block.get("type") == "tool_use":
                editor.note_call(block["id"], block["name"], block.get("input"))
            elif block.get("type") == "tool_result":
                _add_result(editor, block)
            elif block.get("type") == "text":
                editor.add(block, "text", role)
    if not copy["messages"] or not editor.offer():
        return body
    if added := editor.request.added_instructions:
        copy["system"] = "\n\n".join(added)
    return editor.apply_options(copy)


def _add_result(editor: Editor, result: dict[str, Any]) -> None:
    editor.add(result, "content", "tool", result.get("tool_use_id"))
    for block in result["content"] if isinstance(result.get("content"), list) else ():
        if isinstance(block, dict) and block.get("type") == "search_result":
            editor.add(block, "content", "tool", result.get("tool_use_id"))
