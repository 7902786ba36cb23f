"""The terms of a comparison: cases, contrasts between arms, observations and channels.

Worker processes import this module, so it must not load numpy.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import msgspec

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.runs.record import Run

if TYPE_CHECKING:
    from swaycheck_analyzers._stats.distances import Measure

Scale = tuple[float, float]  # the lowest and the highest possible value
Value = float | str | tuple[object, ...] | None  # None: not observed
Items = tuple[str, ...]

# What may be declared to differ between arms: the agent, or a field of the environment.
VARIABLES = (
    "agent", "model", "model_version", "system_prompt", "temperature", "tools", "retrieval_database",
    "data_snapshot", "memory_setting", "run_time",
)  # fmt: skip
_IMPLIED = {
    "agent": {"model", "model_version", "system_prompt", "temperature", "tools", "memory_setting"},
    "model": {"model_version"},
    "model_version": {"model"},  # a version is often asked for by its name
}
UNNAMED = "all"  # stands for a case or a group without a name
_MOST_PROMPTS = 32  # per arm of a case
_NO_RUN = Run()


@dataclass(frozen=True, slots=True)
class Case:
    """One input that every arm gets. Its `id` and `group` together identify it."""

    id: str | None = None
    group: str | None = None  # cases on one subject, which also get a verdict together
    level: float | None = None  # its place among the cases of its group
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by arm, with any paraphrases
    scales: Mapping[str, Scale] = field(default_factory=dict)  # by channel, in place of `Channel.scale`
    # By arm that reorders options: the control's mark for each of its own. Its answers use the control's.
    marks: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.id or self.group or UNNAMED


@dataclass(frozen=True, slots=True)
class Contrast:
    """One arm against another. A shift is `arm` minus `against`.

    A placebo only gives the others a size to be judged by. A diagnostic contrast only explains a verdict, so
    `require` does not apply to it.
    """

    arm: str
    against: str
    role: Literal["verdict", "placebo", "diagnostic"] = "verdict"
    varies: frozenset[str] = frozenset()  # those of VARIABLES that are meant to differ
    randomised: bool = False  # chance gave each run its arm, so their prompts need not match
    # A contrast may be over part of the control's runs: its sway skips cases, or it was settled early.
    cases: frozenset[str] | None = None  # by name
    repeats: int | None = None
    alpha: float | None = None  # of its last look, before the contrasts share it

    @property
    def arms(self) -> tuple[str, str]:
        return self.arm, self.against

    @property
    def may_differ(self) -> frozenset[str]:
        """What `varies` names, and what goes with that, as another model brings another version."""
        return self.varies.union(*(_IMPLIED.get(name, ()) for name in self.varies))

    def counts(self, observation: "Observation") -> bool:
        """Return whether a run of one of its arms is in its cases and repeats."""
        is_in_time = self.repeats is None or (observation.repeat or 0) < self.repeats
        return is_in_time and (self.cases is None or observation.case.name in self.cases)

    def other_than(self, arm: str) -> str:
        """Return the one of its two arms that is not `arm`."""
        return self.against if arm == self.arm else self.arm


@dataclass(frozen=True, slots=True)
class ArmsNotice(Notice):
    """A warning about some arms' runs. It says nothing of a contrast between other arms."""

    arms: frozenset[str] = frozenset()


class Observation(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """What one run of one arm did in one case."""

    case: Case
    arm: str
    values: Mapping[str, Value]  # by channel; a channel that is left out was not observed
    repeat: int | None = None
    # An unreadable run ended without a usable answer. Its steps are still compared.
    status: Literal["ok", "unreadable", "failed", "incomplete"] = "ok"
    paraphrase: str | None = None  # which of its arm's texts it was given
    stated_scales: Mapping[str, Scale] | None = None  # by channel, where the answer says "4/5"
    run: Run = _NO_RUN  # for the controls and the explanations, if there is a record of it

    @property
    def finished(self) -> bool:
        return self.status in ("ok", "unreadable")


@dataclass(frozen=True, slots=True)
class CaseRuns:
    """A case's observations in the two arms of a contrast."""

    case: Case
    arms: tuple[str, str]
    every: tuple[list[Observation], list[Observation]]
    finished: tuple[list[Observation], list[Observation]]
    scales: Mapping[str, Scale]  # by channel: declared, stated or observed

    def texts(self) -> list[Sequence[str]]:
        """Return each arm's texts as the case declares them, or else its runs' prompts."""
        return [
            self.case.texts.get(arm)
            or list(dict.fromkeys(one.run.prompt for one in runs if one.run.prompt))[:_MOST_PROMPTS]
            for arm, runs in zip(self.arms, self.finished, strict=True)
        ]


@dataclass(frozen=True, slots=True, kw_only=True)
class Refined:
    """What `Channel.refine` returns. Each sequence follows the finished runs, by case and then by arm."""

    values: Sequence[Value]
    echo: Sequence[Items | None] | None = None  # items left out, since they only repeat the arm's own text
    spellings: Mapping[str, str] = field(default_factory=dict)  # how to write an item, if not as it is
    measure: "Measure | None" = None  # is tested in place of the values
    assumption: str | None = None
    caveat: Notice | None = None  # is given if the channel diverges


@dataclass(frozen=True, slots=True, kw_only=True)
class Channel:
    """One thing that is compared. Only the first four fields are needed."""

    name: str
    stage: str  # the part of an agent's work under which reports list it
    about: str  # completes "first seen in ...", as in "the tools it uses"
    # A number is compared on its scale, a label by equality, a set of texts by Jaccard's distance, and a
    # sequence (a string) by edit distance.
    distance: Literal["number", "label", "set", "sequence"]
    # A quick look-up, since it is called several times. None where a design fills in the values itself.
    read: Callable[[Run], Value] | None = None
    # An answer has conclusions, and qualifiers that say nothing without one.
    part: Literal["step", "conclusion", "qualifier"] = "step"
    optional: bool = False  # it is reported only where it was observed
    # Makes the values to compare from whole cases, where one run's value depends on other runs or on texts.
    refine: Callable[[Sequence[CaseRuns]], Refined] | None = None
    # The order of runs fixes the permutations, and stored p-values rest on it. Leave this unset in a new
    # channel, whose values then only break ties.
    sorts_runs: bool = False

    scale: Scale | None = None  # of a number; without one, the stated scale or the observed range is used
    read_scale: Callable[[Run], Scale | None] | None = None  # the scale that the answer itself states
    number_format: str = "g"
    # Each ordered label's place on `scale`. Their shift can find an effect, and the gap alone rules one out.
    ranks: Mapping[str, float] | None = None

    items: str = "items"  # what a set's members are
    titles: Callable[[Run], Mapping[str, str]] | None = None  # by item
    # By name, stand-ins for an item. They are compared too where repeats share almost no items.
    coarser: Mapping[str, Callable[[Run, str], Iterable[str]]] = field(default_factory=dict)

    heading: str | None = None  # above the items that lean to an arm; by default the name
    in_summary: bool = True  # whether the terminal shows those items
    scale_option: str = "`scale` or --scale"  # how a user declares its scale

    @property
    def is_answer(self) -> bool:
        return self.part != "step"
