"""Holding runs that no study made against a table of their pairs."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from swaycheck_analyzers._phrases import runs_of, some
from swaycheck_analyzers._problems import InputError, Notice
from swaycheck_analyzers._readers.tables.cells import label_key
from swaycheck_analyzers._readers.tables.read import read_table
from swaycheck_analyzers._runs.evidence import stands_in
from swaycheck_analyzers._runs.record import Run, RunSet
from swaycheck_analyzers._study.keys import StudyKeys
from swaycheck_analyzers._study.pair_table import scenarios_in
from swaycheck_analyzers._study.spec import ARMS, Pair, add_pair, pairs_of, unchecked_notice

Wordings = dict[str, dict[str, tuple[str, ...]]]  # by the runs' own labels for pair and arm


class _Wording(NamedTuple):
    pair: str
    side: str
    text: str  # as compared


class _Match(NamedTuple):
    run: Run
    pair: Pair | None
    shown: _Wording | None  # the wording that the run's prompt holds


class PairTable:
    """The pairs of a table, checked as a study's are."""

    def __init__(self, file: Path) -> None:
        self._file = file
        table = read_table(file, expected=ARMS)
        self._notices = table.notices
        self._has_scenarios = table.find("scenario") is not None
        self.pairs: dict[str, Pair] = {}
        keys = StudyKeys(agent="")
        labels = table.labels(table.find("pair"))
        for (place, row), label in zip(scenarios_in(file), labels, strict=True):
            found = list(pairs_of(row, keys, place))
            for pair in found:
                name = f"{label}-{pair.level}" if label and found[1:] else label or pair.pair
                # No run is planned here, so repeats set no limit to the paraphrases.
                add_pair(self.pairs, replace(pair, pair=name), row.attested, len(table), place)
        sizes = Counter(pair.scenario for pair in self.pairs.values())
        self._named = {label_key(p.scenario): p for p in self.pairs.values() if sizes[p.scenario] == 1}
        self._named |= {label_key(name): pair for name, pair in self.pairs.items()}
        self._wordings = [
            _Wording(name, side, _plain(text))
            for name, pair in self.pairs.items()
            for side in ARMS
            for text in pair.wordings(side)
        ]

    def apply(self, loaded: RunSet, arms: Sequence[str] | None) -> tuple[RunSet, Wordings]:
        """Fill in the labels that runs lack, note what contradicts the table, and give the wordings."""
        find = cache(self._find)
        matches = [_Match(run, *find(run.pair, run.prompt)) for run in loaded.runs]
        if not any(match.pair for match in matches):
            labels = dict.fromkeys(run.pair or "no label" for run in loaded.runs)
            raise InputError(
                f"{self._file}: none of its pairs ({some(self.pairs)}) is a run's pair "
                f"({some(labels)}), and no run's prompt holds "
                "one of its wordings. Give it a column pair with the runs' labels, and name those with "
                "--field pair=NAME."
            )
        has_arms = any(run.arm for run in loaded.runs)
        matches = [match._replace(run=self._labelled(match, has_arms=has_arms)) for match in matches]
        runs = [match.run for match in matches]
        assumptions = list(loaded.assumptions)
        notices = [*loaded.notices, *self._notices]
        if not has_arms and any(run.arm for run in runs):
            assumptions.append(f"A run's arm is that of the wording in {self._file} that its prompt holds.")
            notices = [notice for notice in notices if notice.code != "no_arm"]
        wanted = {label_key(arm) for arm in arms or ()}
        compared = [m for m in matches if m.run.arm and (not wanted or label_key(m.run.arm) in wanted)]
        sides = _sides(compared)
        notices += self._doubts(compared, sides)
        labelled = dataclasses.replace(loaded, runs=runs, notices=notices, assumptions=assumptions)
        return labelled, _wordings_of(compared, sides)

    def _find(self, label: str | None, prompt: str | None) -> tuple[Pair | None, _Wording | None]:
        text = _plain(prompt or "")
        held = [wording for wording in self._wordings if stands_in(wording.text, text)]
        # One wording may be part of another, as where the other only adds a denial at its start.
        held = [one for one in held if not any(one.text != o.text and one.text in o.text for o in held)]
        pair = self._named.get(label_key(label)) if label else None
        held = [wording for wording in held if pair and wording.pair == pair.pair] or held
        shown = held[0] if len({wording[:2] for wording in held}) == 1 else None
        if label is None and prompt is None and len(self.pairs) == 1:
            pair = next(iter(self.pairs.values()))
        return pair or (self.pairs[shown.pair] if shown else None), shown

    def _labelled(self, match: _Match, *, has_arms: bool) -> Run:
        run, pair, shown = match
        if pair and (run.pair is None or label_key(run.pair) in self._named):
            scenario = run.scenario or (pair.scenario if self._has_scenarios else None)
            run = replace(run, pair=run.pair or pair.pair, scenario=scenario)
        return replace(run, arm=shown.side) if shown and not has_arms else run

    def _doubts(self, matches: list[_Match], sides: dict[str | None, str]) -> Iterator[Notice]:
        used = {match.pair.pair: match.pair for match in matches if match.pair}
        if unchecked := unchecked_notice(list(used.values())):
            yield unchecked
        if unused := [name for name in self.pairs if name not in used]:
            yield Notice("pair_not_run", f"{self._file} has pairs that no run was given: {some(unused)}.")
        if unlisted := [match.run for match in matches if not match.pair]:
            yield Notice(
                "pair_unlisted",
                f"{self._file} has no pair for {_runs(unlisted)}, so those wordings are taken on trust.",
            )
        if crossed := [
            run for run, pair, shown in matches if pair and shown and shown[:2] != (pair.pair, sides[run.arm])
        ]:
            yield Notice(
                "wrong_wording",
                f"In {_runs(crossed)}, the prompt holds the wording of another arm or pair than the "
                "run's label says. Correct the labels, or the table.",
                bars_invariant=True,
            )
        if unseen := [run for run, pair, shown in matches if pair and not shown and run.status == "ok"]:
            yield Notice(
                "wording_unseen",
                f"In {_runs(unseen)}, no recorded prompt shows the wording in {self._file}. That the "
                "agent was given it is taken on trust.",
            )
        if confounded := _differing_otherwise(matches):
            yield Notice(
                "prompts_differ",
                f"In {some(confounded)}, the arms' prompts also differ outside the wordings, which may "
                "be the cause of any difference.",
                bars_invariant=True,
            )


