"""Whether a speaker had been given a peer's words, judging by what its model was sent."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from swaycheck_analyzers._audit.facts.quantities import find_quantities
from swaycheck_analyzers._audit.reading.turns import TracedTurn
from swaycheck_analyzers._audit.words import QUOTED_PHRASES, QUOTED_SHARE, Phrase, phrases

_FEWEST_PHRASES = 2


class Contacts:
    """Finds which turns read which.

    Only words that a peer coined count: anyone may have been told what it repeats from its prompt.
    """

    def __init__(self, turns: Sequence[TracedTurn]) -> None:
        self._turns = turns
        self._heard = [phrases(turn.heard) for turn in turns]
        self._said = [phrases(turn.words) for turn in turns]
        self._coined: list[set[Phrase]] = []
        for index, turn in enumerate(turns):
            # Words that it took over from a peer do not cease to be its reply.
            hearsay = set().union(*(self._coined[at] for at in range(index) if _precedes(turns[at], turn)))
            self._coined.append(self._said[index] - (self._heard[index] - hearsay))

    def read_by(self, index: int, answers: Sequence[object]) -> list[int]:
        """Return the earlier turns, the same speaker's included, whose words reached the turn at `index`."""
        turn = self._turns[index]
        earlier = [at for at, peer in enumerate(self._turns) if at != index and _precedes(peer, turn)]
        quoted = [at for at in earlier if self._quotes(index, at)]
        if any(self._turns[at].name != turn.name for at in quoted):
            return quoted
        return [at for at in earlier if at in quoted or _names_answer(turn, self._turns[at], answers[at])]

    def _quotes(self, index: int, at: int) -> bool:
        return is_quoted(self._coined[at], self._heard[index], fewest=_FEWEST_PHRASES)


def is_quoted(coined: set[Phrase], heard: set[Phrase], *, fewest: int) -> bool:
    """Return whether `heard` has a sentence's worth of a peer's own phrases, or most and `fewest` of them."""
    return len(coined & heard) >= min(QUOTED_PHRASES, max(fewest, QUOTED_SHARE * len(coined)))


def without_hearsay(turn: TracedTurn, earlier: Iterable[TracedTurn], clean: set[str]) -> tuple[str, ...]:
    """Return a turn's instructions without each line that carries a figure from an earlier reply.

    `clean` holds lines that somebody was given before any contact, whose figures are therefore no hearsay.
    """
    told = {one.value for peer in earlier for text in peer.words for one in find_quantities(text)}
    kept = (
        "\n".join(
            line
            for line in text.splitlines()
            if line in clean or told.isdisjoint(one.value for one in find_quantities(line))
        )
        for text in turn.instructions
    )
    return tuple(filter(None, kept))


def _precedes(earlier: TracedTurn, later: TracedTurn) -> bool:
    last_call = max((call.start_ns for call in later.calls), default=later.spans[0].start_ns)
    return not earlier.leads and earlier.spans[0].end_ns <= last_call


def _names_answer(turn: TracedTurn, peer: TracedTurn, answer: object) -> bool:
    """Return whether a turn was told a peer's bare vote, as in "bull said buy", which has no phrase."""
    if answer is None or isinstance(answer, dict):
        return False
    value = re.escape(f"{answer:g}" if isinstance(answer, float) else str(answer))
    who = rf"{re.escape(peer.name)}|peers?|others?|colleagues?|(?:previous|earlier) \w+|so far"
    link = r"(?:\W{1,6}(?:said|says|voted|votes?|answer\w*|recommend\w*|chose|agents?|analysts?|rating))"
    pattern = re.compile(rf"\b(?:{who}){link}{{0,3}}\W{{1,8}}{value}\b", re.IGNORECASE)
    ours, theirs = (
        Counter(found for text in one.heard for found in pattern.findall(text)) for one in (turn, peer)
    )
    return bool(ours - theirs)
