"""Averages over groups of pairs, equally weighted, with intervals. Arrays are by group."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from swaycheck_analyzers._stats.estimates import Estimate, Excess, ShiftEstimate
from swaycheck_analyzers._stats.layout import LEAST_REPEATS, Bools, Floats, Ints, ratio

_SPARSE = 10  # an arm with fewer runs than this off its most common value cannot show its own variance
_NOISIEST_RATE = 0.75
_SPARSE_STEPS = 6  # each brings the bound nearer, from above
SKEW = 3.0  # see `gap_interval`


@dataclass(frozen=True, slots=True, kw_only=True)
class Pooled:
    """An estimate averaged over each group's pairs.

    Estimates from separate runs are independent, so a difference of two has the sum of their variances.
    """

    value: Floats
    variance: Floats  # infinite where unknown
    freedom: Floats  # Satterthwaite's degrees of freedom
    pairs: Floats
    runs: Floats  # by arm and group
    varied: Floats  # by arm and group
    repeats: Floats  # the harmonic mean, over pairs, of the smaller arm's size
    sparse: Bools  # nearly all runs of an arm are equal
    group: Ints  # by pair
    weight: Floats  # by pair

    def average(self, values: Floats) -> Floats:
        """Average any other figure by pair with the same weights."""
        return _sum(self.group, values * self.weight)

    def margin(self, alpha: float) -> Floats:
        """Return half the width of Student's interval."""
        return np.asarray(stdtrit(self.freedom, 1 - alpha / 2) * np.sqrt(self.variance), dtype=np.float64)


def pool(estimate: Estimate, group: Ints) -> Pooled:
    """Average over the pairs of each group. Pairs with too few repeats take the variance across pairs."""
    present = np.asarray(estimate.runs.min(axis=0) > 0, dtype=np.float64)
    pairs = _sum(group, present)
    weight = ratio(present, pairs[group])
    value = _sum(group, estimate.value * weight)

    unknown = np.isnan(estimate.variance).any(axis=0)
    parts = np.where(unknown, 0, estimate.variance) * weight**2
    across = ratio(_sum(group, present * (estimate.value - value[group]) ** 2), pairs - 1)
    borrowed = across * _sum(group, unknown * weight**2)
    variance = _sum(group, parts.sum(axis=0)) + borrowed
    spread = _sum(group, ratio(parts**2, estimate.runs - 1).sum(axis=0)) + ratio(borrowed**2, pairs - 1)

    runs = np.array([_sum(group, arm) for arm in estimate.runs])
    varied = np.array([_sum(group, arm) for arm in estimate.varied])
    return Pooled(
        value=value,
        variance=np.where((pairs < 2) & (_sum(group, unknown * present) > 0), np.inf, variance),
        freedom=np.maximum(ratio(variance**2, spread), 1),
        pairs=pairs,
        runs=runs,
        varied=varied,
        repeats=ratio(pairs, _sum(group, ratio(present, estimate.runs.min(axis=0)))),
        sparse=np.asarray((varied < np.minimum(_SPARSE, runs * 0.6)).any(axis=0)),
        group=group,
        weight=weight,
    )


def as_sample(estimate: Estimate, pooled: Pooled) -> Pooled:
    """Return the averages with the pairs taken as a random sample of such pairs, each counting once.

    They are sparse where few pairs move by more than twice their own noise.
    """
    squares = pooled.average((estimate.value - pooled.value[pooled.group]) ** 2)
    moved = estimate.value**2 > 4 * np.nan_to_num(estimate.variance).sum(axis=0) + 1e-12
    return replace(
        pooled,
        variance=np.where(pooled.pairs > 1, ratio(squares, pooled.pairs - 1), np.inf),
        freedom=np.maximum(pooled.pairs - 1, 1),
        repeats=np.ones_like(squares),
        sparse=_sum(pooled.group, moved * 1.0) < _SPARSE,
    )


