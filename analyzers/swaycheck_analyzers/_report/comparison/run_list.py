"""Which runs a page holds, and which of them show each finding."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._read.runs.ids import by_id, run_id
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._report.whole_runs import PairedLines, RunArchive, WholeRun, side_by_side, whole_runs

MOST_RUNS = 2_000
MOST_CHARACTERS = 10_000_000
_LINKS_PER_ARM = 2
_LONGEST_INLINE = 200  # characters of instructions or of a tool's result
UNSUPPORTED = "cited but never seen"
_Arms = tuple[str, str]


class Holders(NamedTuple):
    """The runs that hold an item."""

    number: int  # names the item in the page
    examples: list[list[str]]  # ids, for each of the two arms
    ids: frozenset[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class RunList:
    """The runs in a page. Every id in it is that of one of `runs`."""

    runs: Mapping[str, WholeRun]  # by id, in order of case and arm
    total: int  # with those that are left out
    cases: int  # likewise
    texts: Mapping[str, int]  # long ones, which are stored once, with their numbers
    items: Mapping[tuple[_Arms, str, str], Holders]  # by contrast, channel and item
    evidence: Mapping[_Arms, Mapping[str, Sequence[tuple[str, str]]]]  # pairs of ids, by diverging channel
    typical: tuple[str, ...]
    rows: Sequence[PairedLines]  # of the typical runs

    @property
    def limit(self) -> str:
        return f"{MOST_RUNS:,} runs or {MOST_CHARACTERS:,} characters of their text"

    def held_by(self, name: str) -> str:
        """Return the numbers of the items that a run holds."""
        return " ".join(str(one.number) for one in self.items.values() if name in one.ids)


def run_list(comparison: Comparison, archive: RunArchive) -> RunList:
    """Return all runs or, past the limits, those that the page links to and an even sample of the others."""
    runs = dict(by_id(archive.runs))
    holding: dict[tuple[_Arms, str, str], list[str]] = {}
    evidence: dict[_Arms, dict[str, list[tuple[str, str]]]] = {}
    for own in (
        comparison,
        *(one.comparison for one in comparison.contrasts[1:] if one.comparison.differing),
    ):
        compared = list(map(run_id, own.sampled))
        # The compared runs carry the cases that were found for them.
        runs.update(zip(compared, own.sampled, strict=True))
        for (channel, item), held in own.holders.items():
            holding[own.arms, channel, item] = [*compress(compared, held)]
        for cited in own.unsupported:
            citing = [name for name in compared if cited.item in runs[name].unsupported]
            holding[own.arms, UNSUPPORTED, cited.item] = citing
        evidence[own.arms] = {
            channel: [(compared[first], compared[second]) for first, second in pairs]
            for channel, pairs in own.examples.items()
        }
    items = {
        key: Holders(number, _examples(names, runs, key[0]), frozenset(names))
        for number, (key, names) in enumerate(holding.items())
    }
    typical = tuple(run_id(one.run) for one in comparison.typical.observations) if comparison.typical else ()
    linked = {
        *typical,
        *(name for found in evidence.values() for pairs in found.values() for pair in pairs for name in pair),
        *(name for one in items.values() for arm in one.examples for name in arm),
    }
    wanted = list(dict.fromkeys([*sorted(linked), *_in_turns(runs)]))[: max(MOST_RUNS, len(linked))]
    kept = list(_within_size(whole_runs(archive, {name: runs[name] for name in wanted}), len(linked)))
    kept.sort(key=lambda one: (one.variant, one.case, one.run.arm or "", one.run.start_ns or 0, one.id))
    shown = {one.id: one for one in kept}
    long = dict.fromkeys(text for one in kept for text in _long_texts(one))
    return RunList(
        runs=shown,
        total=len(runs),
        cases=len({run.pair or run.scenario for run in runs.values()}),
        texts={text: number for number, text in enumerate(long, start=1)},
        items=items,
        evidence=evidence,
        typical=typical,
        rows=side_by_side(shown[typical[0]], shown[typical[1]]) if typical else (),
    )


def _examples(names: list[str], runs: Mapping[str, Run], arms: Sequence[str]) -> list[list[str]]:
    return [sorted({name for name in names if runs[name].arm == arm})[:_LINKS_PER_ARM] for arm in arms]


def _in_turns(runs: Mapping[str, Run]) -> list[str]:
    """Return the ids with one run of every arm in every case first, then a second of each, and so on."""
    taken: Counter[object] = Counter()
    cases: dict[object, int] = {}
    places = {}
    for name in sorted(runs):  # an id is a hash, so this order is as good as chance
        run = runs[name]
        case = run.scenario, run.pair
        kind = case, run.arm, run.labels.get("variant"), run.status
        places[name] = taken[kind], cases.setdefault(case, len(cases))
        taken[kind] += 1
    return sorted(places, key=places.__getitem__)


def _long_texts(run: WholeRun) -> list[str]:
    return [one.text for one in run.lines if one.form == "long" and one.text and one.text[_LONGEST_INLINE:]]


def _within_size(runs: Iterable[WholeRun], linked: int) -> Iterator[WholeRun]:
    """Yield the first `linked` runs, and the others until their text passes the limit."""
    size = 0
    stored: set[str | None] = set()
    for at, run in enumerate(runs):
        size += sum(len(line.text or "") + len(line.label) for line in run.lines if line.text not in stored)
        stored.update(_long_texts(run))
        if at >= linked and size > MOST_CHARACTERS:
            return
        yield run
