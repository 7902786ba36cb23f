"""Read Gemini's `generateContent` format."""

import copy
from typing import Any

from swaycheck._contract.endings import bad_ending
from swaycheck._contract.media import blob_part
from swaycheck._model_apis.api import Body, Editor, decode, end_in_error
from swaycheck._record.model_steps import Message, ModelStep

# A function's result must be an object here, so clients put any other value under a lone key.
_WRAPPERS = ("result", "output", "return_value", "content")
_REPLY_FORMATS = ("responseschema", "responsejsonschema", "responsemimetype", "responseformat")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _system(body: Body) -> Any:
    return body.get("systemInstruction") or body.get("system_instruction") or {}


def _place_of_value(result: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """Return the object and the key that hold what a function returned."""
    response = result.get("response")
    if isinstance(response, dict) and len(response) == 1 and (key := next(iter(response))) in _WRAPPERS:
        return response, key
    return result, "response"


def _message(content: Body) -> Message:
    parts: list[dict[str, Any]] = []
    for part in _listed(content.get("parts")):
        if call := part.get("functionCall") or part.get("function_call"):
            call_id = call.get("id") or call["name"]
            parts.append(
                {"type": "tool_call", "id": call_id, "name": call["name"], "arguments": call.get("args")}
            )
        elif result := part.get("functionResponse") or part.get("function_response"):
            call_id = result.get("id") or result["name"]
            holder, key = _place_of_value(result)
            parts.append({"type": "tool_call_response", "id": call_id, "response": holder.get(key)})
        elif "text" in part:
            kind = "reasoning" if part.get("thought") else "text"
            if parts and parts[-1]["type"] == kind:
                parts[-1]["content"] += part["text"]
            else:
                parts.append({"type": kind, "content": part["text"]})
        elif inline := part.get("inlineData") or part.get("inline_data"):
            media_type = str(inline.get("mimeType") or inline.get("mime_type"))
            parts.append(blob_part(media_type.partition("/")[0], inline))
    return {"role": "assistant" if content.get("role") == "model" else "user", "parts": parts}


def record_request(step: ModelStep, body: Body) -> None:
    step.set_request(
        _listed(body["contents"]),
        convert=_message,
        system=_message(_system(body))["parts"],
        tools=[
            function
            for tool in _listed(body.get("tools"))
            for function in tool.get("functionDeclarations") or tool.get("function_declarations") or [tool]
        ],
        settings=body.get("generationConfig"),
    )


def record_reply(step: ModelStep, reply: Body) -> None:
    _record_chunks(step, [reply])


def record_events(step: ModelStep, events: list[str]) -> bool:
    return _record_chunks(step, [chunk for event in events for chunk in _listed(decode(event))])


def _record_chunks(step: ModelStep, chunks: list[Body]) -> bool:
    candidates = [chunk["candidates"][0] for chunk in chunks if chunk.get("candidates")]
    parts = [part for candidate in candidates for part in candidate.get("content", {}).get("parts", ())]
    message = _message({"role": "model", "parts": parts})
    last, ending = chunks[-1] if chunks else {}, candidates[-1] if candidates else {}
    # A prompt that is blocked gets feedback, and no candidate.
    reason = next(filter(None, map(bad_ending, chunks)), None) or ending.get("finishReason") or ""
    message["finish_reason"] = "error" if reason == "OTHER" else str(reason).lower()
    grounding = ending.get("groundingMetadata") or {}
    if queries := grounding.get("webSearchQueries"):
        sites = [chunk["web"] for chunk in grounding.get("groundingChunks", ()) if "web" in chunk]
        found = {"results": [{"url": site.get("uri"), "title": site.get("title")} for site in sites]}
        search = {"id": "grounding", "name": "google_search"}
        message["parts"][:0] = [
            {"type": "server_tool_call", **search, "server_tool_call": {"queries": queries}},
            {"type": "server_tool_call_response", **search, "server_tool_call_response": found},
        ]
    step.set_response([message], model=last.get("modelVersion"), response_id=last.get("responseId"))
    usage = last.get("usageMetadata") or {}
    made, thought = usage.get("candidatesTokenCount"), usage.get("thoughtsTokenCount")
    step.set_usage(
        usage.get("promptTokenCount"),
        None if made is None else made + (thought or 0),
        cache_read=usage.get("cachedContentTokenCount"),
        reasoning=thought,
    )
    if last.get("error"):
        end_in_error(step, last["error"])
    return bool(reason)


def edit(body: Body) -> Body:
    """Offer a request to the hooks. Return it unchanged, or an edited copy."""
    editor, edited = Editor(None), copy.deepcopy(dict(body))
    for part in _listed(_system(edited).get("parts")):
        editor.add(part, "text", "system")
    for content in _listed(edited["contents"]):
        for part in _listed(content.get("parts")):
            _add_part(editor, part, "assistant" if content.get("role") == "model" else "user")
    if not editor.offer():
        return body
    if added := editor.request.added_instructions:
        edited["systemInstruction"] = {"parts": [{"text": "\n\n".join(added)}]}
    if editor.request.text_only:
        config = edited.get("generationConfig") or edited.get("generation_config") or {}
        for key in [key for key in config if key.replace("_", "").lower() in _REPLY_FORMATS]:
            del config[key]
        return {key: value for key, value in edited.items() if not key.startswith("tool")}
    return edited


def _add_part(editor: Editor, part: dict[str, Any], role: str) -> None:
    if call := part.get("functionCall") or part.get("function_call"):
        editor.note_call(call.get("id") or call["name"], call["name"], call.get("args"))
    elif result := part.get("functionResponse") or part.get("function_response"):
        call_id, (holder, key) = result.get("id") or result["name"], _place_of_value(result)
        if isinstance(holder.get(key), str):
            editor.add(holder, key, "tool", call_id)
        else:
            editor.add_object(holder, key, call_id)
    else:
        editor.add(part, "text", role)
