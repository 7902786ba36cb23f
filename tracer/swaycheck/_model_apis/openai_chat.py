"""Read the Chat Completions format, as plain JSON data. Any library that speaks it can use this."""

from collections.abc import Iterable, Mapping
from typing import Any

from swaycheck._contract.endings import bad_ending
from swaycheck._contract.media import blob_part
from swaycheck._model_apis.api import Body, Editor, end_in_error
from swaycheck._model_apis.openai_chunks import assemble
from swaycheck._record.model_steps import Message, ModelStep
from swaycheck._record.tool_steps import parse_arguments

ROLES: dict[Any, Any] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_LISTS = (list, tuple)  # `list | tuple` is built anew on each call


def record_request(step: ModelStep, body: Body) -> None:
    tools = convert_tools(body.get("tools") or body.get("functions"))
    step.set_request(_listed(body.get("messages")), convert=_convert, tools=tools, settings=body)


def record_reply(step: ModelStep, reply: Body) -> None:
    _record_choices(step, reply)
    # A reply with no `choices` key at all may be in a format that we do not know.
    if not reply.get("choices") and (reply.get("error") or "choices" in reply):
        end_in_error(step, reply.get("error") or "The reply has no choices")


def _record_choices(step: ModelStep, reply: Body) -> None:
    messages = []
    for choice in _listed(reply.get("choices")):
        message = _convert(
            {"role": "assistant", **(choice.get("message") or {"content": choice.get("text")})}
        )
        message["role"] = "assistant"
        message["finish_reason"] = bad_ending(choice) or choice.get("finish_reason")
        messages.append(message)
    # Perplexity and its imitators list their sources beside the choices.
    if messages and (sources := reply.get("citations")) and isinstance(sources, list):
        for part in messages[0]["parts"]:
            if part["type"] == "text":
                part.setdefault("annotations", [{"url": url} for url in sources if isinstance(url, str)])
    step.set_response(messages, model=reply.get("model"), response_id=reply.get("id"))
    step.set("openai.response.system_fingerprint", reply.get("system_fingerprint"))
    record_usage(step, reply.get("usage"))


def record_usage(step: ModelStep, usage: object) -> None:
    """Record token counts, under the names of either Chat Completions or the Responses API."""
    if isinstance(usage, dict):
        given = usage.get("prompt_tokens_details") or usage.get("input_tokens_details") or {}
        made = usage.get("completion_tokens_details") or usage.get("output_tokens_details") or {}
        sent = usage.get("prompt_tokens", usage.get("input_tokens"))
        written = usage.get("completion_tokens", usage.get("output_tokens"))
        reasoning = made.get("reasoning_tokens")
        # xAI counts reasoning beside the output, which only its total shows.
        if (
            reasoning
            and sent
            and written is not None
            and usage.get("total_tokens") == sent + written + reasoning
        ):
            written += reasoning
        step.set_usage(
            sent,
            written,
            cache_read=given.get("cached_tokens"),
            cache_write=given.get("cache_write_tokens"),
            reasoning=reasoning,
        )


def convert_messages(messages: Iterable[Any]) -> list[Message]:
    return list(map(_convert, messages))


def convert_tools(tools: object) -> list[Any]:
    return [
        {"type": "function", **tool["function"]} if isinstance(tool, dict) and "function" in tool else tool
        for tool in _listed(tools)
    ]


def as_dict(value: Any) -> Mapping[str, Any]:
    """Return a message as a mapping. It may be a pydantic object from an earlier reply."""
    if isinstance(value, Mapping):
        return value
    if hasattr(value, "model_dump"):
        dumped: dict[str, Any] = value.model_dump(mode="json", exclude_unset=True, warnings=False)
        return dumped
    return {"content": value if isinstance(value, str) else None}


def _listed(value: object) -> list[Any] | tuple[Any, ...]:
    """Return a list or tuple as it is, and nothing for other values: an iterator must not be drained."""
    return value if isinstance(value, _LISTS) else ()


