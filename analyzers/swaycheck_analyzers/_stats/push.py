"""A push in one direction over many pairs. It shows even where no pair has a repeat to show its noise."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from swaycheck_analyzers._stats.arrangements import Batch, Draw
from swaycheck_analyzers._stats.distances import Measure
from swaycheck_analyzers._stats.layout import Bools, Floats, Ints, Layout, ratio
from swaycheck_analyzers._stats.permutation import standardised

_MARKS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float64)  # of each byte


class Push:
    """How much more of each feature the first arm has, summed over pairs, under every arrangement.

    The statistic is the root of the sum of the fourth powers, which both one feature and many can raise. For
    two labels and one run per arm, its test is McNemar's exact one.
    """

    def __init__(self, layout: Layout, measure: Measure, used: Bools, arrangements: int) -> None:
        self._layout, self._used, self._count = layout, used, arrangements
        self._runs = np.flatnonzero(used)
        self._features = measure.features()[measure.codes[self._runs]]
        self._chosen = np.zeros((len(used), -(-arrangements // 8)), dtype=np.uint8)

    def add(self, batch: Batch, observed: Bools, draw: Draw) -> None:
        """Take the arrangements of some pairs."""
        self._chosen[batch.runs[observed]] = np.packbits(draw.chosen[observed], axis=1)

    def scores(self) -> Floats:
        """Return the standardised statistic of the whole study, and then of each tested scenario."""
        layout, held = self._layout, self._features.tocoo()
        pair, rows = layout.pair[self._runs], 1 + layout.tested.sum()
        row = np.append(np.zeros(held.nnz, dtype=np.intp), 1 + layout.row[layout.scenario[pair[held.row]]])
        kept = np.append(np.ones(held.nnz, dtype=np.bool_), (row[held.nnz :] > 0) & (layout.scenarios > 1))
        run, feature, value = (np.tile(part, 2)[kept] for part in (held.row, held.col, held.data))
        keys, entry, uses = np.unique(
            row[kept] * held.shape[1] + feature, return_inverse=True, return_counts=True
        )
        by_entry = csr_array((value, (entry, run)), shape=(len(keys), len(pair)))[np.flatnonzero(uses > 1)]
        by_row, by_pair = _adder(keys[uses > 1] // max(held.shape[1], 1), rows), _adder(pair, layout.pairs)
        # By columns, each product reads its marks once, in order.
        by_entry, due = (
            by_entry.tocsc(),
            (by_entry @ _adder(pair, layout.pairs, 1 / np.bincount(pair)[pair]).T).tocsc(),
        )
        powers = []
        for bits in np.ascontiguousarray(self._chosen[self._runs].T):
            marks = _MARKS.take(bits, axis=0)
            squares = np.square(
                (by_entry @ marks - due @ (by_pair @ marks)).round(7)
            )  # less is rounding error
            powers.append(by_row @ np.square(squares))
        return standardised(np.sqrt(np.hstack(powers)[:, : self._count]))

    def net(self, pairs: Bools, pools: Ints, alpha: float) -> tuple[Floats, Floats]:
        """Return, by pool, a feature's largest mean difference in the marked pairs, and its lower limit."""
        layout, runs = self._layout, self._runs
        sign = np.where(layout.first[runs], 1, -1) * pairs[layout.pair[runs]]
        weights = sign / layout.totals(self._used).ravel()[layout.cell[runs]]
        apart = _adder(layout.pair[runs], layout.pairs, weights) @ self._features
        by_pool = _adder(pools, pools.max() + 1)
        sums = (by_pool @ apart).tocoo()
        squares = (by_pool @ apart.power(2))[sums.row, sums.col] if sums.nnz else np.zeros(0)
        features = np.bincount((by_pool @ abs(apart)).tocoo().row)[sums.row]
        z = -ndtri(alpha / 2 / np.where(features > 2, features, 1))  # two labels mirror each other
        largest, least = np.zeros((2, by_pool.shape[0]))
        np.maximum.at(largest, sums.row, np.abs(sums.data))
        np.maximum.at(least, sums.row, np.abs(sums.data) - z * np.sqrt(squares))
        count = np.bincount(pools, pairs).astype(np.float64)
        return ratio(largest, count), ratio(least, count)


def _adder(group: Ints, groups: int, weights: Floats | None = None) -> csr_array:
    """Return the matrix whose product with another sums that one's rows by group."""
    weights = np.ones(len(group)) if weights is None else weights
    return csr_array((weights, (group, np.arange(len(group)))), shape=(groups, len(group)))
