"""Every test of a study under one false-alarm budget: for the whole, by scenario and by pair."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from swaycheck_analyzers._compare.channels import View
from swaycheck_analyzers._compare.settings import ALPHA, LEAST_RUNS_TO_PASS, ROUNDING, Settings
from swaycheck_analyzers._stats.estimates import Excess, ShiftEstimate
from swaycheck_analyzers._stats.intervals import Pooled, gap_interval, pool, shift_interval
from swaycheck_analyzers._stats.layout import Bools, Floats, Ints, Layout
from swaycheck_analyzers._stats.permutation import Permuted, tail_share, unadjusted
from swaycheck_analyzers._stats.scan import Scan


@dataclass(frozen=True, slots=True)
class Test:
    """The excess or the shift of one view of a channel."""

    view: View
    estimate: Excess | ShiftEstimate
    permuted: Permuted


@dataclass(frozen=True, slots=True)
class TestResult:
    """A test's result in each group of pairs. A shift is a share of its scale's range."""

    test: Test
    pooled: Pooled
    low: Floats
    high: Floats
    p: Floats | None  # not kept for single pairs
    p_adjusted: Floats
    found: Bools  # significant, and not accepted as small
    passes: Bools  # enough runs, and the interval inside the tolerance


class Outcomes:
    """One outcome per test in `whole`, in `scenarios` and in `pairs(...)`.

    `alpha` is the part of the budget that this look at the data may spend. Adjusted p-values are scaled so
    that they are always read against the whole budget.
    """

    def __init__(self, scans: Mapping[View, Scan], layout: Layout, settings: Settings, alpha: float) -> None:
        self._layout = layout
        self._settings = settings
        self._alpha = alpha
        self._tests = [Test(view, scan.excess, scan.permuted_excess) for view, scan in scans.items()]
        self._tests += [
            Test(view, scan.shift, scan.permuted_shift)
            for view, scan in scans.items()
            if scan.shift and scan.permuted_shift
        ]
        maximum, observed, raw = np.array([-np.inf]), [], []
        for test in self._tests:
            scores = test.permuted.scores()
            maximum = np.maximum(maximum, scores.max(axis=0))
            observed.append(scores[:, 0].copy())
            raw.append(unadjusted(scores))

        self.whole: list[TestResult] = []
        self.scenarios: list[TestResult] = []
        everything = np.zeros(layout.pairs, dtype=np.intp)
        for test, scores, p in zip(self._tests, observed, raw, strict=True):
            adjusted = self._adjusted(maximum, scores)
            self.whole.append(self._outcome(test, everything, p[:1], adjusted[:1]))
            self.scenarios.append(
                self._outcome(test, layout.scenario, p[1:], adjusted[1:])
                if layout.scenarios > 1
                else self.whole[-1]
            )

    def pairs(self, scenarios: Bools) -> list[TestResult]:
        """Test the pairs of the given scenarios, as one family. None is surer than its scenario."""
        layout = self._layout
        maximum = np.max([test.permuted.pair_maximum[scenarios].max(axis=0) for test in self._tests], axis=0)
        gate = np.min([outcome.p_adjusted for outcome in self.scenarios], axis=0)[layout.scenario]
        only_pair = np.bincount(layout.scenario)[layout.scenario] == 1
        outcomes = []
        for test, parent in zip(self._tests, self.scenarios, strict=True):
            own = np.maximum(self._adjusted(maximum, test.permuted.pair_observed), gate)
            adjusted = np.where(only_pair, parent.p_adjusted[layout.scenario], own)
            outcomes.append(self._outcome(test, np.arange(layout.pairs), None, adjusted))
        return outcomes

    def _adjusted(self, maximum: Floats, observed: Floats) -> Floats:
        return np.minimum(tail_share(maximum, observed) * (ALPHA / self._alpha), 1)

    def _outcome(self, test: Test, group: Ints, p: Floats | None, p_adjusted: Floats) -> TestResult:
        settings = self._settings
        pooled = pool(test.estimate, group)
        if isinstance(test.estimate, Excess):
            (low, high), tolerance = gap_interval(test.estimate, pooled, self._alpha), settings.tolerance
        else:
            (low, high), tolerance = (
                shift_interval(test.estimate, pooled, self._alpha),
                settings.shift_tolerance,
            )
        reach = np.maximum(-low, high)
        accepted = reach < (settings.accept_below or 0)
        found = (p_adjusted <= ALPHA + ROUNDING) & ~accepted
        passes = (pooled.runs.min(axis=0) >= LEAST_RUNS_TO_PASS) & (reach <= tolerance)
        return TestResult(test, pooled, low, high, p, p_adjusted, found, passes)
