"""What was said in an audited event, joined to the audit's findings. It is built only to be shown."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from swaycheck_analyzers._audit.caveats import Caveats
from swaycheck_analyzers._audit.events import DebatedEvent, Numbers, group_events
from swaycheck_analyzers._audit.facts.excerpts import Excerpt, ExcerptFinder, GivenText
from swaycheck_analyzers._audit.facts.quantities import Quantity
from swaycheck_analyzers._audit.facts.sources import EventSources, catalogue
from swaycheck_analyzers._audit.journal import Claim, Journal, Source, Statement
from swaycheck_analyzers._audit.result import AuditResult, CheckedClaim, EventAudit, Flag, Move

_BACKING = {"supports", "operand"}


class Heard(NamedTuple):
    """A peer's statement. A journal names the peer only, so one from the same round is not `certain`."""

    agent: str
    round: int | None  # None: the peer had said nothing that is on record
    certain: bool = True


class BackedClaim(NamedTuple):
    """A checked claim, as it was made, and the sentences that bear on it."""

    checked: CheckedClaim
    made: Claim | None  # None for a figure or an equation in prose
    sentence: Excerpt | None  # the speaker's own, for a figure in prose
    cited: list[GivenText]
    excerpts: list[Excerpt]


@dataclass(slots=True)
class Speech:
    """One statement, with what led to it and what the audit found in it."""

    number: int  # within its event
    statement: Statement
    text: str
    heard: list[Heard] | None  # None: unknown
    documents: list[GivenText]  # that came with this statement
    replaced: list[Statement]  # other rows of the same agent and round
    earlier: Statement | None
    later: Statement | None = None
    move: Move | None = None
    flags: list[Flag] = field(default_factory=list)
    claims: list[BackedClaim] = field(default_factory=list)


class EventMinutes(NamedTuple):
    """An event's speeches by agent and round, in the order of their rounds."""

    audit: EventAudit
    speeches: dict[tuple[str, int], Speech]
    sources: list[tuple[Source, list[GivenText]]]


class Minutes:
    """Gives the speeches of any event of an audited journal."""

    def __init__(self, journal: Journal, audit: AuditResult) -> None:
        numbers: Numbers = "estimates" if any(one.kind == "number" for one in audit.events) else "exact"
        self.events = {one.name: one for one in group_events(journal.statements, numbers, Caveats())}
        self._catalogue, self._finder = catalogue(journal.statements), ExcerptFinder()
        self._rows: dict[str, list[Statement]] = defaultdict(list)
        for row in journal.statements:
            self._rows[row.event].append(row)

    def of(self, audit: EventAudit) -> EventMinutes:
        event = self.events[audit.event]
        sources = EventSources(event, self._catalogue, Caveats())
        documents = {name: [GivenText(name, text) for text in texts] for name, texts in sources.texts.items()}
        speeches = {(one.statement.agent, one.statement.round): one for one in _speeches(event, documents)}
        for row in self._rows[event.name]:
            kept = speeches[row.agent, row.round]
            if text_of(row) != kept.text or kept.statement.answer not in (None, row.answer):
                kept.replaced.append(row)
        for move in audit.moves:
            speeches[move.agent, move.round].move = move
        for flag in audit.flags:
            if flagged := speeches.get((flag.agent or "", flag.round)):
                flagged.flags.append(flag)
        self._back_claims(audit, speeches, sources, documents)
        return EventMinutes(audit, speeches, [(one, documents[name]) for name, one in sources.by_id.items()])

    def _back_claims(
        self,
        audit: EventAudit,
        speeches: dict[tuple[str, int], Speech],
        sources: EventSources,
        documents: dict[str, list[GivenText]],
    ) -> None:
        checked = defaultdict(list)
        for claim in audit.claims:
            checked[claim.agent, claim.round].append(claim)
        barred: set[str | None] = set()
        held: dict[str, dict[GivenText, None]] = defaultdict(dict)
        everyones: dict[GivenText, None] = {}
        for turn, speech in speeches.items():
            said = speech.statement
            barred.update(one.id for one in said.sources or () if any(sources.faults(one, said)))
            usable = dict.fromkeys(one for one in speech.documents if one.name not in barred)
            held[said.agent] |= usable
            everyones |= usable
            prose, met = said.text or "", Counter[str]()
            # The audit lists a statement's claims first, and then what it found in the prose.
            for claim, made in zip_longest(checked[turn], said.claims):
                cited = [one for name in _cited(made, sources) for one in documents[name]]
                searched: Iterable[GivenText] = held[said.agent]
                if made and made.source and not made.calculation:
                    searched = cited
                elif made and made.source:
                    searched = [*cited, *searched]
                figure = None if made else self._finder.figure_in(prose, claim.text, met[claim.text])
                met[claim.text] += figure is not None
                excerpts = self._excerpts(claim, made, figure, list(searched))
                if claim.status == "verified" and all(one.bearing not in _BACKING for one in excerpts):
                    excerpts = self._excerpts(claim, made, figure, list(everyones))  # a peer brought it
                sentence = self._finder.sentence_of(figure, prose) if figure else None
                speech.claims.append(BackedClaim(claim, made, sentence, cited, list(dict.fromkeys(excerpts))))

    def _excerpts(
        self, claim: CheckedClaim, made: Claim | None, figure: Quantity | None, documents: Sequence[GivenText]
    ) -> list[Excerpt]:
        if made is None:
            return self._finder.of_prose(figure or claim.text, documents)
        return self._finder.of_claim(made, documents, verified=claim.status == "verified")


def text_of(statement: Statement) -> str:
    """Return a statement's prose, or else its answer as it was written, if that says more."""
    written = statement.written[0] if isinstance(statement.written, list) else statement.written
    adds = isinstance(written, str) and written.lower() != statement.answer
    return statement.text or (str(written) if adds else "")


def _cited(claim: Claim | None, sources: EventSources) -> list[str]:
    if claim is None or not claim.source:
        return []
    if name := sources.find(claim.source):
        return [name]
    parts = claim.source.replace(" and ", ",").replace(";", ",").split(",")
    return [name for part in parts if (name := sources.find(part))]


def _speeches(event: DebatedEvent, documents: dict[str, list[GivenText]]) -> Iterator[Speech]:
    spoken: dict[str, list[Speech]] = defaultdict(list)
    for number, said in enumerate(event.statements, 1):
        own = spoken[said.agent]
        had = [
            one for source in said.sources or () for one in documents[source.id] or [GivenText(source.id, "")]
        ]
        speech = Speech(
            number,
            said,
            text_of(said),
            heard=None
            if said.read is None
            else [one for peer in said.read for one in _heard(peer, spoken[peer], said.round)],
            documents=list(dict.fromkeys([*had, *(GivenText(None, text) for text in said.shown)])),
            replaced=[],
            earlier=own[-1].statement if own else None,
        )
        if own:
            own[-1].later = said
        own.append(speech)
        yield speech


def _heard(peer: str, spoken: Sequence[Speech], round_: int) -> list[Heard]:
    """Return a peer's latest statement, and the one before if the latest is from the same round."""
    rounds = [one.statement.round for one in spoken[-2:]]
    if len(rounds) == 2 and rounds[1] == round_:
        return [Heard(peer, rounds[0]), Heard(peer, round_, certain=False)]
    return [Heard(peer, rounds[-1] if rounds else None)]
