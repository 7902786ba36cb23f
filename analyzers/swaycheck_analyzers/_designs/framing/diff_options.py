"""The options of a framing comparison. They are checked before runs are read, so numpy is not loaded."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._compare.settings import Nouns, Settings
from swaycheck_analyzers._compare.terms import Contrast, Scale
from swaycheck_analyzers._read.answers.declared import FieldSpec

_NOUNS = Nouns(case="pair", group="scenario", change="wording")


@dataclass(frozen=True, slots=True, kw_only=True)
class DiffOptions(Settings):
    """A comparison's settings, and what makes arms, cases and channels of framing runs."""

    arms: tuple[str, str] | None = None
    contrasts: tuple[Contrast, ...] = ()  # of a study; without them, the runs' arms are chosen from
    control: str | None = None  # every other arm is compared with it
    placebo: tuple[str, ...] = ()
    varies: tuple[str, ...] = ()  # this and `randomised` are as in `Contrast`
    randomised: bool = False
    scale: Scale | None = None  # of the score
    scenario_scales: Mapping[str, Scale] = field(default_factory=dict)
    # Each arm's wordings, by pair and arm, to find echo. Without them the runs' prompts are used.
    wordings: Mapping[str, Mapping[str, tuple[str, ...]]] = field(default_factory=dict)
    marks: Mapping[str, Mapping[str, Mapping[str, str]]] = field(default_factory=dict)  # by pair; see `Case`
    embedding_model: str | None = None  # compares queries by meaning
    declared: Mapping[str, FieldSpec] = field(default_factory=dict)  # the answer's fields, by name
    nouns: Nouns = _NOUNS

    def __post_init__(self) -> None:
        Settings.__post_init__(self)
        if self.placebo and not self.control:
            raise InputError("--placebo needs --control NAME, the arm that all others are compared with.")
        for low, high in filter(None, (self.scale, *self.scenario_scales.values())):
            if not 0 < high - low < math.inf:
                raise InputError(
                    f"The scale runs from {low:g} to {high:g}. Give its lowest score and then its highest."
                )

    @property
    def describes_arms(self) -> bool:
        """Whether the user has said what recorded arms are. Otherwise they are taken for two wordings."""
        return bool(self.control or self.varies or self.randomised)
