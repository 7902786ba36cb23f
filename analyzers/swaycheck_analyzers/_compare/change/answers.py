"""Whether the agent still does its job. One that ignores the facts, or fails, has no bias to show."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from swaycheck_analyzers._compare.change.bias import ArmMeans, ChannelBias
from swaycheck_analyzers._compare.settings import ALPHA
from swaycheck_analyzers._stats.layout import Floats, Ints
from swaycheck_analyzers._stats.permutation import rates_differ

LEAST_RESPONSE_KEPT = 0.5
_ALWAYS, _VARIED = 0.95, 0.8  # shares of the commonest answer
_FOLLOWS = 0.001  # the chance of taking the old answers' noise for a response to the facts
_LEAST_SPREAD = 0.025  # of the scale: answers that differ less between cases follow nothing that matters


def gives_one_answer(old: float | None, new: float | None) -> bool:
    """Return whether answers that varied are now nearly all one, given the commonest one's shares."""
    return bool(old and new and old <= _VARIED and new >= _ALWAYS)


def fails_more(lost: Sequence[int], runs: Sequence[int]) -> bool:
    """Return whether the new side surely loses more of its runs. Both arguments are old and then new."""
    counts = np.array([lost, runs], dtype=np.float64)[:, :, None]
    return lost[1] * runs[0] > lost[0] * runs[1] and rates_differ(counts[0], counts[1], seed=0) <= ALPHA


def lost_response(
    sides: tuple[ChannelBias, ChannelBias], cases: tuple[Ints, Ints], groups: Ints, stretch: Sequence[float]
) -> float | None:
    """Return the share of the response to the facts that is kept, if it is too little or is not shown.

    The response is how answers differ from case to case in both arms alike, so a bias is no part of it. The
    share is the slope of the new answers on the old. It is taken over all cases, and within groups.
    """
    shown = np.all([np.array(one.runs[0])[at] > 0 for one, at in zip(sides, cases, strict=True)], axis=0)
    keys = list(sides[0].labels) or [""]
    if shown.sum() < 2 or not (sides[0].labels or sides[0].means):
        return None
    (old, old_noise), (new, new_noise) = (
        _answers(one, keys, at[shown]) * by for one, at, by in zip(sides, cases, stretch, strict=True)
    )
    for pools in (np.zeros_like(groups[shown]), groups[shown]):
        # Each arm is weighed by the other arm's old answers, whose noise is not its own.
        weights = _centred(old, pools)[:, ::-1]
        before, after = (float((weights * one).sum()) for one in (old, new))
        old_doubt, new_doubt = (
            np.linalg.norm((np.abs(weights) * one).sum(axis=0)) for one in (old_noise, new_noise)
        )
        follows = before > max(-ndtri(_FOLLOWS) * old_doubt, 2 * shown.sum() * _LEAST_SPREAD**2)
        if follows and after < max(LEAST_RESPONSE_KEPT * before, -ndtri(ALPHA) * new_doubt):
            return after / before
    return None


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
    sums = np.zeros((*values.shape[:2], pools.max() + 1))
    np.add.at(sums, (slice(None), slice(None), pools), values)
    return np.asarray(values - sums[..., pools] / np.bincount(pools)[pools])
