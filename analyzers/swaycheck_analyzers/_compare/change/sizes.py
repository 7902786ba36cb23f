"""The size of one channel's bias in any pools of cases, and the interval of its growth."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtri

from swaycheck_analyzers._compare.change.bias import ChannelBias, ContrastBias
from swaycheck_analyzers._compare.change.keeping import MOST_ITEMS
from swaycheck_analyzers._compare.result import Figure
from swaycheck_analyzers._compare.settings import ALPHA
from swaycheck_analyzers._stats.estimates import Excess, ShiftEstimate
from swaycheck_analyzers._stats.gaps import pool_gap
from swaycheck_analyzers._stats.intervals import pool, shift_interval
from swaycheck_analyzers._stats.layout import Floats, Ints, ratio

# The mean shift, the root mean square of the cases' shifts, the gap, and the largest single items.
Yardstick = Literal["shift", "case_shift", "gap", "item"]


@dataclass(frozen=True, slots=True)
class Size:
    """Sizes that are never negative, with their intervals. The first axis ranks items, largest first."""

    value: Floats
    low: Floats
    high: Floats
    most: Floats  # above `value` where one run per case leaves a range that no number of cases would narrow

    @classmethod
    def of_signed(cls, value: Floats, low: Floats, high: Floats) -> "Size":
        """Return the size of a signed estimate, ranking any items."""
        parts = (np.abs(value), np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high))
        size, least, most = (-np.sort(-np.atleast_2d(part), axis=0)[:MOST_ITEMS] for part in parts)
        return cls(size, least, most, size)


def most_growth(old: Size, new: Size) -> Floats:
    """Return the upper limit of new minus old, by Zou and Donner's recovery of variances. Ranks are matched.

    Noise alone makes a size look positive. So the old one counts for at most twice its lower limit, and where
    that is 0, the limit is the new size's own.
    """
    credit = np.minimum(old.value, 2 * old.low)
    return np.asarray(new.most - credit + np.hypot(new.high - new.most, credit - old.low))


def growth(old: Size, new: Size) -> Figure:
    """Return the growth in the first pool. Of several items, it is that of the one that grew most."""
    low, high = -most_growth(new, old)[:, 0].min(), most_growth(old, new)[:, 0].max()
    return Figure(float((new.value - old.value)[:, 0].max()), (float(low), float(high)))


def shrinks(old: Figure | None, new: Figure | None) -> bool:
    """Return whether an effect surely came nearer zero. Turning it into its equal opposite does not count."""
    if old is None or new is None:
        return False
    before, after = (Size.of_signed(*np.array([one.value, *one.ci])) for one in (old, new))
    return growth(before, after).ci[1] < 0


def difference(old: Figure, new: Figure) -> Figure:
    """Return new minus old with its sign, for separate runs, by Zou and Donner's recovery of variances."""
    value = new.value - old.value
    below = float(np.hypot(new.value - new.ci[0], old.ci[1] - old.value))
    above = float(np.hypot(new.ci[1] - new.value, old.value - old.ci[0]))
    return Figure(value, (value - below, value + above))