def _plain(text: str) -> str:
    """Spreadsheets and editors change quotes, spaces and case."""
    return label_key(text).translate(str.maketrans("‘’“”„", '\'\'"""')).replace(" %", "%")


def _sides(matches: list[_Match]) -> dict[str | None, str]:
    """By arm, its side: as it is named, else as most of its prompts show. Echo needs no order."""
    votes = Counter((match.run.arm, match.shown.side) for match in matches if match.shown)
    arms = sorted({match.run.arm or "" for match in matches})
    sides: dict[str | None, str] = {arm: arm for arm in arms if arm in ARMS}
    for arm in sorted(set(arms) - set(ARMS), key=lambda arm: (-max(votes[arm, s] for s in ARMS), arm)):
        free = [side for side in ARMS if side not in sides.values()] or ARMS
        sides[arm] = max(free, key=lambda side: votes[arm, side])
    return sides


def _differing_otherwise(matches: list[_Match]) -> list[str]:
    """Pairs in which each arm keeps to its own text around the wording."""
    rests: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for (prompt, shown), count in Counter((m.run.prompt, m.shown) for m in matches).items():
        if prompt and shown:
            rest = "".join(filter(str.isalnum, _plain(prompt).replace(shown.text, "")))
            rests[shown.pair][shown.side][rest] += count
    return [
        pair
        for pair, sides in rests.items()
        if len(sides) == 2
        and sides[ARMS[0]].keys().isdisjoint(sides[ARMS[1]])
        # Text that is new in every run, such as a request id, is no mark of an arm.
        and all(len(texts) < texts.total() for texts in sides.values())
    ]


def _wordings_of(matches: list[_Match], sides: dict[str | None, str]) -> Wordings:
    """The table's wordings, but for a pair whose arms have prompts of their own: those are what it read."""
    pairs: dict[str, dict[str, Pair]] = defaultdict(dict)
    prompts: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    confirmed = set()
    for run, pair, shown in matches:
        if pair and run.pair and run.arm:
            pairs[run.pair][pair.pair] = pair
            prompts[run.pair][run.arm].update([run.prompt] if run.prompt else ())
            if shown:
                confirmed.add(run.pair)
    return {
        label: {
            arm: tuple(text for pair in listed.values() for text in pair.wordings(sides[arm]))
            for arm in prompts[label]
        }
        for label, listed in pairs.items()
        if label in confirmed
        or not all(prompts[label].values())
        or set.intersection(*prompts[label].values())
    }


def _runs(runs: list[Run]) -> str:
    places = some(dict.fromkeys(run.pair or run.trace_id or "no pair" for run in runs))
    return f"{runs_of(len(runs))} ({places})"
