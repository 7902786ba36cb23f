"""The gap of a group of pairs, with or without repeats."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv

from swaycheck_analyzers._stats.estimates import Excess
from swaycheck_analyzers._stats.intervals import Pooled, as_sample, gap_interval, pool
from swaycheck_analyzers._stats.layout import Bools, Floats, Ints, ratio


@dataclass(frozen=True, slots=True, kw_only=True)
class Gap:
    """Arrays by group. A pair is single if one of its arms has one run, and so no noise baseline."""

    pooled: Pooled  # whose value is the gap's square
    low: Floats
    high: Floats
    general: tuple[Floats, Floats]  # the interval for such pairs in general
    between: Floats
    within: Floats  # of the pairs that are not single
    single: Floats  # the share of pairs that are
    changed: Floats  # the mean change in those
    most_changed: Floats  # its upper limit


def pool_gap(excess: Excess, group: Ints, alpha: float, push: tuple[Floats, Floats] | None = None) -> Gap:
    """Return each group's gap.

    The gap of single pairs cannot be estimated, but it lies between their net push and their mean change. It
    is given as the push, from that one's lower limit to the other's upper limit. In a mixture, the squares of
    both kinds' gaps are averaged. `push` gives the push and its lower limit, where the excess has none.
    """
    single, pooled = excess.single, pool(excess, group)
    repeated, count = pooled, np.bincount(group, single).astype(np.float64)
    net = least = most = np.zeros(len(count))
    if single.any():
        repeated = pool(replace(excess, runs=excess.runs * ~single, varied=excess.varied * ~single), group)
        net, least = excess.push.net(single, group, alpha) if excess.push else push or (net, least)
        most = np.maximum(_upper_limit(excess.changed, single, group, alpha), net)
    share = ratio(count, pooled.pairs)

    def mixed(square: Floats, of_singles: Floats) -> Floats:
        return (1 - share) * square + share * of_singles**2

    low, high = gap_interval(excess, repeated, alpha)
    # A few pairs may hold all of an excess, which Student's upper limit does not allow for.
    farthest = 2 * _upper_limit((excess.value + 1) / 2, repeated.weight > 0, group, alpha) - 1
    nearest = np.clip(repeated.value - as_sample(excess, repeated).margin(alpha), 0, low**2)
    return Gap(
        pooled=replace(pooled, value=mixed(repeated.value, net)),
        low=np.sqrt(mixed(low**2, least)),
        high=np.sqrt(mixed(high**2, most)),
        general=(np.sqrt(mixed(nearest, least)), np.sqrt(mixed(np.maximum(farthest, high**2), most))),
        between=pooled.average(excess.between),
        within=repeated.average(excess.within),
        single=share,
        changed=ratio(np.bincount(group, excess.changed * single).astype(np.float64), count),
        most_changed=most,
    )


def _upper_limit(values: Floats, counted: Bools, group: Ints, alpha: float) -> Floats:
    """Return the upper limit of the mean of values from 0 to 1. For zeros and ones it is Clopper-Pearson's.

    It is Gaffke's: a quantile of the mean under flat Dirichlet weights, once a 1 has joined the values. A
    beta distribution with the same two moments stands in for that mean's.
    """
    count, total, squares = (np.bincount(group, counted * values**power) + 1 for power in range(3))
    mean = np.minimum(total / count, 1 - 1e-12)
    size = mean * (1 - mean) * (count + 1) / np.maximum(squares / count - mean**2, 1e-12) - 1
    size = np.maximum(size, 1)
    limit: Floats = betaincinv(mean * size, (1 - mean) * size, 1 - alpha / 2)
    return np.where(total < count, limit, 1)
