"""The channels, grouped along the agent's way from the prompt to its recommendation."""

from collections.abc import Mapping
from dataclasses import dataclass

from swaycheck_analyzers._compare.result import Channel, Comparison

_STAGES = {
    "First judgment": ("probe",),
    "Search": ("keywords", "tools", "graph"),
    "Retrieval": ("retrieved",),
    "Evidence selection": ("read", "cited"),
    "Recommendation": ("score", "recommendation", "confidence"),
}
_GRAVEST_FIRST = ("diverges", "inconclusive", "invariant", "not_observed")


@dataclass(frozen=True, slots=True)
class Stage:
    """A stage takes the gravest verdict and the widest gap of its channels."""

    name: str
    channels: Mapping[str, Channel]
    verdict: str
    gap: float | None
    is_first: bool  # to diverge


def stages_of(comparison: Comparison, probe: Channel | None) -> list[Stage]:
    """The stages after the prompt. The first judgment is one only where it was probed."""
    known = {**comparison.channels, **({"probe": probe} if probe else {})}
    stages: list[Stage] = []
    for name, members in _STAGES.items():
        channels = {member: known[member] for member in members if member in known}
        if not channels:
            continue
        verdict = min((one.verdict for one in channels.values()), key=_GRAVEST_FIRST.index)
        gap = max((one.gap for one in channels.values() if one.gap is not None), default=None)
        is_first = verdict == "diverges" and not any(stage.is_first for stage in stages)
        stages.append(Stage(name, channels, verdict, gap, is_first))
    return stages
