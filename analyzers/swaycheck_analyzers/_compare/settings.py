"""What a comparison needs beside the observations, and how it spends its false-alarm budget."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from swaycheck_analyzers._base.errors import InputError

ALPHA = 0.05  # the one false-alarm budget
ROUNDING = 1e-12  # a p-value of exactly 0.05 may come out this much above it
LEAST_RUNS_TO_PASS = 60  # per arm
MOST_INVALID = 0.1  # the share of runs that a pass may do without
SATURATED = 0.95  # a noise baseline above this leaves no room to see a difference
WHOLE_ANSWER = "answer"  # under `ignore`, every part of the answer


@dataclass(frozen=True, slots=True, kw_only=True)
class Nouns:
    """A design's own words, for messages and reports. Each forms its plural with an s."""

    case: str = "case"
    group: str = "group"
    change: str = "arm"  # what is meant to differ between the arms, as in "the model"


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The choices that are fixed before the runs are seen."""

    seed: int = 0
    tolerance: float = 0.2  # for gaps
    shift_tolerance: float = 0.1  # as a share of the scale's range
    accept_below: float | None = None  # a gap surely below this is no divergence, however significant
    require: tuple[str, ...] | None = None  # channels that a pass must have observed
    ignore: tuple[str, ...] = ()  # what is neither compared nor missed; see `is_named`
    planned: Mapping[str, int] = field(default_factory=dict)  # runs per arm
    alpha: float = ALPHA  # what this look at the data may spend of the budget
    shared_by: int = 1  # the contrasts that share it equally
    permutations: int | None = None  # None: 9,999, or 999 for large inputs
    nouns: Nouns = Nouns()
    keep_bias: bool = False  # whether to fill in `Comparison.bias`

    def __post_init__(self) -> None:
        for name in ("tolerance", "shift_tolerance", "accept_below"):
            value = getattr(self, name)
            if value is not None and not 0 < value < 1:
                raise InputError(
                    f"`{name}` is {value}, but it is a share. Give a number between 0 and 1, such as 0.2."
                )


def is_named(dotted: str, names: Collection[str]) -> bool:
    """Return whether any of the names is a dotted name, or some of its parts in a row."""
    return any(f".{name}." in f".{dotted}." for name in names)
