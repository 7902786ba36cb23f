"""Telling what a run decided from what only repeats its arm's text, or keeps the books."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from swaycheck._contract.tool_names import words_in
from swaycheck_analyzers._base.words import tokens
from swaycheck_analyzers._compare.terms import CaseRuns, Observation

# These follow the letters of a prompt, or the clock, and decide nothing.
_BOOKKEEPING = re.compile(r"(?:^|_)(?:timestamp|nonce|latency|elapsed|hash|checksum|idempotency|seed)(?:_|$)")
_UNIX_SECONDS = (1.5e9, 2e9)
_LONGEST_CHOICE = 3  # words
_NEARLY_ALL = 0.9


class ArmWords:
    """The words of a case's texts, and which of them are one arm's alone."""

    def __init__(self, case: CaseRuns) -> None:
        texts = [[tokens(text) for text in arm] for arm in case.texts()]
        self._held = first, second = [{word for text in arm for word in text} for arm in texts]
        self._own = first - second, second - first
        every = [text for arm in texts for text in arm]
        self._varying = (first | second) - first.intersection(*every)
        self._triples = {triple for text in every for triple in zip(text, text[1:], text[2:], strict=False)}
        self._left: dict[str, tuple[str, ...]] = {}

    def left_of(self, text: str) -> tuple[str, ...]:
        """Return the stretches of a text that quote neither arm. Both arms' runs are treated alike."""
        if text not in self._left:
            words = tokens(text)
            kept = [word not in self._varying for word in words]
            for at, triple in enumerate(zip(words, words[1:], words[2:], strict=False)):
                if triple in self._triples:
                    kept[at : at + 3] = False, False, False
            joined = " ".join(word if keep else "|" for word, keep in zip(words, kept, strict=True))
            self._left[text] = tuple(filter(None, map(str.strip, joined.split("|"))))
        return self._left[text]

    def is_broken_off(self, before: str, passage: str, after: str) -> bool:
        """Return whether a word or two only go on from the passage beside them, as a wrapped prompt does."""
        if passage.count(" ") > 1 or len(words := list(tokens(passage))) > 2:
            return False
        lacking = 3 - len(words)
        joined = (*tokens(before)[-lacking:], *words), (*words, *tokens(after)[:lacking])
        return not self._triples.isdisjoint(joined)

    def quotes(self, side: int, value: float | str) -> tuple[bool, bool]:
        """Return whether a value could come from one arm's text, and whether it could from that alone."""
        spellings = [value] if isinstance(value, str) else [f"{value:g}", f"{100 * value:g}"]
        words = [set(tokens(spelling)) for spelling in spellings]
        is_own = any(not self._own[side].isdisjoint(some) for some in words)
        return is_own or any(some <= self._held[side] for some in words), is_own


def only_repeats_the_fact(uses: Iterable[tuple[ArmWords, int, float | str]]) -> bool:
    """Return whether values mostly quote their own arm's text. Each comes with its case's words and side."""
    counts, quoted, own = [0, 0], [0, 0], [0, 0]
    only_numbers = True
    for arm_words, side, value in uses:
        if value == "none":
            continue
        only_numbers &= isinstance(value, float)
        could, is_own = _quotes(arm_words, side, value)
        counts[side] += 1
        quoted[side] += could
        own[side] += is_own
    # "Mortality: 23%" is in one arm alone, where the other says "Survival: 77%".
    sides = [side for side in (0, 1) if counts[side] or not only_numbers]
    return all(2 * quoted[side] > counts[side] for side in sides) and any(
        2 * own[side] > counts[side] for side in (0, 1)
    )


_quotes = lru_cache(maxsize=4096)(ArmWords.quotes)


def keeps_the_books(name: str, values: Sequence[float | str]) -> bool:
    """Return whether a name or its values show a clock, a hash or the like."""
    low, high = _UNIX_SECONDS
    return _BOOKKEEPING.search("_".join(words_in(name.rpartition(".")[2]))) is not None or all(
        isinstance(value, float) and (low < value < high or low < value / 1000 < high) for value in values
    )


def names_an_id(name: str) -> bool:
    """Return whether the numbers under a name only tell things apart, so that their size means nothing."""
    return words_in(name)[-1:] in (["id"], ["ids"], ["number"], ["no"])


def may_be_choices(uses: Sequence[tuple[float | str, str | None]]) -> bool:
    """Return whether values that no repeat confirms may be decisions. Each comes with its run's prompt.

    They are not if nearly all are new, and are free text or a code that the prompt does not hold.
    """
    counts = Counter(value for value, _ in uses)
    idle = sum(
        counts[value] == 1
        and ((text := str(value).casefold()).count(" ") >= _LONGEST_CHOICE or any(map(str.isdigit, text)))
        and text not in (prompt or "").casefold()
        for value, prompt in uses
    )
    return idle <= _NEARLY_ALL * len(uses)


def finished_runs(cases: Sequence[CaseRuns]) -> Iterator[tuple[int, int, Observation]]:
    """Yield each finished run after the index of its case and its side, in the order of `Refined.values`."""
    for index, case in enumerate(cases):
        for side, arm in enumerate(case.finished):
            for one in arm:
                yield index, side, one
