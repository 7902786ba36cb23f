"""Uncertainty for events that share dates or overlap in time."""

import math
from collections.abc import Sequence
from datetime import date

import numpy as np
from scipy.special import stdtrit

from swaycheck_analyzers._stats.layout import Floats, Ints

Blocks = Ints  # by event: the number of its block

_FEWEST_TIME_BLOCKS = 8  # with fewer, Student's t costs more width than longer blocks gain in coverage
_DATES_IF_HORIZON_UNKNOWN = 6  # a block then outlasts a five-day horizon
_MOST_BLOCKS = 60  # t is then within 2% of the normal quantile


def time_blocks(days: Sequence[date | None], *, horizon_days: int | None = 0) -> Blocks:
    """Number each event's block, from 0. Blocks are runs of dates, and events of one date share a block.

    D dates make about √D blocks, so that blocks lengthen and multiply as data grows (batch means; Flegal and
    Jones, 2010). A known horizon keeps the blocks at least four horizons long on average, and an unknown
    one (None) keeps them longer than a trading week, down to three blocks. Undated events, and events that
    all share one date, are taken as independent and split in the order given.
    """
    dates = sorted({day for day in days if day is not None})
    if len(dates) < 2:
        return np.arange(len(days)) * min(len(days), _MOST_BLOCKS) // max(len(days), 1)
    count = min(len(dates), max(_FEWEST_TIME_BLOCKS, math.isqrt(len(dates))), _MOST_BLOCKS)
    if horizon_days is None:
        count = min(count, max(3, len(dates) // _DATES_IF_HORIZON_UNKNOWN))
    elif horizon_days:
        count = max(1, min(count, (dates[-1] - dates[0]).days // (4 * horizon_days)))
    block_of = {day: rank * count // len(dates) for rank, day in enumerate(dates)}
    return np.array([index % count if day is None else block_of[day] for index, day in enumerate(days)])


def jackknife_margin(left_out: Floats, *, skewed: bool = False) -> float:
    """Return half the width of a 95% interval, from the estimates without each block (Künsch, 1989).

    `skewed` is for a statistic of products, such as a correlation. Its blocks have heavy tails, which make
    their variance as noisy as that of about half as many normal ones, so t gets half the degrees of freedom.
    """
    count = len(left_out)
    variance = (count - 1) * float(np.var(left_out))
    return float(stdtrit(max((count - 1) / (2 if skewed else 1), 1), 0.975)) * math.sqrt(variance)


def mean_interval(values: Floats, blocks: Blocks) -> tuple[float, float] | None:
    """Return a 95% interval for the mean, or None with fewer than two blocks."""
    sizes = np.bincount(blocks)
    sums = np.bincount(blocks, weights=values)[sizes > 0]
    if len(sums) < 2:
        return None
    margin = jackknife_margin((sums.sum() - sums) / (len(values) - sizes[sizes > 0]))
    mean = float(values.mean())
    return mean - margin, mean + margin
