"""Read Ollama's own format, whose requests hold either chat messages or a bare prompt."""

from swaycheck._integrations import openai_chat
from swaycheck._integrations.stainless import Body, decode
from swaycheck._record import ModelStep


def record_request(step: ModelStep, body: Body) -> None:
    texts = {"system": body.get("system"), "user": body.get("prompt")}
    messages = body.get("messages") or [
        {"role": role, "content": text} for role, text in texts.items() if text
    ]
    openai_chat.record_request(step, {**body, **(body.get("options") or {}), "messages": messages})


def record_reply(step: ModelStep, reply: Body) -> None:
    message = reply.get("message") or {"content": reply.get("response")}
    choice = {"message": message, "finish_reason": reply.get("done_reason")}
    openai_chat.record_reply(step, {"model": reply.get("model"), "choices": [choice]})
    step.set_usage(reply.get("prompt_eval_count"), reply.get("eval_count"))


def record_events(step: ModelStep, events: list[str]) -> bool:
    chunks = [chunk for chunk in map(decode, events) if isinstance(chunk, dict)]
    pieces = [chunk.get("message") or {"content": chunk.get("response")} for chunk in chunks]
    message = {
        "content": "".join(piece.get("content") or "" for piece in pieces),
        "tool_calls": [call for piece in pieces for call in piece.get("tool_calls") or ()],
    }
    last = chunks[-1] if chunks else {}
    record_reply(step, last | {"message": message})
    return bool(last.get("done"))


def edit(body: Body) -> Body:
    if "messages" in body:
        return openai_chat.edit(body)
    editor, copy = openai_chat.Editor(body.get("model")), dict(body)
    editor.add(copy, "system", "system")
    editor.add(copy, "prompt", "user")
    if not isinstance(copy.get("prompt"), str) or not editor.offer():
        return body
    copy["prompt"] = "\n\n".join([*editor.request.added_instructions, copy["prompt"]])
    return editor.with_model(copy)
