"""Audits one event."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations
from statistics import fmean

from swaycheck_analyzers._audit.billing import bill
from swaycheck_analyzers._audit.caveats import Caveats
from swaycheck_analyzers._audit.events import DebatedEvent
from swaycheck_analyzers._audit.facts.evidence import ClaimLog
from swaycheck_analyzers._audit.facts.figure_index import FigureIndex
from swaycheck_analyzers._audit.facts.sources import EventSources, catalogue
from swaycheck_analyzers._audit.freezing import check_isolation, freeze
from swaycheck_analyzers._audit.journal import Journal
from swaycheck_analyzers._audit.lineage import Lineage, LineageFinder
from swaycheck_analyzers._audit.moves import Answers, answers_by_round, find_moves
from swaycheck_analyzers._audit.positions import aggregate, disagreement, leaders
from swaycheck_analyzers._audit.result import EventAudit, EventRound
from swaycheck_analyzers._read.runs.pricing import Price


class EventAuditor:
    """Holds what the events of one journal share, so that each source is read once."""

    def __init__(
        self, journal: Journal, caveats: Caveats, seed: int, prices: Mapping[str, Price] | None
    ) -> None:
        self._frozen, self._caveats, self._seed, self._prices = journal.frozen, caveats, seed, prices
        self._catalogue = catalogue(journal.statements)
        self._sources_observed = any(one.sources is not None for one in journal.statements)
        self._figures = FigureIndex()
        self._lineages = LineageFinder(self._figures)

    def audit(self, event: DebatedEvent) -> EventAudit:
        sources = EventSources(event, self._catalogue, self._caveats)
        evidence = ClaimLog(event, sources, self._figures, sources_observed=self._sources_observed)
        lineage = self._lineages.trace(list(sources.by_id.values()))
        answers = answers_by_round(event)
        moves = list(find_moves(event, answers, evidence))
        hashes, changes = freeze(event, self._frozen.get(event.name))
        added = Counter(claim.round for claim in evidence.claims if claim.new)
        rounds = tuple(self._round(event, number, held, added[number]) for number, held in answers.items())
        ruling = next((one for one in reversed(event.statements) if one.role == "judge"), None)
        if ruling and ruling.round < rounds[-1].round:
            ruling = None
        decision = ruling.answer if ruling else rounds[-1].vote
        final = [answer for answer in rounds[-1].answers.values() if answer is not None]
        if not ruling and event.kind == "label" and len(leaders(final)) > 1:
            self._caveats.note("tied_vote", event.name)
        scored = event.outcome is not None and event.kind == "label"
        flags = [*event.flags, *changes, *check_isolation(event), *evidence.flags]
        flags += [flag for _, flag in moves if flag]
        return EventAudit(
            event=event.name,
            decision=decision,
            decided_by=ruling.agent if ruling else None,
            outcome=event.outcome,
            kind=event.kind,
            correct=decision == event.outcome if scored else None,
            right_at_start=event.outcome in answers[0].values() if scored and 0 in answers else None,
            sources=len(sources.by_id),
            independent_sources=len(lineage.families),
            source_overlap=_overlap(evidence, lineage),
            sources_by_agent={agent: tuple(held) for agent, held in evidence.held.items() if held},
            source_families=lineage.families,
            lineage=lineage.links,
            last_evidence_round=max(added, default=None),
            flags=tuple(sorted(flags, key=lambda flag: flag.round)),
            moves=tuple(move for move, _ in moves),
            claims=tuple(evidence.claims),
            rounds=rounds,
            first_answers=hashes,
            bill=bill(event.statements, self._prices),
        )

    def _round(self, event: DebatedEvent, number: int, answers: Answers, new_evidence: int) -> EventRound:
        given = [answer for answer in answers.values() if answer is not None]
        unequal = disagreement(given, "label")
        return EventRound(
            round=number,
            answers=answers,
            vote=aggregate(given, event.kind, event=event.name, seed=self._seed),
            agreement=None if unequal is None else 1 - unequal,
            disagreement=unequal if event.kind == "label" else disagreement(given, event.kind),
            new_evidence=new_evidence,
        )


def _overlap(evidence: ClaimLog, lineage: Lineage) -> float | None:
    family_of = {name: family[0] for family in lineage.families for name in family}
    inputs = [{family_of[name] for name in held} for held in evidence.held.values() if held]
    shares = [len(first & second) / len(first | second) for first, second in combinations(inputs, 2)]
    return fmean(shares) if shares else None
