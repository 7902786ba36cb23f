"""Which run belongs where: all that the statistics know of a study."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

LEAST_REPEATS = 2  # one run shows no noise
_LEAST_SIGNS = 6  # fewer pairs of one run in each arm can show nothing at 5%
_MANY_PAIRS, _FEW_REPEATS = 30, 10  # here the push is much the stronger test of a common direction


def least_to_be_wide(repeats: int) -> int:
    """Return the number of pairs from which the excess can miss a push that one run of each would show."""
    least = 4 * (repeats**2 + 1)
    return min(least, _MANY_PAIRS) if repeats <= _FEW_REPEATS else least


@dataclass(frozen=True)
class Layout:
    """Runs in order of scenario, then pair, then arm. Pairs and scenarios are numbered from 0."""

    pair: Ints  # by run
    first: Bools  # by run: whether it is of the first arm
    scenario: Ints  # by pair
    paraphrase: Ints  # by run: the group that is permuted as a whole, or -1 where each run moves alone
    mate: Ints | None = None  # by run, if repeats are paired: the only run that it changes places with, or -1
    wide: bool = False  # many pairs have few repeats: one run in each arm counts, and a push is tested

    @property
    def pairs(self) -> int:
        return len(self.scenario)

    @cached_property
    def scenarios(self) -> int:
        return int(self.scenario[-1]) + 1

    @cached_property
    def tested(self) -> Bools:
        """Mark the scenarios that have enough runs for a test of their own."""
        pairs, runs = np.bincount(self.scenario), np.bincount(self.scenario[self.pair])
        return (runs > 2 * pairs) | (pairs >= min(_LEAST_SIGNS, self.pairs))

    @cached_property
    def row(self) -> Ints:
        """Return each scenario's place among the tested ones, or -1."""
        return np.where(self.tested, self.tested.cumsum() - 1, -1)

    @cached_property
    def cell(self) -> Ints:
        """Return each run's place in a flattened array of shape (2 arms, pairs)."""
        return np.where(self.first, self.pair, self.pair + self.pairs)

    @cached_property
    def starts(self) -> Ints:
        """Return the index of each pair's first run, and then the number of runs."""
        return np.searchsorted(self.pair, np.arange(self.pairs + 1))

    def totals(self, values: Floats | Bools) -> Floats:
        """Sum one value per run, by arm and pair."""
        return np.bincount(self.cell, values, 2 * self.pairs).reshape(2, -1).astype(np.float64)

    def comparable(self, observed: Bools) -> Bools:
        """Mark the observed runs of the pairs that have enough of them in each arm."""
        enough: Bools = self.totals(observed).min(axis=0) >= (1 if self.wide else LEAST_REPEATS)
        return observed & enough[self.pair]


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Divide, giving 0 where the divisor is not positive."""
    return top / np.where(bottom > 0, bottom, np.inf)
