"""The items that one arm has more often, and citations of what a run never saw."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from swaycheck_analyzers._compare.result import Lean, Unsupported
from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._compare.settings import ALPHA
from swaycheck_analyzers._stats.distances import Sets
from swaycheck_analyzers._stats.layout import Floats, Ints, ratio

_MOST_PER_ARM = 8
_MOST_UNSUPPORTED = 10
_NOTABLE = 1.96  # deviations
_LEAST_CLEAR = 5  # runs: an item in fewer could never be clear, so it does not count as looked at


def leaning(
    sample: Sample, sets: Sets, written: Mapping[str, str] | None = None, *, least: float = _NOTABLE
) -> tuple[Lean, ...]:
    """The items that lean most, ranked by the Cochran-Mantel-Haenszel statistic over pairs."""
    if not sets.items:
        return ()
    layout = sample.layout
    used = layout.comparable(sets.codes >= 0)
    size = layout.totals(used)

    def counts(group: Ints, groups: int, weights: Floats) -> csr_array:
        """Weighted counts of runs, by group and item."""
        shape = (groups, sets.members.shape[0])
        by_set = csr_array((weights[used], (group[used], sets.codes[used])), shape=shape)
        by_item: csr_array = by_set @ sets.members
        return by_item

    ones = np.ones(len(used))
    by_arm = counts((~layout.first).astype(np.intp), 2, ones).toarray()
    by_pair = counts(layout.pair, layout.pairs, ones).tocoo()
    first, second = size[:, by_pair.row]
    hits, runs = by_pair.data, first + second
    surplus = by_arm[0] - np.bincount(by_pair.col, hits * first / runs, len(sets.items))
    spread = hits * (runs - hits) * first * second / (runs**2 * (runs - 1))
    deviation = np.sqrt(np.bincount(by_pair.col, spread, len(sets.items)))
    strength = ratio(np.abs(surplus), deviation).round(9)
    looked_at = max(int((by_arm.sum(axis=0) >= _LEAST_CLEAR).sum()), 1)
    clear = ratio(np.abs(surplus) - 0.5, deviation) >= ndtri(1 - ALPHA / 2 / looked_at)

    # An item is rated among the runs of the scenarios where it occurs: in the others it has no place.
    # Where none is named, each pair may be about another subject.
    subject = layout.scenario if any(sample.scenarios) else np.arange(layout.pairs)
    occurs = counts(subject[layout.pair], int(subject.max()) + 1, ones).sign()
    rates = ratio(by_arm, np.array([np.bincount(subject, arm) for arm in size]) @ occurs)
    chosen = []
    for side, leans in enumerate((surplus > 0, surplus < 0)):
        notable = np.flatnonzero(leans & (strength >= least) & (rates[side] > rates[1 - side]))
        ranked = sorted(notable.tolist(), key=lambda item: (-strength[item], sets.items[item]))
        chosen += [(item, side) for item in ranked[:_MOST_PER_ARM]]
    chosen.sort(key=lambda entry: -strength[entry[0]])
    return tuple(
        Lean(
            item=(written or {}).get(sets.items[item], sets.items[item]),
            arm=sample.arms[side],
            rates=(float(rates[0, item]), float(rates[1, item])),
            clear=bool(clear[item]),
        )
        for item, side in chosen
    )


def with_titles(sample: Sample, leans: tuple[Lean, ...]) -> tuple[Lean, ...]:
    def title(item: str) -> str | None:
        return next((run.titles[item] for run in sample.runs if item in run.titles), None)

    return tuple(replace(lean, title=title(lean.item)) for lean in leans)


def unsupported(sample: Sample) -> tuple[tuple[Unsupported, ...], tuple[int, int]]:
    """The most frequent unsupported citations, and how many runs of each arm have any."""
    arms = [[run for run in sample.runs if run.unsupported and run.arm == arm] for arm in sample.arms]
    first, second = (Counter(item for run in runs for item in set(run.unsupported)) for runs in arms)
    ranked = sorted((first + second).items(), key=lambda entry: (-entry[1], entry[0]))[:_MOST_UNSUPPORTED]
    items = tuple(Unsupported(item=item, runs=(first[item], second[item])) for item, _ in ranked)
    return items, (len(arms[0]), len(arms[1]))
