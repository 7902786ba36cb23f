"""The scale of each numeric channel in each case, and the values that do not fit it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from swaycheck_analyzers._base.errors import Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._compare.terms import Channel, Observation, Scale

SHARES = (0.0, 1.0)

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

    A run with a number off its scale becomes unreadable, and none of its numbers counts. Widening
    the scale for it would loosen the tolerance.
    """
    numeric = [channel for channel in channels if channel.distance == "number"]
    scales: dict[str, dict[str, Scale | None]] = defaultdict(dict)
    faults: dict[int, str] = {}  # by place among the observations
    notices = []
    for channel in numeric:
        name = channel.name
        numbers = {
            at: (value, (one.stated_scales or {}).get(name))
            for at, one in enumerate(observations)
            if isinstance(value := one.values.get(name), int | float) and one.finished
        }
        undeclared: dict[str, list[_Number]] = defaultdict(list)
        for at, number in numbers.items():
            if math.isfinite(number[0]):
                case = observations[at].case
                scales[case.group or ""][name] = channel.scale
                if not (channel.scale or name in case.scales):
                    undeclared[case.group or ""].append(number)
        stated = {group: _stated_scale(members) for group, members in undeclared.items()}
        for at, number in numbers.items():
            case = observations[at].case
            scale = case.scales.get(name) or channel.scale or stated.get(case.group or "")
            if fault := _fault(*number, scale):
                faults[at] = f"{name} {fault}"
        observed = None
        if unknown := [value for group in stated if not stated[group] for value, _ in undeclared[group]]:
            low, high = min(unknown), max(unknown)
            observed = (low, high if high > low else low + 1)
            seen = f"the observed range, {low:g} to {high:g}," if high > low else "a range of 1"
            message = (
                f"No scale is declared for the {name}, so {seen} is used. Declare it with `scale` or --scale."
            )
            notices.append(Notice("observed_scale", message))
        for group, scale in stated.items():
            scales[group][name] = scale or observed

    if faults:
        message = (
            f"The answer is off its scale in {runs_of(len(faults))}, which count as unreadable: "
            f"{some(sorted(set(faults.values())))}. If the scale is wrong, declare it "
            "with `scale` or --scale."
        )
        notices.append(Notice("off_scale", message))
        observations = [
            _unreadable(one, numeric) if at in faults else one for at, one in enumerate(observations)
        ]
    return Scaled(observations, dict(scales), notices)


def shared_scale(scales: Iterable[Scale | None]) -> Scale:
    """Return the one scale that some cases have in common, or 0 to 1 if their scales differ."""
    distinct = {scale for scale in scales if scale}
    return distinct.pop() if len(distinct) == 1 else SHARES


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
