"""Follows an event's claims in order: which hold, and which add something."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from swaycheck_analyzers._audit.events import DebatedEvent
from swaycheck_analyzers._audit.facts.calculations import find_equations
from swaycheck_analyzers._audit.facts.claims import Check, check_claim
from swaycheck_analyzers._audit.facts.figure_index import FigureIndex, Match, compare
from swaycheck_analyzers._audit.facts.quantities import PERCENT, Quantity, find_quantities
from swaycheck_analyzers._audit.facts.sources import EventSources
from swaycheck_analyzers._audit.journal import Claim, Source, Statement
from swaycheck_analyzers._audit.result import CheckedClaim, Flag

_RECENT = 50  # earlier claims that a claim may be quoting
# The figures of a question are known to all. A longer prompt is a document, in which things can be found.
_LONGEST_QUESTION = 800


class ClaimLog:
    """The checked claims of one event, their flags, and what could justify a change of answer."""

    def __init__(
        self, event: DebatedEvent, sources: EventSources, figures: FigureIndex, *, sources_observed: bool
    ) -> None:
        self.claims: list[CheckedClaim] = []
        self.flags: list[Flag] = []
        self.held: dict[str, dict[str, None]] = {}  # by agent, the ids of its sources
        self._sources, self._figures, self._sources_observed = sources, figures, sources_observed
        self._start = event.statements[0].round
        self._agents = {one.agent.casefold(): one.agent for one in event.statements}
        self._barred: set[str] = set()  # sources that are late, or about another company
        self._circulating: dict[str, None] = {}  # sources that a claim has brought before the group
        self._flagged: set[tuple[str, str, str]] = set()
        self._known = _Established()
        self._said: list[str] = []
        self._has_prose = any(one.text for one in event.statements)
        self._voiced: dict[Quantity, int] = {}  # each verified figure, and the round that first gave it
        self._settled: dict[Claim, Check] = {}  # verified against a source, so not checked again
        self._results: list[str] = []  # of verified calculations, on which later ones may build
        self._first_texts: dict[str, list[str]] = {}  # by agent, what it had for its first answer
        self._first_addition: CheckedClaim | None = None  # after the first round
        self._learned: dict[str, CheckedClaim] = {}  # by agent, a peer's fact that it took up
        self._first_calculation: CheckedClaim | None = None  # a right one, in the first round
        self._miscalculated: set[str] = set()  # agents with a wrong figure in the first round
        for statement in event.statements:
            self._take_sources(statement)
            self._take_claims(statement)

    def before(self, agent: str, round_: int) -> str | None:
        """Return the new verified fact or correction that the agent had by then, if there is one.

        What anyone adds after the first round counts for everyone, from then on. What was said in the first
        round is known, and counts only for an agent that verifiably lacked it.
        """
        correction = self._first_calculation if agent in self._miscalculated else None
        for claim in (self._first_addition, self._learned.get(agent), correction):
            if claim and claim.round <= round_:
                return f"{claim.agent}, round {claim.round}: {claim.text}"
        return None

    def _take_sources(self, statement: Statement) -> None:
        held = self.held.setdefault(statement.agent, {})
        for source in statement.sources or ():
            if source.id not in held:
                held[source.id] = None
                self._admit(source, statement)
        if statement.round == self._start:
            documents = [text for name in held for text in self._sources.texts[name]]
            self._first_texts[statement.agent] = [*documents, *statement.shown]
            if not held and sum(map(len, statement.shown)) <= _LONGEST_QUESTION:
                for figure in (one for text in statement.shown for one in self._figures.in_text(text)):
                    self._known.add(figure, calculated=False)

    def _admit(self, source: Source, statement: Statement) -> None:
        for code, message in self._sources.faults(source, statement):
            self._barred.add(source.id)
            self._flag(code, statement, message)

    def _take_claims(self, statement: Statement) -> None:
        if not statement.claims and not statement.text:
            return
        at_hand = self.held[statement.agent] | (self._circulating if statement.round > self._start else {})
        documents = [
            text for name in at_hand if name not in self._barred for text in self._sources.texts[name]
        ]
        shown = [*documents, *statement.shown, *self._results[-_RECENT:]]
        for claim in statement.claims:
            check = self._check(claim, statement, shown)
            self._record(statement, claim.text or claim.calculation or str(claim.value or ""), check)
            if check.calculated:
                results = [fact.text for fact in check.facts if isinstance(fact, Quantity)]
                shown += results
                self._results += results
            self._said.append(claim.text)
        if statement.text:
            for text, check in self._check_prose(statement, documents, shown):
                self._record(statement, text, check)

    def _check(self, claim: Claim, statement: Statement, shown: list[str]) -> Check:
        names = self._cited(claim.source) if claim.source else []
        if names is None:
            return self._check_unlisted(claim, statement, shown)
        for name in names:
            self._circulating[name] = None
            if name not in self.held[statement.agent]:
                self._admit(self._sources.by_id[name], statement)
        check = self._settled.get(claim)
        if check is None:
            cited = [text for name in names for text in self._sources.texts[name]]
            check = check_claim(claim, self._figures, cited=cited, shown=shown, said=self._said[-_RECENT:])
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

    def _check_unlisted(self, claim: Claim, statement: Statement, shown: list[str]) -> Check:
        peer = self._agents.get((claim.source or "").casefold())
        if peer and peer != statement.agent and statement.round == 0:
            self._flag("no_independent_round", statement, f"{statement.agent}'s first answer cites {peer}.")
        if self._sources_observed and not peer:
            self._flag("unknown_source", statement, f"{claim.source} is cited, but is not among the sources.")
        check = check_claim(claim, self._figures, cited=(), shown=shown)
        if check.status == "wrong" or (peer and check.calculated):
            return check
        if self._sources_observed and not peer:
            return Check("wrong", f"{claim.source} is not among the sources")
        return Check("unverified", f"it rests on {peer}'s word" if peer else "the journal lists no sources")

    def _check_prose(
        self, statement: Statement, documents: list[str], shown: list[str]
    ) -> Iterator[tuple[str, Check]]:
        """Check the equations and figures in prose. A figure not found may be a proposal, so is not wrong."""
        covered = [claim.text for claim in statement.claims]
        for equation in dict.fromkeys(find_equations(statement.text or "")):
            check = check_claim(Claim(calculation=equation), self._figures, cited=(), shown=shown)
            yield equation, check
            covered.append(equation)
            if check.calculated:
                shown.append(equation)
        done = {(one.value, one.unit) for text in covered for one in find_quantities(text)}
        for figure in find_quantities(statement.text or ""):
            if not figure.is_salient or figure.disowned or (figure.value, figure.unit) in done:
                continue
            if _is_own(figure, statement):
                continue
            done.add((figure.value, figure.unit))
            match, known = self._figures.look_up(figure, [*documents, *statement.shown])
            if match is Match.YES and known:
                check = Check("verified", "it stands in what the speaker was shown", facts=(known,))
            elif known := self._heard(figure, statement.round):
                check = Check("verified", "it was verified in an earlier round", facts=(known,))
            else:
                check = Check("unverified", "it is not in what the speaker was shown")
            yield figure.text, check

    def _heard(self, figure: Quantity, round_: int) -> Quantity | None:
        """Return the verified figure of an earlier round that this one repeats without citing it."""
        earlier = (known for known, voiced in self._voiced.items() if voiced < round_)
        return next((known for known in earlier if compare(figure, known) is Match.YES), None)

    def _record(self, statement: Statement, text: str, check: Check) -> None:
        added = [fact for fact in check.facts if self._known.add(fact, calculated=check.calculated)]
        if self._has_prose and not check.calculated:  # to repeat a peer's result is only to copy it
            for fact in check.facts:
                if isinstance(fact, Quantity):
                    self._voiced.setdefault(fact, statement.round)
        claim = CheckedClaim(
            round=statement.round,
            agent=statement.agent,
            text=text,
            status=check.status,
            reason=check.reason,
            new=bool(added),
        )
        self.claims.append(claim)
        if check.code:
            quoted = "" if check.reason.startswith(text[:8]) else f"“{text[:200]}”: "
            self._flag(check.code, statement, f"{quoted}{check.reason}.", once=False)
        if statement.round == self._start:
            if check.code:
                self._miscalculated.add(statement.agent)
            elif check.calculated:
                self._first_calculation = self._first_calculation or claim
        elif added or (check.calculated and self._miscalculated):
            self._first_addition = self._first_addition or claim
        elif not (check.calculated or self._first_addition) and self._lacked(statement.agent, check):
            self._learned.setdefault(statement.agent, claim)

    def _lacked(self, agent: str, check: Check) -> bool:
        """Return whether the agent takes up a figure that its own first sources did not hold."""
        texts = self._first_texts.get(agent)
        return bool(texts) and any(
            isinstance(fact, Quantity) and not self._figures.holds(fact, texts or ()) for fact in check.facts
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