def _convert(given: Any) -> Message:
    message = given if type(given) is dict else as_dict(given)
    role, content = message.get("role") or "user", message.get("content")
    if role in ("tool", "function"):
        call_id = message.get("tool_call_id") or ""
        return {
            "role": "tool",
            "parts": [{"type": "tool_call_response", "id": call_id, "response": text_of(content)}],
        }
    if content and type(content) is str and len(message) == 2 and "role" in message:  # as most are
        return {"role": role, "parts": [{"type": "text", "content": content}]}
    parts = convert_content(content)
    if parts and (annotations := message.get("annotations")):
        parts[0]["annotations"] = convert_annotations(annotations)
    if isinstance(reasoning := message.get("reasoning_content") or message.get("reasoning"), str):
        parts.insert(0, {"type": "reasoning", "content": reasoning})
    if refusal := message.get("refusal"):
        parts.append({"type": "text", "content": refusal})
    if message.get("tool_calls") or message.get("function_call"):
        for call_id, name, arguments in _tool_calls(message):
            parts.append({"type": "tool_call", "id": call_id, "name": name, "arguments": arguments})
    converted = {"role": role, "parts": parts}
    if speaker := message.get("name"):
        converted["name"] = speaker
    return converted


def _tool_calls(message: Mapping[str, Any]) -> list[tuple[str, str, Any]]:
    calls = _listed(message.get("tool_calls"))
    if not calls and (function := message.get("function_call")):
        calls = [{"function": function}]
    found = []
    for given in calls:
        call = given if type(given) is dict else as_dict(given)
        function = call.get("function") or call.get("custom") or {}
        arguments = parse_arguments(function.get("arguments", function.get("input")))
        found.append((call.get("id") or "", function.get("name") or "", arguments))
    return found


def convert_content(content: object) -> list[dict[str, Any]]:
    """Return a message's parts: its text, and only the kind and web address of an image, sound or file."""
    if not content:
        return []
    if isinstance(content, str):
        return [{"type": "text", "content": content}]
    parts: list[dict[str, Any]] = []
    for block in map(as_dict, _listed(content)):
        text = block.get("text", block.get("refusal", block.get("content")))
        if isinstance(text, str):
            parts.append({"type": "text", "content": text})
            if annotations := block.get("annotations"):
                parts[-1]["annotations"] = convert_annotations(annotations)
            continue
        modality = str(block.get("type")).removeprefix("input_").removesuffix("_url")
        address = block.get("image_url") or block.get("file_url")
        address = address.get("url") if isinstance(address, Mapping) else address
        if isinstance(address, str) and address.startswith("http"):
            parts.append({"type": "uri", "modality": modality, "uri": address})
        else:
            parts.append(blob_part(modality, block))
    return parts


def convert_annotations(annotations: object) -> list[dict[str, Any]]:
    cited = []
    for annotation in map(as_dict, _listed(annotations)):
        source = annotation.get("url_citation") or annotation
        found = {
            "url": source.get("url"),
            "id": source.get("file_id"),
            "title": source.get("title") or source.get("filename"),
        }
        cited.append({key: value for key, value in found.items() if value})
    return cited


def text_of(content: object) -> object:
    if isinstance(content, _LISTS):
        return "\n".join(part["content"] for part in convert_content(content) if part["type"] == "text")
    return content


def record_events(step: ModelStep, events: list[Any]) -> bool:
    """Record a streamed reply from its chunks (JSON text, or dicts), and say whether it was whole."""
    reply, whole = assemble(events)
    _record_choices(step, reply)
    if "error" in reply:
        end_in_error(step, reply["error"], incomplete=True)
    return whole


def edit(body: Body) -> Body:
    """Offer a request to the hooks. Return it unchanged, or an edited copy."""
    editor = Editor(body.get("model"))
    messages = [dict(as_dict(message)) for message in _listed(body.get("messages"))]
    for message in messages:
        for call in _tool_calls(message):
            editor.note_call(*call)
        editor.add(message, "content", ROLES.get(message.get("role"), "user"), message.get("tool_call_id"))
    if not messages or not editor.offer():
        return body
    if added := editor.request.added_instructions:
        messages.insert(0, {"role": "system", "content": "\n\n".join(added)})
    return editor.apply_options(body) | {"messages": messages}
