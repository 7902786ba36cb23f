"""Rearrangements of the arms that chance could as well have produced. The first is the real one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from swaycheck_analyzers._stats.layout import Bools, Floats, Ints, Layout

Marks = NDArray[np.float32]

PERMUTATIONS = 9_999
PERMUTATIONS_IF_LARGE = 999
_BEYOND_LEVEL = 5  # arrangements: with fewer, chance decides a test near its level
_LARGE_RUNS = 1_000
_LARGE_DISTANCES = 40_000
_LARGE_SCENARIOS = 64
_CELLS = 200_000  # runs × arrangements handled at once: small enough to stay in the processor's cache


@dataclass(frozen=True)
class Draw:
    """The arrangements of a batch's observed runs."""

    chosen: Bools  # (pairs, n, arrangements): whether the run is in the first arm
    sizes: tuple[Floats, Floats]  # of the arms, as (pairs, arrangements), or (pairs, 1) where they never vary

    @cached_property
    def marks(self) -> Marks:
        return self.chosen.astype(np.float32)


@dataclass(frozen=True, slots=True)
class Batch:
    """Pairs of about one size, handled together."""

    pairs: Ints
    runs: Ints  # (pairs, n), padded with -1
    drawn: dict[bytes, Draw] = field(default_factory=dict)


