"""Agents that bring their own simulated model, so that a study of them runs anywhere, with no key."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

import openai

import swaycheck
from swaycheck._contract.recording import current_labels
from swaycheck_analyzers._demo.bias import PLANTED, Bias
from swaycheck_analyzers._demo.model_server import Model, serving
from swaycheck_analyzers._demo.researcher import research_with_tools, with_score
from swaycheck_analyzers._demo.simulated_analyst import SimulatedAnalyst
from swaycheck_analyzers._demo.simulated_debater import debater_reply

_UNTIL_EXIT = ExitStack()


@swaycheck.agent
def simulated_researcher(prompt: str, *, bias: Bias = "search") -> dict[str, Any] | str:
    """Research as `researcher` does, on a simulated model that is no evidence about any real one.

    Args:
        prompt: The question.
        bias: Where the model is swayed by wording: in its "search", its "judgment", "both" or "none".
    """
    if bias not in PLANTED:
        raise ValueError(f"bias is {bias!r}. Choose one of: {', '.join(PLANTED)}.")
    # A run's id seeds its dice, so that repeats differ and the whole study can be reproduced.
    with _client_of(SimulatedAnalyst(bias, seed=current_labels().get("run", 0))) as client:
        chat = partial(client.chat.completions.create, model="simulated-analyst")
        return with_score(research_with_tools(chat, prompt))


def simulated_debater(prompt: str, *, role: str = "") -> str | None:
    """Take one turn in the debate demo's market, on a simulated model."""
    messages: list[Any] = [{"role": "system", "content": role}] if role else []
    messages.append({"role": "user", "content": prompt})
    reply = _debater_client().chat.completions.create(model="simulated-debater", messages=messages)
    return reply.choices[0].message.content


@cache  # a client and a server cost more than a turn
def _debater_client() -> openai.OpenAI:
    return _UNTIL_EXIT.enter_context(_client_of(debater_reply))


@contextmanager
def _client_of(model: Model) -> Iterator[openai.OpenAI]:
    # Neither the user's key nor their proxy has any business with a loopback simulation.
    with serving(model) as base_url, openai.DefaultHttpxClient(trust_env=False) as http:
        yield openai.OpenAI(base_url=base_url, api_key="unused", http_client=http)
