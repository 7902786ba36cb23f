"""The verdict on one channel that both sides show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._compare.change.answers import is_reversed
from swaycheck_analyzers._compare.change.bias import Bias
from swaycheck_analyzers._compare.change.result import ChannelChange
from swaycheck_analyzers._compare.change.sizes import Side, Size, Yardstick, growth, most_growth
from swaycheck_analyzers._compare.settings import ALPHA, ROUNDING
from swaycheck_analyzers._stats.layout import Ints

_SHARE_OF_PARTS = 0.1  # of the budget for `worse`, for single groups, and as much for single cases
_SUBJECTS: dict[Yardstick, str] = {
    "shift": "The mean shift",
    "case_shift": "The size of each case's shift, whatever its direction,",
    "gap": "The gap",
    "item": "The difference in a single item or label",
}


@dataclass(frozen=True, slots=True)
class Split:
    """The cases in smaller pools: groups, or single cases."""

    pools: Ints  # by case
    names: Sequence[str]  # by pool


@dataclass(frozen=True, slots=True, kw_only=True)
class Chances:
    """One-sided chances of a false alarm that one channel may spend."""

    worse: float  # on each yardstick
    better: float
    doubt: float  # of withholding a pass for one group or case


def tolerance_of(yardstick: Yardstick, bias: Bias) -> float:
    """Return the growth that a pass allows, as a share."""
    return bias.shift_tolerance if yardstick in {"shift", "case_shift"} else bias.tolerance


def bounded(side: Side) -> list[Yardstick]:
    """Return the yardsticks that a pass must bound. A shift of ranks can only find an effect."""
    return [one for one in side.yardsticks if one != "shift" or side.channel.scales]


def judge_channel(
    sides: tuple[Side, Side], width: float, splits: Sequence[Split], chances: Chances, rules: Bias
) -> ChannelChange:
    """Return a channel's change. `width` is that of a number's scale, and `rules` gives the tolerances."""
    old, new = sides
    yardsticks = [one for one in new.yardsticks if one in old.yardsticks]

    def sizes(yardstick: Yardstick, alpha: float, pools: Ints = new.whole) -> tuple[Size, Size]:
        return old.size(yardstick, pools, alpha), new.size(yardstick, pools, alpha)

    def grew_in(alpha: float, *, beyond_tolerance: bool) -> Iterator[str]:
        for split in splits:
            found = np.zeros(len(split.names), dtype=np.bool_)
            for yardstick in bounded(new) if beyond_tolerance else yardsticks:
                before, after = sizes(yardstick, 2 * alpha / len(split.names), split.pools)
                is_large = after.value - before.value > beyond_tolerance * tolerance_of(yardstick, rules)
                found |= (is_large & (most_growth(after, before) < 0)).any(axis=0)
            yield from (split.names[at] for at in np.flatnonzero(found).tolist())

    is_number = bool(new.channel.scales)
    shown: Yardstick = "shift" if is_number else "gap"
    usual = {one: sizes(one, ALPHA) for one in bounded(new)}
    grown = {one: growth(*pair) for one, pair in usual.items()}
    result = ChannelChange(
        about=new.channel.about,
        verdict="inconclusive",
        measure="shift" if is_number else "gap",
        before=width * usual[shown][0].value.item(),
        after=width * usual[shown][1].value.item(),
        change=width * grown[shown].value,
        change_ci=grown[shown].scaled(width).ci,
        tolerance=width * tolerance_of(shown, rules),
        shifts=(width * old.mean_shift().value, width * new.mean_shift().value) if is_number else None,
    )

    if not new.channel.accepted:
        alpha = 2 * chances.worse * (1 - _SHARE_OF_PARTS * len(splits))
        if found := [one for one in yardsticks if growth(*sizes(one, alpha)).ci[0] > 0]:
            before, after = (
                one.value.max() * (width if "shift" in found[0] else 1) for one in sizes(found[0], alpha)
            )
            said = f"{_SUBJECTS[found[0]]} surely grew, from {before:.2f} to {after:.2f}."
            reason = None if shown in found else said
            return replace(result, verdict="worse", reason=reason)
        if parts := list(grew_in(chances.worse * _SHARE_OF_PARTS, beyond_tolerance=False)):
            reason = f"It surely grew in {some(parts)}, though the average does not show it."
            return replace(result, verdict="worse", reason=reason)
    if wide := [one for one in grown if grown[one].ci[1] > tolerance_of(one, rules) + ROUNDING]:
        reason = None if shown in wide else f"{_SUBJECTS[wide[0]]} may have grown by more than its tolerance."
        if new.excess.single.any() and {"gap", "case_shift"} & {*wide}:
            reason = "Where a case was run once, only repeats can tell whether its changes are noise or sway."
        return replace(result, reason=reason)
    if parts := list(grew_in(chances.doubt / max(len(splits), 1), beyond_tolerance=True)):
        return replace(result, reason=f"It may have grown by more than the tolerance in {some(parts)}.")
    if is_reversed(old, new, tolerance_of(shown, rules)):
        return replace(result, verdict="no_worse", reason="It now leans the other way, which is no better.")
    if growth(*sizes(yardsticks[-1], 2 * chances.better)).ci[1] < 0:
        reason = None if grown[shown].ci[1] < 0 else f"{_SUBJECTS[yardsticks[-1]]} surely shrank."
        return replace(result, verdict="better", reason=reason)
    if grown[shown].ci[1] < 0 or grown[shown].ci[0] > 0:
        reason = "That change is not sure once every channel, and each case's own direction, is allowed for."
        return replace(result, verdict="no_worse", reason=reason)
    return replace(result, verdict="no_worse")
