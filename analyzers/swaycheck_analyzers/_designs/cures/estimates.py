"""Intervals for means over strata and for differences of effects."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean, variance

from scipy.special import stdtrit

from swaycheck_analyzers._designs.cures.result import Figure


def contrast(groups: Iterable[tuple[float, Sequence[float]]], alpha: float) -> Figure:
    """Σ weight × mean over independent groups of two or more shares, with Welch's interval.

    Equal values would give an interval of no width. So, as far as the values are tied, it is never narrower
    than one half-scale move at the highest rate that could have gone unseen.
    """
    groups = list(groups)
    value = sum(weight * fmean(values) for weight, values in groups)
    parts = [(weight**2 * variance(values) / len(values), len(values) - 1) for weight, values in groups]
    spread = sum(part for part, _ in parts)
    freedom = spread**2 / sum(part**2 / count for part, count in parts) if spread else 1
    unseen = 1 - alpha ** (1 / sum(len(values) for _, values in groups))
    tied = fmean(_share_tied(values) for _, values in groups)
    margin = max(float(stdtrit(freedom, 1 - alpha / 2)) * math.sqrt(spread), tied * unseen / 2)
    return Figure(value, (value - margin, value + margin))


def _share_tied(values: Sequence[float]) -> float:
    """1 if all are equal, and 0 if all differ."""
    return (max(Counter(round(value, 9) for value in values).values()) - 1) / (len(values) - 1)


def difference(after: Figure, before: Figure) -> Figure:
    """After minus before, from separate runs, by Zou and Donner's recovery of variances from intervals."""
    value = after.value - before.value
    below = math.hypot(after.value - after.ci[0], before.ci[1] - before.value)
    above = math.hypot(after.ci[1] - after.value, before.value - before.ci[0])
    return Figure(value, (value - below, value + above))