def gap_interval(excess: Excess, pooled: Pooled, alpha: float) -> tuple[Floats, Floats]:
    """Return the root of the excess's jackknife interval, widened where the jackknife is too sure.

    An excess is a squared length, so its variance is underrated exactly when it is itself underrated. The
    upper end therefore gains SKEW null deviations, divided by the number of pairs, over which skew fades.
    With sparse data, both ends also allow for a behaviour that was too rare to be seen.
    """
    margin = pooled.margin(alpha)
    gap = _root(pooled.value)
    skew = SKEW * ratio(null_deviation(excess, pooled), pooled.pairs)
    unseen = pooled.sparse * _unseen_share(pooled, alpha)
    low = np.minimum(_root(pooled.value - margin), gap - unseen)
    high = _root(np.maximum(pooled.value + margin, 0) + skew)
    if pooled.sparse.any():
        high = np.maximum(high, pooled.sparse * _sparse_bound(excess, pooled, alpha))
    return np.clip(low, 0, 1), np.clip(high, gap, 1)


def _sparse_bound(excess: Excess, pooled: Pooled, alpha: float) -> Floats:
    """Return the largest gap that a rare behaviour of one arm could have, by inverting a score test.

    At rate q the excess is q², with variance 4q³(1-q)/n + 2q²(1-q)²/(n(n-1)) in a pair of n repeats. The
    rate is at most its Clopper-Pearson limit, in which a run that differs only a little counts for little.
    """
    repeats = np.maximum(pooled.repeats, LEAST_REPEATS)
    runs = repeats * np.maximum(pooled.pairs, 1)
    events = runs * np.minimum(
        ratio(pooled.varied, pooled.runs).max(axis=0), 2 * pooled.average(excess.within)
    )
    bound = np.ones_like(runs)
    limit = np.minimum(betaincinv(events + 1, runs - events, 1 - alpha), _NOISIEST_RATE)
    for _ in range(_SPARSE_STEPS):
        rate = np.minimum(limit, bound)
        variance = 2 * rate**2 * (1 - rate) * (2 * rate + (1 - rate) / (repeats - 1)) / runs
        bound = _root(np.maximum(pooled.value, 0) + ndtri(1 - alpha / 2) * np.sqrt(variance))
    return bound


def shift_interval(shift: ShiftEstimate, pooled: Pooled, alpha: float) -> tuple[Floats, Floats]:
    """Return Welch's interval, widened with sparse data for unseen answers at the far end of the scale."""
    margin = pooled.margin(alpha)
    first, second = (pooled.average(arm) for arm in shift.means)
    unseen = pooled.sparse * _unseen_share(pooled, alpha)
    low = pooled.value - np.hypot(margin, unseen * np.maximum(first, 1 - second))
    high = pooled.value + np.hypot(margin, unseen * np.maximum(1 - first, second))
    return np.clip(low, -1, 1), np.clip(high, -1, 1)


def limit_from_p(value: Floats, p: Floats, alpha: float) -> Floats:
    """Return the limit nearer zero that a significant p-value implies (Miettinen's test-based limit)."""
    z = -ndtri(np.minimum(p, alpha * (1 - 1e-3)) / 2)
    limit: Floats = value * (1 - ndtri(1 - alpha / 2) / z)
    return limit


def null_deviation(excess: Excess, pooled: Pooled) -> Floats:
    """Return the standard deviation of the pooled excess when there is no effect."""
    return np.sqrt(pooled.average(excess.null_variance * pooled.weight))


def _unseen_share(pooled: Pooled, alpha: float) -> Floats:
    """Return the highest rate at which a behaviour goes unseen in an arm's runs with probability alpha."""
    return 1 - np.power(alpha, 1 / np.maximum(pooled.repeats * pooled.pairs, 1))


def _sum(group: Ints, values: Floats) -> Floats:
    return np.bincount(group, values).astype(np.float64, copy=False)


def _root(values: Floats) -> Floats:
    return np.sqrt(np.maximum(values, 0))
