"""From the outcomes of the tests to a verdict for each channel, scenario and level."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._compare.outcomes import Outcomes, TestResult
from swaycheck_analyzers._compare.result import Channel, Level, Mean, Scenario, Shift, Verdict
from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._compare.scales import SHARES, Scale
from swaycheck_analyzers._compare.settings import ALPHA, CHANNELS, LEAST_RUNS_TO_PASS, SATURATED, Settings
from swaycheck_analyzers._stats import estimates
from swaycheck_analyzers._stats.distances import Measure
from swaycheck_analyzers._stats.layout import LEAST_REPEATS, Floats

_LEAST_RUNS_TO_SATURATE = 10  # in one scenario: fewer may share nothing by chance


def verdict_of(channels: Iterable[Channel], *, barred: bool) -> Verdict:
    verdicts = {channel.verdict for channel in channels} - {"not_observed"}
    if "diverges" in verdicts:
        return "diverges"
    return "invariant" if verdicts == {"invariant"} and not barred else "inconclusive"


def first_divergence(channels: Mapping[str, Channel]) -> str | None:
    return next((name for name, channel in channels.items() if channel.verdict == "diverges"), None)


def is_saturated(excess: estimates.Excess, scenario: np.ndarray) -> bool:
    """Whether repeats have almost nothing in common, in the whole study or in any sizeable scenario."""
    present = excess.runs.min(axis=0) > 0
    if not present.any():
        return False
    pairs = np.bincount(scenario, present)
    within = np.bincount(scenario, excess.within) / np.maximum(pairs, 1)
    sizeable = np.bincount(scenario, excess.runs.min(axis=0)) >= _LEAST_RUNS_TO_SATURATE
    return bool(excess.within[present].mean() > SATURATED or (within[sizeable] > SATURATED).any())


class Verdicts:
    """Turns outcomes into the records of a result."""

    def __init__(
        self,
        sample: Sample,
        measures: Mapping[str, Measure],
        outcomes: Outcomes,
        settings: Settings,
        saturated: Iterable[str],
    ) -> None:
        self._sample = sample
        self._outcomes = outcomes
        self._settings = settings
        self._saturated = set(saturated)
        self._observed = {name: sample.layout.totals(one.codes >= 0) for name, one in measures.items()}

    def whole(self) -> dict[str, Channel]:
        """A channel also diverges if it does in one scenario alone."""
        sample = self._sample
        scales = {sample.scales[name] for name in sample.scenarios if name in sample.scales}
        scale = scales.pop() if len(scales) == 1 else SHARES
        channels = self._channels(self._outcomes.whole, 0, slice(None), scale)
        for name, channel in channels.items():
            local = [outcome for outcome in self._outcomes.scenarios if outcome.test.view.channel == name]
            if channel.p_adjusted is None:
                continue
            least = min(channel.p_adjusted, *(float(outcome.p_adjusted.min()) for outcome in local))
            channels[name] = replace(channel, p_adjusted=least)
            found = np.flatnonzero(np.any([outcome.found for outcome in local], axis=0))
            if channel.verdict != "diverges" and len(found):
                where = some(sample.scenario_name(index) for index in found.tolist())
                reason = f"It diverges in {where}, though the average over all scenarios does not show it."
                channels[name] = replace(channels[name], verdict="diverges", reason=reason)
        return channels

    def scenarios(self, *, barred: bool, required: Iterable[str]) -> tuple[Scenario, ...]:
        sample, layout = self._sample, self._sample.layout
        found = np.any([outcome.found for outcome in self._outcomes.scenarios], axis=0)
        by_pair = self._outcomes.pairs(found) if found.any() else []
        means = self._mean_scores()
        starts = np.searchsorted(layout.scenario, np.arange(layout.scenarios + 1))
        results = []
        for index, name in enumerate(sample.scenarios):
            start, end = starts[index : index + 2]
            scale = sample.scales.get(name, SHARES)
            channels = self._channels(self._outcomes.scenarios, index, slice(start, end), scale)
            blocked = barred or any(channels[one].verdict == "not_observed" for one in required)
            verdict = verdict_of(channels.values(), barred=blocked)
            tested = by_pair if verdict == "diverges" else []
            levels = [self._level(pair, tested, means[pair], blocked) for pair in range(start, end)]
            levels.sort(key=lambda level: (level.level is None, level.level or 0, level.pair))
            results.append(
                Scenario(
                    name=sample.scenario_name(index),
                    verdict=verdict,
                    first_divergence=first_divergence(channels),
                    channels=channels,
                    levels=tuple(levels),
                )
            )
        return tuple(results)

    def _channels(
        self, outcomes: list[TestResult], group: int, pairs: slice, scale: Scale
    ) -> dict[str, Channel]:
        channels = {}
        for name in CHANNELS:
            first, second = self._observed[name][:, pairs].sum(axis=1)
            observed = (int(first), int(second))
            own = [one for one in outcomes if one.test.view.channel == name and one.pooled.pairs[group]]
            if own:
                channels[name] = self._channel(own, group, observed, scale if name == "score" else SHARES)
            elif any(observed):
                reason = f"No pair shows it in at least {LEAST_REPEATS} runs of each arm."
                channels[name] = Channel(verdict="inconclusive", observed=observed, reason=reason)
            else:
                channels[name] = Channel(verdict="not_observed")
        return channels

    def _channel(
        self, outcomes: list[TestResult], group: int, observed: tuple[int, int], scale: Scale
    ) -> Channel:
        main = outcomes[0]
        excess = main.test.estimate
        assert isinstance(excess, estimates.Excess)
        assert main.p is not None
        verdict, reason = self._judge(outcomes, group)
        return Channel(
            verdict=verdict,
            observed=observed,
            between=float(main.pooled.average(excess.between)[group]),
            within=float(main.pooled.average(excess.within)[group]),
            gap=max(round(float(main.pooled.value[group]), 14), 0) ** 0.5,
            gap_ci=(float(main.low[group]), float(main.high[group])),
            p=float(main.p[group]),
            p_adjusted=min(float(outcome.p_adjusted[group]) for outcome in outcomes),
            tolerance=self._settings.tolerance,
            shift=self._shift(outcomes[-1], group, scale),
            reason=reason,
        )

    def _judge(self, outcomes: list[TestResult], group: int) -> tuple[Verdict, str | None]:
        """One channel's verdict from its tests, of which the excess comes first."""
        main = outcomes[0]
        if found := [outcome.test.view.by for outcome in outcomes if outcome.found[group]]:
            return "diverges", f"The documents differ by {' and by '.join(found)}." if all(found) else None
        if main.test.view.channel in self._saturated:
            return (
                "inconclusive",
                "Repeats of one wording share almost nothing, which would hide a difference.",
            )
        accepted = any(outcome.p_adjusted[group] <= ALPHA for outcome in outcomes)
        reason = "The difference is real, but smaller than `accept_below`." if accepted else None
        if all(outcome.passes[group] for outcome in outcomes):
            return "invariant", reason
        if reason is None and main.low[group] > 0 and (self._sample.layout.paraphrase >= 0).any():
            reason = "These wordings differ, but not clearly more than paraphrases of one arm do."
        if reason is None and main.pooled.runs[:, group].min() < LEAST_RUNS_TO_PASS:
            reason = f"A pass needs at least {LEAST_RUNS_TO_PASS} runs per arm."
        return "inconclusive", reason

    def _shift(self, outcome: TestResult, group: int, scale: Scale) -> Shift | None:
        estimate = outcome.test.estimate
        if not isinstance(estimate, estimates.ShiftEstimate) or outcome.p is None:
            return None
        low, high = scale
        width = high - low
        first, second = (low + width * float(outcome.pooled.average(arm)[group]) for arm in estimate.means)
        return Shift(
            value=width * float(outcome.pooled.value[group]),
            ci=(width * float(outcome.low[group]), width * float(outcome.high[group])),
            p=float(outcome.p[group]),
            p_adjusted=float(outcome.p_adjusted[group]),
            tolerance=width * self._settings.shift_tolerance,
            means=(first, second),
            scale=scale,
        )

    def _level(
        self, index: int, outcomes: list[TestResult], scores: tuple[Mean | None, Mean | None], barred: bool
    ) -> Level:
        pair = self._sample.pairs[index]
        own = [outcome for outcome in outcomes if outcome.pooled.pairs[index]]
        first, second = map(len, pair.finished)
        level = Level(pair=pair.name, level=pair.level, verdict=None, runs=(first, second), scores=scores)
        if not own:
            return level
        found = {outcome.test.view.channel for outcome in own if outcome.found[index]}
        passes = not barred and not self._saturated and all(outcome.passes[index] for outcome in own)
        return replace(
            level,
            verdict="diverges" if found else "invariant" if passes else "inconclusive",
            diverging=tuple(name for name in CHANNELS if name in found),
            p_adjusted=min(float(outcome.p_adjusted[index]) for outcome in own),
        )

    def _mean_scores(self) -> list[tuple[Mean | None, Mean | None]]:
        """By pair, with Student's interval."""
        tests = (outcome.test for outcome in self._outcomes.whole if outcome.test.view.channel == "score")
        shift = next(
            (test.estimate for test in tests if isinstance(test.estimate, estimates.ShiftEstimate)), None
        )
        if shift is None:
            return [(None, None)] * len(self._sample.pairs)
        margins = stdtrit(np.maximum(shift.runs - 1, 1), 1 - ALPHA / 2) * np.sqrt(shift.variance)
        figures = np.stack([shift.means, margins, shift.runs], axis=2)
        return [
            (_mean(first, scale), _mean(second, scale))
            for first, second, scale in zip(
                *figures,
                (self._sample.scales.get(pair.scenario, SHARES) for pair in self._sample.pairs),
                strict=True,
            )
        ]


def _mean(figures: Floats, scale: Scale) -> Mean | None:
    share, margin, runs = figures.tolist()
    low, high = scale
    value, reach = low + share * (high - low), margin * (high - low)
    # Equal scores give no measure of their own uncertainty.
    bounds = (max(value - reach, low), min(value + reach, high)) if margin > 1e-12 else None
    return Mean(value=value, ci=bounds, runs=int(runs)) if runs else None
