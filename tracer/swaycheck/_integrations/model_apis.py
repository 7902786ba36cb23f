"""The formats in which models are called, and which of them a request over plain HTTP is in."""

import re
from typing import Any

from swaycheck._integrations import anthropic_messages, gemini, ollama, openai_chat, openai_responses
from swaycheck._integrations.stainless import Body, Endpoint


def _chat_api(reader: Any) -> Endpoint:
    return Endpoint("chat", reader.record_request, reader.record_reply, reader.record_events, reader.edit)


CHAT = _chat_api(openai_chat)
RESPONSES = _chat_api(openai_responses)
MESSAGES = _chat_api(anthropic_messages)
_OLLAMA = _chat_api(ollama)
_GEMINI = _chat_api(gemini)
_PROMPT = Endpoint(
    "text_completion", ollama.record_request, openai_chat.record_reply, openai_chat.record_events, ollama.edit
)
_GEMINI_PATH = re.compile(r"/([^/:]+):(stream)?generateContent$", re.IGNORECASE)


def recognise(path: str, body: Body) -> tuple[Endpoint, object] | None:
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
        return _PROMPT, model
    return None
