"""Read the formats in which Bedrock's `InvokeModel` takes a bare prompt: Llama, Mistral, Titan and Cohere."""

from typing import Any

from swaycheck._model_apis import prompts
from swaycheck._model_apis.api import Body, decode, end_in_error
from swaycheck._record.model_steps import ModelStep

_LISTS = ("outputs", "results", "generations", "choices")
_TEXTS = ("generation", "outputText", "completion", "text")
_REASONS = ("stop_reason", "completionReason", "finish_reason")
_INPUT_COUNTS = ("inputTokenCount", "prompt_token_count", "inputTextTokenCount")
_OUTPUT_COUNTS = ("outputTokenCount", "generation_token_count", "tokenCount", "totalOutputTextTokenCount")


def prompt_key(body: Body) -> str | None:
    return next((key for key in ("prompt", "inputText", "message") if isinstance(body.get(key), str)), None)


def record_request(step: ModelStep, body: Body) -> None:
    settings = body.get("textGenerationConfig") or body
    prompts.record_request(step, {**settings, "prompt": body[prompt_key(body) or ""]})


def record_reply(step: ModelStep, reply: Body) -> None:
    _record_chunks(step, [reply])


def record_events(step: ModelStep, events: list[str]) -> bool:
    return _record_chunks(step, [chunk for chunk in map(decode, events) if isinstance(chunk, dict)])


def _record_chunks(step: ModelStep, chunks: list[Body]) -> bool:
    flat = [
        {**chunk, **(_first(chunk, _LISTS) or [{}])[0], **chunk.get("amazon-bedrock-invocationMetrics", {})}
        for chunk in chunks
    ]
    latest = {key: value for chunk in flat for key, value in chunk.items() if value is not None}
    reason = str(_first(latest, _REASONS) or "").lower()
    if text := "".join(_first(chunk, _TEXTS) or "" for chunk in flat):
        parts = [{"type": "text", "content": text}]
        step.set_response([{"role": "assistant", "parts": parts, "finish_reason": reason}])
    step.set_usage(_first(latest, _INPUT_COUNTS), _first(latest, _OUTPUT_COUNTS))
    if "error" in latest:
        end_in_error(step, latest["error"], incomplete=True)
    return bool(reason)


def _first(holder: Body, keys: tuple[str, ...]) -> Any:
    return next((holder[key] for key in keys if key in holder), None)


def edit(body: Body) -> Body:
    key = prompt_key(body) or ""
    return {**body, key: prompts.edit({"prompt": body[key]})["prompt"]}
