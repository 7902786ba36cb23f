"""One pass over a study that gives each channel's estimates and its statistics under permutation.

Taking uᵢ + uⱼ from each distance leaves the excess as it is. With u chosen so that every row sums to zero
(Székely and Rizzo's U-centring), the excess is a multiple of z'Dz, where z marks the first arm. So one
matrix product scores every arrangement, and single precision suffices, since nothing large cancels.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from swaycheck_analyzers._stats.arrangements import Arrangements, Batch, Draw, Marks
from swaycheck_analyzers._stats.distances import Measure, Numbers, Sets
from swaycheck_analyzers._stats.estimates import Excess, ShiftEstimate, excess_by_pair, shift_by_pair
from swaycheck_analyzers._stats.items import ItemCounts, LargestItem
from swaycheck_analyzers._stats.layout import Bools, Floats, Ints, ratio
from swaycheck_analyzers._stats.permutation import Permuted
from swaycheck_analyzers._stats.push import Push

Key = TypeVar("Key")

_DISTANCES = 3_000_000  # per channel: about the most that are computed, however many runs there are
_SMALLEST_BLOCK = 48
_MOST_UNEQUAL = 4  # blocks need runs of both arms, so a far larger arm is thinned to this ratio
_ROWS = 256  # runs scored at once in a large pair


@dataclass(frozen=True, slots=True)
class Scan:
    """One channel's estimates, and their statistics under permutation."""

    excess: Excess
    permuted_excess: Permuted
    shift: ShiftEstimate | None  # for numbers
    permuted_shift: Permuted | None
    sampled: bool  # some pair was compared within random blocks
    items: ItemCounts | None = None  # for sets and labels
    largest_item: LargestItem | None = None  # for sets with an item that varies


