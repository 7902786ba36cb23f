"""A mitigation's own call to a model. It is traced, so that its tokens count towards the run."""

import importlib
import os

from swaycheck._hook import active_hooks
from swaycheck._mitigate.recipe import Recipe


def ask(recipe: Recipe, instructions: str, text: str) -> str:
    """The reply of the recipe's model."""
    openai = importlib.import_module("openai")
    base_url = recipe.base_url or os.environ.get("OPENAI_BASE_URL")
    api_key = os.environ.get("OPENAI_API_KEY") or ("unused" if base_url else None)
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
    token = active_hooks.set(())  # they are for the agent's calls
    try:
        with openai.OpenAI(base_url=base_url, api_key=api_key) as client:
            reply = client.chat.completions.create(model=recipe.model, messages=messages)
    finally:
        active_hooks.reset(token)
    return str(reply.choices[0].message.content or "").strip()
