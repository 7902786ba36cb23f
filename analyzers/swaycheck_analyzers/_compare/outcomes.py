"""Every test of a comparison under one false-alarm budget: for the whole, by group and by case."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from swaycheck_analyzers._compare.measures import View
from swaycheck_analyzers._compare.settings import ALPHA, LEAST_RUNS_TO_PASS, ROUNDING, Settings
from swaycheck_analyzers._stats.estimates import Excess, ShiftEstimate
from swaycheck_analyzers._stats.intervals import Pooled, gap_interval, limit_from_p, pool, shift_interval
from swaycheck_analyzers._stats.items import ItemCounts, LargestItem
from swaycheck_analyzers._stats.layout import Bools, Floats, Ints, Layout
from swaycheck_analyzers._stats.max_t import family_p_values
from swaycheck_analyzers._stats.permutation import Permuted, tail_share
from swaycheck_analyzers._stats.scan import Scan


@dataclass(frozen=True, slots=True)
class Test:
    """The excess or the shift of one view of a channel."""

    view: View
    estimate: Excess | ShiftEstimate
    permuted: Permuted
    items: ItemCounts | None = None  # beside the excess of sets or labels
    can_pass: bool = True  # False for a shift of ranks, which only finds


@dataclass(frozen=True, slots=True)
class TestResult:
    """A test's result in each set of cases that is pooled. A shift is a share of its scale's range."""

    test: Test
    pooled: Pooled
    low: Floats
    high: Floats
    p: Floats | None  # not kept for single cases
    p_adjusted: Floats
    found: Bools  # significant, and not accepted as small
    passes: Bools  # enough runs, and every interval inside the tolerance
    accepted: Bools  # surely below `accept_below`
    item_bound: Floats | None = None  # of sets: the most that a single item may differ
    item: int | None = None  # the one that is significant where the excess is not


class TestFamily:
    """One result per test in `whole`, in `groups` and in `cases(...)`.

    `alpha` is the part of the budget that this look at the data may spend. Adjusted p-values are scaled so
    that they are always read against the whole budget.
    """

    def __init__(self, scans: Mapping[View, Scan], layout: Layout, settings: Settings, alpha: float) -> None:
        self._layout = layout
        self._settings = settings
        self._alpha = alpha
        self._tests = [
            Test(view, scan.excess, scan.permuted_excess, scan.items) for view, scan in scans.items()
        ]
        self._tests += [
            Test(view, scan.shift, scan.permuted_shift, can_pass=scan.items is None)
            for view, scan in scans.items()
            if scan.shift and scan.permuted_shift
        ]
        self.whole: list[TestResult] = []
        self.groups: list[TestResult] = []
        everything = np.zeros(layout.pairs, dtype=np.intp)
        largest = {view: scan.largest_item for view, scan in scans.items() if scan.largest_item}
        p_values = list(family_p_values([*(test.permuted for test in self._tests), *largest.values()]))
        of_items = dict(zip(largest, p_values[len(self._tests) :], strict=True))
        for test, (p, in_family) in zip(self._tests, p_values, strict=False):
            adjusted = self._for_this_look(in_family)
            whole = self._result(test, everything, p[:1], adjusted[:1])
            if test.items and test.view in largest:
                whole = _with_item(whole, largest[test.view], self._for_this_look(of_items[test.view][1]))
            self.whole.append(whole)
            self.groups.append(
                self._result(test, layout.scenario, p[1:], adjusted[1:])
                if layout.scenarios > 1
                else self.whole[-1]
            )

    def cases(self, groups: Bools) -> list[TestResult]:
        """Test the cases of the marked groups as one family. No case is surer than its group."""
        group = self._layout.scenario
        maximum = np.max([test.permuted.pair_maximum[groups].max(axis=0) for test in self._tests], axis=0)
        gate = np.min([result.p_adjusted for result in self.groups], axis=0)[group]
        only_case = np.bincount(group)[group] == 1
        results = []
        for test, parent in zip(self._tests, self.groups, strict=True):
            own = np.maximum(self._for_this_look(tail_share(maximum, test.permuted.pair_observed)), gate)
            adjusted = np.where(only_case, parent.p_adjusted[group], own)
            results.append(self._result(test, np.arange(len(group)), None, adjusted))
        return results

    def _for_this_look(self, p: Floats) -> Floats:
        return np.minimum(p * (self._settings.shared_by * ALPHA / self._alpha), 1)

    def _result(self, test: Test, pools: Ints, p: Floats | None, p_adjusted: Floats) -> TestResult:
        settings = self._settings
        pooled = pool(test.estimate, pools)
        if isinstance(test.estimate, Excess):
            low, high = gap_interval(test.estimate, pooled, self._alpha)
            tolerance = settings.tolerance
        else:
            low, high = shift_interval(test.estimate, pooled, self._alpha)
            tolerance = settings.shift_tolerance
        farthest, item_bound = np.maximum(-low, high), None
        accepted = farthest < (settings.accept_below or 0)
        if test.items and test.items.are_sets:
            item_bound = test.items.differences(pools).farthest(self._alpha)
            if accepted.any():  # a gap shrinks as sets grow, so it alone does not show a difference small
                moved = np.maximum(item_bound, test.items.swing(pools, self._alpha))
                accepted &= moved < (settings.accept_below or 0)
            farthest = np.maximum(farthest, item_bound)
        found = (p_adjusted <= ALPHA + ROUNDING) & ~accepted
        passes = (pooled.runs.min(axis=0) >= LEAST_RUNS_TO_PASS) & (
            (farthest <= tolerance) | (not test.can_pass)
        )
        if p is not None and found.any():
            # The exact test has ruled zero out, whatever an interval widened for sparse data allows.
            limit = limit_from_p(pooled.value, p, self._alpha)
            if isinstance(test.estimate, Excess):
                limit = np.sqrt(np.maximum(limit, 0))
            low = np.where(found & (limit > 0) & (low <= 0), limit, low)
            high = np.where(found & (limit < 0) & (high >= 0), limit, high)
        return TestResult(test, pooled, low, high, p, p_adjusted, found, passes, accepted, item_bound)


def _with_item(result: TestResult, largest: LargestItem, p_adjusted: Floats) -> TestResult:
    """Return a set's result for the whole study, joined with that of its largest single item."""
    found = (p_adjusted <= ALPHA + ROUNDING) & ~result.accepted
    return replace(
        result,
        p_adjusted=np.minimum(result.p_adjusted, p_adjusted),
        found=result.found | found,
        item=largest.strongest if found[0] and not result.found[0] else None,
    )


def gap_of(pooled: Pooled, index: int) -> float:
    """Return the root of a pooled excess, or 0 where the excess is below 0."""
    return math.pow(max(round(float(pooled.value[index]), 14), 0), 0.5)
