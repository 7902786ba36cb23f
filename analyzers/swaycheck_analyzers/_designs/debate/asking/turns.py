"""What a speaker is asked, and the record of how it answered."""

import json
from collections.abc import Generator, Sequence
from typing import Any, TypeVar

import msgspec

from swaycheck_analyzers._audit.journal import Claim, Position, Source
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._read.steps import Usage

FIRST = "first"  # the chain of the frozen answers, from which the others start


class TurnReply(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """What came of asking once, with all that its retries used."""

    result: Any = None
    usage: tuple[Usage, ...] = ()
    tools: tuple[str, ...] = ()  # a name for each call
    seconds: float = 0
    retries: int = 0
    failed: bool = False
    error: str | None = None
    timed_out: bool = False  # so the call under way reported no tokens
    found: tuple[Source, ...] = ()  # by its own tools


class TurnRequest(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """All that a speaker may know. The judge's round is one after the answers that it reads."""

    event: Event
    repeat: int
    chain: str
    round: int
    agent: str
    documents: tuple[Source, ...] = ()
    own: "Turn | None" = None
    peers: "tuple[Turn, ...]" = ()

    @property
    def id(self) -> str:
        """Its job's key in the ledger. It is the same at every budget, since no speaker is told of one."""
        key = [self.event.name, self.repeat, self.chain, self.round, self.agent]
        return json.dumps(key, ensure_ascii=False, separators=(",", ":"))


class Turn(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A request and its reply. The answer is None if it is invalid, and weights are within the limits."""

    request: TurnRequest
    reply: TurnReply
    answer: Position | None
    reason: str
    claims: tuple[Claim, ...]
    over_limit: bool
    tokens: int  # as far as they are known


_Said = TypeVar("_Said")
# Yields one stage's requests, none of which depends on another, and is sent their replies.
Asking = Generator[Sequence[TurnRequest], Sequence[TurnReply], _Said]
