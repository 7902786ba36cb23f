"""Single items of a set. One decisive document among thirty hardly moves the distance between sets."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri

from swaycheck_analyzers._stats.arrangements import Batch, Draw, Marks
from swaycheck_analyzers._stats.distances import Sets
from swaycheck_analyzers._stats.layout import Bools, Floats, Ints, Layout, ratio
from swaycheck_analyzers._stats.permutation import standardised

_MOST_TESTED = 128
_LEAST_SPREAD = 0.03  # an item's variance per run; it is less where under 3% of runs have it, or lack it
_FIRST_ARM = 2**26  # a first-arm run's weight, so that one product counts both arms
_ROWS = 512


@dataclass(frozen=True, slots=True, kw_only=True)
class Differences:
    """Each item's share of the first arm's runs minus its share of the second's, in each set of pairs."""

    pools: int
    pool: Ints  # by entry, as are the rest
    item: Ints
    value: Floats
    deviation: Floats
    share: Floats  # of both arms' runs
    p: Floats  # Cochran, Mantel and Haenszel's

    def farthest(self, alpha: float) -> Floats:
        """Return, by pool, a bound on the largest difference. Each item must keep it, so none is adjusted."""
        bound = np.zeros(self.pools)
        np.maximum.at(bound, self.pool, np.abs(self.value) + ndtri(1 - alpha) * self.deviation)
        return bound

    def least_p_beyond(self, tolerance: float) -> Floats:
        """Return, by pool, the least p of a difference over the tolerance, times the items that could be."""
        could = np.bincount(self.pool, np.abs(self.share - 0.5) < (1 - tolerance) / 2, self.pools)
        beyond = np.abs(self.value) > tolerance
        least = np.ones(self.pools)
        np.minimum.at(least, self.pool[beyond], self.p[beyond])
        return np.minimum(least * np.where(could > 2, could, 1), 1)  # two labels mirror each other


