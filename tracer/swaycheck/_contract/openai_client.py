"""The client through which swaycheck's own code calls a model."""

import os

import openai


def openai_client(base_url: str | None) -> openai.OpenAI:
    """Return a client for `base_url`, or else `OPENAI_BASE_URL`, with the key in `OPENAI_API_KEY`."""
    base_url = base_url or os.environ.get("OPENAI_BASE_URL")
    # Local servers need no key, but the client insists on one.
    api_key = os.environ.get("OPENAI_API_KEY") or ("unused" if base_url else None)
    return openai.OpenAI(base_url=base_url, api_key=api_key)
