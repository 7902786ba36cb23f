"""Read Ollama's own format, whose requests hold either chat messages or a bare prompt."""

from swaycheck._model_apis import openai_chat, prompts
from swaycheck._model_apis.api import Body, decode, end_in_error
from swaycheck._record.model_steps import ModelStep


def record_request(step: ModelStep, body: Body) -> None:
    record = openai_chat.record_request if body.get("messages") else prompts.record_request
    record(step, {**body, **(body.get("options") or {})})


def record_reply(step: ModelStep, reply: Body) -> None:
    message = reply.get("message") or {"content": reply.get("response")}
    choice = {"message": message, "finish_reason": reply.get("done_reason")}
    openai_chat.record_reply(step, {"model": reply.get("model"), "choices": [choice]})
    step.set_usage(reply.get("prompt_eval_count"), reply.get("eval_count"))
    if reply.get("error"):
        end_in_error(step, reply["error"])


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
    return openai_chat.edit(body) if "messages" in body else prompts.edit(body)
