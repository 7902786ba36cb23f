"""Whether the two runs of one repeat are alike beyond chance, as under a shared seed or drift over time."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from swaycheck_analyzers._stats.distances import Measure
from swaycheck_analyzers._stats.layout import Ints, Layout

_LEAST_REPEATS = 16  # they give more arrangements than are ever drawn
_MOST_REPEATS = 1_000
_PARTNERS = (1 / 2, 1 / 3, 2 / 3)  # how far on, as a share of its pair's repeats, each one is compared with
_FEWEST_TO_SORT = 3  # runs for each distinct value; fewer stand together by chance
_NEEDLESS = 0.15  # the chance of pairing independent runs, which costs little


def with_mates(layout: Layout, repeat: Ints, measures: Iterable[Measure]) -> Layout:
    """Return the layout with the runs of each repeat paired if they are alike, and otherwise as it is.

    Args:
        layout: the runs.
        repeat: by run, its number among its arm's runs of the pair, or -1.
        measures: the channels.
    """
    if (layout.paraphrase >= 0).any() or repeat.max() < 0:
        return layout
    mate, order = _mates(layout, repeat), np.lexsort((repeat, layout.cell))
    measures = (one for one in measures if not _is_sorted(layout.cell[order], one.codes[order]))
    return (
        replace(layout, mate=mate)
        if _are_alike(_repeats_with_partners(layout, repeat, mate), measures)
        else layout
    )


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


def _is_sorted(cells: Ints, codes: Ints) -> bool:
    """Return whether equal values always stand together, as where rows were numbered after being sorted."""
    same_cell = cells[1:] == cells[:-1]
    changes = np.bincount(cells[1:], same_cell & (codes[1:] != codes[:-1]))
    width = codes.max() + 2
    kinds = np.bincount(np.unique(cells * width + codes + 1) // width)
    telling = (kinds > 1) & (np.bincount(cells) >= _FEWEST_TO_SORT * kinds)
    return bool(telling.any() and (changes[telling] == kinds[telling] - 1).all())


def _are_alike(rows: Ints, measures: Iterable[Measure]) -> bool:
    """Return whether, in any channel, a run is nearer its mate than the runs of distant repeats.

    The test ignores which run of a repeat is in which arm, so pairing on its word leaves a p-value exact.
    """
    scores = []
    for measure in measures:
        codes = measure.codes[rows]
        codes = codes[(codes >= 0).all(axis=1)]
        if len(codes) >= _LEAST_REPEATS:
            apart = measure.distances(codes)
            nearer = apart[:, :2, 2:].mean(axis=(1, 2)) - apart[:, 0, 1]
            if nearer.any():
                scores.append(nearer.mean() * np.sqrt(len(nearer)) / (nearer.std(ddof=1) + 1e-9))
    return bool(scores) and bool(max(scores) > ndtri(1 - _NEEDLESS / len(scores)))


def _repeats_with_partners(layout: Layout, repeat: Ints, mate: Ints) -> Ints:
    """Return a row for each repeat: its two runs, and then those of some other repeats of its pair."""
    runs = np.flatnonzero(layout.first & (mate >= 0))
    runs = runs[np.lexsort((repeat[runs], layout.pair[runs]))]
    pair = layout.pair[runs]
    size, start = np.bincount(pair, minlength=layout.pairs)[pair], np.searchsorted(pair, pair)
    steps = [np.zeros_like(size), *(np.maximum((size * share).astype(np.intp), 1) for share in _PARTNERS)]
    chosen = [runs[start + (np.arange(len(runs)) - start + step) % size] for step in steps]
    rows = np.stack([side for one in chosen for side in (one, mate[one])], axis=1)[size > 1]
    return rows[:: len(rows) // _MOST_REPEATS + 1]
