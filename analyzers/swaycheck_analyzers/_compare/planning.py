"""What a study of a given size can find, and the size that a pass needs.

Without an effect, a case's excess is close to v(χ² - 1) in each of its independent directions, where v is
the variance of the difference between the arms' means. With an effect the χ² is noncentral.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtri, betaincinv, chdtrc, chdtri, chndtrinc, ndtri

from swaycheck_analyzers._compare.outcomes import TestResult
from swaycheck_analyzers._compare.result import FreshStudy
from swaycheck_analyzers._compare.settings import ALPHA, LEAST_RUNS_TO_PASS, Settings
from swaycheck_analyzers._stats.estimates import Excess
from swaycheck_analyzers._stats.intervals import SKEW, null_deviation
from swaycheck_analyzers._stats.layout import LEAST_REPEATS, least_to_be_wide

POWER = 0.8
FIRST_REPEATS = 10  # enough to find a large effect
_LARGE_GAP = 0.9
_Z = float(ndtri(1 - ALPHA / 2))
_CHANNEL_FAILS = 0.05  # the chance, for the noisiest channel, of missing a pass at the planned size
_EVEN_ITEMS = 40


@dataclass(frozen=True, slots=True)
class _Noise:
    """One run's variance in a kind of channel, and the number of directions that share it."""

    variance: float
    directions: int


_LABEL = _Noise(0.25, 1)  # a coin toss: the noisiest yes/no decision
_SET = _Noise(0.375, 8)  # repeats at a Jaccard distance of 0.75
_NUMBER = _Noise(0.25**2, 1)  # a deviation of a quarter of the scale


@dataclass(frozen=True, slots=True)
class Power:
    """What to expect of an agent with nine channels, all observed and noisy."""

    detectable_set_gap: float | None  # found in 80% of studies; None where no gap is
    detectable_label_gap: float | None  # for a yes/no decision
    repeats_to_pass: int  # per arm of each case, for `invariant` in about 80% of studies without an effect
    # With one run of enough cases: the share of answers that may change, for a pass in 80% of studies.
    changes_to_pass: float | None = None


def plan_power(
    pairs: int, repeats: int, *, scenarios: int = 1, tolerance: float = 0.2, shift_tolerance: float = 0.1
) -> Power:
    """Return what a study of `pairs` cases in `scenarios` groups, with `repeats` per arm, can show."""
    critical = _critical_value(pairs, scenarios)
    needed = max(
        _repeats_for_gap(2 * _LABEL.variance, pairs, tolerance),
        _repeats_for_shift(2 * _NUMBER.variance, pairs, shift_tolerance),
        _repeats_for_item(pairs, tolerance),
        least_repeats(pairs, min(tolerance, shift_tolerance)),
    )
    return Power(
        _detectable(_SET, pairs, repeats, critical),
        _detectable(_LABEL, pairs, repeats, critical),
        math.ceil(needed),
        _changes_to_pass(pairs, tolerance) if repeats == 1 and pairs >= LEAST_RUNS_TO_PASS else None,
    )


def _changes_to_pass(pairs: int, tolerance: float) -> float | None:
    changes = np.arange(pairs)
    allowed = int((betaincinv(changes + 1, pairs - changes, 1 - ALPHA / 2) <= tolerance).sum()) - 1
    return round(float(bdtri(allowed, pairs, POWER)), 2) if allowed >= 0 else None


def fresh_study(
    results: Iterable[TestResult], pairs: int, settings: Settings, *, too_few_to_test: bool
) -> FreshStudy | None:
    """Return a size at which the open tests would pass if there is no effect, given the noise that was seen.

    An effect near the tolerance is found at about the same size. Where an interval was too wide although
    the noise allowed a pass, there may be a small effect, so the size is at least doubled. A large gap in
    runs that were too few to test is settled by far less than a pass needs.
    """
    needed = 0.0
    for result in results:
        pooled, estimate = result.pooled, result.test.estimate
        seen, repeats = int(pooled.pairs[0]), float(pooled.repeats[0])
        if result.passes[0] or not seen:
            continue
        if isinstance(estimate, Excess):
            if too_few_to_test and pooled.value[0] >= _LARGE_GAP**2:
                return FreshStudy(pairs=pairs, repeats=FIRST_REPEATS, runs=2 * pairs * FIRST_REPEATS)
            tolerance = settings.tolerance
            variance = float(null_deviation(estimate, pooled)[0]) * repeats * math.sqrt(seen / 2)
            if result.gap and result.gap.single[0]:  # as if all that changed were tosses of a coin
                variance = math.sqrt(float(result.gap.between[0]) / 2)
            for_noise = _repeats_for_gap(variance, seen, tolerance)
            if result.item_bound is not None and result.item_bound[0] > tolerance:
                for_noise = max(for_noise, _repeats_for_item(seen, tolerance))
        else:
            tolerance = settings.shift_tolerance
            variance = float(pooled.variance[0]) * repeats * seen
            for_noise = _repeats_for_shift(variance if variance < math.inf else 0, seen, tolerance)
        too_wide = max(-result.low[0], result.high[0]) > tolerance
        needed = max(needed, for_noise, least_repeats(seen, tolerance), 2 * repeats * too_wide)
    if not needed:
        return None
    size = math.ceil(round(needed, 6))
    return FreshStudy(pairs=pairs, repeats=size, runs=2 * pairs * size)


