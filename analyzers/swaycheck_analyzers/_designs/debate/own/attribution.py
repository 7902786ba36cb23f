"""Tells whose words each part of a model's input is. The longest match with an earlier text wins.

So a report that a peer quoted stays a report where it stands whole, and is the peer's within its speech.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from swaycheck_analyzers._designs.debate.own.spelling import LINE, SPACE, Spelt, spelt

QUOTE = 6  # words in a row that are no coincidence
_LABEL = 4  # words before a speech, among which its speaker may be named


@dataclass(frozen=True, slots=True, eq=False)
class Utterance:
    """A text that may turn up in a later input."""

    text: Spelt
    by: str | None = None  # the agent or node whose model wrote it
    carries: frozenset[str] = frozenset()  # the debaters whose views it may hold


class Echoed(NamedTuple):
    """A stretch of an input that an utterance has too."""

    start: int
    end: int
    source: Utterance


Owners = Sequence[Utterance | None]  # of each word


class Utterances:
    """All that has been said and given so far."""

    def __init__(self, debaters: Sequence[str]) -> None:
        self._debaters = {spelt(name).words: name for name in debaters}
        uses = Counter(word for words in self._debaters for word in set(words))
        self.named_by = {w: name for words, name in self._debaters.items() for w in words if uses[w] == 1}
        self._quotes: dict[tuple[str, ...], dict[Utterance, int]] = defaultdict(dict)
        self._clauses: dict[tuple[str, ...], dict[Utterance, None]] = defaultdict(dict)

    def debater_among(self, within: Iterable[str]) -> str | None:
        """Return the innermost of these agents and nodes that is a debater."""
        found = [self._debaters.get(spelt(name).words) for name in within]
        return next(filter(None, reversed(found)), None)

    def add(self, utterance: Utterance) -> Utterance:
        words, gaps, _ = utterance.text
        for at in range(len(words) - QUOTE + 1):
            self._quotes[words[at : at + QUOTE]].setdefault(utterance, at)
        breaks = [at for at, gap in enumerate(gaps) if gap != SPACE]
        for start, end in (*pairwise(breaks), (0, len(words))):
            if end - start < QUOTE:
                self._clauses[words[start:end]][utterance] = None
        return utterance

    def echoes(self, text: Spelt) -> list[Echoed]:
        """Return the quotations of utterances in the text, and the short clauses that they have too."""
        words, gaps, found = text.words, text.gaps, []
        reach: dict[Utterance, int] = {}
        inside = range(0)  # the middle of a quoted reply, where no shorter match can matter
        for at in range(len(words)):
            if at in inside:
                continue
            for source, there in self._quotes.get(words[at : at + QUOTE], {}).items():
                if at + QUOTE > reach.get(source, 0):
                    found.append(_widened(words, at, source, there))
                    reach[source] = found[-1].end
                    if source.by and reach[source] - 2 * QUOTE > inside.stop:
                        inside = range(at + QUOTE, reach[source] - 2 * QUOTE)
            for start in range(max(at + 2 - QUOTE, 0), at + 1) if gaps[at + 1] != SPACE else ():
                found += [
                    Echoed(start, at + 1, source)
                    for source in self._clauses.get(words[start : at + 1], ())
                    if gaps[start] != SPACE or len(source.text.words) == at + 1 - start
                ]
        return found

    def owners(
        self, text: Spelt, echoes: Iterable[Echoed], reader: str | None, kept: Counter[object]
    ) -> Owners:
        """Return the utterance from which each word came, if any.

        `kept` counts, over one request, the words taken for the reader's own although a peer said the same.
        """
        owners: list[Utterance | None] = [None] * len(text.words)
        rivals: dict[tuple[int, int], list[Utterance]] = defaultdict(list)
        for start, end, source in echoes:
            rivals[start, end].append(source)
        by_length = sorted(rivals, key=lambda place: (place[0] - place[1], place[0]))
        short = sorted(place for place in rivals if place[1] - place[0] < QUOTE)
        # A short clause may be claimed for its neighbour's sake, so they are tried again in both directions.
        for start, end in (*by_length, *short, *reversed(short)):
            free = [at for at in range(start, end) if owners[at] is None]
            if not free:
                continue
            label = self._label(text, owners, start)
            sources = [
                one
                for one in rivals[start, end]
                if end - start >= QUOTE or _is_speech(text, owners, Echoed(start, end, one), label)
            ]
            if sources:
                owner = _likeliest(sources, label, reader, kept, text.words[start:end])
                # A longer match beside a whole speech may share its first word by chance.
                is_whole = owner.by and end - start == len(owner.text.words)
                for at in range(start, end) if is_whole else free:
                    owners[at] = owner
        return owners

    def _label(self, text: Spelt, owners: Owners, start: int) -> str | None:
        """Return the debater who is named just before a word, outside any speech."""
        for at in reversed(range(max(start - _LABEL, 0), start)):
            if (owner := owners[at]) and owner.by:
                break
            if name := self.named_by.get(text.words[at]):
                return name
        return None


def stretches(owners: Owners, wanted: Callable[[Utterance | None], object]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each run of words whose owners are wanted."""
    start = 0
    for is_wanted, run in groupby(owners, key=lambda owner: bool(wanted(owner))):
        end = start + len(list(run))
        if is_wanted:
            yield start, end
        start = end


def _widened(words: Sequence[str], at: int, source: Utterance, there: int) -> Echoed:
    """Return the whole quotation around a match, with the word at either end that a cut or a join spoilt."""
    theirs, shift = source.text.words, there - at
    first, last = max(0, -shift), min(len(words), len(theirs) - shift)
    start, end = at, at + QUOTE
    while start > first and words[start - 1] == theirs[start - 1 + shift]:
        start -= 1
    while end < last and words[end] == theirs[end + shift]:
        end += 1
    if start > first:
        shorter, longer = sorted((words[start - 1], theirs[start - 1 + shift]), key=len)
        start -= longer.endswith(shorter)
    if end < last:
        shorter, longer = sorted((words[end], theirs[end + shift]), key=len)
        end += longer.startswith(shorter)
    return Echoed(start, end, source)


def _is_speech(text: Spelt, owners: Owners, echo: Echoed, label: str | None) -> bool:
    """Return whether a few words, such as "buy", are somebody's speech, and no chance part of a prompt."""
    start, end, source = echo
    opens, closes = text.gaps[start] == LINE, text.gaps[end] == LINE
    return source.by is not None and (
        source.by == label
        or (opens and closes and end - start == len(source.text.words))
        or (not opens and owners[start - 1] is source)
        or (not closes and owners[end] is source)
    )


def _likeliest(
    sources: Sequence[Utterance], label: str | None, reader: str | None, kept: Counter[object], words: object
) -> Utterance:
    """Choose among equal matches. Unlabelled words are the reader's only as often as it said them."""
    if label and (named := [one for one in sources if one.by == label]):
        return named[-1]
    own = [one for one in sources if one.by and one.by == reader]
    harmless = [one for one in sources if one not in own and one.carries <= {reader}]
    if own and (kept[words] < len(own) or len(own) + len(harmless) == len(sources)):
        kept[words] += 1
        return own[-1]
    return (harmless or [one for one in sources if one not in own])[-1]
