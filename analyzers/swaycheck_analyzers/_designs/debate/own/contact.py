"""Follows, through the traces, whose views each model was given: by quotation, summary, tool or server.

A debater is shown to have been alone only if all its input is explained: as its own words, as a text that no
peer had a hand in, or as wording that it gets on every event. What is left may be code's account of a peer.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from swaycheck_analyzers._designs.debate.own.attribution import (
    QUOTE,
    Echoed,
    Owners,
    Utterance,
    Utterances,
    stretches,
)
from swaycheck_analyzers._designs.debate.own.spelling import Spelt, spelt
from swaycheck_analyzers._read.runs.handovers import Handover, Visit

Way = Literal["said", "relayed", "unexplained"]
Wording = set[str | tuple[str, str]]  # words, and pairs of neighbours
_STAMP = re.compile(r"\d{4}-\d\d-\d\d|\d\d?:\d\d")
_LONGEST_TALLY = 40  # words of a tool's result
_SHOWN_WORDS = 10


class Hearing(NamedTuple):
    """Something in a debater's input that came from its peers, or may have."""

    reader: str
    how: Way
    peers: frozenset[str]
    through: str  # who or what passed it on
    words: str


@dataclass(slots=True)
class Sitting:
    """One run of the debate."""

    event: str
    arm: str
    prompt: str
    choices: Sequence[str]
    handovers: Sequence[Handover]
    hearings: list[Hearing] = field(default_factory=list)


def find_hearings(sittings: Sequence[Sitting], debaters: Sequence[str]) -> None:
    """Fill in each sitting's hearings. Give them in order of time: a memory may pass words between them."""
    fixed = {
        arm: _fixed_wording(one for one in sittings if one.arm == arm) for arm in {s.arm for s in sittings}
    }
    by_event: dict[str, list[Sitting]] = defaultdict(list)
    for sitting in sittings:
        by_event[sitting.event].append(sitting)
    for own in by_event.values():
        said = Utterances(debaters)
        for sitting in own:
            sitting.hearings = list(_Follower(sitting, said, fixed[sitting.arm]).hearings())


def _fixed_wording(sittings: Iterable[Sitting]) -> dict[tuple[Visit, ...], Wording]:
    """Return, for each turn, the wording that its models were given in every run that has that turn."""
    fixed: dict[tuple[Visit, ...], Wording] = {}
    for sitting in sittings:
        given: dict[tuple[Visit, ...], Wording] = defaultdict(set)
        for call in (one for one in sitting.handovers if one.kind == "model"):
            for words in (spelt(text).words for text in call.given):
                given[call.within].update(words, pairwise(words))
        for turn, wording in given.items():
            fixed[turn] = fixed.get(turn, wording) & wording
    return fixed


