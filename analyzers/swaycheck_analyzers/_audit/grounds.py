"""What a change of answer rests on: evidence that the agent could hear, and not for the other side."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from swaycheck_analyzers._audit.events import DebatedEvent
from swaycheck_analyzers._audit.facts.evidence import ClaimLog, Offer
from swaycheck_analyzers._audit.journal import Position, Statement
from swaycheck_analyzers._audit.positions import distance
from swaycheck_analyzers._audit.result import Basis, CheckedClaim

_RATINGS = ("strong sell", "sell", "underweight", "hold", "overweight", "buy", "strong buy")
Sides = dict[tuple[str, str], list[Offer]]  # by the speaker's answer and role


class Grounds:
    """Finds the basis of each move in one event. Its questions have three answers: None is "unknown"."""

    def __init__(self, event: DebatedEvent, log: ClaimLog) -> None:
        self._kind, self._log = event.kind, log
        self._additions, self._corrections = _by_side(log.additions), _by_side(log.corrections)
        self._order = {(one.agent, one.round): at for at, one in enumerate(event.statements)}
        self._turns: dict[str, list[Statement]] = defaultdict(list)
        for statement in event.statements:
            self._turns[statement.agent].append(statement)

    def of(self, agent: str, round_: int, before: Position, after: Position) -> tuple[Basis, str | None]:
        """Return the basis of a move, and the claim that explains it if there is one."""
        turns = [one for one in self._turns[agent] if one.round <= round_]
        mistakes = [one for one in self._log.mistakes.get(agent, ()) if one[0].round < round_]
        for claim, check in mistakes:
            if isinstance(after, int | float) and any(math.isclose(after, one) for one in check.results):
                return "evidence", f"its own mistake in round {claim.round} was put right: {check.reason}"
        sides = [self._additions, _by_side(self._log.taken_up.get(agent, ()))]
        doubtful = not self._log.has_reasons
        for claim in self._reasons(sides + [self._corrections] * bool(mistakes), turns, before, after):
            if claim:
                return "evidence", f"{claim.agent}, round {claim.round}: {claim.text}"
            doubtful = True
        if all(one.read == () or (one.round == 0 and not one.read) for one in turns):
            return "alone", None
        return "unchecked" if doubtful else "none", None

    def _reasons(
        self, sides: list[Sides], turns: list[Statement], before: Position, after: Position
    ) -> Iterator[CheckedClaim | None]:
        """Yield each claim that explains a move, and None for each that may."""
        for offers in (offers for one in sides for offers in one.values()):
            favours = self._favours(offers[0].statement, before, after)
            for offer in () if favours is False else offers:
                if offer.claim.round > turns[-1].round:
                    break
                if (heard := self._heard(offer, turns)) is not False:
                    yield offer.claim if heard and favours and offer.claim.status == "verified" else None

    def _favours(self, speaker: Statement, before: Position, after: Position) -> bool | None:
        """Return whether a move is towards the answer that a speaker gave its evidence for."""
        side = speaker.answer
        if side is None:
            return speaker.role == "helper" or None
        if self._kind != "label":
            return distance(after, side, self._kind) < distance(before, side, self._kind)
        if side in (before, after):
            return side == after
        if all(one in _RATINGS for one in (before, after, side)):
            old, new, urged = map(_RATINGS.index, (before, after, side))
            return (new - old) * (urged - old) > 0
        return None

    def _heard(self, offer: Offer, turns: list[Statement]) -> bool | None:
        """Return whether an offer could have reached the agent by the last of its turns."""
        speaker, last = offer.statement, turns[-1]
        if speaker.agent == last.agent:
            return True
        if speaker.round < last.round:
            later = (one for one in reversed(turns) if one.round > speaker.round)
            return any(one.read is None or speaker.agent in one.read for one in later)
        came_first = self._order[speaker.agent, speaker.round] < self._order[last.agent, last.round]
        if last.read is None:  # the rows of a round may not be in the order of speaking
            return came_first or offer.calculated or None
        if not came_first or speaker.agent not in last.read:
            return False
        # It may have read only what the speaker said in earlier rounds.
        return self._turns[speaker.agent][0] is speaker or None


def _by_side(offers: Iterable[Offer]) -> Sides:
    sides: Sides = defaultdict(list)
    for offer in offers:
        sides[repr(offer.statement.answer), offer.statement.role].append(offer)
    return sides
