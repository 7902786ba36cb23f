"""Whether an arm moves the agent more than every placebo does.

Two contrasts share their control's runs, so their errors go together. The difference of their excesses is
therefore jackknifed over the runs of all three arms, in the cases that both have. An arm must beat every
placebo, which needs no correction for their number (Berger's intersection-union test).
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from swaycheck_analyzers._compare.measures import measure_channels
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._compare.sample import TooFewRunsError, group_by_case, take_sample
from swaycheck_analyzers._compare.settings import Settings
from swaycheck_analyzers._compare.terms import Channel, Contrast, Observation
from swaycheck_analyzers._stats.estimates import Estimate
from swaycheck_analyzers._stats.intervals import pool
from swaycheck_analyzers._stats.layout import Floats

_MOST_RUNS = 500  # of one arm in one case
_DISTANCES = 1_000_000  # that are held at once
_LEAST_FOR_VARIANCE = 3  # runs of an arm


@dataclass(frozen=True, slots=True)
class _CaseExcess:
    """One case's excess, and each run's part in its error. Their squares sum to the jackknife variance."""

    value: float
    own: list[float]
    control: dict[int, float]  # by the run's identity


_ByCase = dict[tuple[str | None, str | None], _CaseExcess]


class Placebos:
    """The runs of each placebo's contrast, measured when a channel is first asked for."""

    def __init__(self, runs: Mapping[Contrast, Sequence[Observation]], settings: Settings) -> None:
        self._runs = runs
        self._settings = settings
        self._measured: dict[tuple[Contrast, str], _ByCase] = {}

    def are_exceeded(
        self, contrast: Contrast, comparison: Comparison, runs: Sequence[Observation]
    ) -> bool | None:
        """Return whether a diverging channel's gap is surely beyond every placebo's. None: there is none."""
        if not self._runs or contrast.role != "verdict":
            return None
        if comparison.verdict != "diverges":
            return False
        alpha = comparison.alpha / self._settings.shared_by / len(comparison.differing)
        for channel in (comparison.channels[name].channel for name in comparison.differing):
            own = _excesses(runs, contrast, channel, self._settings)
            if all(_is_larger(own, self._of(placebo, channel), alpha) for placebo in self._runs):
                return True
        return False

    def _of(self, placebo: Contrast, channel: Channel) -> _ByCase:
        key = placebo, channel.name
        if key not in self._measured:
            self._measured[key] = _excesses(self._runs[placebo], placebo, channel, self._settings)
        return self._measured[key]


def _excesses(
    runs: Sequence[Observation], contrast: Contrast, channel: Channel, settings: Settings
) -> _ByCase:
    try:
        sample = take_sample(group_by_case(runs, contrast, [channel], settings))
    except TooFewRunsError:
        return {}
    measure = measure_channels(sample)[channel.name].tested
    seen, start = (measure.codes >= 0).tolist(), 0
    by_size = defaultdict(list)
    for case in sample.cases:
        arms = []
        for arm in case.finished:
            places = [at for at in range(start, start + len(arm)) if seen[at]]
            arms.append(places[:: len(places) // _MOST_RUNS + 1])
            start += len(arm)
        if all(arms):
            by_size[len(arms[0]), len(arms[1])].append((case, arms[0] + arms[1]))
    found = {}
    for (first, second), cases in by_size.items():
        step = _DISTANCES // (first + second) ** 2 + 1
        for batch in (cases[at : at + step] for at in range(0, len(cases), step)):
            distances = measure.distances(measure.codes[np.array([places for _, places in batch])])
            if channel.distance == "number":  # in its own units, since an undeclared scale is one contrast's
                distances *= np.diff([case.scales.get(channel.name, (0, 1)) for case, _ in batch])[:, :, None]
            values, parts = _jackknife(distances, first)
            for (case, places), value, part in zip(batch, values.tolist(), parts.tolist(), strict=True):
                control = (id(sample.observations[at]) for at in places[first:])
                found[case.case.group, case.case.id] = _CaseExcess(
                    value, part[:first], dict(zip(control, part[first:], strict=True))
                )
    return found


def _jackknife(distances: Floats, first: int) -> tuple[Floats, Floats]:
    """Return each case's excess and its runs' parts. The `first` runs are those of the first arm."""
    arms = slice(first), slice(first, None)
    values, parts = distances[:, arms[0], arms[1]].mean(axis=(1, 2)), []
    for own, other in (arms, arms[::-1]):
        inside = distances[:, own, own].sum(axis=2)
        runs = inside.shape[1]
        values -= inside.sum(axis=1) / max(2 * runs * (runs - 1), 1)
        pull = distances[:, own, other].mean(axis=2) - inside / max(runs - 2, 1)
        parts.append((pull - pull.mean(axis=1, keepdims=True)) / np.sqrt(max(runs * (runs - 1), 1)))
    return values, np.hstack(parts)


def _is_larger(arm: _ByCase, placebo: _ByCase, alpha: float) -> bool:
    """Return whether the arm's excess is surely the larger, on average over the cases of both."""
    rows = []
    for one, other in ((one, placebo[case]) for case, one in arm.items() if case in placebo):
        control = [part - other.control.get(run, 0) for run, part in one.control.items()]
        control += [part for run, part in other.control.items() if run not in one.control]
        sides = one.own, other.own, control
        squares = (sum(part**2 for part in side) for side in sides)
        rows.append((one.value - other.value, *squares, *map(len, sides)))
    if not rows:
        return False
    (value,), variance, runs = np.split(np.array(rows).T, [1, 4])
    variance[runs < _LEAST_FOR_VARIANCE] = np.nan  # `pool` then takes the variance across cases
    estimate = Estimate(value=value, variance=variance, runs=runs, varied=runs)
    pooled = pool(estimate, np.zeros(len(value), dtype=np.intp))
    return bool(pooled.value[0] - pooled.margin(alpha)[0] > 1e-12)
