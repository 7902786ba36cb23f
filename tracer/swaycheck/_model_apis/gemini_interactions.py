"""Read Gemini's Interactions format, in which a conversation is a list of steps."""

import copy
from typing import Any

from swaycheck._model_apis.api import Body, Editor, decode, end_in_error
from swaycheck._model_apis.openai_chat import convert_content, text_of
from swaycheck._record.model_steps import Message, ModelStep
from swaycheck._record.steps import current_step
from swaycheck._record.tool_steps import parse_arguments

_ROLES = {"user_input": "user", "system_input": "system", "model_output": "assistant"}
_FINISH_REASONS = {
    "completed": "stop",
    "requires_action": "tool_call",
    "incomplete": "length",
    "budget_exceeded": "length",
    "requires_continuation": "length",
    "failed": "error",
    "cancelled": "error",
}


def _steps(given: Any) -> list[dict[str, Any]]:
    """Return an input as steps. It may also be text, or the content of one user's turn."""
    if isinstance(given, str):
        return [{"type": "text", "text": given}]
    return given if isinstance(given, list) else [given] if given else []


def _is_text(value: object) -> bool:
    """Return whether a function's result is text or content blocks, and not data of its own."""
    if isinstance(value, list):
        return all(isinstance(item, dict) and item.get("type") in ("text", "image") for item in value)
    return isinstance(value, str)


def _message(item: Body) -> Message:
    kind = str(item.get("type"))
    if kind in _ROLES:
        return {"role": _ROLES[kind], "parts": convert_content(item.get("content"))}
    part: dict[str, Any]
    if kind == "function_result":
        result = item.get("result")
        part = {"id": item.get("call_id"), "response": text_of(result) if _is_text(result) else result}
        return {"role": "tool", "parts": [{"type": "tool_call_response", **part}]}
    if kind == "thought":
        part = {"type": "reasoning", "content": text_of(item.get("summary") or "")}
    elif kind == "function_call":
        part = {"type": "tool_call", **{key: item.get(key) for key in ("id", "name", "arguments")}}
    elif kind.endswith("_call"):
        part = {"id": item.get("id"), "name": item.get("name") or kind.removesuffix("_call")}
        part |= {"type": "server_tool_call", "server_tool_call": item.get("arguments")}
    elif kind.endswith("_result"):
        part = {"type": "server_tool_call_response", "id": item.get("call_id")}
        # Google's search gives only a widget of suggestions here, and not what it found.
        if kind != "google_search_result":
            part["server_tool_call_response"] = {"output": item.get("result")}
    else:
        return {"role": "user", "parts": convert_content([item])}
    return {"role": "assistant", "parts": [part]}


def record_request(step: ModelStep, body: Body) -> None:
    messages: list[Message] = []
    for message in map(_message, _steps(body.get("input"))):
        if messages and messages[-1]["role"] == message["role"]:
            messages[-1]["parts"] += message["parts"]
        else:
            messages.append(message)
    step.set_request(
        messages,
        system=convert_content(body.get("system_instruction")),
        tools=body.get("tools"),
        settings={**body, **(body.get("generation_config") or {})},
    )
    step.set("gen_ai.request.previous_response.id", body.get("previous_interaction_id"))


def record_reply(step: ModelStep, reply: Body) -> None:
    messages = [_message(item) for item in reply.get("steps") or ()]
    parts = [part for message in messages if message["role"] == "assistant" for part in message["parts"]]
    reason = _FINISH_REASONS.get(reply.get("status", ""))
    # One that runs in the background has no reply yet.
    replies = [{"role": "assistant", "parts": parts, "finish_reason": reason}] if parts or reason else []
    step.set_response(replies, model=reply.get("model"), response_id=reply.get("id"))
    usage = reply.get("usage") or {}
    made, thought = usage.get("total_output_tokens"), usage.get("total_thought_tokens")
    step.set_usage(
        usage.get("total_input_tokens"),
        None if made is None else made + (thought or 0),
        cache_read=usage.get("total_cached_tokens"),
        reasoning=thought,
    )
    if reply.get("error"):
        end_in_error(step, reply["error"])


def record_events(step: ModelStep, events: list[str]) -> bool:
    reply: dict[str, Any] = {}
    pieces: dict[int, list[Body]] = {}
    for event in map(decode, events):
        match event:
            case {"event_type": "step.start", "index": index, "step": started}:
                pieces[index] = [started]
            case {"event_type": "step.delta", "index": index, "delta": delta} if index in pieces:
                pieces[index].append(delta)
            case {"interaction": interaction}:
                reply |= interaction
            case {"event_type": "interaction.status_update", "status": status}:
                reply["status"] = status
            case {"event_type": "error"}:
                reply["error"] = event.get("error") or event
    record_reply(step, reply | {"steps": [_assembled(*group) for group in pieces.values()]})
    return reply.get("status") in _FINISH_REASONS


def _assembled(started: Body, *deltas: Body) -> Body:
    """Return the step that its start and its deltas add up to."""

    def of(kind: str, key: str) -> list[Any]:
        return [delta[key] for delta in deltas if delta.get("type") == kind and key in delta]

    item = dict(started)
    for delta in deltas:
        if delta.get("type") == item.get("type"):
            item |= delta
    if text := "".join(of("text", "text")):
        cited = [source for sources in of("text_annotation_delta", "annotations") for source in sources]
        text = f"{text_of(item.get('content') or '')}{text}"
        item["content"] = [{"type": "text", "text": text, "annotations": cited}]
    if arguments := "".join(of("arguments_delta", "arguments")):
        item["arguments"] = parse_arguments(arguments)
    item["summary"] = [*(item.get("summary") or ()), *of("thought_summary", "content")]
    return item


def edit(body: Body) -> Body:
    """Offer a request to the hooks. Return it unchanged, or an edited copy."""
    editor, edited = Editor(body.get("model")), copy.deepcopy(dict(body))
    # The server may hold the thread, so that a request has a tool's result but not the call that it answers.
    for call in step.run.asked[:] if (step := current_step()) else ():
        editor.note_call(call.id, call.name, call.arguments)
    editor.add(edited, "system_instruction", "system")
    if isinstance(edited.get("input"), str):
        editor.add(edited, "input", "user")
    else:
        for item in _steps(edited.get("input")):
            _add_step(editor, item)
    if not editor.offer():
        return body
    if added := editor.request.added_instructions:
        edited["system_instruction"] = "\n\n".join(added)
    if editor.request.text_only:
        edited.get("generation_config", {}).pop("tool_choice", None)
    return editor.apply_options(edited)


def _add_step(editor: Editor, item: dict[str, Any]) -> None:
    match item.get("type"):
        case "text":
            editor.add(item, "text", "user")
        case "function_call":
            editor.note_call(item["id"], item["name"], item.get("arguments"))
        case "function_result" if _is_text(item.get("result")):
            editor.add(item, "result", "tool", item.get("call_id"))
        case "function_result":
            editor.add_object(item, "result", item.get("call_id"))
        case kind if kind in _ROLES:
            editor.add(item, "content", _ROLES[kind])
