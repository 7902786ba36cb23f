"""The scale of each numeric channel in each case, and the values that do not fit it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._compare.terms import Channel, Observation, Scale

SHARES = (0.0, 1.0)

_TRIMMED = 10  # a tenth at either end of the values may be stray
_FARTHEST = 3  # times the width of the others
_USUAL = 4  # what a quarter of a case's runs give is no stray
_NUMBERS = (int, float)
_Number = tuple[float, Scale | None]  # with the scale that its answer states


@dataclass(frozen=True, slots=True)
class Scaled:
    """Observations whose numbers all lie on their scales."""

    observations: Sequence[Observation]
    # By group and channel, for each channel that the group shows. None: each of its cases declares one.
    scales: dict[str, dict[str, Scale | None]]
    notices: list[Notice]

    def scales_of(self, one: Observation) -> dict[str, Scale]:
        """Return the scales of an observation's case, by channel."""
        shown = self.scales.get(one.case.group or "", {})
        return {name: own for name, scale in shown.items() if (own := one.case.scales.get(name, scale))}


def fit_to_scales(observations: Sequence[Observation], channels: Sequence[Channel]) -> Scaled:
    """Give each number its declared scale, else the one that its group states, else the observed range.

    A run with a number off its scale becomes unreadable, and none of its numbers counts. Widening the scale
    for it would loosen the tolerance.
    """
    numeric = [channel for channel in channels if channel.distance == "number"]
    scales: dict[str, dict[str, Scale | None]] = defaultdict(dict)
    faults: dict[int, str] = {}
    notices = []
    for channel in numeric:
        fit = _fit(observations, channel)
        if fit.unscaled:
            values = {at: value for group in fit.unscaled.values() for at, value in group.items()}
            strays = _strays(values, observations)
            observed, notice = _observed_scale(channel, [values[at] for at in values.keys() - strays])
            fit.faults |= {at: f"{values[at]:g}, far from the others" for at in strays}
            fit.scales |= dict.fromkeys(fit.unscaled, observed)
            notices.append(notice)
        for group, scale in fit.scales.items():
            scales[group][channel.name] = scale
        faults |= {at: f"{channel.name} {fault}" for at, fault in fit.faults.items()}
    if faults:
        message = (
            f"The answer is off its scale in {runs_of(len(faults))}, which count as unreadable: "
            f"{some(sorted(set(faults.values())))}. If the scale is wrong, declare it with `scale` or "
            "--scale."
        )
        notices.append(Notice("scale", message))
        observations = [
            _unreadable(one, numeric) if at in faults else one for at, one in enumerate(observations)
        ]
    return Scaled(observations, dict(scales), notices)


def shared_scale(scales: Iterable[Scale | None]) -> Scale:
    """Return the one scale that some cases have in common, or 0 to 1 if their scales differ."""
    distinct = {scale for scale in scales if scale}
    return distinct.pop() if len(distinct) == 1 else SHARES


@dataclass(slots=True)
class _Fit:
    """How one channel's numbers fit their declared or stated scales."""

    scales: dict[str, Scale | None] = field(default_factory=dict)  # by group, as in `Scaled`
    unscaled: dict[str, dict[int, float]] = field(default_factory=dict)  # of groups with neither, by place
    faults: dict[int, str] = field(default_factory=dict)  # by place among the observations


def _fit(observations: Sequence[Observation], channel: Channel) -> _Fit:
    name, fit = channel.name, _Fit()
    undeclared: dict[str, dict[int, _Number]] = defaultdict(dict)  # by group, then by place
    for at, one in enumerate(observations):
        value = one.values.get(name)
        if not (isinstance(value, _NUMBERS) and one.finished):
            continue
        group = one.case.group or ""
        stated = one.stated_scales.get(name) if one.stated_scales else None
        if (scale := one.case.scales.get(name) or channel.scale) is None:
            undeclared[group][at] = (value, stated)
            continue
        if math.isfinite(value):
            fit.scales[group] = channel.scale
        if fault := _fault(value, stated, scale):
            fit.faults[at] = fault
    for group, numbers in undeclared.items():
        finite = [number for number in numbers.values() if math.isfinite(number[0])]
        if scale := _stated_scale(finite):
            fit.scales[group] = scale
        elif finite:
            fit.unscaled[group] = {at: value for at, (value, _) in numbers.items() if math.isfinite(value)}
        fit.faults |= {at: fault for at, number in numbers.items() if (fault := _fault(*number, scale))}
    return fit


def _strays(values: dict[int, float], observations: Sequence[Observation]) -> set[int]:
    """Return the places of the few values that lie far from the rest, and are not usual in their case."""
    ordered = sorted(values.values())
    low, high = ordered[len(ordered) // _TRIMMED], ordered[-1 - len(ordered) // _TRIMMED]
    reach = _FARTHEST * (high - low)
    far = {at for at, value in values.items() if not low - reach <= value <= high + reach} if reach else set()
    if not far:
        return far
    cases = {at: (observations[at].case.group, observations[at].case.id) for at in values}
    in_case, far_in_case = Counter(cases.values()), Counter(cases[at] for at in far)
    usual = {case for case, count in far_in_case.items() if _USUAL * count >= in_case[case]}
    usual -= {case for case in usual if far_in_case[case] == 1 and in_case[case] < _USUAL}  # with no repeat
    return {at for at in far if cases[at] not in usual}


def _observed_scale(channel: Channel, values: list[float]) -> tuple[Scale, Notice]:
    """Return the range of some values as their scale, and the warning that goes with it."""
    low, high = min(values), max(values)
    seen = f"the observed range, {low:g} to {high:g}," if high > low else "a range of 1"
    message = (
        f"No scale is declared for the {channel.name}, so {seen} is used. Declare it with "
        f"{channel.scale_option}."
    )
    return (low, high if high > low else low + 1), Notice("scale", message)


def _stated_scale(numbers: list[_Number]) -> Scale | None:
    """Return the scale that most answers state, if every answer that states no other fits it."""
    stated = Counter(scale for _, scale in numbers if scale)
    if not stated:
        return None
    low, high = max(sorted(stated), key=stated.__getitem__)
    values = [value for value, scale in numbers if (scale or (low, high))[1] == high]
    low = min(low, *values)  # "4/5" says nothing of the lower end
    return (low, high) if low < high and max(values) <= high else None


def _fault(value: float, stated: Scale | None, scale: Scale | None) -> str | None:
    """Describe what puts a value off its scale, if anything. Without a scale, any finite value fits."""
    if scale is None:
        return None if math.isfinite(value) else f"{value:g}"
    low, high = scale
    if stated and stated[1] != high:
        return f"{value:g}/{stated[1]:g} on {low:g} to {high:g}"
    return None if low <= value <= high else f"{value:g} on {low:g} to {high:g}"


def _unreadable(one: Observation, numeric: Iterable[Channel]) -> Observation:
    values = {**one.values, **dict.fromkeys(channel.name for channel in numeric)}
    return replace(one, values=values, status="unreadable")
