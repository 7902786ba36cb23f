"""Tests whether one arm gains over another, from paired differences in blocks of time.

The block bootstrap's percentile intervals are too narrow with the few blocks that a study has
(benchmarks/experiment.py measures it), so block totals get Student's t (Ibragimov and Müller, 2010).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from swaycheck_analyzers._stats.blocks import Blocks, mean_interval
from swaycheck_analyzers._stats.layout import Floats

ALPHA = 0.05
FEWEST_BLOCKS = 5


class PairedEstimate(NamedTuple):
    """The total of some differences. It has no interval if they are all zero, or lie in too few blocks."""

    total: float
    margin: float | None = None
    p: float | None = None

    @property
    def bounds(self) -> tuple[float, float] | None:
        return None if self.margin is None else (self.total - self.margin, self.total + self.margin)


def test_gain(differences: Floats, blocks: Blocks, alpha: float) -> PairedEstimate:
    """Return the total of the differences, with the wider of two intervals and the larger p-value.

    The jackknife over blocks allows for dependence, but collapses when arms seldom differ: one win in every
    block would be certain proof. The sign-flip variance Σd², less one step for continuity (McNemar's test,
    for right and wrong answers), guards that case.
    """
    total, count = float(differences.sum()), len(np.unique(blocks))
    interval = mean_interval(differences, blocks)
    if interval is None or count < FEWEST_BLOCKS or not differences.any():
        return PairedEstimate(total)
    by_blocks = len(differences) * (interval[1] - interval[0]) / 2 / float(stdtrit(count - 1, 0.975))
    by_signs = math.sqrt(float(differences @ differences))
    step = float(np.abs(differences[differences != 0]).min())
    margin = max(
        float(stdtrit(count - 1, 1 - alpha / 2)) * by_blocks, float(ndtri(1 - alpha / 2)) * by_signs + step
    )
    tail = max(
        float(stdtr(count - 1, -abs(total) / by_blocks)) if by_blocks else 0,
        float(ndtr(-max(abs(total) - step, 0) / by_signs)),
    )
    return PairedEstimate(total, margin, 2 * tail)


def join_blocks(blocks: Blocks, groups: Sequence[str | None]) -> Blocks:
    """Return each event's block, after merging the blocks that hold events of one group."""
    first: dict[str, int] = {}
    ties = [
        (first.setdefault(group, block), block) for group, block in zip(groups, blocks, strict=True) if group
    ]
    if not ties:
        return blocks
    size = int(blocks.max()) + 1
    graph = coo_array((np.ones(len(ties)), tuple(np.array(ties).T)), shape=(size, size))
    return np.asarray(connected_components(graph, directed=False)[1][blocks], dtype=np.intp)
