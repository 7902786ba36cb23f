"""The one way to reach into a run: frozen tools, injected facts, swapped evidence, mitigations.

Unlike recording, a hook is meant to change the run, so what it raises reaches the agent.
"""

from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Call:
    """A call to the outside world. Model calls, and the HTTP under them, are never offered as one."""

    kind: Literal["tool", "search", "read", "http"]
    name: str  # for "http", the method
    arguments: Mapping[str, Any]  # by parameter name; for "http", `url` and `body`


@dataclass(frozen=True, slots=True)
class HttpReply:
    """The result of an "http" call, whichever library made it. The body is already decompressed."""

    status: int
    headers: Mapping[str, str]
    body: bytes


@dataclass(slots=True)
class Passage:
    """One piece of text on its way to a model. Assign to `text` to change what the model reads."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    call: Call | None = None  # for a tool's result, the call that it answers
    call_id: str | None = None


@dataclass(slots=True)
class ModelRequest:
    """A model call about to be sent, in any SDK. Edits go to a copy, never to the agent's own objects."""

    model: str | None
    passages: list[Passage]
    added_instructions: list[str] = field(default_factory=list)  # joined to the system prompt
    text_only: bool = False  # set it to send the request without its tools or its format for the reply
    within: tuple[str, ...] = ()  # the agents and graph nodes that make the call, outermost first


class Hook:
    """The base class of hooks. It changes nothing, and subclasses override what they need."""

    def intercept(self, call: Call) -> Generator[Call, Any, Any]:
        """Yield each call to perform, receive its result, and return what the agent should get.

        A generator, so that one hook serves sync and async tools. It may yield no call, or several.
        """
        return (yield call)

    def edit_request(self, request: ModelRequest) -> None:
        """Change a model call in place. The span records it as edited."""

    def see_reply(self, within: tuple[str, ...], written: list[Any]) -> None:
        """Take note of a model's texts and its tool calls' arguments. What this raises is only logged."""


active_hooks: ContextVar[tuple[Hook, ...]] = ContextVar("swaycheck_hooks", default=())


@contextmanager
def hooked(*hooks: Hook) -> Iterator[None]:
    """Apply hooks to the runs started inside. The first is nearest the agent, the last nearest the world."""
    token = active_hooks.set((*hooks, *active_hooks.get()))
    try:
        yield
    finally:
        active_hooks.reset(token)
