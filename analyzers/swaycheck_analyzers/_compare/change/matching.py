"""Which cases and channels of one contrast the two sides share, and on what scale."""

from collections.abc import Collection

import msgspec
import numpy as np

from swaycheck_analyzers._compare.change.bias import Bias, ChannelBias, ContrastBias
from swaycheck_analyzers._compare.change.channels import Split, bounded, tolerance_of
from swaycheck_analyzers._compare.change.result import ChannelChange
from swaycheck_analyzers._compare.change.sizes import Side
from swaycheck_analyzers._compare.scales import shared_scale
from swaycheck_analyzers._compare.settings import ALPHA, MOST_INVALID, WHOLE_ANSWER, is_named
from swaycheck_analyzers._compare.terms import Scale
from swaycheck_analyzers._stats.distances import encode
from swaycheck_analyzers._stats.layout import Ints


class Overlap:
    """One contrast on both sides. Every pair of values is old and then new."""

    def __init__(self, old: ContrastBias, new: ContrastBias, ignore: Collection[str]) -> None:
        self.has_same_runs = _have_same_runs(old, new)
        old = old if old.arm == new.arm else _turned(old)
        self.old, self.new = old, new
        before, after = (
            {key: at for at, key in enumerate(zip(x.groups, x.cases, strict=True))} for x in (old, new)
        )
        alike = {key: _are_alike(old, at, new, after[key]) for key, at in before.items() if key in after}
        shared = [key for key, is_alike in alike.items() if is_alike]
        self.only_old = [name for group, name in before if (group, name) not in after]
        self.only_new = [name for group, name in after if (group, name) not in before]
        self.reworded = [name for (_, name), is_alike in alike.items() if not is_alike]
        self.count = len(shared)
        first, second = (np.array([side[key] for key in shared], dtype=np.intp) for side in (before, after))
        self.cases = first, second
        self.groups, self._group_names = encode(group for group, _ in shared)

        self.names = [
            name
            for name, one in ({**old.channels, **new.channels} if shared else {}).items()
            if name in new.channels
            or not (is_named(name, ignore) or (one.is_conclusion and WHOLE_ANSWER in ignore))
        ]
        self.sides: dict[str, tuple[Side, Side]] = {}  # of the channels that can be compared
        self.widths: dict[str, float] = {}  # of their scales
        self.hidden: list[str] = []  # channels that the new side does not show where the old one does
        self.rescaled: list[str] = []
        for name in list(self.names):
            self._match(name)

    @property
    def lost_few(self) -> bool:
        """Whether the missing cases were run once and failed, and are the tenth at most that this allows."""
        failed = set(self.only_old) <= set(self.new.failed_cases) and not self.reworded
        return failed and "pairs_left_out" not in self.new.unmet

    def splits(self) -> list[Split]:
        """Return the cases by group and one by one, as far as that differs from the whole."""
        by_group = Split(self.groups, [name or "(no group)" for name in self._group_names])
        by_case = Split(np.arange(self.count), [self.new.cases[at] for at in self.cases[1]])
        return [by_group] * (1 < len(by_group.names) < self.count) + [by_case] * (self.count > 1)

    def uncompared(self, name: str, rules: Bias) -> ChannelChange:
        """Return the change in a channel whose size on one side is unknown.

        A new channel passes if its whole size is within the tolerance, since it cannot have grown by more.
        """
        is_new = name not in self.hidden and name not in self.rescaled
        contrast = self.new if is_new else self.old
        channel, cases = contrast.channels[name], self.cases[is_new]
        side, width = Side(channel, cases, contrast.alpha), _width(_scales(channel, cases))
        size = width * abs((side.mean_shift() if channel.scales else side.gap()).value)
        passes = is_new and name not in contrast.saturated
        passes &= all(
            side.size(y, side.whole, ALPHA).high.max() <= tolerance_of(y, rules) for y in bounded(side)
        )
        reason = "Its scale changed." if name in self.rescaled else "The new runs do not show it."
        if is_new:
            outcome = "but all of it is" if passes else "and it is not shown to be"
            reason = f"The baseline does not show it, {outcome} within the tolerance."
        return ChannelChange(
            about=channel.about,
            verdict="no_worse" if passes else "inconclusive",
            measure="shift" if channel.scales else "gap",
            before=None if is_new else size,
            after=size if is_new else None,
            change=None,
            change_ci=None,
            tolerance=width * tolerance_of("shift" if channel.scales else "gap", rules),
            reason=reason,
        )

    def _match(self, name: str) -> None:
        old, new = self.old.channels.get(name), self.new.channels.get(name)
        before, after = (
            np.array(one.runs[0])[cases] > 0 if one else np.zeros(self.count, dtype=np.bool_)
            for one, cases in zip((old, new), self.cases, strict=True)
        )
        if (before & ~after).sum() > MOST_INVALID * before.sum():
            self.hidden.append(name)
        if not (before | after).any():
            self.names.remove(name)
        if not (old and new and (before & after).any()):
            return
        scales = [_scales(one, cases) for one, cases in zip((old, new), self.cases, strict=True)]
        stretches, width = [1.0, 1.0], _width(scales[1])
        is_observed = old.is_scale_observed or new.is_scale_observed
        if is_observed and len(set(scales[0])) == len(set(scales[1])) == 1:
            # The answers' units are the same. A range that grew with the bias must not loosen the tolerance.
            width = _width(scales[not new.is_scale_observed])
            stretches = [_width(one) / width for one in scales]
        elif scales[0] != scales[1]:
            self.rescaled.append(name)
            return
        self.widths[name] = width
        self.sides[name] = (
            Side(_without(old, self.cases[0][~after]), self.cases[0], self.old.alpha, stretches[0]),
            Side(new, self.cases[1], self.new.alpha, stretches[1]),
        )


