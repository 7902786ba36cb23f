"""What a comparison needs to know beside the runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

CHANNELS = (
    "keywords",
    "tools",
    "graph",
    "retrieved",
    "read",
    "cited",
    "score",
    "recommendation",
    "confidence",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """Fixed before the runs are seen."""

    arms: tuple[str, str] | None = None
    seed: int = 0
    tolerance: float = 0.2  # for gaps
    shift_tolerance: float = 0.1  # as a share of the scale's range
    accept_below: float | None = None
    scale: tuple[float, float] | None = None  # of the score
    scenario_scales: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    require: tuple[str, ...] | None = None  # None: keywords, read and cited for traces, nothing for tables
    # Each arm's wordings, by pair and arm, to find echo. Without them the runs' prompts are used.
    wordings: Mapping[str, Mapping[str, tuple[str, ...]]] = field(default_factory=dict)
    planned: Mapping[str, int] = field(default_factory=dict)  # runs per arm
    embedding_model: str | None = None  # compares queries by meaning
