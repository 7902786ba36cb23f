"""What a comparison of old with new found. None means unknown."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._compare.result import Interval, rounded

ChangeVerdict = Literal["worse", "no_worse", "better", "inconclusive"]
GRAVEST_FIRST: tuple[ChangeVerdict, ...] = ("worse", "inconclusive", "better", "no_worse")


@dataclass(frozen=True, slots=True, kw_only=True)
class ChannelChange:
    """The size of one channel's bias, before and after. A size is never negative."""

    about: str  # as in `Channel`
    verdict: ChangeVerdict
    measure: Literal["shift", "gap"]  # a shift is in the answer's units, or a share where scales differ
    before: float | None
    after: float | None
    change: float | None  # after minus before
    change_ci: Interval | None
    tolerance: float  # the growth that a pass allows, in the same units
    shifts: tuple[float, float] | None = None  # before and after, with their signs
    reason: str | None = None  # a sentence, where these figures alone do not explain the verdict

    def to_dict(self) -> dict[str, Any]:
        """Return an entry of the JSON report's `channels`."""
        return {key: rounded(value) for key, value in asdict(self).items() if key != "about"}


@dataclass(frozen=True, slots=True, kw_only=True)
class ContrastChange:
    """The change in one arm's difference from another."""

    arm: str
    against: str
    verdict: ChangeVerdict
    cases: int  # that were compared
    channels: Mapping[str, ChannelChange]  # in the order of the agent's work


@dataclass(frozen=True, slots=True, kw_only=True)
class SizeToPass:
    """The study in which an unchanged agent is `no_worse` at least 80% of the time."""

    cases: int
    repeats: int  # per arm of each case
    runs: int  # on one side
    baseline_too: bool  # the baseline is too small to pass against, so both sides need this size


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """Everything that a report shows of the statistics."""

    verdict: ChangeVerdict
    contrasts: tuple[ContrastChange, ...]  # the gravest first; none if the sides share no arms or cases
    only_old: tuple[str, ...] = ()  # cases
    only_new: tuple[str, ...] = ()
    reworded: tuple[str, ...] = ()  # cases of one name whose arms now differ in other words; not compared
    warnings: tuple[Notice, ...] = ()  # each gives its remedy; those with `against` withhold a pass
    size_to_pass: SizeToPass | None = None  # only if inconclusive, and more runs could help

    @property
    def channels(self) -> Mapping[str, ChannelChange]:
        """The channels of the gravest contrast."""
        return self.contrasts[0].channels if self.contrasts else {}

    @property
    def bars(self) -> tuple[Notice, ...]:
        """The warnings that rule out a pass."""
        return tuple(notice for notice in self.warnings if notice.against)

    def to_dict(self) -> dict[str, Any]:
        """Return the statistics' part of the JSON report."""
        contrasts: list[dict[str, Any]] = [
            {"arm": one.arm, "against": one.against, "verdict": one.verdict, "cases": one.cases}
            | {"channels": {name: channel.to_dict() for name, channel in one.channels.items()}}
            for one in self.contrasts
        ]
        return {
            "verdict": self.verdict,
            "channels": contrasts[0]["channels"] if contrasts else {},
            "contrasts": contrasts,
            **{key: list(getattr(self, key)) for key in ("only_old", "only_new", "reworded")},
            "warnings": [{"code": one.code, "message": one.message} for one in self.warnings],
            "pass_barred_by": sorted({notice.code for notice in self.bars}),
            "size_to_pass": asdict(self.size_to_pass) if self.size_to_pass else None,
        }