def _are_alike(old: ContrastBias, old_at: int, new: ContrastBias, new_at: int) -> bool:
    """Return whether nothing shows that two cases of one name differ, in their arms' words or their data."""
    before, after = (x.contents[at] if x.contents else "" for x, at in ((old, old_at), (new, new_at)))
    prints = {old.fingerprints[old_at], new.fingerprints[new_at]} - {""}
    return len(prints) < 2 and (before == after or before[:1] != after[:1])


def _scales(channel: ChannelBias, cases: Ints) -> list[Scale]:
    return [channel.scales[at % len(channel.scales)] for at in cases] if channel.scales else []


def _width(scales: list[Scale]) -> float:
    low, high = shared_scale(scales)
    return high - low


def _without(channel: ChannelBias, unseen: Ints) -> ChannelBias:
    """Return a channel without the runs of some cases, so that their bias earns the other side no credit."""
    runs = np.array(channel.runs)
    runs[:, unseen] = 0
    return msgspec.structs.replace(channel, runs=tuple(runs.tolist()))


def _turned(contrast: ContrastBias) -> ContrastBias:
    """Return a contrast with its arms in the other order. The items' signs are never compared."""
    replace = msgspec.structs.replace

    def turned(one: ChannelBias) -> ChannelBias:
        means = {
            key: replace(own, value=own.value[::-1], variance=own.variance[::-1])
            for key, own in {"": one.means, **one.labels}.items()
            if own
        }
        arms = {"runs": one.runs[::-1], "varied": one.varied[::-1], "variance": one.variance[::-1]}
        return replace(one, means=means.pop("", None), labels=means, **arms)

    channels = {name: turned(one) for name, one in contrast.channels.items()}
    return replace(contrast, arm=contrast.against, against=contrast.arm, channels=channels)


def _have_same_runs(old: ContrastBias, new: ContrastBias) -> bool:
    """Return whether the sides share a run. Without ids, equal figures show it, unless nothing varies."""
    if old.run_digests and new.run_digests:
        return not set(old.run_digests).isdisjoint(new.run_digests)
    figures = [[(one.excess, one.within) for one in side.channels.values()] for side in (old, new)]
    return figures[0] == figures[1] and len({value for _, within in figures[0] for value in within}) > 2
