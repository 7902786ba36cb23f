"""The agent behind a `role` and a `model`: one call to any OpenAI-compatible endpoint. Runs in workers."""

import os
from functools import lru_cache
from typing import Any

import openai
import openai.resources  # Loaded once here, and not again in each isolated run.

from swaycheck._contract.openai_client import openai_client


def speak(
    prompt: str,
    *,
    schema: dict[str, Any],
    model: str,
    role: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    structured: bool = True,
    reason_characters: int | None = None,
    **options: Any,
) -> str:
    """Return the model's reply. `options`, such as `temperature`, go into the request as they are."""
    if reason_characters:
        reason = {"type": "string", "maxLength": reason_characters}
        schema = schema | {"properties": schema["properties"] | {"reason": reason}}
    if structured:
        form = {"name": "reply", "schema": schema, "strict": True}
        options["response_format"] = {"type": "json_schema", "json_schema": form}
    messages: list[Any] = [{"role": "system", "content": role}] if role else []
    messages.append({"role": "user", "content": prompt})
    traced = {name: options.pop(name) for name in ("temperature", "top_p", "seed") if name in options}
    chat = _client(base_url, api_key_env, frozenset(os.environ.items())).chat.completions
    reply = chat.create(model=model, messages=messages, extra_body=options, **traced)
    return reply.choices[0].message.content or ""


@lru_cache(maxsize=16)  # making one costs more than a call to a local model
def _client(base_url: str | None, api_key_env: str | None, _environment: object) -> openai.OpenAI:
    """Return a client that never retries: the engine does, so that every attempt is on the bill."""
    return openai_client(base_url, api_key_env, max_retries=0)
