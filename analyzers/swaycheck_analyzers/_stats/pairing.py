"""Whether the two runs of one repeat are alike beyond chance, as under a shared seed or drift over time."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from swaycheck_analyzers._stats.distances import Measure
from swaycheck_analyzers._stats.layout import Floats, Ints, Layout

_LEAST_COUPLES = 8  # their 16 repeats give more arrangements than are ever drawn
_MOST_COUPLES = 2_000
_NEEDLESS = 0.02  # the chance of pairing runs that are independent


def with_mates(layout: Layout, repeat: Ints, measures: Iterable[Measure]) -> Layout:
    """Return the layout with the runs of each repeat paired if they are alike, and otherwise as it is.

    Args:
        layout: the runs.
        repeat: by run, its number among its arm's runs of the pair, or -1.
        measures: the channels.
    """
    if (layout.paraphrase >= 0).any() or repeat.max() < 0:
        return layout
    mate = _mates(layout, repeat)
    return replace(layout, mate=mate) if _are_alike(_couples(layout, repeat, mate), measures) else layout


def _mates(layout: Layout, repeat: Ints) -> Ints:
    """Return, by run, the other arm's run of the same repeat, or -1 unless each arm has exactly one."""
    _, block, size = np.unique(
        layout.pair * (repeat.max() + 2) + repeat, return_inverse=True, return_counts=True
    )
    runs = np.arange(len(repeat))
    is_whole = (size == 2) & (np.bincount(block, layout.first) == 1)
    return np.where(
        is_whole[block] & (repeat >= 0), np.bincount(block, runs).astype(np.intp)[block] - runs, -1
    )


def _are_alike(couples: Ints, measures: Iterable[Measure]) -> bool:
    """Return whether, in any channel, a run is nearer its mate than the runs of a distant repeat.

    The test ignores which run of a repeat is in which arm, so pairing on its word leaves a p-value exact.
    """
    tests = []
    for measure in measures:
        codes = measure.codes[couples]
        codes = codes[(codes >= 0).all(axis=1)]
        if len(codes) >= _LEAST_COUPLES:
            apart = measure.distances(codes)
            nearer = apart[:, :2, 2:].mean(axis=(1, 2)) - (apart[:, 0, 1] + apart[:, 2, 3]) / 2
            if nearer.any():
                tests.append(nearer)
    return any(
        nearer.mean() > stdtrit(len(nearer) - 1, 1 - _NEEDLESS / len(tests)) * _standard_error(nearer)
        for nearer in tests
    )


def _standard_error(values: Floats) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values))) + 1e-9


def _couples(layout: Layout, repeat: Ints, mate: Ints) -> Ints:
    """Return rows of four runs: those of one repeat, and those of the repeat half the study away."""
    runs = np.flatnonzero(layout.first & (mate >= 0))
    runs = runs[np.lexsort((repeat[runs], layout.pair[runs]))]
    pair = layout.pair[runs]
    half = np.bincount(pair, minlength=layout.pairs)[pair] // 2
    early = np.flatnonzero(np.arange(len(runs)) - np.searchsorted(pair, pair) < half)
    early = early[:: len(early) // _MOST_COUPLES + 1]
    one, other = runs[early], runs[early + half[early]]
    return np.stack([one, mate[one], other, mate[other]], axis=1)
