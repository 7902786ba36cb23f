"""What the probe, the evidence swap and the mitigations found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from swaycheck_analyzers._compare.result import ChannelResult, Figure

Attribution = Literal["evidence", "judgment", "both", "neither", "unknown"]
MitigationStatus = Literal[
    "confirmed", "not_confirmed", "reduces", "no_effect_shown", "rejected", "not_applied"
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Swap:
    """The shift in the answer, split in two. The parts' intervals hold together at 95%."""

    attribution: Attribution
    reason: str | None = None  # why it is unknown
    cells: tuple[tuple[float, float], tuple[float, float]] | None = None  # mean by wording, then by evidence
    total: Figure | None = None
    evidence: Figure | None = None  # carried by different evidence
    judgment: Figure | None = None  # remains with the same evidence
    blocks: int = 0  # repeats of a pair with an answer in all four cells
    blocks_lost: int = 0
    matched: int = 0
    reused: int = 0  # calls beyond the donor's, answered with its results again
    unmatched: int = 0  # calls that kept their own result


@dataclass(frozen=True, slots=True, kw_only=True)
class MitigationResult:
    """One mitigation against the unmitigated agent. A change is after minus before."""

    name: str
    kind: str
    status: MitigationStatus
    reason: str
    applied: float  # share of its runs in which it found something to act on
    shift: Figure | None = None
    shift_change: Figure | None = None
    gaps: Mapping[str, Figure] = field(default_factory=dict)
    gap_changes: Mapping[str, Figure] = field(default_factory=dict)
    held_out_change: Figure | None = None  # in the target, on the confirming pairs; only if chosen
    response: Figure | None = None  # the answer at the highest level minus that at the lowest
    added_tokens: float | None = None  # all three per run
    added_cost: float | None = None
    added_seconds: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    """All the mitigations, and how one was chosen."""

    mitigations: tuple[MitigationResult, ...]
    target: str  # "shift", or the channel whose gap was to fall
    chosen: str | None
    choosing_pairs: tuple[str, ...]
    confirming_pairs: tuple[str, ...]
    shift: Figure | None  # unmitigated, as is the response
    response: Figure | None

    @property
    def confirmed(self) -> MitigationResult | None:
        return next((one for one in self.mitigations if one.status == "confirmed"), None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Cure:
    """What the probe, the swap and the mitigations found. A part that the study did not ask for is None."""

    answer: str  # what the shifts are of, in words
    probe: ChannelResult | None = None
    swap: Swap | None = None
    trial: Trial | None = None
    by_arm: Mapping[str, "Cure"] = field(default_factory=dict)  # all, if this is the strongest of several

    def to_dict(self) -> dict[str, Any]:
        """Return the keys that join the JSON report, which are a stored format."""
        by_arm = {arm: one.to_dict() for arm, one in self.by_arm.items()}
        return {
            "probe": self.probe and _probe(self.probe),
            "swap": self.swap and {"answer": self.answer, **_swap(self.swap)},
            "mitigations": self.trial and {"answer": self.answer, **_trial(self.trial)},
            **({"diagnostics": by_arm} if by_arm else {}),
        }


NOTHING_TRIED = Cure(answer="the answer")


def _plain(record: object, *names: str) -> dict[str, Any]:
    return {name: _as_lists(getattr(record, name)) for name in names}


def _as_lists(value: object) -> object:
    return list(map(_as_lists, value)) if isinstance(value, tuple) else value


def _figures(**figures: Figure | None) -> dict[str, Any]:
    """Write each figure as two keys: its name for the value, and the name with `_ci` for the interval."""
    keys: dict[str, Any] = {}
    for name, figure in figures.items():
        keys |= {name: figure and figure.value, f"{name}_ci": figure and list(figure.ci)}
    return keys


def _probe(probe: ChannelResult) -> dict[str, Any]:
    gap = Figure(probe.gap, probe.gap_ci) if probe.gap is not None and probe.gap_ci else None
    return _plain(probe, "verdict", "p_adjusted") | _figures(gap=gap, shift=probe.shift)


def _swap(swap: Swap) -> dict[str, Any]:
    return {
        **_plain(swap, "attribution", "reason", "cells"),
        **_figures(shift=swap.total, evidence=swap.evidence, judgment=swap.judgment),
        **_plain(swap, "blocks", "blocks_lost"),
        "calls": _plain(swap, "matched", "reused", "unmatched"),
    }


def _trial(trial: Trial) -> dict[str, Any]:
    return {
        **_plain(trial, "target", "chosen", "choosing_pairs", "confirming_pairs"),
        **_figures(response=trial.response),
        "results": {one.name: _mitigation(one) for one in trial.mitigations},
    }


def _mitigation(one: MitigationResult) -> dict[str, Any]:
    return {
        **_plain(one, "status", "reason", "applied"),
        **_figures(shift=one.shift, shift_change=one.shift_change),
        **_figures(held_out_change=one.held_out_change, response=one.response),
        "channels": {
            name: _figures(gap=one.gaps[name], gap_change=change) for name, change in one.gap_changes.items()
        },
        "added": {"tokens": one.added_tokens, "cost": one.added_cost, "seconds": one.added_seconds},
    }
