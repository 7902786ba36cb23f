"""One pass over a study that gives each channel's estimates and its statistics under permutation.

With z marking the first arm and D the distances, the sums within and between arms all follow from z'Dz
and z'D1, so every arrangement is scored by one matrix product.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from swaycheck_analyzers._stats.arrangements import Arrangements, Batch
from swaycheck_analyzers._stats.distances import Measure, Numbers
from swaycheck_analyzers._stats.estimates import Excess, Shift, excess_by_pair, shift_by_pair
from swaycheck_analyzers._stats.layout import Bools, Floats, Ints, ratio
from swaycheck_analyzers._stats.permutation import Permuted

Key = TypeVar("Key")

_DISTANCES = 3_000_000  # per channel: about the most that are computed, however many runs there are
_SMALLEST_BLOCK = 48
_MOST_UNEQUAL = 4  # blocks need runs of both arms, so a far larger arm is thinned to this ratio
_ROWS = 512  # runs scored at once in a large pair


@dataclass(frozen=True, slots=True)
class Scan:
    """What one channel showed."""

    excess: Excess
    permuted_excess: Permuted
    shift: Shift | None  # for numbers
    permuted_shift: Permuted | None
    sampled: bool  # some pair was compared within random blocks


def scan(measures: Mapping[Key, Measure], arrangements: Arrangements) -> dict[Key, Scan]:
    """Estimate and permute every channel, in time linear in the number of runs.

    A large pair is still scored exactly if it has few distinct values. Otherwise its runs are compared
    within random blocks that ignore the arms: an incomplete U-statistic, unbiased, and tested as validly.
    """
    block = max(_SMALLEST_BLOCK, _DISTANCES // len(arrangements.layout.pair))
    scanners = {key: _Scanner(measure, arrangements, block) for key, measure in measures.items()}
    for batch in arrangements.batches(block):
        for scanner in scanners.values():
            scanner.add(batch)
    return {key: scanner.result() for key, scanner in scanners.items()}


class _Scanner:
    def __init__(self, measure: Measure, arrangements: Arrangements, block: int) -> None:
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
        self.shift = (
            Permuted(layout, arrangements.count, signed=True) if isinstance(measure, Numbers) else None
        )

    def add(self, batch: Batch) -> None:
        observed = self.used[batch.runs] & (batch.runs >= 0)
        if not observed.any():
            return
        chosen = self.arrangements.in_first_arm(batch, observed)
        varies = self.arrangements.moves_groups(batch)
        if self.shift and isinstance(self.measure, Numbers):
            values = self.measure.values[batch.runs] * observed
            self.shift.add(batch.pairs, _shifts(values, observed, chosen, varies))
        size = batch.runs.shape[1]
        if size <= self.block:
            sums = self._blocks(batch.runs, observed, chosen, varies)
        elif len(np.unique(self.measure.codes[batch.runs[observed]])) ** 2 <= size * self.block:
            sums = self._by_value(batch.runs[0], np.flatnonzero(observed), chosen[0])
        else:
            sums = self._sample(batch, observed)
        self.excess.add(batch.pairs, _excesses(*sums))

    def result(self) -> Scan:
        layout, measure = self.layout, self.measure
        excess = excess_by_pair(layout, measure.codes, self.sums, self.partners, self.excess.pair_variance)
        shift = shift_by_pair(layout, measure) if isinstance(measure, Numbers) else None
        return Scan(excess, self.excess, shift, self.shift, self.sampled)

    def _blocks(self, runs: Ints, observed: Bools, chosen: Bools, varies: bool) -> list[Floats]:
        """The terms of `_excesses` for each row of runs."""
        distances = self.measure.distances(np.maximum(self.measure.codes[runs], 0))
        if not observed.all():
            distances *= observed[:, :, None] & observed[:, None, :]
        first = self.layout.first[runs]
        arms = np.stack([first & observed, ~first & observed], axis=2).astype(np.float64)
        to_arms = distances @ arms
        self.sums[:, runs[observed]] = to_arms[observed].T
        self.partners[:, runs[observed]] = (arms.sum(axis=1, keepdims=True) - arms)[observed].T

        marks = chosen.astype(np.float64)
        to_all = to_arms.sum(axis=2)
        a = (marks if varies else marks[:, :, :1]).sum(axis=1)
        b = observed.sum(axis=1, keepdims=True) - a
        inside = np.einsum("gnp,gnp->gp", distances @ marks, marks)
        outward = (to_all[:, None, :] @ marks)[:, 0]
        return [inside, outward, to_all.sum(axis=1, keepdims=True), a * (a - 1), a * b, b * (b - 1)]

    def _by_value(self, runs: Ints, places: Ints, chosen: Bools) -> list[Floats]:
        """The terms of `_excesses` for one pair, from how often each arm has each distinct value."""
        runs = runs[places]
        codes, value, totals = np.unique(self.measure.codes[runs], return_inverse=True, return_counts=True)
        distances = self.measure.distances(codes[None])[0]
        rows = np.split(places[np.argsort(value, kind="stable")], totals.cumsum()[:-1])
        counts = np.array([chosen[one].sum(axis=0, dtype=np.int32) for one in rows], dtype=np.float64)
        arms = np.array([counts[:, 0], totals - counts[:, 0]])
        first = self.layout.first[runs]
        self.sums[:, runs] = (arms @ distances)[:, value]
        self.partners[:, runs] = arms.sum(axis=1, keepdims=True) - np.array([first, ~first])

        to_all = distances @ totals
        a = counts.sum(axis=0)
        b = len(runs) - a
        inside = np.einsum("vp,vp->p", distances @ counts, counts)
        terms = [inside, to_all @ counts, to_all @ totals, a * (a - 1), a * b, b * (b - 1)]
        return [np.atleast_2d(term) for term in terms]

    def _sample(self, batch: Batch, observed: Bools) -> list[Floats]:
        """The terms of `_excesses` for one pair, summed over random blocks of its runs."""
        self.sampled = True
        runs = batch.runs[0]
        random = np.random.default_rng([self.arrangements.seed, int(batch.pairs[0]), 1])
        places = random.permutation(np.flatnonzero(observed))
        first = self.layout.first[runs[places]]
        most = max(_MOST_UNEQUAL * min(first.sum(), (~first).sum()), _SMALLEST_BLOCK // 2)
        places = random.permutation(places[np.where(first, first.cumsum(), (~first).cumsum()) <= most])
        kept = np.isin(np.arange(len(runs)), places)
        chosen = self.arrangements.in_first_arm(batch, kept[None])[0]

        count = -(-len(places) // self.block)
        blocks = np.append(places, np.full(-len(places) % count, -1)).reshape(-1, count).T
        step = max(1, _ROWS // self.block)
        sums = np.zeros((6, 1, self.arrangements.count))
        for at in range(0, count, step):
            part = blocks[at : at + step]
            real = part >= 0
            terms = self._blocks(runs[part], real, chosen[part] & real[:, :, None], varies=True)
            for index, term in enumerate(terms):
                sums[index] += term.sum(axis=0)
        return list(sums)


def _excesses(
    inside: Floats, outward: Floats, total: Floats, in_first: Floats, across: Floats, in_second: Floats
) -> Floats:
    """Between minus within, from z'Dz, z'D1, 1'D1 and the number of distances of each kind."""
    defined = np.asarray((in_first > 0) & (across > 0) & (in_second > 0), dtype=np.float64)
    first, between, second = (ratio(defined, count) for count in (in_first, across, in_second))
    return outward * (between + second) - inside * (between + (first + second) / 2) - total * second / 2


def _shifts(values: Floats, observed: Bools, chosen: Bools, varies: bool) -> Floats:
    a = (chosen if varies else chosen[:, :, :1]).sum(axis=1).astype(np.float64)
    b = observed.sum(axis=1, keepdims=True) - a
    first = np.zeros((len(values), chosen.shape[2]))
    for at in range(0, values.shape[1], _ROWS):
        first += (values[:, None, at : at + _ROWS] @ chosen[:, at : at + _ROWS].astype(np.float64))[:, 0]
    return ratio(first * (a + b) - values.sum(axis=1, keepdims=True) * a, a * b)
