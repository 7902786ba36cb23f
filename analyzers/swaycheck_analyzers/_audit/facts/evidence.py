"""Follows an event's claims in order: which hold, and which add something."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from swaycheck_analyzers._audit.events import DebatedEvent
from swaycheck_analyzers._audit.facts.calculations import find_equations
from swaycheck_analyzers._audit.facts.claims import Check, check_claim, unsupported
from swaycheck_analyzers._audit.facts.figure_index import (
    FigureIndex,
    Figures,
    Match,
    compare,
    may_hold,
    supporting_figure,
)
from swaycheck_analyzers._audit.facts.prose import stated_figures
from swaycheck_analyzers._audit.facts.quantities import PERCENT, Quantity, find_quantities
from swaycheck_analyzers._audit.facts.sources import EventSources
from swaycheck_analyzers._audit.journal import Claim, Source, Statement
from swaycheck_analyzers._audit.result import CheckedClaim, Flag

# The figures of a question are known to all. A longer prompt is a document, in which things can be found.
_LONGEST_QUESTION = 800


class Offer(NamedTuple):
    """A claim that could be a reason to change an answer, unless it is for the other side or went unheard."""

    statement: Statement
    claim: CheckedClaim
    calculated: bool


class ClaimLog:
    """The checked claims of one event, their flags, and what could justify a change of answer.

    What is said in the first round is known from then on, and is offered only to an agent that lacked it or
    had a figure wrong. An offer is `unverified` where its source's text is not on record.
    """

    def __init__(
        self, event: DebatedEvent, sources: EventSources, figures: FigureIndex, *, sources_observed: bool
    ) -> None:
        self.has_reasons = any(one.claims or one.text for one in event.statements)
        self.claims: list[CheckedClaim] = []
        self.flags: list[Flag] = []
        self.held: dict[str, dict[str, None]] = {}  # by agent, the ids of its sources
        self.additions: list[Offer] = []  # of what was not known in the first round
        self.corrections: list[Offer] = []  # the right calculations of the first round
        self.taken_up: dict[str, list[Offer]] = defaultdict(list)  # by agent, known facts that it had lacked
        self.mistakes: dict[str, list[tuple[CheckedClaim, Check]]] = defaultdict(list)  # by agent
        self._sources, self._figures, self._sources_observed = sources, figures, sources_observed
        self._start = event.statements[0].round
        self._agents = {one.agent.casefold(): one.agent for one in event.statements}
        self._barred: set[str] = set()  # sources that are late, or about another company
        self._flagged: set[tuple[str, str, str]] = set()
        self._known = _Established()
        self._late_facts: set[Quantity | str] = set()  # established after the first round
        self._first_said: dict[object, set[str]] = defaultdict(set)  # who gave each figure in the first round
        self._first_texts: dict[str, list[Figures]] = {}  # by agent, what it had for its first answer
        self._settled: dict[Claim, Check] = {}  # verified against a source, so not checked again
        # One index each for the whole group, or every claim would search every agent's sources.
        self._public = Figures()  # cited sources and verified figures
        self._results = Figures()  # of verified calculations, on which later ones may build
        self._said = Figures()
        self._shared: set[Quantity | str] = set()  # the figures and source ids in `_public`
        for statement in event.statements:
            self._take_sources(statement)
            self._take_claims(statement)

    def _texts_of(self, names: Iterable[str]) -> list[Figures]:
        return [self._figures(text) for name in names for text in self._sources.texts[name]]

    def _take_sources(self, statement: Statement) -> None:
        held = self.held.setdefault(statement.agent, {})
        for source in statement.sources or ():
            if source.id not in held:
                held[source.id] = None
                self._admit(source, statement)
        if statement.round == self._start and self.has_reasons:
            told = [self._figures(text) for text in statement.shown]
            self._first_texts[statement.agent] = [*self._texts_of(held), *told]
            if not held and sum(map(len, statement.shown)) <= _LONGEST_QUESTION:
                for figure in (one for text in told for one in text.in_order):
                    self._known.add(figure, calculated=False)

    def _admit(self, source: Source, statement: Statement) -> None:
        for code, message in self._sources.faults(source, statement):
            self._barred.add(source.id)
            self._flag(code, statement, message)

    def _take_claims(self, statement: Statement) -> None:
        if not statement.claims and not statement.text:
            return
        held = self.held[statement.agent]
        shown = self._texts_of(name for name in held if name not in self._barred)
        shown += map(self._figures, statement.shown)
        if statement.round > self._start and statement.read != ():
            shown.append(self._public)
        out_of_sight = not held or not all(self._sources.texts[name] for name in held)
        for claim in statement.claims:
            check = self._check(claim, statement, [*shown, self._results])
            text = claim.text or claim.calculation or str(claim.value or "")
            named = self._sources.find(claim.source or "")
            self._record(
                statement, text, check, out_of_sight=not self._sources.texts[named] if named else out_of_sight
            )
            if check.calculated:
                self._results.add(fact for fact in check.facts if isinstance(fact, Quantity))
            self._said.add(find_quantities(claim.text))
        if statement.text:
            for text, check, verifiable in self._check_prose(statement, shown):
                self._record(statement, text, check, out_of_sight=out_of_sight and verifiable)

    def _check(self, claim: Claim, statement: Statement, shown: list[Figures]) -> Check:
        names = self._cited(claim.source) if claim.source else []
        if names is None:
            return self._check_unlisted(claim, statement, shown)
        for name in names:
            if name not in self.held[statement.agent]:
                self._admit(self._sources.by_id[name], statement)
            if name not in self._shared and name not in self._barred:
                self._shared.add(name)
                for text in self._texts_of([name]):
                    self._public.add(text.in_order, text.texts)
        check = self._settled.get(claim)
        if check is None:
            check = check_claim(claim, cited=self._texts_of(names), shown=shown, said=[self._said])
            if names and check.status == "verified":
                self._settled[claim] = check
        if check.status == "verified" and not self._barred.isdisjoint(names):
            return Check("wrong", f"{claim.source} is late or about another company")
        return check

    def _cited(self, written: str) -> list[str] | None:
        """Return the ids that a claim's `source` names, or None if any of them is not listed."""
        if name := self._sources.find(written):
            return [name]
        names = [self._sources.find(part) for part in re.split(r"\s*(?:[,;]|\band\b)\s*", written) if part]
        return [name for name in names if name] if all(names) else None

    def _check_unlisted(self, claim: Claim, statement: Statement, shown: list[Figures]) -> Check:
        peer = self._agents.get((claim.source or "").casefold())
        if peer and peer != statement.agent and statement.round == 0:
            self._flag("no_independent_round", statement, f"{statement.agent}'s first answer cites {peer}.")
        if self._sources_observed and not peer:
            self._flag("unknown_source", statement, f"{claim.source} is cited, but is not among the sources.")
        check = check_claim(claim, cited=(), shown=shown)
        if check.status == "wrong" or (peer and check.calculated):
            return check
        if self._sources_observed and not peer:
            return Check("wrong", f"{claim.source} is not among the sources")
        return Check("unverified", f"it rests on {peer}'s word" if peer else "the journal lists no sources")

    def _check_prose(self, statement: Statement, shown: list[Figures]) -> Iterator[tuple[str, Check, bool]]:
        """Yield each equation and figure in prose, its check, and whether any source could verify it.

        A figure not found may be a proposal, so is not wrong.
        """
        covered, worked = [claim.text for claim in statement.claims], Figures()
        for equation in dict.fromkeys(find_equations(statement.text or "")):
            check = check_claim(Claim(calculation=equation), cited=(), shown=[*shown, self._results, worked])
            yield equation, check, True
            covered.append(equation)
            if check.calculated:
                worked.add(find_quantities(equation))
        done = {(one.value, one.unit) for text in covered for one in find_quantities(text)}
        for figure in stated_figures(statement.text or ""):
            if (figure.value, figure.unit) in done or _is_own(figure, statement):
                continue
            done.add((figure.value, figure.unit))
            known = supporting_figure(figure, shown)
            if known is None:
                check = unsupported(figure, shown, "what the speaker was shown")
            elif figure.is_salient:
                check = Check("verified", "it stands in what the speaker was shown", facts=(known,))
            else:
                check = Check("unverified", "so small a whole number may match its source by chance")
            yield figure.text, check, figure.is_salient

    def _record(self, statement: Statement, text: str, check: Check, *, out_of_sight: bool) -> None:
        added = [fact for fact in check.facts if self._known.add(fact, calculated=check.calculated)]
        if not check.calculated:  # to repeat a peer's result is only to copy it
            voiced = [one for one in check.facts if isinstance(one, Quantity) and one not in self._shared]
            self._shared.update(voiced)
            self._public.add(voiced)
        agent = statement.agent
        claim = CheckedClaim(
            round=statement.round,
            agent=agent,
            text=text,
            status=check.status,
            reason=check.reason,
            new=bool(added),
        )
        self.claims.append(claim)
        if check.code:
            quoted = "" if check.reason.startswith(text[:8]) else f"“{text[:200]}”: "
            self._flag(check.code, statement, f"{quoted}{check.reason}.", once=False)
            self.mistakes[agent].append((claim, check))
        offer = Offer(statement, claim, check.calculated)
        if check.status == "unverified" and out_of_sight:
            self._offer_unseen(offer)
        elif statement.round == self._start:
            self.corrections += [offer] * check.calculated
        elif added or not self._late_facts.isdisjoint(check.facts) or (check.calculated and self.mistakes):
            self._late_facts.update(added)
            self.additions.append(offer)
        elif not check.calculated and self._lacked(agent, check):
            self.taken_up[agent].append(offer)

    def _offer_unseen(self, offer: Offer) -> None:
        """Offer a claim whose source is out of sight, if it would count were it verified."""
        text, agent = offer.claim.text, offer.claim.agent
        speakers = self._first_said[frozenset(one.value for one in find_quantities(text)) or text]
        if offer.claim.round == self._start:
            speakers.add(agent)
        elif agent not in speakers:
            (self.taken_up[agent] if speakers else self.additions).append(offer)

    def _lacked(self, agent: str, check: Check) -> bool:
        """Return whether the agent takes up a figure that its own first sources did not hold."""
        texts = self._first_texts.get(agent, [])
        return bool(texts) and any(
            isinstance(fact, Quantity) and not may_hold(fact, texts) for fact in check.facts
        )

    def _flag(self, code: str, statement: Statement, message: str, *, once: bool = True) -> None:
        if not once or (code, statement.agent, message) not in self._flagged:
            self._flagged.add((code, statement.agent, message))
            self.flags.append(Flag(code=code, round=statement.round, agent=statement.agent, message=message))