class Side:
    """One side's estimates in one channel, for some of its cases."""

    def __init__(self, channel: ChannelBias, cases: Ints, alpha: float, stretch: float = 1) -> None:
        """`alpha` is that of the side's last look, and `stretch` puts a number on another scale."""

        def taken(column: object, power: int = 0) -> Floats:
            return np.asarray(np.array(column, dtype=np.float64)[..., cases] * stretch**power)

        self.channel = channel
        self.whole = np.zeros(len(cases), dtype=np.intp)
        self.stretch = stretch
        self.cases = cases
        self._spent = alpha / ALPHA  # intervals at a look's own level hold however the study was stopped
        runs, varied, within = taken(channel.runs), taken(channel.varied), taken(channel.within, 1)
        self.excess = Excess(
            value=taken(channel.excess, 1),
            variance=taken(channel.variance, 2),
            runs=runs,
            varied=varied,
            between=within,
            within=within,
            null_variance=taken(channel.null_variance, 2),
            changed=taken(channel.changed, 1) if channel.changed else np.zeros(len(cases)),
            push=None,
        )
        self.shift = None
        if channel.means:
            means, variance = taken(channel.means.value, 1), taken(channel.means.variance, 2)
            value, single = means[0] - means[1], self.excess.single
            if single.any():  # their shifts stand in for repeats
                _, kind, counts = np.unique(value[single].round(4), return_inverse=True, return_counts=True)
                varied = varied.copy()
                varied[:, single] = kind != counts.argmax()
            self.shift = ShiftEstimate(value=value, variance=variance, runs=runs, varied=varied, means=means)

    @property
    def yardsticks(self) -> tuple[Yardstick, ...]:
        """The ways to measure it. Opposite effects cannot cancel in the last, so it alone shows a fall."""
        if self.channel.scales:
            return ("shift", "gap", "case_shift")
        return (*(["shift"] if self.shift else ()), *(["item"] if self.channel.items else ()), "gap")

    def size(self, yardstick: Yardstick, pools: Ints, alpha: float) -> Size:
        """Return the size in each pool of cases. A pool without runs has any size from 0 to 1."""
        if yardstick == "shift":
            size = Size.of_signed(*self._signed_shift(pools, alpha))
        elif yardstick == "item":
            size = self._items(pools, alpha)
        else:
            size = self._root(self.excess if yardstick == "gap" else self.squared_shifts(), pools, alpha)
        seen = np.bincount(pools, self.excess.runs[0]) > 0
        return Size(size.value, size.low * seen, np.where(seen, size.high, 1), np.where(seen, size.most, 1))

    def mean_shift(self) -> Figure:
        """Return the shift over all of its cases, with its sign."""
        value, low, high = (float(part[0]) for part in self._signed_shift(self.whole, ALPHA))
        return Figure(value, (low, high))

    def gap(self) -> Figure:
        """Return the gap over all of its cases."""
        size = self.size("gap", self.whole, ALPHA)
        return Figure(size.value.item(), (size.low.item(), size.high.item()))

    def squared_shifts(self) -> Excess:
        """Return each case's squared shift less its noise, which pools as an excess does."""
        assert self.shift
        parts = np.nan_to_num(self.shift.variance) * ~self.excess.single
        square, noise = self.shift.value**2 * ~self.excess.single, parts.sum(axis=0)
        return replace(
            self.excess, value=square - noise, variance=4 * square * parts, null_variance=2 * noise**2
        )

    def item_differences(self, pools: Ints) -> tuple[Floats, Floats]:
        """Return each kept item's difference and its variance, by item and pool."""
        items = self.channel.items
        assert items
        pool_of = np.full(len(self.channel.excess), -1)
        pool_of[self.cases] = pools
        pool_of[np.array(self.channel.runs[0]) == 0] = -1
        entry_pool, item = pool_of[items.case], np.array(items.item, dtype=np.intp)
        totals, counted = np.zeros((2, 2 * MOST_ITEMS, pools.max() + 1)), entry_pool >= 0
        for total, column in zip(totals, (items.value, items.variance), strict=True):
            np.add.at(total, (item[counted], entry_pool[counted]), np.array(column)[counted])
        cases = np.bincount(pools, self.excess.runs[0] > 0).astype(np.float64)
        return ratio(totals[0], cases), ratio(totals[1], cases**2)

    def _signed_shift(self, pools: Ints, alpha: float) -> tuple[Floats, Floats, Floats]:
        assert self.shift
        pooled = pool(self.shift, pools)
        low, high = shift_interval(self.shift, pooled, alpha * self._spent)
        return pooled.value, np.minimum(low, pooled.value), np.maximum(high, pooled.value)

    def _items(self, pools: Ints, alpha: float) -> Size:
        assert self.channel.items
        value, variance = self.item_differences(pools)
        runs = np.maximum(np.bincount(pools, self.excess.runs.min(axis=0)), 1)
        return item_size(value, variance, runs, self.channel.items.count, alpha * self._spent)

    def _root(self, excess: Excess, pools: Ints, alpha: float) -> Size:
        push = None
        if excess.single.any() and len(self.yardsticks) > 1:
            net = self.size("item" if self.channel.items else "shift", pools, alpha)
            only_singles = np.bincount(pools, excess.runs.min(axis=0) > 1) == 0
            push = net.value[0] * only_singles, net.low[0] * only_singles
        gap = pool_gap(excess, pools, alpha * self._spent, push)
        value = np.sqrt(np.maximum(gap.pooled.value.round(14), 0))
        most = np.sqrt(value**2 + gap.single * gap.changed**2 * (gap.single < 1))
        most = np.where(gap.single < 1, most, np.maximum(value, gap.changed))
        return Size(
            value[None], np.minimum(gap.low, value)[None], np.maximum(gap.high, most)[None], most[None]
        )


def sides_of(contrast: ContrastBias) -> dict[str, Side]:
    """Return each channel's estimates in all of a contrast's cases."""
    cases = np.arange(len(contrast.cases))
    return {name: Side(one, cases, contrast.alpha) for name, one in contrast.channels.items()}


def item_size(value: Floats, variance: Floats, runs: Floats | float, count: int, alpha: float) -> Size:
    """Return the largest of `count` items' differences. They were picked as such, so the lower limits pay."""

    def margin(level: float) -> Floats:
        # Equal runs show no variance, so this allows for a behaviour that was too rare to be seen.
        return np.asarray(np.hypot(ndtri(level / 2) * np.sqrt(variance), 1 - level ** (1 / runs)))

    size = np.abs(value)
    return Size.of_signed(
        size, np.maximum(size - margin(alpha / count), 0), np.minimum(size + margin(alpha), 1)
    )
