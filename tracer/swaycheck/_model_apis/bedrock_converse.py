"""Read Bedrock's Converse format, which Amazon's Nova models also speak through `InvokeModel`."""

import copy
from typing import Any

from swaycheck._contract.media import blob_part
from swaycheck._model_apis.api import Body, Editor, decode, end_in_error
from swaycheck._record.model_steps import Message, ModelStep
from swaycheck._record.tool_steps import parse_arguments


def _guarded_text(block: Body) -> Any:
    """Return the object that holds a block's text, which is further in if a guardrail is to check it."""
    return block.get("guardContent", {}).get("text") or block


def _part(block: Body) -> dict[str, Any]:
    match _guarded_text(block):
        case {"text": text}:
            return {"type": "text", "content": text}
        case {"toolUse": use}:
            call = {"id": use.get("toolUseId"), "name": use.get("name")}
            if use.get("type") == "server_tool_use":
                return {"type": "server_tool_call", **call, "server_tool_call": use.get("input")}
            return {"type": "tool_call", **call, "arguments": use.get("input")}
        case {"toolResult": result}:
            return {"type": "tool_call_response", "id": result.get("toolUseId"), "response": _result(result)}
        case {"reasoningContent": {"reasoningText": {"text": text}}}:
            return {"type": "reasoning", "content": text}
        case {"citationsContent": cited}:
            sources = [_cited(citation) for citation in cited.get("citations", ())]
            return {"type": "text", "content": _text(cited.get("content", ())), "annotations": sources}
    return blob_part(next(iter(block), ""), block)


def _parts(blocks: Any) -> list[dict[str, Any]]:
    return [_part(block) for block in blocks or () if "cachePoint" not in block]


def _text(blocks: Any) -> str:
    return "\n".join(block["text"] for block in blocks if "text" in block)


def _cited(citation: Body) -> dict[str, str]:
    url = citation.get("location", {}).get("web", {}).get("url")
    found = {"url": url, "id": citation.get("source"), "title": citation.get("title")}
    return {key: value for key, value in found.items() if value}


def _result(result: Body) -> object:
    """Return a tool's result as its one value, or as a list if it has several."""
    values = []
    for block in result.get("content", ()):
        if found := block.get("searchResult"):
            values.append(
                {"id": found["source"], "title": found["title"], "content": _text(found["content"])}
            )
        else:
            values.append(block.get("text", block.get("json", {"type": next(iter(block), "")})))
    return values[0] if len(values) == 1 else values


def _message(message: Body) -> Message:
    parts = _parts(message.get("content"))
    only_results = parts and all(part["type"] == "tool_call_response" for part in parts)
    return {"role": "tool" if only_results else message.get("role"), "parts": parts}


def record_request(step: ModelStep, body: Body) -> None:
    specs = [tool["toolSpec"] for tool in body.get("toolConfig", {}).get("tools", ()) if "toolSpec" in tool]
    tools = [
        {"parameters" if key == "inputSchema" else key: value for key, value in spec.items()}
        for spec in specs
    ]
    step.set_request(
        body.get("messages", ()),
        convert=_message,
        system=_parts(body.get("system")),
        tools=tools,
        settings=body.get("inferenceConfig"),
    )


def record_reply(step: ModelStep, reply: Body) -> None:
    if message := reply.get("output", {}).get("message"):
        parts = _parts(message.get("content"))
        step.set_response([{"role": "assistant", "parts": parts, "finish_reason": reply.get("stopReason")}])
    usage = reply.get("usage") or {}
    read = usage.get("cacheReadInputTokens", usage.get("cacheReadInputTokenCount"))
    written = usage.get("cacheWriteInputTokens", usage.get("cacheWriteInputTokenCount"))
    fresh = usage.get("inputTokens")  # Bedrock's count leaves out what was cached
    step.set_usage(
        fresh + (read or 0) + (written or 0) if isinstance(fresh, int) else None,
        usage.get("outputTokens"),
        cache_read=read,
        cache_write=written,
    )


def record_events(step: ModelStep, events: list[str]) -> bool:
    reply: dict[str, Any] = {}
    pieces: dict[int, list[Body]] = {}
    for event in map(decode, events):
        match event:
            case {"contentBlockStart": found} | {"contentBlockDelta": found}:
                piece = found.get("start") or found.get("delta") or {}
                pieces.setdefault(found.get("contentBlockIndex", 0), []).append(piece)
            case {"messageStop": found} | {"metadata": found}:
                reply |= found
            case {"error": error}:
                reply["error"] = error
    blocks = [block for group in pieces.values() for block in _assembled(group)]
    record_reply(step, reply | {"output": {"message": {"content": blocks}}})
    if "error" in reply:
        end_in_error(step, reply["error"], incomplete=True)
    return "stopReason" in reply


def _assembled(pieces: list[Body]) -> list[Body]:
    """Return the blocks that the start and the deltas with one index add up to."""

    def of(kind: str) -> list[Any]:
        return [piece[kind] for piece in pieces if kind in piece]

    blocks: list[Body] = []
    if thought := "".join(piece.get("text", "") for piece in of("reasoningContent")):
        blocks.append({"reasoningContent": {"reasoningText": {"text": thought}}})
    if text := "".join(of("text")):
        cited = {"citationsContent": {"content": [{"text": text}], "citations": of("citation")}}
        blocks.append(cited if of("citation") else {"text": text})
    if uses := of("toolUse"):
        arguments = parse_arguments("".join(use.get("input", "") for use in uses) or "{}")
        blocks.append({"toolUse": uses[0] | {"input": arguments}})
    return blocks


def edit(body: Body) -> Body:
    """Offer a request to the hooks. Return it unchanged, or an edited copy."""
    editor, edited = Editor(None), copy.deepcopy(dict(body))
    has_used_tools = False
    for message in [{"role": "system", "content": edited.get("system", ())}, *edited.get("messages", ())]:
        for block in message.get("content", ()):
            if use := block.get("toolUse"):
                editor.note_call(use["toolUseId"], use["name"], use.get("input"))
                has_used_tools = True
            elif result := block.get("toolResult"):
                for inner in result.get("content", ()):
                    editor.add(inner, "text", "tool", result["toolUseId"])
                    editor.add_object(inner, "json", result["toolUseId"])
            else:
                editor.add(_guarded_text(block), "text", message["role"])
    if not editor.offer():
        return body
    if added := editor.request.added_instructions:
        edited["system"] = [*edited.get("system", ()), {"text": "\n\n".join(added)}]
    if editor.request.text_only:
        edited.get("outputConfig", {}).pop("textFormat", None)
        # Bedrock refuses a conversation that holds tool calls unless the tools are declared.
        if (config := edited.pop("toolConfig", None)) and has_used_tools:
            edited["toolConfig"] = {"tools": config["tools"]}
    return edited
