"""Whether an arm moves the agent more than every placebo does.

Two contrasts share their control's runs, so their errors go together. The difference of their excesses is
therefore jackknifed over the runs of all three arms, in the cases that both have. Without repeats a gap is a
net push, and those are compared case by case. An arm must beat every placebo, which needs no correction for
their number (Berger's intersection-union test).
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtrit

from swaycheck_analyzers._compare.measures import measure_channels
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._compare.sample import Sample, TooFewRunsError, group_by_case, take_sample
from swaycheck_analyzers._compare.scales import SHARES
from swaycheck_analyzers._compare.settings import ROUNDING, Settings
from swaycheck_analyzers._compare.terms import Channel, Contrast, Observation
from swaycheck_analyzers._stats.distances import Measure
from swaycheck_analyzers._stats.estimates import Estimate
from swaycheck_analyzers._stats.intervals import pool
from swaycheck_analyzers._stats.layout import LEAST_REPEATS, Floats

_MOST_RUNS = 500  # of one arm in one case
_DISTANCES = 1_000_000  # that are held at once
_LEAST_FOR_VARIANCE = 3

_CaseKey = tuple[str | None, str | None]


@dataclass(frozen=True, slots=True)
class _CaseExcess:
    """One case's excess, and each run's part in its error. Their squares sum to the jackknife variance."""

    value: float
    own: list[float]
    control: dict[int, float]  # by the run's identity


@dataclass(frozen=True, slots=True)
class _Effect:
    """What an arm does in one channel. A number is in its own units, since contrasts' scales may differ."""

    rows: dict[_CaseKey, int]  # of `pushes`, for each case that shows the channel in both arms
    pushes: csr_array  # by case, how much more of each feature the arm has
    excesses: dict[_CaseKey, _CaseExcess]  # of the cases with repeats


class Placebos:
    """The runs of each placebo's contrast, measured when a channel is first asked for."""

    def __init__(self, runs: Mapping[Contrast, Sequence[Observation]], settings: Settings) -> None:
        self._runs = runs
        self._settings = settings
        self._effects: dict[tuple[Contrast, str], _Effect | None] = {}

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
            own = _effect_of(runs, contrast, channel, self._settings)
            others = (self._of(placebo, channel) for placebo in self._runs)
            if own and all(other and _is_larger(own, other, alpha) for other in others):
                return True
        return False

    def _of(self, placebo: Contrast, channel: Channel) -> _Effect | None:
        key = placebo, channel.name
        if key not in self._effects:
            self._effects[key] = _effect_of(self._runs[placebo], placebo, channel, self._settings)
        return self._effects[key]


def _effect_of(
    runs: Sequence[Observation], contrast: Contrast, channel: Channel, settings: Settings
) -> _Effect | None:
    try:
        sample = take_sample(group_by_case(runs, contrast, [channel], settings))
    except TooFewRunsError:
        return None
    measure, layout = measure_channels(sample)[channel.name].tested, sample.layout
    scales = [case.scales.get(channel.name, SHARES) for case in sample.cases]
    widths, counts = np.diff(scales)[:, 0], layout.totals(measure.codes >= 0)
    seen = np.flatnonzero(measure.codes >= 0)
    weights = (np.where(layout.first, 1, -1) * widths[layout.pair])[seen] / counts.ravel()[layout.cell[seen]]
    by_case = csr_array(
        (weights, (layout.pair[seen], measure.codes[seen])), shape=(layout.pairs, measure.codes.max() + 1)
    )
    keys = [(one.case.group, one.case.id) for one in sample.cases]
    return _Effect(
        rows={keys[at]: at for at in np.flatnonzero(counts.min(axis=0)).tolist()},
        pushes=by_case @ measure.features()[: by_case.shape[1]],
        excesses={keys[at]: excess for at, excess in _excesses(sample, measure, widths)},
    )