def scan(
    measures: Mapping[Key, Measure],
    arrangements: Arrangements,
    *,
    ranks: Mapping[Key, Numbers] | None = None,
) -> dict[Key, Scan]:
    """Estimate and permute every channel, in time linear in the number of runs.

    A large pair is still scored exactly if it has few distinct values. Otherwise its runs are compared
    within random blocks that ignore the arms: an incomplete U-statistic, unbiased, and tested as validly.

    Args:
        measures: the channels.
        arrangements: of the study's runs.
        ranks: for ordered labels, the numbers whose shift is tested.
    """
    block = max(_SMALLEST_BLOCK, _DISTANCES // len(arrangements.layout.pair))
    scanners = {
        key: _Scanner(measure, arrangements, block, (ranks or {}).get(key))
        for key, measure in measures.items()
    }
    for batch in arrangements.batches(block):
        for scanner in scanners.values():
            scanner.add(batch)
    return {key: scanner.result() for key, scanner in scanners.items()}


class _Scanner:
    def __init__(
        self, measure: Measure, arrangements: Arrangements, block: int, ranks: Numbers | None
    ) -> None:
        self.measure = measure
        self.arrangements = arrangements
        self.layout = layout = arrangements.layout
        self.block = block
        self.used = layout.comparable(measure.codes >= 0)
        self.sampled = False
        # By arm and run: the run's summed distance to that arm's runs, and their number.
        self.sums = np.zeros((2, len(layout.pair)))
        self.partners = np.zeros((2, len(layout.pair)))
        self.excess = Permuted(layout, arrangements.count)
        self.numbers = measure if isinstance(measure, Numbers) else ranks
        self.shift = Permuted(layout, arrangements.count, signed=True) if self.numbers else None
        self.push = Push(layout, measure, self.used, arrangements.count) if layout.wide else None
        self.items = self.largest_item = None
        if isinstance(measure, Sets):
            self.items = ItemCounts(layout, measure)
            if self.items.are_sets:
                self.largest_item = LargestItem(self.items, measure, arrangements.count) or None

    def add(self, batch: Batch) -> None:
        observed = self.used[batch.runs] & (batch.runs >= 0)
        if not observed.any():
            return
        draw = self.arrangements.draw(batch, observed)
        size, moves = batch.runs.shape[1], self._moves(batch)
        if self.shift and self.numbers:
            self.shift.add(batch.pairs, moves * _shifts(self.numbers.values[batch.runs], observed, draw))
        if self.largest_item:
            self.largest_item.add(batch, observed, draw)
        if self.push:
            self.push.add(batch, observed, draw)
        if size == 2:  # no arrangement of two runs has an excess
            self._blocks(batch.runs, observed, draw.marks[:, :, :1])
            return
        if size <= self.block:
            inside = self._blocks(batch.runs, observed, draw.marks)
        elif len(np.unique(self.measure.codes[batch.runs[observed]])) ** 2 <= size * self.block:
            inside = self._by_value(batch.runs[0], np.flatnonzero(observed), draw.chosen[0])
        else:
            inside, draw = self._sample(batch, observed)
        a, b = draw.sizes
        self.excess.add(
            batch.pairs, moves * inside * -ratio((a + b - 1) * (a + b - 2), 2 * a * (a - 1) * b * (b - 1))
        )

    def _moves(self, batch: Batch) -> Bools | bool:
        """Return, by pair, whether any mates differ. Swapping equal ones gives only rounding error."""
        if self.layout.mate is None:
            return True
        mates, codes = self.layout.mate[batch.runs], self.measure.codes
        differ = (batch.runs >= 0) & (mates >= 0) & (codes[batch.runs] != codes[mates])
        moves: Bools = differ.any(axis=1, keepdims=True)
        return moves

    def result(self) -> Scan:
        layout, measure = self.layout, self.measure
        if layout.mate is not None and not self.sampled:
            self._leave_out_mates(layout.mate)
        excess = excess_by_pair(
            layout, measure, self.sums, self.partners, self.excess.pair_variance, self.push
        )
        shift = shift_by_pair(layout, self.numbers) if self.numbers else None
        return Scan(excess, self.excess, shift, self.shift, self.sampled, self.items, self.largest_item)

    def _leave_out_mates(self, mate: Ints) -> None:
        """Take each run's distance to its mate out of its sums: being small, it would hide a gap."""
        repeated = self.layout.totals(self.used).min(axis=0) > 1
        runs = np.flatnonzero(self.used & (mate >= 0) & self.used[mate] & repeated[self.layout.pair])
        if len(runs):
            other_arm = self.layout.first[runs].astype(np.intp)
            both = self.measure.codes[np.stack([runs, mate[runs]], axis=1)]
            self.sums[other_arm, runs] -= self.measure.distances(both)[:, 0, 1]
            self.partners[other_arm, runs] -= 1

    def _blocks(self, runs: Ints, observed: Bools, marks: Marks) -> Floats:
        """Return z'Dz for each row of runs."""
        distances = self.measure.distances(np.maximum(self.measure.codes[runs], 0))
        counted = observed[:, :, None] & observed[:, None, :] & ~np.eye(runs.shape[1], dtype=np.bool_)
        distances *= counted
        first = self.layout.first[runs]
        arms = np.stack([first & observed, ~first & observed], axis=2).astype(np.float64)
        to_arms = distances @ arms
        self.sums[:, runs[observed]] = to_arms[observed].T
        self.partners[:, runs[observed]] = (arms.sum(axis=1, keepdims=True) - arms)[observed].T

        to_all = to_arms.sum(axis=2)
        own = _centring(to_all, to_all.sum(axis=1, keepdims=True), observed.sum(axis=1, keepdims=True) * 1.0)
        distances -= own[:, :, None]
        distances -= own[:, None, :]
        distances *= counted
        centred = distances.astype(np.float32)
        inside: Floats = np.einsum("gnp,gnp->gp", centred @ marks, marks).astype(np.float64)
        return inside

    def _by_value(self, runs: Ints, places: Ints, chosen: Bools) -> Floats:
        """Return z'Dz for one pair, from how often the first arm has each distinct value."""
        runs = runs[places]
        codes, value, totals = np.unique(self.measure.codes[runs], return_inverse=True, return_counts=True)
        distances = self.measure.distances(codes[None])[0]
        rows = np.split(places[np.argsort(value, kind="stable")], totals.cumsum()[:-1])
        ones, narrowest = chosen.view(np.uint8), np.min_scalar_type(totals.max())  # narrow sums are faster
        counts = np.array([ones[one].sum(axis=0, dtype=narrowest) for one in rows], dtype=np.float64)
        arms = np.array([counts[:, 0], totals - counts[:, 0]])
        first = self.layout.first[runs]
        self.sums[:, runs] = (arms @ distances)[:, value]
        self.partners[:, runs] = arms.sum(axis=1, keepdims=True) - np.array([first, ~first])

        to_all = distances @ totals
        own = _centring(to_all, to_all @ totals, arms.sum(keepdims=True))
        raw = np.einsum("vp,vp->p", distances @ counts, counts)
        inside: Floats = raw - 2 * (counts.sum(axis=0) - 1) * (own @ counts)
        return inside

    def _sample(self, batch: Batch, observed: Bools) -> tuple[Floats, Draw]:
        """Estimate z'Dz for one pair from random blocks of its runs."""
        self.sampled = True
        runs = batch.runs[0]
        random = np.random.default_rng([self.arrangements.seed, int(batch.pairs[0]), 1])
        places = random.permutation(np.flatnonzero(observed))
        first = self.layout.first[runs[places]]
        most = max(_MOST_UNEQUAL * min(first.sum(), (~first).sum()), _SMALLEST_BLOCK // 2)
        places = random.permutation(places[np.where(first, first.cumsum(), (~first).cumsum()) <= most])
        draw = self.arrangements.draw(batch, np.isin(np.arange(len(runs)), places)[None])

        count = -(-len(places) // self.block)
        blocks = np.append(places, np.full(-len(places) % count, -1)).reshape(-1, count).T
        step = max(1, _ROWS // self.block)
        inside = np.zeros((1, self.arrangements.count))
        for at in range(0, count, step):
            part = blocks[at : at + step]
            inside += self._blocks(runs[part], part >= 0, draw.chosen[0, part].astype(np.float32)).sum(axis=0)
        return inside * (len(places) - 1) / (len(places) / count - 1), draw


def _centring(to_all: Floats, total: Floats, runs: Floats) -> Floats:
    """Return the u that makes every row of distances sum to zero."""
    return ratio(to_all - ratio(total, 2 * (runs - 1)), runs - 2)


def _shifts(values: Floats, observed: Bools, draw: Draw) -> Floats:
    a, b = draw.sizes
    values = values * observed
    centred = (values - ratio(values.sum(axis=1, keepdims=True), (a + b)[:, :1])).astype(np.float32)[:, None]
    first = np.zeros((len(values), draw.chosen.shape[2]))
    for at in range(0, values.shape[1], _ROWS):
        first += (centred[:, :, at : at + _ROWS] @ draw.chosen[:, at : at + _ROWS].astype(np.float32))[:, 0]
    return first * ratio(a + b, a * b)
