"""Audits one event, and checks that its first answers were given alone and never rewritten."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import combinations

from swaycheck_analyzers._audit.billing import bill
from swaycheck_analyzers._audit.caveats import Caveats
from swaycheck_analyzers._audit.events import DebatedEvent
from swaycheck_analyzers._audit.facts.evidence import ClaimLog
from swaycheck_analyzers._audit.facts.figure_index import Figures
from swaycheck_analyzers._audit.facts.sources import EventSources, catalogue
from swaycheck_analyzers._audit.grounds import Grounds
from swaycheck_analyzers._audit.journal import Journal, Statement
from swaycheck_analyzers._audit.lineage import LineageFinder
from swaycheck_analyzers._audit.moves import Answers, answers_by_round, find_moves
from swaycheck_analyzers._audit.positions import aggregate, disagreement, leaders
from swaycheck_analyzers._audit.result import EventAudit, EventRound, Flag
from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._read.runs.pricing import Price


class EventAuditor:
    """Audits the events of one journal, reading each source only once."""

    def __init__(self, journal: Journal, caveats: Caveats, prices: Mapping[str, Price] | None) -> None:
        self._frozen, self._caveats, self._prices = journal.frozen, caveats, prices
        self._catalogue = catalogue(journal.statements)
        self._sources_observed = any(one.sources is not None for one in journal.statements)
        self._figures = cache(Figures)
        self._lineages = LineageFinder(self._figures)

    def audit(self, event: DebatedEvent) -> EventAudit:
        sources = EventSources(event, self._catalogue, self._caveats)
        evidence = ClaimLog(event, sources, self._figures, sources_observed=self._sources_observed)
        lineage = self._lineages.trace(list(sources.by_id.values()))
        answers = answers_by_round(event)
        moves = list(find_moves(event, answers, Grounds(event, evidence)))
        hashes, changes = _freeze(event, self._frozen.get(event.name))
        added = Counter(claim.round for claim in evidence.claims if claim.new)
        rounds = tuple(_round(event, number, held, added[number]) for number, held in answers.items())
        ruling = next((one for one in reversed(event.statements) if one.role == "judge"), None)
        if ruling and ruling.round < rounds[-1].round:
            ruling = None
        decision = ruling.answer if ruling else rounds[-1].vote
        tied = not ruling and bool(rounds[-1].tied)
        if tied:
            self._caveats.note("tied_vote", event.name)
        scored = event.outcome is not None and event.kind == "label"
        flags = [*event.flags, *changes, *_check_isolation(event), *evidence.flags]
        flags += [flag for _, flag in moves if flag]
        family_of = {name: family[0] for family in lineage.families for name in family}
        inputs = Counter(
            frozenset(map(family_of.__getitem__, held)) for held in evidence.held.values() if held
        )
        compared = not sources.ambiguous and all(any(map(sources.texts.get, one)) for one in lineage.families)
        return EventAudit(
            event=event.name,
            decision=decision,
            decided_by=ruling.agent if ruling else None,
            outcome=event.outcome,
            kind=event.kind,
            correct=decision == event.outcome if scored and not tied else None,
            right_at_start=event.outcome in answers[0].values() if scored and 0 in answers else None,
            sources=len(sources.by_id),
            independent_sources=len(lineage.families) if inputs and compared else None,
            inputs=len(inputs),
            source_overlap=_overlap(inputs),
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


def _round(event: DebatedEvent, number: int, answers: Answers, new_evidence: int) -> EventRound:
    given = [answer for answer in answers.values() if answer is not None]
    unequal = disagreement(given, "label")
    leading = leaders(given) if event.kind == "label" else []
    tied = tuple(leading) if len(leading) > 1 else ()
    return EventRound(
        round=number,
        answers=answers,
        vote=None if tied else aggregate(given, event.kind, event=event.name),
        tied=tied,
        agreement=None if unequal is None or len(given) < len(answers) else 1 - unequal,
        disagreement=unequal if event.kind == "label" else disagreement(given, event.kind),
        new_evidence=new_evidence,
    )


def _overlap(inputs: Counter[frozenset[str]]) -> float | None:
    """Return the mean Jaccard similarity of two agents' sources, given how many agents had each set."""
    total = sum(math.comb(agents, 2) for agents in inputs.values()) + math.fsum(
        inputs[first] * inputs[second] * len(first & second) / len(first | second)
        for first, second in combinations(inputs, 2)
        if not first.isdisjoint(second)
    )
    return total / math.comb(inputs.total(), 2) if inputs.total() > 1 else None


def _answer_hash(statement: Statement) -> str:
    """Hash who said what. The outcome and the bill are left out, since they may be filled in later.

    Prose is hashed as written, so that a release that reads it better does not make it look changed.
    """
    answer = [statement.answer, statement.confidence] if statement.written is None else statement.written
    claims = [[claim.text, claim.source, claim.value, claim.calculation] for claim in statement.claims]
    return digest([statement.event, statement.agent, answer, claims, statement.text], 32)


def _freeze(event: DebatedEvent, earlier: Mapping[str, str] | None) -> tuple[dict[str, str], list[Flag]]:
    """Return the hashes of the first answers, and a flag for each that differs from an earlier audit's.

    An earlier hash is kept, so that auditing again does not make a change look original.
    """
    hashes = {one.agent: _answer_hash(one) for one in event.statements if one.round == 0}
    if not earlier:
        return hashes, []
    flags = []
    for agent in {**earlier, **hashes}:
        if earlier.get(agent) != hashes.get(agent):
            change = "added" if agent not in earlier else "changed" if agent in hashes else "removed"
            message = f"{agent}'s first answer was {change} after the earlier audit froze this event."
            flags.append(Flag(code="first_answer_changed", round=0, agent=agent, message=message))
    return dict(earlier), flags


def _check_isolation(event: DebatedEvent) -> Iterator[Flag]:
    """Flag an event with no round 0, and each debater that had read a peer before its first answer."""
    debaters = [one for one in event.statements if one.role not in {"judge", "helper"}]
    if debaters and debaters[0].round > 0:
        message = (
            f"The first round on record is {debaters[0].round}, and only round 0 comes before any contact. "
            "If these first answers were given in isolation, number the rounds from 0."
        )
        yield Flag(code="no_independent_round", round=debaters[0].round, agent=None, message=message)
    for statement in debaters:
        if statement.round == 0 and statement.read:
            message = f"{statement.agent} had read {', '.join(statement.read)} before its first answer."
            yield Flag(code="no_independent_round", round=0, agent=statement.agent, message=message)
