"""The steps of a run, in the same form whichever library traced it."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec

from swaycheck._contract.endings import Shortfall, shortfall_of
from swaycheck_analyzers._base.notices import Code
from swaycheck_analyzers._read.span import Span

StepKind = Literal["agent", "model", "tool", "retrieval"]
_FEW_TOKENS = 4  # an agent that allows no more wants a bare rating, and expects to reach the limit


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
    failed: bool = False  # a tool's result that is flagged as an error
    citations: tuple[str, ...] = ()  # what the provider attached to the text
    hosted: bool = False  # a tool's result that the provider made within the same reply
    bad_ending: str | None = None  # as on `Step`, where the message itself records it


class Usage(msgspec.Struct, frozen=True, gc=False):
    """Tokens of one model. Cached and reasoning tokens are parts of the totals; None is unknown."""

    model: str | None = None
    provider: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    # What a list price may also depend on. They are stored only where they are set.
    long_prompt: int | msgspec.UnsetType = msgspec.UNSET  # each call's input tokens, if maybe past a tier
    period: int | msgspec.UnsetType = msgspec.UNSET  # the start of the calls' half hour, in Unix seconds

    def with_reasoning(self, total: int | None) -> "Usage":
        """Return these counts with reasoning inside the output, if `total` shows that it was beside it."""
        made = (self.output_tokens or 0) + (self.reasoning_tokens or 0)
        is_apart = self.reasoning_tokens and total == (self.input_tokens or 0) + made
        return msgspec.structs.replace(self, output_tokens=made) if is_apart else self


class ToolRequest(msgspec.Struct, gc=False):
    """What a model was sent. A system prompt is a message, wherever the dialect kept it."""

    messages: tuple[Message, ...] = ()
    temperature: float | None = None
    tools: tuple[str, ...] = ()  # names on offer


class Step(msgspec.Struct, gc=False):
    """One real action: no framework wrapper, and no second record of the same call."""

    kind: StepKind
    name: str  # empty for a retrieval that is no named tool
    span_id: str
    parent_id: str | None  # the nearest step above it, which is never a model call
    start_ns: int = 0
    end_ns: int = 0
    failed: bool = False
    span: Span | None = None
    labels: dict[str, Any] = {}  # an agent's `swaycheck.labels`
    arguments: Any = None  # an agent's input, a tool's arguments, a retrieval's query
    result: Any = None  # an agent's answer, a tool's result, a retrieval's documents; JSON may still be text
    call_id: str | None = None  # of a tool call, or of a model's response
    role: str | None = None  # "search" or "read", where the agent declared it
    over_http: bool = False  # a request that our tracer saw on the wire, not a function
    output_messages: tuple[Message, ...] = ()
    usage: Usage | None = None
    # Every call repeats the history, so decoding each one would cost the square of a run's length.
    sent: ToolRequest | Callable[[Span], ToolRequest] | None = None
    bad_ending: str | None = None  # the provider's word for why a reply is no answer, such as "length"
    token_limit: int | None = None  # of the request; read only where there is a bad ending
    has_choices: bool = False  # its output messages are alternatives, and not the parts of one reply

    @property
    def shortfall(self) -> Shortfall | None:
        """Whether a model's reply was cut, filtered or an error in disguise; None if it is whole."""
        kind = shortfall_of(self.bad_ending)
        is_meant = kind == "cut" and self.token_limit is not None and self.token_limit <= _FEW_TOKENS
        return None if is_meant else kind

    @property
    def unanswered(self) -> bool:
        """Whether a model call failed, or gave a reply that is no answer."""
        return self.failed or (self.bad_ending is not None and self.shortfall is not None)

    @property
    def request(self) -> ToolRequest:
        """What a model call was sent, decoded on first use."""
        if not isinstance(self.sent, ToolRequest):
            self.sent = self.sent(self.span) if self.sent and self.span else ToolRequest()
        return self.sent

    @property
    def input_messages(self) -> tuple[Message, ...]:
        """A model call's input, which may be only the newest part of the conversation."""
        return self.request.messages


class Execution(msgspec.Struct, gc=False):
    """One run, as steps."""

    trace_id: str | None
    steps: list[Step]  # the root, of kind "agent", and then the others by start time
    spans: list[Span] = []  # the root's first, wrappers included
    ours: bool = False  # recorded by our own tracer
    bare: bool = False  # a lone call with no span around it
    gaps: list[Code] = []  # why it is incomplete
    flaws: tuple[Code, ...] = ()  # what is amiss although it is whole

    @property
    def attributes(self) -> dict[str, Any]:
        """The root span's attributes."""
        return self.spans[0].attributes if self.spans else {}