def _is_own(figure: Quantity, statement: Statement) -> bool:
    """Return whether a figure only gives the speaker's answer or confidence."""
    if figure.unit == PERCENT:
        return statement.confidence is not None and math.isclose(figure.value, 100 * statement.confidence)
    return not figure.unit and figure.value in (statement.answer, statement.confidence)


class _Established:
    """What has been established. A figure is one fact, whichever retelling it is taken from."""

    def __init__(self) -> None:
        self._quotations: list[str] = []
        self._figures: dict[bool, tuple[list[float], list[Quantity]]] = {False: ([], []), True: ([], [])}
        self._met: set[tuple[float, float, str, int, bool]] = set()

    def add(self, fact: Quantity | str, *, calculated: bool) -> bool:
        """Remember a fact, and say whether it is new."""
        if isinstance(fact, str):
            if any(fact in known or known in fact for known in self._quotations):
                return False
            self._quotations.append(fact)
            return True
        key = (fact.digits, fact.scale, fact.unit, fact.direction, calculated)
        if key in self._met:
            return False
        self._met.add(key)
        # A rounding of a figure is at most a tenth away.
        values, figures = self._figures[calculated]
        value = fact.value
        for known in figures[bisect_left(values, value * 0.89) : bisect_right(values, value * 1.12)]:
            coarsest = max(fact.step * fact.scale, known.step * known.scale)
            if abs(known.value - value) <= coarsest + 1e-8 * value and (
                compare(fact, known) is Match.YES or compare(known, fact) is Match.YES
            ):
                return False
        at = bisect_left(values, value)
        values.insert(at, value)
        figures.insert(at, fact)
        return True