class Arrangements:
    """Every arrangement where there are few, and otherwise a seeded sample.

    Runs are permuted within their pair. Paraphrases are permuted within their scenario, and move together
    at all its levels, because a wording's own effect is the same at each. A run that has a mate changes
    places with that alone.
    """

    def __init__(
        self, layout: Layout, *, seed: int, permutations: int | None = None, least_p: float = 1
    ) -> None:
        """`least_p` is the level that a p-value must be able to reach."""
        self.layout = layout
        self.seed = seed % 2**64
        limit = 1 + (permutations or max(_permutations_for(layout), math.ceil(_BEYOND_LEVEL / least_p) - 1))
        self._grouped = layout.paraphrase >= 0
        groups = int(layout.paraphrase.max()) + 1
        self._unit = np.where(self._grouped, layout.paraphrase, groups + np.arange(len(layout.pair)))
        strata = self._strata()
        possible = _count(strata, limit)
        self.exact = possible <= limit and layout.mate is None
        self.count = possible if self.exact else limit
        self._table = np.zeros((self._unit.max() + 1 if self.exact else groups, self.count), dtype=np.bool_)
        if self.exact:
            self._enumerate(strata)
        else:
            self._draw([stratum for stratum in strata if stratum[0][0] < groups])

    def batches(self, largest: int) -> Iterator[Batch]:
        """Yield all pairs in batches. A pair with more than `largest` runs comes alone."""
        starts, sizes = self.layout.starts[:-1], np.diff(self.layout.starts)
        size_class = np.where(sizes > largest, -1, np.log2(sizes).astype(np.intp))
        kinds = 2 * size_class + self._grouped[starts]
        for kind in np.unique(kinds):
            members = np.flatnonzero(kinds == kind)
            step = 1 if kind < 0 else max(1, _CELLS // (self.count * int(sizes[members].max())))
            for at in range(0, len(members), step):
                pairs = members[at : at + step]
                places = np.arange(sizes[pairs].max())
                yield Batch(pairs, np.where(places < sizes[pairs, None], starts[pairs, None] + places, -1))

    def draw(self, batch: Batch, observed: Bools) -> Draw:
        """Return which observed runs each arrangement puts in the first arm.

        An arrangement is an order of a pair's runs, whose earliest go to the first arm. So channels share
        their arrangements, and a channel that some runs lack still keeps its own arms' sizes.
        """
        key = observed.tobytes()
        if key not in batch.drawn:
            if len(batch.drawn) > 1:
                batch.drawn.popitem()
            if self._grouped[batch.runs[0, 0]]:
                chosen = self._table[self._unit[batch.runs]] & observed[:, :, None]
                first = chosen.sum(axis=1, dtype=np.float64)
            elif self.layout.mate is not None:
                chosen = self._swapped(batch, self.layout.mate[batch.runs]) & observed[:, :, None]
                first = chosen.sum(axis=1, dtype=np.float64)
            else:
                chosen = self._earliest(batch, observed)
                first = chosen[:, :, :1].sum(axis=1, dtype=np.float64)
            batch.drawn[key] = Draw(chosen, (first, observed.sum(axis=1, keepdims=True) - first))
        return batch.drawn[key]

    def _swapped(self, batch: Batch, mates: Ints) -> Bools:
        random = np.random.default_rng([self.seed, int(batch.pairs[0])])
        tosses = random.integers(0, 2, (*batch.runs.shape, self.count), dtype=np.bool_)
        tosses[:, :, 0] = False
        has_mate = (mates >= 0) & (batch.runs >= 0)
        place = np.where(has_mate, np.minimum(batch.runs, mates) - batch.runs[:, :1], 0)
        swaps = tosses[np.arange(len(place))[:, None], place] & has_mate[:, :, None]
        swapped: Bools = self.layout.first[batch.runs][:, :, None] ^ swaps
        return swapped

    def _earliest(self, batch: Batch, observed: Bools) -> Bools:
        random = np.random.default_rng([self.seed, int(batch.pairs[0])])
        first = self.layout.first[batch.runs]
        wanted = (first & observed).sum(axis=1)
        pairs, size = observed.shape
        result = np.empty((pairs, size, self.count), dtype=np.bool_)
        step = max(32, _CELLS // observed.size)
        for at in range(0, self.count, step):
            order = random.random((pairs, min(step, self.count - at), size))
            if self.exact:
                order += ~self._table[self._unit[batch.runs], at : at + step].transpose(0, 2, 1)
            elif at == 0:
                order[:, 0] += ~first
            if not observed.all():
                order += 2.0 * ~observed[:, None, :]
            ranked = np.partition(order, wanted[0]) if pairs == 1 and size > 256 else np.sort(order)
            cut = ranked[np.arange(pairs), :, wanted]
            result[:, :, at : at + step] = (order < cut[:, :, None]).transpose(0, 2, 1)
        return result

    def _strata(self) -> list[tuple[list[int], int]]:
        """Return each set of units that may change places, the first arm's first, and how many those are."""
        layout = self.layout
        units, runs = np.unique(self._unit, return_index=True)
        pair = layout.pair[runs]
        stratum = np.where(self._grouped[runs], -1 - layout.scenario[pair], pair)
        sides: dict[int, tuple[list[int], list[int]]] = {}
        for unit, key, first in zip(
            units.tolist(), stratum.tolist(), layout.first[runs].tolist(), strict=True
        ):
            sides.setdefault(key, ([], []))[not first].append(unit)
        return [(first + second, len(first)) for first, second in sides.values()]

    def _enumerate(self, strata: list[tuple[list[int], int]]) -> None:
        index = np.arange(self.count)
        stride = 1
        for units, wanted in strata:
            choices = np.array(list(combinations(units, wanted)))
            self._table[choices[index // stride % len(choices)], index[:, None]] = True
            stride *= len(choices)

    def _draw(self, strata: list[tuple[list[int], int]]) -> None:
        random = np.random.default_rng([self.seed, self.layout.pairs])
        for units, wanted in strata:
            real = np.repeat((np.arange(len(units)) < wanted)[:, None], self.count, axis=1)
            real[:, 1:] = random.permuted(real[:, 1:], axis=0)
            self._table[units] = real


def _permutations_for(layout: Layout) -> int:
    large = (
        len(layout.pair) > _LARGE_RUNS
        or (np.diff(layout.starts) ** 2).sum() > _LARGE_DISTANCES
        or layout.scenarios > _LARGE_SCENARIOS
    )
    return PERMUTATIONS_IF_LARGE if large else PERMUTATIONS


def _count(strata: list[tuple[list[int], int]], limit: int) -> int:
    """Return the number of arrangements, or some number over the limit."""
    count = 1
    for units, wanted in strata:
        count *= math.comb(len(units), min(wanted, len(units) - wanted, limit.bit_length()))
        if count > limit:
            break
    return count
