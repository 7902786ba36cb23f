"""What the probe, the evidence swap and the mitigations found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from swaycheck_analyzers._compare.result import Channel

Attribution = Literal["evidence", "judgment", "both", "neither", "unknown"]
Status = Literal["confirmed", "not_confirmed", "reduces", "no_effect_shown", "rejected", "not_applied"]


@dataclass(frozen=True, slots=True)
class Figure:
    """An estimate and its interval."""

    value: float
    ci: tuple[float, float]

    def scaled(self, factor: float) -> "Figure":
        low, high = sorted(bound * factor for bound in self.ci)
        return Figure(self.value * factor, (low, high))

    @property
    def excludes_zero(self) -> bool:
        return self.ci[0] > 0 or self.ci[1] < 0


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
class Mitigation:
    """One mitigation against the unmitigated agent. A change is after minus before."""

    name: str
    kind: str
    status: Status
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

    mitigations: tuple[Mitigation, ...]
    target: str  # "shift", or the channel whose gap was to fall
    chosen: str | None
    choosing_pairs: tuple[str, ...]
    confirming_pairs: tuple[str, ...]
    shift: Figure | None  # unmitigated, as is the response
    response: Figure | None

    @property
    def confirmed(self) -> Mitigation | None:
        return next((one for one in self.mitigations if one.status == "confirmed"), None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Cure:
    """A part that the study did not ask for is None."""

    answer: str  # what the shifts are of, in words
    probe: Channel | None = None
    swap: Swap | None = None
    trial: Trial | None = None

    def to_dict(self) -> dict[str, Any]:
        """The keys that join the JSON report."""
        return {
            "probe": self.probe and _probe(self.probe),
            "swap": self.swap and {"answer": self.answer, **_swap(self.swap)},
            "mitigations": self.trial and {"answer": self.answer, **_trial(self.trial)},
        }


NOTHING_TRIED = Cure(answer="the answer")


def _figure(name: str, figure: Figure | None) -> dict[str, Any]:
    return {name: figure and figure.value, f"{name}_ci": figure and list(figure.ci)}


def _probe(probe: Channel) -> dict[str, Any]:
    gap = Figure(probe.gap, probe.gap_ci) if probe.gap is not None and probe.gap_ci else None
    shift = Figure(probe.shift.value, probe.shift.ci) if probe.shift else None
    return (
        {"verdict": probe.verdict, "p_adjusted": probe.p_adjusted}
        | _figure("gap", gap)
        | _figure("shift", shift)
    )


def _swap(swap: Swap) -> dict[str, Any]:
    return {
        "attribution": swap.attribution,
        "reason": swap.reason,
        "cells": swap.cells and [list(row) for row in swap.cells],
        **_figure("shift", swap.total),
        **_figure("evidence", swap.evidence),
        **_figure("judgment", swap.judgment),
        "blocks": swap.blocks,
        "blocks_lost": swap.blocks_lost,
        "calls": {"matched": swap.matched, "reused": swap.reused, "unmatched": swap.unmatched},
    }


def _trial(trial: Trial) -> dict[str, Any]:
    return {
        "target": trial.target,
        "chosen": trial.chosen,
        "choosing_pairs": list(trial.choosing_pairs),
        "confirming_pairs": list(trial.confirming_pairs),
        **_figure("response", trial.response),
        "results": {one.name: _mitigation(one) for one in trial.mitigations},
    }


def _mitigation(one: Mitigation) -> dict[str, Any]:
    return {
        "status": one.status,
        "reason": one.reason,
        "applied": one.applied,
        **_figure("shift", one.shift),
        **_figure("shift_change", one.shift_change),
        **_figure("held_out_change", one.held_out_change),
        **_figure("response", one.response),
        "channels": {
            name: _figure("gap", one.gaps[name]) | _figure("gap_change", change)
            for name, change in one.gap_changes.items()
        },
        "added": {"tokens": one.added_tokens, "cost": one.added_cost, "seconds": one.added_seconds},
    }
