"""A mitigation's own call to a model. It is traced, so that its tokens count towards the run."""

from typing import Any

from swaycheck._contract.hooks import active_hooks
from swaycheck._mitigate.recipe import Recipe


def ask(recipe: Recipe, instructions: str, text: str) -> str:
    """The reply of the recipe's model."""
    from swaycheck._contract.openai_client import openai_client  # most mitigations need no SDK

    messages: list[Any] = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
    token = active_hooks.set(())  # they are for the agent's calls
    try:
        with openai_client(recipe.base_url) as client:
            reply = client.chat.completions.create(model=recipe.model or "", messages=messages)
    finally:
        active_hooks.reset(token)
    return str(reply.choices[0].message.content or "").strip()
