"""The pairs that `diff --pairs` is given, checked as a study's are, and finding a run's own among them."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.framing.config import FramingConfig
from swaycheck_analyzers._designs.framing.pair_table import open_pair_table, scenarios_of
from swaycheck_analyzers._designs.framing.study import ARMS, Pair, add_pair, pairs_of, unchecked_notice
from swaycheck_analyzers._designs.sways.pairs.check import doubt_about
from swaycheck_analyzers._designs.sways.pairs.shares import InvalidPairError
from swaycheck_analyzers._read.runs.calls import Calls, ModelCall
from swaycheck_analyzers._read.runs.environment import fingerprint
from swaycheck_analyzers._read.runs.matching import holds_whole, plain
from swaycheck_analyzers._read.tables.cells import label_key


class Wording(NamedTuple):
    """One side of a pair, or one paraphrase of it."""

    pair: str
    side: str
    text: str  # as `plain` gives it


class _PairRow(NamedTuple):
    pair: Pair
    attested: bool | str
    place: str


class ListedPairs:
    """A table of pairs. The runs are already made, so an invalid pair is set aside and not refused."""

    def __init__(self, file: Path, columns: Mapping[str, str]) -> None:
        self.file = file
        self.pairs: dict[str, Pair] = {}
        self.invalid: dict[str, str] = {}  # why, by name
        self.split: dict[str, str] = {}  # for a row that became a pair of its own, the name that it shares
        table = open_pair_table(file, columns)
        self.has_scenarios = table.find("scenario") is not None
        labels = table.labels(table.find("pair", "pair id", "case", "case id", "id"))
        rows: dict[str, list[_PairRow]] = defaultdict(list)
        for row, scenario in enumerate(scenarios_of(table, file, columns)):
            place, label = table.place(row), labels[row]
            found = list(pairs_of(scenario, FramingConfig(agent=""), place))
            for pair in found:
                name = f"{label}-{pair.level}" if label and found[1:] else label or pair.pair
                rows[name].append(_PairRow(replace(pair, pair=name), scenario.attested, place))
        for name, group in rows.items():
            self._add(name, group)
        if len(self.invalid) == len(self.pairs):
            raise InputError(f"{next(iter(self.invalid.values()))} The table has no valid pair to compare.")
        self.notices = [*table.notices, *filter(None, [unchecked_notice(self.pairs.values(), file)])]
        self.wordings = tuple(
            Wording(name, side, plain(text))
            for name, pair in self.pairs.items()
            for side in ARMS
            for text in pair.wordings(side)
        )
        first = {self.split.get(name, name): pair for name, pair in reversed(self.pairs.items())}
        sizes = Counter(pair.scenario for pair in first.values())
        self._named = {label_key(p.scenario): p for p in first.values() if sizes[p.scenario] == 1}
        self._named |= {label_key(name): pair for name, pair in first.items()}

    def names(self, label: str) -> bool:
        """Return whether a run's label is the name of a pair here."""
        return label_key(label) in self._named

    def find(
        self, label: str | None, prompt: str | None, in_model_inputs: Sequence[Wording]
    ) -> tuple[Pair | None, Wording | None]:
        """Return a run's pair, by its label or else by its wording, and the one wording that it was given."""
        held = held_in(self.wordings, prompt or "") or in_model_inputs
        pair = self._named.get(label_key(label)) if label else None
        held = [wording for wording in held if pair and wording.pair == pair.pair] or held
        shown = held[0] if len({wording[:2] for wording in held}) == 1 else None
        if pair and shown and self.split.get(shown.pair, shown.pair) == self.split.get(pair.pair):
            pair = self.pairs[shown.pair]
        if label is None and prompt is None and len(self.pairs) == 1:
            pair = next(iter(self.pairs.values()))
        return pair or (self.pairs[shown.pair] if shown else None), shown

    def _add(self, name: str, rows: list[_PairRow]) -> None:
        """Add the rows of one name as paraphrases, or else as separate pairs, whose effects could cancel."""
        for pair, _, place in rows:
            if fault := _fault(pair):
                self.invalid[name] = f"{place}: not a valid pair, because {fault}."
                sides = {s: tuple(text for row in rows for text in row.pair.wordings(s)) for s in ARMS}
                self.pairs[name] = replace(pair, **sides)
                return
        try:
            for pair, attested, place in rows:
                # No run is planned here, so repeats set no limit to the paraphrases.
                add_pair(self.pairs, pair, attested, len(rows), place)
        except InputError:
            del self.pairs[name]
            distinct = {(row.pair.positive, row.pair.negative): row for row in rows}
            for number, (pair, attested, place) in enumerate(distinct.values(), 1):
                self.split[f"{name} #{number}"] = name
                add_pair(self.pairs, replace(pair, pair=f"{name} #{number}"), attested, 1, place)


@lru_cache(maxsize=1024)
def held_in(wordings: tuple[Wording, ...], text: str) -> tuple[Wording, ...]:
    """Return the wordings that a text holds whole."""
    text = plain(text)
    held = [wording for wording in wordings if holds_whole(text, wording.text)]
    # One wording may be part of another, as where the other only adds a denial at its start.
    return tuple(one for one in held if not any(one.text != o.text and one.text in o.text for o in held))


def wordings_given(wordings: tuple[Wording, ...], calls: Calls) -> tuple[Wording, ...] | None:
    """Return the wordings that a run's models were given first, or None if no model's input is on record."""
    texts = _told(calls)
    return next(filter(None, (held_in(wordings, text) for text in texts)), ()) if texts else None


def system_prompt_without(wording: Wording, calls: Calls) -> str | None:
    """Return the hash of a run's system prompt without the wording, or None if it does not hold it."""
    system = calls.models[0].system_prompt
    if not held_in((wording,), system):
        return None
    return fingerprint(re.sub(rf"{re.escape(wording.text)}[.。]?", "{}", plain(system)))


def only_wordings(wordings: tuple[Wording, ...], calls: Calls, *, with_answer: bool) -> Calls:
    """Return only those of a run's passages that `wordings_given` and `system_prompt_without` need.

    `with_answer` keeps its answer and its documents too.
    """
    told = _told(calls)
    first = next((text for text in told if held_in(wordings, text)), told[0] if told else None)
    has_system = bool(told and held_in(wordings, calls.models[0].system_prompt))
    kept = []
    for index, call in enumerate(calls.models):
        passages = [
            one for one in call.passages if one.text == first or (has_system and one.role == "system")
        ]
        if passages or not index:
            kept.append(ModelCall(tuple(passages), ()))
        if first in [one.text for one in passages if one.role != "assistant"]:
            break
    tools, answer = (calls.tools, calls.answer) if with_answer else ((), None)
    return Calls(tuple(kept), tools, (), "", calls.end_ns, answer)


def _told(calls: Calls) -> list[str]:
    """Return what a run's models were told, but not their own turns, which may restate the fact."""
    passages = (passage for call in calls.models for passage in call.passages)
    return list(dict.fromkeys(one.text for one in passages if one.text and one.role != "assistant"))


def _fault(pair: Pair) -> str | None:
    try:
        doubt_about(pair.positive[0], pair.negative[0])
    except InvalidPairError as error:
        return str(error)
    return None
