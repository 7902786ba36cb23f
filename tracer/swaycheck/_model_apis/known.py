"""The formats in which models are called, and which of them a request over plain HTTP is in."""

import re
from typing import Any

from swaycheck._model_apis import anthropic_messages, gemini, ollama, openai_chat, openai_responses, prompts
from swaycheck._model_apis.api import Body, ModelApi
from swaycheck._record.model_steps import ModelStep


def _chat_api(reader: Any) -> ModelApi:
    return ModelApi("chat", reader.record_request, reader.record_reply, reader.record_events, reader.edit)


def _record_embedding_request(step: ModelStep, body: Body) -> None:
    step.set("gen_ai.embeddings.dimension.count", body.get("dimensions"))


def _record_embeddings(step: ModelStep, reply: Body) -> None:
    step.set("gen_ai.response.model", reply.get("model"))
    openai_chat.record_usage(step, reply.get("usage"))


CHAT = _chat_api(openai_chat)
RESPONSES = _chat_api(openai_responses)
MESSAGES = _chat_api(anthropic_messages)
_OLLAMA = _chat_api(ollama)
_GEMINI = _chat_api(gemini)
COMPLETIONS = ModelApi(
    "text_completion",
    prompts.record_request,
    openai_chat.record_reply,
    openai_chat.record_events,
    prompts.edit,
)
EMBEDDINGS = ModelApi("embeddings", _record_embedding_request, _record_embeddings)
_GEMINI_PATH = re.compile(r"/([^/:]+):(stream)?generateContent$", re.IGNORECASE)


def recognise(path: str, body: Body) -> tuple[ModelApi, object] | None:
    """Return the format of a POST and the model that it names, or None if it is no model call."""
    model = body.get("model")
    if "contents" in body and (named := _GEMINI_PATH.search(path)):
        return _GEMINI, named[1]
    if model and path.endswith(("/api/chat", "/api/generate")):
        return _OLLAMA, model
    if isinstance(body.get("messages"), list):
        if (model and path.endswith("/messages")) or "anthropic_version" in body:
            return MESSAGES, model
        if model or path.endswith("/completions"):
            return CHAT, model
    if model and path.endswith("/responses"):
        return RESPONSES, model
    if "prompt" in body and path.endswith(("/completions", "/completion")):
        return COMPLETIONS, model
    return None
