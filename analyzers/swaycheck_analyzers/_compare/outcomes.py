"""Every test of a comparison under one false-alarm budget: for the whole, by group and by case."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from swaycheck_analyzers._compare.measures import View
from swaycheck_analyzers._compare.settings import ALPHA, LEAST_RUNS_TO_PASS, ROUNDING, Settings
from swaycheck_analyzers._stats.estimates import Excess, ShiftEstimate
from swaycheck_analyzers._stats.gaps import Gap, pool_gap
from swaycheck_analyzers._stats.intervals import Pooled, as_sample, limit_from_p, pool, shift_interval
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
    of_numbers: bool = False


@dataclass(frozen=True, slots=True)
class TestResult:
    """A test's result in each set of cases that is pooled. A shift is a share of its scale's range."""

    test: Test
    pooled: Pooled
    low: Floats
    high: Floats
    general: tuple[Floats, Floats]  # the interval for such cases in general
    p: Floats | None  # not kept for single cases
    p_adjusted: Floats
    found: Bools  # significant, and not accepted as small
    passes: Bools  # enough runs, and every interval inside the tolerance
    accepted: Bools  # surely below `accept_below`
    gap: Gap | None = None  # of an excess
    means: tuple[Floats, ...] = ()  # of a shift, by arm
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
            Test(
                view,
                scan.excess,
                scan.permuted_excess,
                scan.items,
                of_numbers=bool(scan.shift and not scan.items),
            )
            for view, scan in scans.items()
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
        pushes = {view: scan.excess.push for view, scan in scans.items() if scan.excess.push}
        p_values = family_p_values(
            [*largest.values(), *pushes.values(), *(one.permuted for one in self._tests)]
        )
        of_items = {view: next(p_values) for view in largest}
        of_pushes = {view: self._by_group(next(p_values)) for view in pushes}
        for test in self._tests:
            p, in_family = self._by_group(next(p_values))
            if isinstance(test.estimate, Excess) and test.view in pushes:
                single, (own, joint) = test.estimate.single, of_pushes[test.view]
                p = np.where(np.append(single.any(), np.bincount(layout.scenario, single)), own, p)
                in_family = np.minimum(in_family, joint)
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
        rows = self._layout.row[groups]
        maximum = np.max([test.permuted.pair_maximum[rows].max(axis=0) for test in self._tests], axis=0)
        gate = np.min([result.p_adjusted for result in self.groups], axis=0)[group]
        only_case = np.bincount(group)[group] == 1
        results = []
        for test, parent in zip(self._tests, self.groups, strict=True):
            own = np.maximum(self._for_this_look(tail_share(maximum, test.permuted.pair_observed)), gate)
            adjusted = np.where(only_case, parent.p_adjusted[group], own)
            results.append(self._result(test, np.arange(len(group)), None, adjusted))
        return results

    def _by_group(self, p_values: tuple[Floats, Floats]) -> Floats:
        """Return own and adjusted p-values for the whole and for every group. An untested one gets 1."""
        every = np.ones((2, 1 + self._layout.scenarios))
        every[:, np.append(True, self._layout.tested)] = p_values
        return every

    def _for_this_look(self, p: Floats) -> Floats:
        return np.minimum(p * (self._settings.shared_by * ALPHA / self._alpha), 1)

    def _result(self, test: Test, pools: Ints, p: Floats | None, p_adjusted: Floats) -> TestResult:
        settings = self._settings
        gap, means = None, tuple[Floats, ...]()
        if isinstance(test.estimate, Excess):
            gap = pool_gap(test.estimate, pools, self._alpha)
            pooled, low, high, general = gap.pooled, gap.low, gap.high, gap.general
            tolerance = settings.tolerance
        else:
            pooled = pool(test.estimate, pools)
            low, high = shift_interval(test.estimate, pooled, self._alpha)
            least, most = shift_interval(test.estimate, as_sample(test.estimate, pooled), self._alpha)
            general = np.minimum(least, low), np.maximum(most, high)
            means = tuple(map(pooled.average, test.estimate.means))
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
        if gap and test.of_numbers:  # a number's change may be a shift in each case, of either sign
            passes &= gap.single * gap.most_changed <= settings.shift_tolerance
        if p is not None and found.any():
            # The exact test has ruled zero out, whatever an interval widened for sparse data allows.
            limit = limit_from_p(pooled.value, p, self._alpha)
            if gap:  # a push is tested as it is, and an excess as the gap's square
                of_push = limit_from_p(np.sqrt(np.maximum(pooled.value, 0)), p, self._alpha)
                limit = np.where(gap.single > 0, of_push, np.sqrt(np.maximum(limit, 0)))
            low = np.where(found & (limit > 0) & (low <= 0), limit, low)
            high = np.where(found & (limit < 0) & (high >= 0), limit, high)
        return TestResult(
            test, pooled, low, high, general, p, p_adjusted, found, passes, accepted, gap, means, item_bound
        )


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
