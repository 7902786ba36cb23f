"""Read and edit LangChain's message objects."""

import importlib
from typing import Any

from swaycheck._contract.endings import bad_ending
from swaycheck._contract.media import blob_part
from swaycheck._model_apis.api import Editor
from swaycheck._model_apis.openai_chat import convert_annotations, text_of
from swaycheck._record.model_steps import Message, ModelStep

_ROLES = {"system": "system", "ai": "assistant", "AIMessageChunk": "assistant", "tool": "tool"}


def _role(message: Any) -> str:
    role = getattr(message, "role", None)
    return role if role in {"system", "assistant"} else _ROLES.get(message.type, "user")


def convert(message: Any) -> Message:
    if isinstance(message, str):
        return {"role": "assistant", "parts": [{"type": "text", "content": message}]}
    role = _role(message)
    if role == "tool":
        result = {
            "type": "tool_call_response",
            "id": message.tool_call_id,
            "response": text_of(message.content),
        }
        return {"role": role, "parts": [result]}
    if hasattr(type(message), "content_blocks"):
        parts = [part for block in message.content_blocks if (part := _part(block))]
    else:  # langchain-core 0.3
        parts = [{"type": "text", "content": text}] if (text := text_of(message.content)) else []
    for call in getattr(message, "tool_calls", ()):
        parts.append({"type": "tool_call", "id": call["id"], "name": call["name"], "arguments": call["args"]})
    return {"role": role, "parts": parts}


def _part(block: dict[str, Any]) -> dict[str, Any] | None:
    match block["type"]:
        case "text":
            cited = convert_annotations(block.get("annotations"))
            return {"type": "text", "content": block["text"]} | ({"annotations": cited} if cited else {})
        case "reasoning":
            return {"type": "reasoning", "content": block.get("reasoning", "")}
        case "server_tool_call" as kind:
            return {"type": kind, "id": block.get("id"), "name": block["name"], kind: block.get("args")}
        case "server_tool_result":
            kind = "server_tool_call_response"
            return {"type": kind, "id": block["tool_call_id"], kind: {"results": block.get("output")}}
        case "image" | "audio" | "video" | "file" as modality:
            return blob_part(modality, block)
    return None


def _finish_reason(reply: Any) -> object:
    details = {name: getattr(reply, name, {}) for name in ("response_metadata", "additional_kwargs")}
    metadata = details["response_metadata"]
    return bad_ending(details) or metadata.get("finish_reason") or metadata.get("stop_reason")


def record_replies(step: ModelStep, replies: list[Any]) -> None:
    if not replies:
        return
    first = replies[0]
    details = getattr(first, "response_metadata", {})
    messages = [convert(reply) for reply in replies]
    for message, reply in zip(messages, replies, strict=True):
        message["finish_reason"] = _finish_reason(reply)
    if len(replies) > 1:
        step.set("gen_ai.request.choice.count", len(replies))
    # A cached message keeps its id, by which repeats that never reached a model are found out.
    response_id = details.get("id") or getattr(first, "id", None)
    step.set_response(
        messages, model=details.get("model_name") or details.get("model"), response_id=response_id
    )
    if usage := getattr(first, "usage_metadata", None):
        given, made = usage.get("input_token_details") or {}, usage.get("output_token_details") or {}
        step.set_usage(
            usage.get("input_tokens"),
            usage.get("output_tokens"),
            cache_read=given.get("cache_read"),
            cache_write=given.get("cache_creation"),
            reasoning=made.get("reasoning"),
        )


def edit(model: str, messages: list[Any], options: dict[str, Any]) -> list[Any]:
    """Offer a call to the hooks. Return its messages, or edited copies; another model goes into `options`."""
    editor = Editor(model)
    holders = [{"content": message.content} for message in messages]
    for message, holder in zip(messages, holders, strict=True):
        for call in getattr(message, "tool_calls", ()):
            editor.note_call(call["id"], call["name"], call["args"])
        editor.add(holder, "content", _role(message), getattr(message, "tool_call_id", None))
    if not editor.offer():
        return messages
    for dropped in options.keys() - editor.apply_options(options).keys():  # tools, if only text is wanted
        del options[dropped]
    if editor.request.model != model:
        options["model"] = editor.request.model
    edited = [message.model_copy(update=holder) for message, holder in zip(messages, holders, strict=True)]
    if added := editor.request.added_instructions:
        edited.insert(0, importlib.import_module("langchain_core.messages").SystemMessage("\n\n".join(added)))
    return edited


def as_prompt(messages: list[Any]) -> str:
    return "\n\n".join(message.content for message in messages)
