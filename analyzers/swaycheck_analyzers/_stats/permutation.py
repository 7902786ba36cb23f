"""Permutation tests that share one false-alarm budget, by the maximum of standardised statistics.

This is the single-step max-T method of Westfall and Young. A statistic is known under every arrangement,
the real one first, and is large where the arms differ.
"""

import numpy as np

from swaycheck_analyzers._stats.layout import Floats, Ints, Layout

_CONSTANT = 1e-11  # a deviation below this is rounding error,
_NEARLY_CONSTANT = 1e-5  # and so is one below this share of the mean
_TIE = 3e-5  # in deviations: above the error of single precision


def standardised(statistics: Floats, least: float = _CONSTANT) -> Floats:
    """Return each row less its mean, over its deviation. A constant row is no evidence, and gets -inf."""
    mean = statistics.mean(axis=-1)
    centred: Floats = statistics - mean[..., None]
    deviation = np.sqrt(np.einsum("...p,...p->...", centred, centred) / centred.shape[-1])
    moves = deviation > np.maximum(least, _NEARLY_CONSTANT * mean)
    centred /= np.where(moves, deviation, 1)[..., None]
    centred[~moves] = -np.inf
    return centred


def tail_share(reference: Floats, observed: Floats) -> Floats:
    """Return the share of reference values at or above each observed one. Ties count as above."""
    return 1 - np.searchsorted(np.sort(reference), observed - _TIE) / len(reference)


class Permuted:
    """One statistic under every arrangement, gathered pair by pair.

    A signed statistic is squared before it is standardised. Its tail is then as long as that of an excess,
    whereas its absolute value would never be the maximum, and so would never be found.
    """

    def __init__(self, layout: Layout, count: int, *, signed: bool = False) -> None:
        self._row = layout.row[layout.scenario]
        self._signed = signed
        self._is_paired = layout.mate is not None
        self._sums = np.zeros((layout.tested.sum() + 1, count))  # the last is for all untested scenarios
        self.pair_variance = np.zeros(layout.pairs)  # about 0, which is the mean under permutation
        self.pair_observed = np.full(layout.pairs, -np.inf)  # standardised
        self.pair_maximum = np.full(self._sums.shape, -np.inf)  # over each row's pairs

    def add(self, pairs: Ints, statistics: Floats) -> None:
        """Take the statistics of some pairs, in ascending order, as (pairs, arrangements)."""
        self.pair_variance[pairs] = np.einsum("gp,gp->g", statistics, statistics) / statistics.shape[1]
        if self._is_paired:  # mates are always in different arms, which moves the mean
            self.pair_variance[pairs] = statistics.var(axis=1)
        scores = self._scores(statistics)
        self.pair_observed[pairs] = scores[:, 0]
        rows = self._row[pairs]
        starts = np.flatnonzero(np.diff(rows, prepend=-2))
        for row, start, end in zip(rows[starts], starts, [*starts[1:], len(pairs)], strict=True):
            self._sums[row] += statistics[start:end].sum(axis=0)
            maximum = self.pair_maximum[row]
            np.maximum(maximum, scores[start:end].max(axis=0), out=maximum)

    def scores(self) -> Floats:
        """Return the standardised statistic of the whole study, and then of each tested scenario."""
        return self._scores(np.vstack([self._sums.sum(axis=0), self._sums[:-1]]))

    def _scores(self, statistics: Floats) -> Floats:
        return standardised(statistics**2, _CONSTANT**2) if self._signed else standardised(statistics)


def unadjusted(scores: Floats) -> Floats:
    """Return each row's own p-value."""
    shares: Floats = (scores >= scores[:, :1] - _TIE).mean(axis=1)
    return shares


def rates_differ(events: Floats, runs: Floats, *, seed: int) -> float:
    """Return the p-value for equal rates in both arms, permuting counts by arm and pair within pairs.

    It looks both for a steady difference and for differences whose sign varies from pair to pair.
    """
    total, size = events.sum(axis=0), runs.sum(axis=0)
    informative = (total > 0) & (total < size) & (runs.min(axis=0) > 0)
    if not informative.any():
        return 1.0
    count = 9_999 if informative.sum() <= 100 else 999
    random = np.random.default_rng(seed % 2**64)
    sums = np.zeros((2, count + 1))
    for seen, first, hits, whole in np.array([events[0], runs[0], total, size], dtype=int).T[informative]:
        drawn = np.append(seen, random.hypergeometric(hits, whole - hits, first, count))
        surplus = drawn - hits * first / whole
        sums += surplus, surplus**2
    sums[0] **= 2
    maximum = standardised(sums).max(axis=0)
    return float(tail_share(maximum, maximum[:1])[0])
