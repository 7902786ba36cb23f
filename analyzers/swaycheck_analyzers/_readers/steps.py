"""What an agent did, in terms that no dialect shows through."""

from typing import Any, Literal

import msgspec

StepKind = Literal["agent", "model", "tool", "retrieval"]


class ToolCall(msgspec.Struct, gc=False):
    """A call that a model asked for, which is no proof that it ran."""

    id: str | None
    name: str
    arguments: Any


class Message(msgspec.Struct, gc=False):
    """One message. A tool's result has the role "tool", whatever the dialect called it."""

    role: str
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None


class Usage(msgspec.Struct, frozen=True, gc=False):
    """Tokens of one model. Cached and reasoning tokens are parts of the totals; None is unknown."""

    model: str | None = None
    provider: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


class Step(msgspec.Struct, gc=False):
    """One real action: no framework wrapper, and no second record of the same call."""

    kind: StepKind
    name: str
    span_id: str
    parent_id: str | None  # the nearest step above it
    start_ns: int = 0
    end_ns: int = 0
    failed: bool = False
    labels: dict[str, Any] = {}  # an agent's `swaycheck.labels`
    arguments: Any = None  # an agent's input, a tool's arguments, a retrieval's query
    result: Any = None  # an agent's answer, a tool's result, a retrieval's documents
    input_messages: tuple[Message, ...] = ()
    output_messages: tuple[Message, ...] = ()
    usage: Usage | None = None