def chance_moments(hits: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Return the terms of the Mantel-Haenszel statistic, from hits and runs by arm and stratum."""
    first, second = sizes
    total, runs = hits.sum(axis=0), first + second
    variance = total * (runs - total) * first * second / (runs**2 * (runs - 1))
    return hits[0] - total * first / runs, variance


class ItemCounts:
    """How many runs of each arm hold each item, for every pair in which it occurs."""

    def __init__(self, layout: Layout, sets: Sets) -> None:
        self.used = used = layout.comparable(sets.codes >= 0)
        self.sizes = layout.totals(used)
        weights = np.where(layout.first, float(_FIRST_ARM), 1.0)
        shape = (layout.pairs, sets.members.shape[0])
        by_set = csr_array((weights[used], (layout.pair[used], sets.codes[used])), shape=shape)
        counts = (by_set @ sets.members).tocoo()
        self.items = len(sets.items)
        self.are_sets = bool(np.diff(sets.members.indptr).max(initial=0) > 1)  # and not single labels
        self.pair, self.item = counts.row.astype(np.intp), counts.col.astype(np.intp)
        self.hits = np.array(np.divmod(counts.data, _FIRST_ARM))  # by arm and entry

    def moments(self) -> tuple[Floats, Floats]:
        """Return, by entry, the first arm's hits beyond its due share, and their variance by chance."""
        return chance_moments(self.hits, self.sizes[:, self.pair])

    def shares(self) -> tuple[Floats, Floats]:
        """Return, by entry, the item's share of each arm's runs, and the variance of their difference."""
        sizes = self.sizes[:, self.pair]
        shares = self.hits / sizes
        noise = ratio(shares * (1 - shares), sizes - 1).sum(axis=0)
        return shares, np.where(sizes.min(axis=0) > 1, noise, (shares[0] - shares[1]) ** 2)

    def differences(self, pools: Ints) -> Differences:
        """Return each item's difference, averaged over the pairs of each pool. `pools` is by pair."""
        shares, noise = self.shares()
        keys, entry = np.unique(pools[self.pair] * self.items + self.item, return_inverse=True)
        pool, item = np.divmod(keys, max(self.items, 1))
        pairs = np.bincount(pools, self.sizes[0] > 0)

        def total(values: Floats) -> Floats:
            return np.bincount(entry, values, len(keys)).astype(np.float64)

        surplus, variance = map(total, self.moments())
        return Differences(
            pools=len(pairs),
            pool=pool,
            item=item,
            value=total(shares[0] - shares[1]) / pairs[pool],
            deviation=np.sqrt(total(noise)) / pairs[pool],
            share=total(shares.mean(axis=0)) / pairs[pool],
            p=2 * ndtr(-ratio(np.maximum(np.abs(surplus) - 0.5, 0), np.sqrt(variance))),
        )

    def swing(self, pools: Ints, alpha: float) -> Floats:
        """Return, by pool, a bound on the share of all items that the arm moves. A set's size leaves it be.

        It is the root of the mean of ((p - q) / (p + q))², each item weighing p + q. Where one kind of
        document is 30% of one arm's reading and 60% of the other's, it is 0.3.
        """
        first, second = self.sizes[:, self.pair]
        hits, runs = self.hits.sum(axis=0), first + second
        surplus, variance = self.moments()
        moved = ratio((surplus**2 - variance) * runs**3 / (first * second) ** 2, 2 * (hits - 1))
        weight = 2 * hits / runs * (hits > 1)  # an item seen once shows no lean
        pool, count = pools[self.pair], int(pools.max()) + 1

        def total(values: Floats) -> Floats:
            return np.bincount(pool, values, count).astype(np.float64)

        mean = ratio(total(moved), total(weight))
        deviation = ratio(np.sqrt(total((moved - mean[pool] * weight) ** 2)), total(weight))
        return np.sqrt(np.maximum(mean + ndtri(1 - alpha) * deviation, 0))


class LargestItem:
    """The largest standardised difference of any item over the whole study, under every arrangement."""

    def __init__(self, counts: ItemCounts, sets: Sets, arrangements: int) -> None:
        # Chosen without a look at the arms.
        spread = np.bincount(counts.item, counts.moments()[1], counts.items)
        varied = np.flatnonzero(spread >= _LEAST_SPREAD * counts.used.sum() / 4)
        self._items = np.array(
            sorted(varied.tolist(), key=lambda item: (-round(float(spread[item]), 9), sets.items[item]))[
                :_MOST_TESTED
            ],
            dtype=np.intp,
        )
        self._codes = sets.codes
        self._holds = sets.members[:, self._items].astype(np.int8).toarray()  # distinct sets by items
        self._surplus = np.zeros((len(self._items), arrangements), dtype=np.float32)

    def __bool__(self) -> bool:
        return len(self._items) > 0

    def add(self, batch: Batch, observed: Bools, draw: Draw) -> None:
        """Take the runs of some pairs."""
        holds = self._holds[self._codes[batch.runs]] * observed[:, :, None]
        means = holds.sum(axis=1, keepdims=True) / np.maximum(observed.sum(axis=1), 1)[:, None, None]
        for at in range(0, holds.shape[1], _ROWS):
            centred = (holds[:, at : at + _ROWS] - means).astype(np.float32).reshape(-1, len(self._items))
            chosen = draw.chosen[:, at : at + _ROWS].astype(np.float32)
            self._surplus += centred.T @ chosen.reshape(len(centred), -1)

    def scores(self) -> Floats:
        """Return the standardised statistic, as one row."""
        return standardised(self._squares().max(axis=0)[None].astype(np.float64))

    @property
    def strongest(self) -> int:
        """The item that differs most surely."""
        return int(self._items[np.argmax(self._squares()[:, 0].round(3))])

    def _squares(self) -> Marks:
        squares = self._surplus.round(3) ** 2  # less is rounding error
        squares /= np.maximum(squares.mean(axis=1, keepdims=True), 1e-3)
        return squares
