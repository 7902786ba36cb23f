"""Whether the agent still does its job. One that ignores the facts, or fails, has no bias to show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from swaycheck_analyzers._compare.change.bias import ArmMeans, ChannelBias
from swaycheck_analyzers._compare.change.sizes import Side
from swaycheck_analyzers._compare.settings import ALPHA, MOST_INVALID
from swaycheck_analyzers._stats.layout import Floats, Ints
from swaycheck_analyzers._stats.permutation import rates_differ

_LEAST_KEPT = 0.5
_ALWAYS, _VARIED = 0.95, 0.8  # shares of the commonest answer
_FOLLOWS = 0.01  # the chance of taking the old answers' noise for a response to the facts
_LEAST_SPREAD = 0.025  # of the scale: answers that differ less between cases follow nothing that matters


@dataclass(frozen=True, slots=True)
class Response:
    """How the new answers follow the facts that the old ones followed."""

    kept: float  # a share of the old response
    is_shown: bool  # it is surely above zero

    @property
    def is_muted(self) -> bool:
        return self.kept < _LEAST_KEPT


def gives_one_answer(old: float | None, new: float | None) -> bool:
    """Return whether answers that varied are now nearly all one, given the commonest one's shares."""
    return bool(old and new and old <= _VARIED and new >= _ALWAYS)


def became_one_answer(old: Side, new: Side) -> bool:
    """Return whether nearly all new answers are one, where the old ones varied or were mostly another."""
    before, after = old.channel, new.channel
    if (after.commonest or 0) < _ALWAYS:
        return False
    if before.labels and after.labels:
        has_moved = _usual_label(before) != _usual_label(after)
    else:
        ranges = [_range_of_means(one) for one in (before, after)]
        has_moved = ranges[1][0] > ranges[0][1] or ranges[1][1] < ranges[0][0]
    return has_moved or gives_one_answer(before.commonest, after.commonest)


def is_reversed(old: Side, new: Side, tolerance: float) -> bool:
    """Return whether a number or a label surely leaned to one arm, and now leans as surely to the other."""
    shown = (old.excess.runs[0] > 0) & (new.excess.runs[0] > 0)
    if not shown.any() or not (new.channel.labels or new.channel.means):
        return False
    keys = list(new.channel.labels) or [""]
    leans = []
    for side in (old, new):
        value, noise = _answers(side.channel, keys, side.cases[shown]) * side.stretch
        lean = (value[:, 0] - value[:, 1]).mean(axis=1)
        doubt = -ndtri(ALPHA) * np.sqrt((noise**2).sum(axis=(1, 2))) / shown.sum()
        leans.append(lean * (np.abs(lean) > np.maximum(doubt, tolerance * (side is new))))
    return bool((leans[0] * leans[1] < 0).any())


def _usual_label(channel: ChannelBias) -> str:
    return max(channel.labels, key=lambda key: np.sum(channel.labels[key].value))


def _range_of_means(channel: ChannelBias) -> tuple[float, float]:
    """Return the lowest and the highest mean of any arm and case, in the answer's units, with some slack."""
    if not (channel.means and channel.scales):
        return -np.inf, np.inf
    low, high = np.array(channel.scales).T
    means = (low + (high - low) * np.array(channel.means.value))[np.array(channel.runs) > 0]
    slack = _LEAST_SPREAD * (high - low).min()
    return means.min() - slack, means.max() + slack


def fails_more(lost: Sequence[int], runs: Sequence[int]) -> bool:
    """Return whether the new side loses more of its runs, surely or by a tenth. Each is old and then new."""
    counts = np.array([lost, runs], dtype=np.float64)[:, :, None]
    more = (lost[1] * runs[0] - lost[0] * runs[1]) / max(runs[0] * runs[1], 1)
    return more > MOST_INVALID or (more > 0 and rates_differ(counts[0], counts[1], seed=0) <= ALPHA)


def response_kept(old: Side, new: Side, groups: Ints) -> Response | None:
    """Return what is left of the old answers' response to the facts, or None if they showed none.

    The response is how answers differ from case to case in both arms alike, so a bias is no part of it. What
    is kept is the slope of the new answers on the old: over all cases or within groups, whichever is less.
    """
    shown = (old.excess.runs[0] > 0) & (new.excess.runs[0] > 0)
    if shown.sum() < 2 or not (old.channel.labels or old.channel.means):
        return None
    keys = list(old.channel.labels) or [""]
    (was, old_noise), (now, new_noise) = (
        _answers(side.channel, keys, side.cases[shown]) * side.stretch for side in (old, new)
    )
    found = []
    for pools in (np.zeros_like(groups[shown]), groups[shown]):
        # Each arm is weighed by the other arm's old answers, whose noise is not its own.
        weights = _centred(was, pools)[:, ::-1]
        before, after = (float((weights * one).sum()) for one in (was, now))
        old_doubt, new_doubt = (
            np.linalg.norm((np.abs(weights) * one).sum(axis=0)) for one in (old_noise, new_noise)
        )
        # The old answers' noise counts twice, since it is also in the weights.
        is_sure = before > -ndtri(_FOLLOWS) * 2 * old_doubt
        if is_sure and np.sqrt((weights**2).sum(axis=0).mean(axis=1).min()) > _LEAST_SPREAD:
            found.append(Response(after / before, is_shown=bool(after > -ndtri(ALPHA) * new_doubt)))
    return min(found, key=lambda one: one.kept, default=None)


def _answers(channel: ChannelBias, keys: Sequence[str], cases: Ints) -> Floats:
    """Return the means and their deviations, each by label, arm and case. A number has the label ""."""
    nothing = [0.0] * len(channel.excess)
    never = ArmMeans(value=(nothing, nothing), variance=(list(nothing), list(nothing)))
    means = [(channel.labels.get(key) if key else channel.means) or never for key in keys]
    value = np.array([one.value for one in means])[..., cases]
    variance = np.array([one.variance for one in means], dtype=np.float64)[..., cases]
    without_repeats = (value[:, :1] - value[:, 1:]) ** 2 / 2
    return np.array([value, np.sqrt(np.where(np.isnan(variance), without_repeats, variance))])


def _centred(values: Floats, pools: Ints) -> Floats:
    sums = np.apply_along_axis(lambda row: np.bincount(pools, row), -1, values)
    return np.asarray(values - sums[..., pools] / np.bincount(pools)[pools])
