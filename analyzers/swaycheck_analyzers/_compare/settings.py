"""What a comparison needs to know beside the runs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from swaycheck_analyzers._base.errors import InputError

ALPHA = 0.05  # the one false-alarm budget
ROUNDING = 1e-12  # a p-value of exactly 0.05 may come out this much above it
LEAST_RUNS_TO_PASS = 60  # per arm
MOST_INVALID = 0.1  # the share of runs that a pass may do without
SATURATED = 0.95  # a noise baseline above this leaves no room to see a difference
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
    sequential_repeats: int | None = None  # the plan's repeats, if the study may stop before them
    permutations: int | None = None  # None: 9,999, or 999 for large inputs

    def __post_init__(self) -> None:
        for name in ("tolerance", "shift_tolerance", "accept_below"):
            value = getattr(self, name)
            if value is not None and not 0 < value < 1:
                raise InputError(
                    f"`{name}` is {value}, but it is a share. Give a number between 0 and 1, such as 0.2."
                )
        for low, high in filter(None, (self.scale, *self.scenario_scales.values())):
            if not 0 < high - low < math.inf:
                raise InputError(
                    f"The scale runs from {low:g} to {high:g}. Give its lowest score and then its highest."
                )
