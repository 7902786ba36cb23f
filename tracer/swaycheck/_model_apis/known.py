"""The formats in which models are called, and which of them a request over plain HTTP is in."""

import re
from typing import Any
from urllib.parse import unquote

from swaycheck._model_apis import (
    anthropic_messages,
    bedrock_converse,
    bedrock_prompts,
    gemini,
    gemini_interactions,
    ollama,
    openai_chat,
    openai_responses,
    prompts,
)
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
_INTERACTIONS = _chat_api(gemini_interactions)
_CONVERSE = _chat_api(bedrock_converse)
_BEDROCK_PROMPTS = _chat_api(bedrock_prompts)
COMPLETIONS = ModelApi(
    "text_completion",
    prompts.record_request,
    openai_chat.record_reply,
    openai_chat.record_events,
    prompts.edit,
)
EMBEDDINGS = ModelApi("embeddings", _record_embedding_request, _record_embeddings)
_GEMINI_PATH = re.compile(r"/([^/:]+):(stream)?generateContent$", re.IGNORECASE)
_INTERACTIONS_PATH = re.compile(r"/v\d\w*/(.+/)?interactions$")
_BEDROCK_PATH = re.compile(r"/model/(.+)/(converse|invoke)(-stream|-with-response-stream)?$")


def recognise(path: str, body: Body) -> tuple[ModelApi, object] | None:
    """Return the format of a POST and the model that it names, or None if it is no model call."""
    model = body.get("model")
    if "contents" in body and (named := _GEMINI_PATH.search(path)):
        return _GEMINI, named[1]
    if "input" in body and (model or body.get("agent")) and _INTERACTIONS_PATH.search(path):
        return _INTERACTIONS, model or body["agent"]
    if (named := _BEDROCK_PATH.search(path)) and (api := _bedrock_api(named[1], named[2], body)):
        return api, unquote(named[1])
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


def _bedrock_api(model: str, action: str, body: Body) -> ModelApi | None:
    """Return the format of a call to Bedrock, where `invoke` takes each maker's own."""
    if action == "converse":
        return _CONVERSE
    match body:
        case {"anthropic_version": _, "messages": _}:
            return MESSAGES
        case {"messages": [{"content": [dict(block), *_]}, *_]} if "type" not in block:
            return _CONVERSE
        case {"messages": list()}:
            return CHAT
    return _BEDROCK_PROMPTS if bedrock_prompts.prompt_key(body) and "embed" not in model else None