def _excesses(sample: Sample, measure: Measure, widths: Floats) -> Iterator[tuple[int, _CaseExcess]]:
    seen, start = (measure.codes >= 0).tolist(), 0
    by_size: dict[tuple[int, int], dict[int, list[int]]] = defaultdict(dict)
    for index, case in enumerate(sample.cases):
        arms = []
        for arm in case.finished:
            places = [at for at in range(start, start + len(arm)) if seen[at]]
            arms.append(places[:: len(places) // _MOST_RUNS + 1])
            start += len(arm)
        if min(map(len, arms)) >= LEAST_REPEATS:
            by_size[len(arms[0]), len(arms[1])][index] = arms[0] + arms[1]
    for (first, second), runs in by_size.items():
        cases, step = list(runs), _DISTANCES // (first + second) ** 2 + 1
        for batch in (cases[at : at + step] for at in range(0, len(cases), step)):
            distances = measure.distances(measure.codes[np.array([runs[index] for index in batch])])
            values, parts = _jackknife(distances * widths[batch, None, None], first)
            for index, value, part in zip(batch, values.tolist(), parts.tolist(), strict=True):
                control = (id(sample.observations[at]) for at in runs[index][first:])
                yield index, _CaseExcess(value, part[:first], dict(zip(control, part[first:], strict=True)))


def _jackknife(distances: Floats, first: int) -> tuple[Floats, Floats]:
    """Return each case's excess and its runs' parts. The `first` runs are those of the first arm."""
    arms = slice(first), slice(first, None)
    values, parts = distances[:, arms[0], arms[1]].mean(axis=(1, 2)), []
    for own, other in (arms, arms[::-1]):
        inside = distances[:, own, own].sum(axis=2)
        runs = inside.shape[1]
        values -= inside.sum(axis=1) / (2 * runs * (runs - 1))
        pull = distances[:, own, other].mean(axis=2) - inside / max(runs - 2, 1)
        parts.append((pull - pull.mean(axis=1, keepdims=True)) / np.sqrt(runs * (runs - 1)))
    return values, np.hstack(parts)


def _is_larger(arm: _Effect, placebo: _Effect, alpha: float) -> bool:
    """Return whether the arm's gap is surely the larger, on average over the cases of both."""
    cases = [case for case in arm.rows if case in placebo.rows]
    repeated = [case for case in cases if case in arm.excesses and case in placebo.excesses]
    if 2 * len(repeated) > len(cases):
        return (
            _least_lead([(arm.excesses[case], placebo.excesses[case]) for case in repeated], alpha) > ROUNDING
        )
    if len(cases) < _LEAST_FOR_VARIANCE:
        return False
    own, other = (one.pushes[[one.rows[case] for case in cases]] for one in (arm, placebo))
    return _least_lead_in_push(own, other, alpha) > ROUNDING


def _least_lead_in_push(arm: csr_array, placebo: csr_array, alpha: float) -> float:
    """Return the lower limit of the arm's strongest push less the placebo's, whichever way that goes."""
    cases, features = arm.shape
    if not features or not placebo.shape[1]:
        return 0
    own = arm[:, [np.abs(arm.sum(axis=0)).argmax()]].toarray()[:, 0]
    own *= np.sign(own.sum())
    signs = np.array([[1], [-1]])
    lead = own.mean() - signs * placebo.sum(axis=0) / cases
    squares = own @ own + placebo.power(2).sum(axis=0) - 2 * signs * (own @ placebo)
    error = np.sqrt(np.maximum(squares / cases - lead**2, 0) / (cases - 1))
    return float((lead + stdtrit(cases - 1, alpha / 2 / max(features - 1, 1)) * error).min())


def _least_lead(cases: Sequence[tuple[_CaseExcess, _CaseExcess]], alpha: float) -> float:
    """Return the lower limit of the arm's mean excess less the placebo's."""
    rows = []
    for one, other in cases:
        control = [part - other.control.get(run, 0) for run, part in one.control.items()]
        control += [part for run, part in other.control.items() if run not in one.control]
        sides = one.own, other.own, control
        squares = (sum(part**2 for part in side) for side in sides)
        rows.append((one.value - other.value, *squares, *map(len, sides)))
    (value,), variance, runs = np.split(np.array(rows).T, [1, 4])
    variance[runs < _LEAST_FOR_VARIANCE] = np.nan  # `pool` then takes the variance across cases
    estimate = Estimate(value=value, variance=variance, runs=runs, varied=runs)
    pooled = pool(estimate, np.zeros(len(value), dtype=np.intp))
    return float(pooled.value[0] - pooled.margin(alpha)[0])
