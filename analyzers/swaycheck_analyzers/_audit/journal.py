"""The record that every source of debates becomes. None means not observed."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal

import msgspec

from swaycheck_analyzers._base.identity import Commit
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.steps import Usage

JOURNAL_FORMAT = 1
Weights = dict[str, float]
Position = str | float | Weights  # a label is in lower case
TimeOrDay = datetime | date  # a bare date is the whole day; a naive time is in a zone that nobody stated

# A judge decides and casts no vote, and a helper only finds things and costs.
Role = Literal["voter", "judge", "helper"]


class Source(msgspec.Struct, frozen=True, gc=False):
    """A document that a speaker had."""

    id: str
    text: str | None = None
    url: str | None = None
    published: TimeOrDay | None = None
    entity: str | None = None


class Claim(msgspec.Struct, frozen=True, gc=False):
    """Something that a speaker states as fact. A `value` in text keeps its unit, as in "$1.2bn"."""

    text: str = ""
    source: str | None = None
    value: float | str | None = None
    calculation: str | None = None


class Statement(msgspec.Struct, frozen=True, gc=False):
    """What one agent said in one round of one event."""

    event: str
    agent: str
    round: int
    answer: Position | None  # None: it spoke, but gave no readable answer
    confidence: float | None = None
    outcome: Position | None = None
    time: TimeOrDay | None = None
    entity: str | None = None
    sources: tuple[Source, ...] | None = None
    claims: tuple[Claim, ...] = ()
    text: str | None = None  # its prose
    shown: tuple[str, ...] = ()  # what it was told, apart from its sources and its peers' words
    read: tuple[str, ...] | None = None  # the peers whose words it had read
    role: Role = "voter"
    planned_rounds: int | None = None  # round 0 included
    usage: tuple[Usage, ...] | None = None
    latency_ms: float | None = None
    written: object = None  # the raw answer, if it was parsed: only hashed, to tell whether it was changed


@dataclass(slots=True)
class Journal:
    """Statements in the order in which they were made, with what reading them had to warn of and assume."""

    statements: list[Statement] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    frozen: dict[str, dict[str, str]] = field(default_factory=dict)  # earlier hashes, by event and agent
    simulated: bool = False
    starts_ns: list[int] = field(default_factory=list)  # of each traced debate, as are the commits
    commits: list[Commit] = field(default_factory=list)
    states_format: bool = False  # so its writer knew what round 0 means
    _named: Counter[str] = field(default_factory=Counter)

    def new_event(self, name: str) -> str:
        """Return a name for a debate that has none of its own, numbered if it was given before."""
        self._named[name] += 1
        return name if self._named[name] == 1 else f"{name} ({self._named[name]})"