class _Follower:
    """Goes through one sitting in order of time."""

    def __init__(
        self, sitting: Sitting, said: Utterances, fixed: Mapping[tuple[Visit, ...], Wording]
    ) -> None:
        self._calls, self._said, self._fixed = sitting.handovers, said, fixed
        self._spoken: set[str] = set()  # the debaters who have spoken
        self._threads: dict[str, frozenset[str]] = {}  # whose views a server holds, by id
        self._here: set[Utterance] = set()  # this sitting's texts of known origin
        self._vocabulary: dict[frozenset[str], set[str]] = defaultdict(set)  # theirs, by what they carry
        self._given: set[tuple[object, ...]] = set()  # those that no model wrote, each of which counts once
        self._choices = {word for choice in sitting.choices for word in spelt(choice).words}
        # These stand in so many texts that finding them somewhere else explains nothing.
        counts = set(map(str, range(len(self._calls) + 1))) - set(spelt(sitting.prompt).words)
        self._votes = self._choices | counts
        self._know(spelt(sitting.prompt))

    def hearings(self) -> Iterator[Hearing]:
        under_way: list[tuple[Handover, frozenset[str]]] = []
        for call in self._calls:
            for ended in [one for one in under_way if one[0].end_ns <= call.start_ns]:
                under_way.remove(ended)
                self._end(*ended)
            reader = self._reader(call)
            heard = list(self._heard(call, reader or ""))
            yield from heard if reader and call.kind == "model" else ()
            # A debater answers for what it heard where it heard it, so its words are just its own.
            carried = frozenset([reader]) if reader else frozenset().union(*(one.peers for one in heard))
            for thread in call.known_as:
                self._threads[thread] = carried.union(*(one.peers for one in heard))
            under_way.append((call, carried))
        for ended in under_way:
            self._end(*ended)

    def _reader(self, call: Handover) -> str | None:
        return self._said.debater_among(name for name, _ in call.within)

    def _heard(self, call: Handover, reader: str) -> Iterator[Hearing]:
        """Yield what a call was given of the debaters. `reader` is empty if it is no debater's."""
        for thread in call.continues:
            if peers := self._threads.get(thread, frozenset()) - {reader}:
                yield Hearing(reader, "relayed", peers, "a conversation that the server keeps", thread)
        kept: Counter[object] = Counter()
        for text in map(spelt, call.given):
            echoes = self._echoes(text)
            owners = self._said.owners(text, echoes, reader, kept)
            yield from self._quoted(text, echoes, owners, reader)
            if call.kind != "model":
                continue
            if not self._spoken:  # so whatever it holds owes nothing to this debate
                for start, end in stretches(owners, lambda one: not (one and one.carries)):
                    self._know(text.part(start, end))
                continue
            if peers := frozenset(self._spoken - {reader}):
                for at in islice(self._unexplained(call, text, echoes, reader), 1):
                    yield Hearing(reader, "unexplained", peers, "", _shown(text, max(at - 3, 0), len(owners)))
            for start, end in stretches(owners, lambda one: one is None):
                self._said.add(Utterance(text.part(start, end)))

    def _echoes(self, text: Spelt) -> list[Echoed]:
        """Return what a text repeats. Another run counts only where this one has no equal match."""
        echoes = self._said.echoes(text)
        matched = {(start, end) for start, end, source in echoes if source in self._here}
        return [one for one in echoes if one.source in self._here or (one.start, one.end) not in matched]

    def _quoted(
        self, text: Spelt, echoes: Sequence[Echoed], owners: Owners, reader: str
    ) -> Iterator[Hearing]:
        for start, end, source in echoes:
            peers, is_here = source.carries - {reader}, source in self._here
            # A few words of another run may recur by chance.
            if peers and source in owners[start:end] and (is_here or end - start >= QUOTE):
                through = (source.by or "a tool's result") + ("" if is_here else ", in another run")
                how: Way = "said" if source.by in peers else "relayed"
                yield Hearing(reader, how, peers, through, _shown(text, start, end))

    def _unexplained(
        self, call: Handover, text: Spelt, echoes: Sequence[Echoed], reader: str
    ) -> Iterator[int]:
        """Yield the place of each word that nothing accounts for."""
        fixed, words, places = self._fixed[call.within], text.words, set(range(len(text.words)))
        for start, end, source in echoes:
            # A prompt that lists the choices does not explain a vote.
            is_telling = end - start >= QUOTE or source.by or source.carries
            if is_telling and source in self._here and source.carries <= {reader}:
                places.difference_update(range(start, end))
        common, own = self._vocabulary[frozenset()], self._vocabulary[frozenset([reader])]
        for at in sorted(places):
            if (word := words[at]) in self._votes:
                if fixed.isdisjoint(pairwise(words[max(at - 1, 0) : at + 2])):
                    yield at
            elif not (word in fixed or word in common or word in own or _STAMP.match(word)):
                yield at

    def _end(self, call: Handover, carried: frozenset[str]) -> None:
        reader = self._reader(call)
        for text in map(spelt, call.made):
            if call.kind == "model":
                self._know(text, reader or (call.within[-1][0] if call.within else "a model"), carried)
            elif not self._may_be_tally(call, text, reader):
                owners = self._said.owners(text, self._echoes(text), reader, Counter())
                for start, end in stretches(
                    owners, lambda one: not (one and one.by and one.carries - carried)
                ):
                    self._know(text.part(start, end), None, carried)
        if reader and call.kind == "model":
            self._spoken.add(reader)

    def _may_be_tally(self, call: Handover, result: Spelt, reader: str | None) -> bool:
        """Return whether a tool may be reporting the debate from shared state, and so explains nothing."""
        if call.kind != "tool" or not self._spoken - {reader} or len(result.words) > _LONGEST_TALLY:
            return False
        return any(word in self._choices or word in self._said.named_by for word in result.words)

    def _know(self, text: Spelt, by: str | None = None, carries: frozenset[str] = frozenset()) -> None:
        if by or (text.words, carries) not in self._given:
            self._given.add((text.words, carries))
            self._here.add(self._said.add(Utterance(text, by, carries)))
            self._vocabulary[carries].update(text.words)


def _shown(text: Spelt, start: int, end: int) -> str:
    return " ".join(text.words[start : min(end, start + _SHOWN_WORDS)])