def least_repeats(pairs: int, tolerance: float) -> float:
    """Return the repeats that even an agent without noise needs, to rule out a rare behaviour."""
    unseen = math.log(ALPHA) / math.log(1 - tolerance / 2)  # its bound is up to twice its rate
    return max(max(LEAST_RUNS_TO_PASS, unseen) / pairs, LEAST_REPEATS + 1)


def _repeats_for_gap(variance: float, pairs: int, tolerance: float) -> float:
    """Return the repeats that bring a gap's interval inside the tolerance. `variance` is v for one repeat."""
    # The terms are the estimate, its margin and the allowance for skew.
    unlucky = float(chdtri(pairs, _CHANNEL_FAILS))
    upper_end = (
        (unlucky / pairs - 1) + 2 * _Z * math.sqrt(unlucky) / pairs + SKEW * math.sqrt(2 / pairs) / pairs
    )
    return variance * upper_end / tolerance**2


def _repeats_for_shift(variance: float, pairs: int, tolerance: float) -> float:
    return variance / pairs * float((_Z + ndtri(1 - _CHANNEL_FAILS / 2)) / tolerance) ** 2


def _repeats_for_item(pairs: int, tolerance: float) -> float:
    """Return the repeats that bound every item of a set, where some forty are each in half of the runs."""
    deviations = ndtri(1 - ALPHA) + ndtri(1 - _CHANNEL_FAILS / 2 / _EVEN_ITEMS)
    return 2 * _LABEL.variance / pairs * float(deviations / tolerance) ** 2


def _critical_value(pairs: int, scenarios: int) -> float:
    """Return the standardised statistic that the largest of a study's tests exceeds in 5% of studies."""
    statistics = np.arange(1, 30, 0.02)
    alarms = np.zeros_like(statistics)
    for count, size in [(1, pairs)] + [(scenarios, pairs / scenarios)] * (scenarios > 1):
        # Two shifts, three channels of one direction, and six of many.
        for tests, freedom in ((2, 1), (3, size), (6, size * _SET.directions)):
            alarms += count * tests * chdtrc(freedom, freedom + statistics * math.sqrt(2 * freedom))
    return float(statistics[min((alarms > ALPHA).sum(), len(statistics) - 1)])


def _detectable(noise: _Noise, pairs: int, repeats: int, critical: float) -> float | None:
    gaps = (_by_excess(noise, pairs, repeats, critical), _by_push(noise, pairs, repeats, critical))
    return min(filter(None, gaps), default=None)


def _by_push(noise: _Noise, pairs: int, repeats: int, critical: float) -> float | None:
    """Return the smallest push that is found in one label, or in one item that half of the runs hold."""
    if pairs < least_to_be_wide(repeats) or (noise is _SET and repeats >= LEAST_REPEATS):
        return None
    deviations = math.sqrt(1 + critical * math.sqrt(2)) + float(ndtri(POWER))
    gap = deviations * math.sqrt(2 * _LABEL.variance / (pairs * repeats))
    return None if gap > 1 else max(round(gap, 2), 0.01)


def _by_excess(noise: _Noise, pairs: int, repeats: int, critical: float) -> float | None:
    if repeats < LEAST_REPEATS:
        return None
    freedom = pairs * noise.directions
    noncentrality = float(chndtrinc(freedom + critical * math.sqrt(2 * freedom), freedom, 1 - POWER))
    gap = math.sqrt(noncentrality * 2 * noise.variance / (repeats * freedom))
    too_few_arrangements = math.comb(2 * min(repeats, 10), min(repeats, 10)) ** min(pairs, 10) < 200
    return None if gap > 1 or too_few_arrangements else round(gap, 2)
