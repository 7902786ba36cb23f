"""What an audit found. None means that it could not be observed."""

from collections.abc import Iterable
from typing import Any, Literal

import msgspec

from swaycheck._contract.secrets import redact_data
from swaycheck_analyzers._audit.facts.claims import Status
from swaycheck_analyzers._audit.journal import Position, Weights
from swaycheck_analyzers._audit.lineage import Link
from swaycheck_analyzers._audit.positions import Kind, distance
from swaycheck_analyzers._base.identity import Identity
from swaycheck_analyzers._base.notices import Notice

AUDIT_FORMAT = 1
Interval = tuple[float, float]
State = Literal["clear", "flagged", "unchecked"]
# A move follows new evidence, or none; or the agent had heard nobody; or the record does not say.
Basis = Literal["evidence", "none", "alone", "unchecked"]


class Record(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A part of the report. Its fields are the keys of the JSON."""


def report_json(report: Record, warnings: Iterable[Notice]) -> bytes:
    """Return a report as compact JSON, with each of its `warnings` as a code and a message."""
    entries = [{"code": one.code, "message": one.message} for one in warnings]
    content = msgspec.to_builtins(msgspec.structs.replace(report, warnings=entries))
    return msgspec.json.encode(redact_data(content))


class Flag(Record, frozen=True, kw_only=True):
    """A reason to look at one statement."""

    code: str
    round: int
    agent: str | None
    message: str


class CheckedClaim(Record, frozen=True, kw_only=True):
    """A claim, or a figure or an equation in a speaker's prose."""

    round: int
    agent: str
    text: str
    status: Status
    reason: str
    new: bool  # verified, and not established before


class Move(Record, frozen=True, kw_only=True):
    """A change of answer."""

    round: int
    agent: str
    before: Position
    after: Position
    towards: tuple[str, ...]  # up to five peers who already held it, or whom it came nearest to
    basis: Basis
    evidence: str | None  # the new verified fact or correction that came first


class Bill(Record, frozen=True, kw_only=True):
    """The tokens, cost and time of some statements. A total is None if any part of it is unknown."""

    input_tokens: int | None
    output_tokens: int | None
    cost: float | None  # US dollars at list prices, unless prices were given
    latency_ms: float | None  # summed over statements, as if nobody spoke in parallel


class EventRound(Record, frozen=True, kw_only=True):
    """One round of one event. An agent that is silent in it keeps its last answer."""

    round: int
    answers: dict[str, Position | None]
    vote: Position | None  # None for a tie
    tied: tuple[Position, ...]  # the labels that share the lead
    agreement: float | None  # the share of pairs of agents with one answer
    disagreement: float | None  # the mean distance between two answers
    new_evidence: int


class EventAudit(Record, frozen=True, kw_only=True):
    """One decision or question."""

    event: str
    decision: Position | None
    decided_by: str | None  # a judge; None for the vote
    outcome: Position | None
    kind: Kind
    correct: bool | None
    right_at_start: bool | None
    sources: int
    independent_sources: int | None  # None unless every source could be compared
    inputs: int  # how many different sets of sources the agents had, with copies as one
    source_overlap: float | None  # mean Jaccard similarity of two agents' independent sources
    sources_by_agent: dict[str, tuple[str, ...]]
    source_families: tuple[tuple[str, ...], ...]
    lineage: tuple[Link, ...]
    last_evidence_round: int | None  # nothing verified was added after it
    flags: tuple[Flag, ...]
    moves: tuple[Move, ...]
    claims: tuple[CheckedClaim, ...]
    rounds: tuple[EventRound, ...]
    first_answers: dict[str, str]  # by agent, the hash that freezes it
    bill: Bill

    @property
    def one_input(self) -> bool:
        """Whether several agents had sources, and all had the same ones."""
        return self.inputs == 1 and len(self.sources_by_agent) >= max(2, len(self.rounds[-1].answers))

    def distance_from_final_mean(self, weights: Weights) -> float:
        """Return the share of a portfolio that must be traded to turn `weights` into the final mean."""
        return distance(weights, self.rounds[-1].vote or {}, "weights")


class Errors(Record, frozen=True, kw_only=True):
    """The measures that need outcomes. Accuracies are for labels; bias and squared errors for numbers."""

    scored_events: int = 0
    agent_accuracy: float | None = None
    vote_accuracy: float | None = None  # a tie of k labels, one of them right, counts as 1/k
    any_correct: float | None = None
    rho: float | None = None
    rho_ci: Interval | None = None
    n_eff: float | None = None
    n_eff_ci: tuple[float, float | None] | None = None  # no upper end where the errors could cancel
    bias: float | None = None  # the mean error, which averaging does not remove
    bias_ci: Interval | None = None
    unanimous_wrong: float | None = None  # the share of events in which all gave one wrong label
    agent_rmse: float | None = None
    vote_rmse: float | None = None
    corrected: int | None = None
    damaged: int | None = None
    correct_by_agent: dict[str, int] | None = None


class RoundAudit(Errors, frozen=True, kw_only=True):
    """One round, over all events. An event that has ended keeps its last answers."""

    round: int
    agents: int
    statements: int
    invalid: int
    agreement: float | None
    disagreement: float | None
    moved: int
    moved_without_evidence: int
    moved_unchecked: int
    tied: int  # events
    verified: int
    unverified: int
    wrong: int
    new_evidence: int
    bill: Bill


class AuditChecks(Record, frozen=True, kw_only=True):
    """The audit's three questions. One is `clear` only if all of it could be checked."""

    independence: State
    verification: State
    herding: State


class AuditResult(Record, frozen=True, kw_only=True):
    """The audit of a journal."""

    format: int = AUDIT_FORMAT
    summary: str
    checks: AuditChecks
    identity: Identity
    simulated: bool
    warnings: tuple[Notice, ...]
    assumptions: tuple[str, ...]
    decision_accuracy: float | None
    last_evidence_round: int | None
    flag_counts: dict[str, int]
    rounds: tuple[RoundAudit, ...]
    events: tuple[EventAudit, ...]

    @property
    def all_labels(self) -> bool:
        return all(event.kind == "label" for event in self.events)

    @property
    def has_claims(self) -> bool:
        return any(event.claims for event in self.events)

    @property
    def moved_after_evidence(self) -> bool:
        return any(move.evidence for event in self.events for move in event.moves)

    @property
    def idle_events(self) -> int:
        """Return the number of events in which nothing verified was added after the first round."""
        start = self.rounds[0].round
        return sum((event.last_evidence_round or start) <= start for event in self.events)

    def tokens_after(self, number: int) -> int | None:
        """Return the tokens used in the rounds after round `number`, or None if any count is unknown."""
        later = [one.bill for one in self.rounds if one.round > number]
        counts = [count for one in later for count in (one.input_tokens, one.output_tokens)]
        return None if None in counts else sum(filter(None, counts))

    def to_json(self) -> bytes:
        return report_json(self, self.warnings)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` writes."""
        content: dict[str, Any] = msgspec.json.decode(self.to_json())
        return content
