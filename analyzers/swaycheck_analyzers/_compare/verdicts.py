"""From the results of the tests to a verdict for each channel, group and case."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np
from scipy.special import betainc, stdtrit

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._compare.conditions import Conditions, Verdict, conditions_of, verdict_of
from swaycheck_analyzers._compare.measures import Measured
from swaycheck_analyzers._compare.outcomes import TestFamily, TestResult, gap_of
from swaycheck_analyzers._compare.result import (
    CaseResult,
    ChannelResult,
    GroupResult,
    Interval,
    Mean,
    Shift,
    leading_number,
)
from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._compare.scales import SHARES, shared_scale
from swaycheck_analyzers._compare.settings import ALPHA, LEAST_RUNS_TO_PASS, SATURATED
from swaycheck_analyzers._compare.terms import Channel, Scale
from swaycheck_analyzers._compare.visibility import channel_notices
from swaycheck_analyzers._stats.distances import Sets
from swaycheck_analyzers._stats.estimates import Excess, ShiftEstimate
from swaycheck_analyzers._stats.layout import LEAST_REPEATS, Floats, Ints

_MANY_CASES = 20  # fewer say too little of such cases in general
_LEAST_RUNS_TO_SATURATE = 10  # in one group: fewer may share nothing by chance
# The chances that an unswayed agent's pass is withheld for one group: by its conclusions, and by the rest.
_DOUBT_IN_CONCLUSIONS, _DOUBT_IN_OTHERS = 0.1, 0.01

_Means = tuple[Mean | None, Mean | None]


def judge(channels: Iterable[ChannelResult], notices: Iterable[Notice]) -> tuple[Verdict, Conditions]:
    """Return the verdict over several channels, and the conditions that it rests on."""
    verdicts = {channel.verdict for channel in channels} - {"not_observed"}
    conditions = conditions_of(notices, within_tolerance=verdicts == {"invariant"})
    return verdict_of(conditions, differs="diverges" in verdicts), conditions


def first_divergence(channels: Mapping[str, ChannelResult]) -> str | None:
    return next((name for name, channel in channels.items() if channel.verdict == "diverges"), None)


def is_saturated(excess: Excess, group: Ints) -> bool:
    """Return whether repeats have almost nothing in common, overall or in any sizeable group."""
    present = excess.runs.min(axis=0) >= LEAST_REPEATS
    if not present.any():
        return False
    within = np.bincount(group, excess.within) / np.maximum(np.bincount(group, present), 1)
    sizeable = np.bincount(group, excess.runs.min(axis=0) * present) >= _LEAST_RUNS_TO_SATURATE
    return bool(excess.within[present].mean() > SATURATED or (within[sizeable] > SATURATED).any())


class Verdicts:
    """Turns the tests' results into the records of a comparison."""

    def __init__(
        self, sample: Sample, measured: Mapping[str, Measured], tests: TestFamily, saturated: Collection[str]
    ) -> None:
        self._sample = sample
        self._tests = tests
        self._saturated = saturated
        self._measured = measured
        self._has_paraphrases = bool((sample.layout.paraphrase >= 0).any())
        self._observed = {
            name: sample.layout.totals(one.measure.codes >= 0) for name, one in measured.items()
        }

    def whole(self) -> dict[str, ChannelResult]:
        """Judge each channel over all cases. It also diverges if it does in one group alone."""
        sample = self._sample
        channels = self._channels(self._tests.whole, 0, slice(None))
        for name, channel in channels.items():
            if channel.p_adjusted is None:
                continue
            local = [result for result in self._tests.groups if result.test.view.channel == name]
            least = min(channel.p_adjusted, *(float(result.p_adjusted.min()) for result in local))
            channels[name] = replace(channel, p_adjusted=least)
            found = np.flatnonzero(np.any([result.found for result in local], axis=0))
            if channel.verdict != "diverges" and len(found):
                reason = (
                    f"It diverges in {some(map(sample.group_name, found.tolist()))}, though the average over "
                    f"all {sample.settings.nouns.group}s does not show it."
                )
                channels[name] = replace(channels[name], verdict="diverges", reason=reason)
            elif channel.verdict == "invariant" and (doubts := self._doubts(channel.channel, local[:2])):
                reason = f"It may differ by more than the tolerance in {some(doubts)}."
                channels[name] = replace(channels[name], verdict="inconclusive", reason=reason, doubts=doubts)
        return channels

    def _doubts(self, channel: Channel, results: list[TestResult]) -> tuple[str, ...]:
        """Return the groups whose net difference is beyond the tolerance, and hard to put down to chance."""
        sample, excess, last = self._sample, results[0].test, results[-1]
        if sample.layout.scenarios < 2:
            return ()
        if excess.items:
            p = excess.items.differences(sample.layout.scenario).least_p_beyond(sample.settings.tolerance)
        elif isinstance(last.test.estimate, ShiftEstimate) and last.p is not None:
            p = np.where(np.abs(last.pooled.value) > sample.settings.shift_tolerance, last.p, 1)
        else:
            p = np.ones(sample.layout.scenarios)
        if (gap := results[0].gap) and gap.single.any():  # the binomial chance of so many changes
            count = gap.single * gap.pooled.pairs
            changes = gap.changed * count
            beyond = betainc(changes, count - changes + 1, self._change_tolerance(results[0]))
            p = np.where(changes > 0, np.minimum(p, beyond), p)
        decides = channel.part == "conclusion"
        varied = (one.channel for one in self._measured.values() if one.measure.codes.max() > 0)
        peers = max(sum((one.part == "conclusion") == decides for one in varied), 1)
        alpha = (_DOUBT_IN_CONCLUSIONS if decides else _DOUBT_IN_OTHERS) / peers / sample.layout.scenarios
        return tuple(map(sample.group_name, np.flatnonzero(p <= alpha).tolist()))

    def _change_tolerance(self, result: TestResult) -> float:
        settings = self._sample.settings
        return min(settings.tolerance, settings.shift_tolerance if result.test.of_numbers else 1)

    def groups(
        self, notices: Iterable[Notice], whole: Mapping[str, ChannelResult]
    ) -> tuple[GroupResult, ...]:
        """Judge each group, and the single cases of those that diverge, under the study's warnings."""
        notices = [notice for notice in notices if notice.against and notice.code != "unsettled"]
        sample, layout = self._sample, self._sample.layout
        found = np.any([result.found for result in self._tests.groups], axis=0)
        by_case = self._tests.cases(found) if found.any() else []
        means = self._means()
        starts = np.searchsorted(layout.scenario, np.arange(layout.scenarios + 1))
        groups, doubts = [], {name: set(result.doubts) for name, result in whole.items()}
        for index in range(layout.scenarios):
            start, end = starts[index : index + 2]
            channels = self._channels(self._tests.groups, index, slice(start, end))
            channels |= {
                name: replace(channels[name], verdict="inconclusive", reason=result.reason)
                for name, result in whole.items()
                if sample.group_name(index) in doubts[name]
            }
            observed = (one.channel for one in channels.values() if one.verdict != "not_observed")
            own = [*notices, *channel_notices(observed, sample.settings, ())]
            verdict, _ = judge(channels.values(), own)
            tested = by_case if verdict == "diverges" else []
            cases = [self._case(at, tested, means[at], bool(own)) for at in range(start, end)]
            cases.sort(key=lambda case: (case.level is None, case.level or 0, case.name))
            groups.append(
                GroupResult(
                    name=sample.group_name(index),
                    verdict=verdict,
                    first_divergence=first_divergence(channels) if verdict == "diverges" else None,
                    channels=channels,
                    cases=tuple(cases),
                )
            )
        return tuple(groups)

    def _channels(self, results: list[TestResult], pool: int, cases: slice) -> dict[str, ChannelResult]:
        channels = {}
        for channel in self._sample.channels:
            name = channel.name
            first, second = self._observed[name][:, cases].sum(axis=1)
            found = ChannelResult(channel=channel, verdict="not_observed", observed=(int(first), int(second)))
            if own := [one for one in results if one.test.view.channel == name and one.pooled.pairs[pool]]:
                found = self._with_figures(found, own, pool, cases)
            elif first or second:
                noun = self._sample.settings.nouns.case
                runs = "both arms" if self._sample.wide else f"at least {LEAST_REPEATS} runs of each arm"
                reason = f"No {noun} shows it in {runs}."
                found = replace(found, verdict="inconclusive", reason=reason)
            channels[name] = found
        return channels

    def _with_figures(
        self, found: ChannelResult, results: list[TestResult], pool: int, cases: slice
    ) -> ChannelResult:
        main = results[0]
        assert main.gap
        assert main.p is not None
        verdict, reason = self._judge(found.channel, results, pool)
        return replace(
            found,
            verdict=verdict,
            between=float(main.gap.between[pool]),
            within=float(main.gap.within[pool]) if main.gap.single[pool] < 1 else None,
            gap=gap_of(main.pooled, pool),
            gap_ci=(float(main.low[pool]), float(main.high[pool])),
            p=float(main.p[pool]),
            p_adjusted=min(float(result.p_adjusted[pool]) for result in results),
            tolerance=self._sample.settings.tolerance,
            shift=self._shift(results[-1], pool, cases),
            reason=reason,
        )

    def _judge(self, channel: Channel, results: list[TestResult], pool: int) -> tuple[Verdict, str | None]:
        """Return one channel's verdict and any reason for it. The first result is that of the excess."""
        main, change = results[0], self._sample.settings.nouns.change
        if found := [result.test.view.by for result in results if result.found[pool]]:
            reason = f"The {channel.items} differ by {' and by '.join(found)}." if all(found) else None
            return "diverges", reason or self._beyond_the_gap(channel, results, pool)
        if channel.name in self._saturated:
            reason = f"Repeats of one {change} share almost nothing, which would hide a difference."
            return "inconclusive", reason
        accepted = any(result.p_adjusted[pool] <= ALPHA for result in results)
        reason = "The difference is real, but smaller than `accept_below`." if accepted else None
        if all(result.passes[pool] for result in results):
            return "invariant", reason
        if reason is None and main.low[pool] > 0 and self._has_paraphrases:
            reason = f"These {change}s differ, but not clearly more than paraphrases of one arm do."
        if reason is None and main.pooled.runs[:, pool].min() < LEAST_RUNS_TO_PASS:
            reason = f"A pass needs at least {LEAST_RUNS_TO_PASS} runs per arm."
        reason = reason or self._too_changeable(main, pool)
        bound, tolerance = main.item_bound, self._sample.settings.tolerance
        if reason is None and bound is not None and bound[pool] > tolerance >= main.high[pool]:
            reason = f"One of the {channel.items} may be in {bound[pool]:.0%} more of one arm's runs."
        return "inconclusive", reason

    def _too_changeable(self, main: TestResult, pool: int) -> str | None:
        """Say how much changed in the cases without repeats, if that stands in the way of a pass."""
        assert main.gap
        changed, most = main.gap.changed[pool], main.gap.most_changed[pool]
        tolerance, noun = self._change_tolerance(main), self._sample.settings.nouns.case
        if most <= tolerance or not changed:
            return None
        size = (
            f"by {changed:.0%} of its scale on average"
            if main.test.of_numbers
            else f"in {changed:.0%} of them"
        )
        return (
            f"Where {noun}s were run once, it changed {size} (up to {most:.0%}; a pass allows "
            f"{tolerance:.0%}). Only repeats can tell whether that is noise or sway."
        )

    def _beyond_the_gap(self, channel: Channel, results: list[TestResult], pool: int) -> str | None:
        """Say what diverges, where that is not the gap beside the verdict."""
        main, measured = results[0], self._measured[channel.name]
        if main.item is not None and main.test.items and isinstance(measured.measure, Sets):
            differences = main.test.items.differences(np.zeros(len(self._sample.cases), dtype=np.intp))
            (value,) = differences.value[differences.item == main.item]
            item = measured.measure.items[main.item]
            return (
                f"The difference was found in one of its {channel.items}: "
                f"{some([measured.refined.spellings.get(item, item)])} is in {100 * abs(value):.0f} more of "
                f"every 100 runs under {some([self._sample.arms[int(value < 0)]])}."
            )
        if main.low[pool] > 0:
            return None
        is_shift = not self._sample.wide or (results[-1].means and results[-1].found[pool])
        return f"The difference was found {'in its shift' if is_shift else 'as a push in one direction'}."

    def _shift(self, result: TestResult, pool: int, cases: slice) -> Shift | None:
        if not result.means or result.p is None:
            return None
        channel = self._measured[result.test.view.channel].channel
        scale = shared_scale(
            case.scales.get(channel.name, channel.scale) for case in self._sample.cases[cases]
        )
        low, width = scale[0], scale[1] - scale[0]
        first, second = (low + width * float(arm[pool]) for arm in result.means)
        return Shift(
            value=width * float(result.pooled.value[pool]),
            ci=(width * float(result.low[pool]), width * float(result.high[pool])),
            p=float(result.p[pool]),
            p_adjusted=float(result.p_adjusted[pool]),
            tolerance=width * self._sample.settings.shift_tolerance if result.test.can_pass else None,
            means=(first, second),
            scale=scale,
        )

    def _case(self, index: int, results: list[TestResult], means: _Means, barred: bool) -> CaseResult:
        runs = self._sample.cases[index]
        first, second = map(len, runs.finished)
        case = CaseResult(
            name=runs.case.name, level=runs.case.level, verdict=None, runs=(first, second), means=means
        )
        own = [result for result in results if result.pooled.pairs[index]]
        if not own:
            return case
        found = {result.test.view.channel for result in own if result.found[index]}
        passes = not barred and not self._saturated and all(result.passes[index] for result in own)
        return replace(
            case,
            verdict="diverges" if found else "invariant" if passes else "inconclusive",
            diverging=tuple(channel.name for channel in self._sample.channels if channel.name in found),
            p_adjusted=min(float(result.p_adjusted[index]) for result in own),
        )

    def _means(self) -> list[_Means]:
        """Return each case's means of the leading number, with Student's interval."""
        cases = self._sample.cases
        name = leading_number(one for one in self._sample.channels if self._observed[one.name].any())
        estimates = (result.test.estimate for result in self._tests.whole if result.test.view.channel == name)
        shift = next((estimate for estimate in estimates if isinstance(estimate, ShiftEstimate)), None)
        if name is None or shift is None:
            return [(None, None)] * len(cases)
        margins = stdtrit(np.maximum(shift.runs - 1, 1), 1 - ALPHA / 2) * np.sqrt(
            np.nan_to_num(shift.variance)
        )
        figures = np.stack([shift.means, margins, shift.runs], axis=2)
        scales = (case.scales.get(name, SHARES) for case in cases)
        return [
            (_mean(first, scale), _mean(second, scale))
            for first, second, scale in zip(*figures, scales, strict=True)
        ]


def _in_general(result: TestResult, pool: int, width: float = 1) -> Interval | None:
    """Return the interval for such cases in general, if there are many."""
    low, high = (width * float(limit[pool]) for limit in result.general)
    return (low, high) if result.pooled.pairs[pool] >= _MANY_CASES else None


def _mean(figures: Floats, scale: Scale) -> Mean | None:
    share, margin, runs = figures.tolist()
    low, high = scale
    value, width = low + share * (high - low), margin * (high - low)
    # Equal values give no measure of their own uncertainty.
    bounds = (max(value - width, low), min(value + width, high)) if margin > 1e-12 else None
    return Mean(value=value, ci=bounds, runs=int(runs)) if runs else None
