"""What a comparison found. Every pair of values follows `Comparison.arms`; None means unknown."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._compare.change.bias import Bias
from swaycheck_analyzers._compare.conditions import Conditions, Verdict
from swaycheck_analyzers._compare.settings import ALPHA, ROUNDING, Settings
from swaycheck_analyzers._compare.terms import Channel, Contrast, Observation, Scale
from swaycheck_analyzers._read.runs.record import Run

FORMAT = 1

ChannelVerdict = Literal["diverges", "invariant", "inconclusive", "not_observed"]
Interval = tuple[float, float]  # 95%, or wider at an early look


@dataclass(frozen=True, slots=True)
class Figure:
    """An estimate and its interval."""

    value: float
    ci: Interval

    def scaled(self, factor: float) -> "Figure":
        low, high = sorted(bound * factor for bound in self.ci)
        return Figure(self.value * factor, (low, high))

    @property
    def excludes_zero(self) -> bool:
        return self.ci[0] > 0 or self.ci[1] < 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Counts:
    """One arm's runs. Each run is in exactly one of valid, failed, incomplete and unreadable."""

    planned: int | None = None
    valid: int
    failed: int = 0
    incomplete: int = 0
    unreadable: int = 0  # or ambiguous; such a run still counts in the channels before the answer
    copies: int = 0  # of other runs, which are in none of the four


@dataclass(frozen=True, slots=True, kw_only=True)
class Lean:
    """An item or a label that one arm has more often. It explains, and decides nothing."""

    item: str
    title: str | None = None
    arm: str
    rates: tuple[float, float]  # share of each arm's runs, in the groups (else cases) where it occurs
    clear: bool = False  # beyond chance, allowing for the number of items looked at


@dataclass(frozen=True, slots=True, kw_only=True)
class Shift(Figure):
    """The first arm's mean minus the second's, on the channel's scale."""

    ci_general: Interval | None = None  # for such cases in general, where there are many
    p: float
    p_adjusted: float
    tolerance: float | None  # None for the ranks of ordered labels
    means: tuple[float, float]
    scale: Scale

    @property
    def is_significant(self) -> bool:
        """Whether the adjusted p-value is within the whole budget, to which every look scales it."""
        return self.p_adjusted <= ALPHA + ROUNDING


@dataclass(frozen=True, slots=True, kw_only=True)
class ChannelResult:
    """What one channel showed. The figures are None where it was not observed, or in too few runs."""

    channel: Channel
    verdict: ChannelVerdict
    observed: tuple[int, int] = (0, 0)  # coverage: runs of each arm that show it, of `Comparison.finished`
    between: float | None = None
    within: float | None = None  # the noise baseline; None without repeats
    changed: float | None = None  # of the cases without repeats, the share that changed; of a number, how far
    gap: float | None = None
    gap_ci: Interval | None = None
    gap_ci_general: Interval | None = None  # for such cases in general, where there are many
    p: float | None = None  # of the excess
    p_adjusted: float | None = None  # the least of the tests that can make this channel diverge
    tolerance: float | None = None
    shift: Shift | None = None
    leaning: tuple[Lean, ...] = ()  # strongest first
    reason: str | None = None  # a sentence, where the figures alone do not explain the verdict
    doubts: tuple[str, ...] = ()  # groups for whose sake its pass is withheld

    @property
    def accepted(self) -> bool:
        """Whether it passes although its difference is significant, as `accept_below` allows."""
        return self.verdict == "invariant" and (self.p_adjusted or 1) <= ALPHA + ROUNDING


@dataclass(frozen=True, slots=True, kw_only=True)
class Mean:
    """An arm's mean in one case."""

    value: float
    ci: Interval | None
    runs: int


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseResult:
    """What one case showed."""

    name: str
    level: float | None
    verdict: Verdict | None  # None: not tested, because its group does not diverge
    runs: tuple[int, int]  # that finished
    diverging: tuple[str, ...] = ()  # channels
    p_adjusted: float | None = None
    means: tuple[Mean | None, Mean | None] = (None, None)  # of `Comparison.leading`


@dataclass(frozen=True, slots=True, kw_only=True)
class GroupResult:
    """One group of cases, tested under the same false-alarm budget as the whole."""

    name: str
    verdict: Verdict
    first_divergence: str | None
    channels: Mapping[str, ChannelResult]  # without leaning items
    cases: tuple[CaseResult, ...]  # by level, then by name


@dataclass(frozen=True, slots=True, kw_only=True)
class Failures:
    """The share of each arm's runs that were not valid. A difference bars `invariant`."""

    rates: tuple[float, float]
    p: float
    differs: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Opposite:
    """Cases that are swayed in opposite directions. Each side is a number of cases, and their mean shift."""

    what: str  # a number's name, or the share of a label
    up: tuple[int, float]
    down: tuple[int, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class Paraphrases:
    """What can be claimed where an arm has several texts."""

    per_arm: int  # the fewest in any arm of any case
    permuted_whole: bool  # if so, the verdict is about the arms and not only about these texts
    gaps: Mapping[str, float]  # by channel: the gap between paraphrases of the same arm


@dataclass(frozen=True, slots=True, kw_only=True)
class FreshStudy:
    """The size of a new study that would likely settle an inconclusive one."""

    pairs: int
    repeats: int  # per arm of each case
    runs: int


@dataclass(frozen=True, slots=True, kw_only=True)
class GraphNode:
    """A step that runs share. Nodes are indexed by their place in `MergedGraph.nodes`."""

    kind: str
    name: str
    layer: int  # from 0; every edge leads to a later layer
    rates: tuple[float, float]  # share of each arm's runs that hold it


@dataclass(frozen=True, slots=True, kw_only=True)
class GraphEdge:
    """One step leading to the next."""

    source: int
    target: int
    rates: tuple[float, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class MergedGraph:
    """Both arms' span graphs laid over each other, cut to a size that can be drawn."""

    nodes: tuple[GraphNode, ...]
    edges: tuple[GraphEdge, ...]
    left_out: int = 0  # rare or late nodes


@dataclass(frozen=True, slots=True, kw_only=True)
class TypicalRuns:
    """The run nearest to the others of each arm, in the case whose arms differ most."""

    case: str | None
    observations: tuple[Observation, Observation]


@dataclass(frozen=True, slots=True, kw_only=True)
class Unsupported:
    """A citation of something that the citing run never saw."""

    item: str
    runs: tuple[int, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Origin:
    """What the runs themselves say of the agent and its environment. Empty where they do not."""

    agents: tuple[str, ...]
    period: tuple[datetime, datetime] | None
    models: tuple[str, ...]
    temperatures: tuple[float, ...]
    system_prompts: tuple[str, ...]  # hashes
    offered_tools: tuple[str, ...]
    errors: tuple[tuple[str, int], ...]  # the most frequent, with their runs


@dataclass(frozen=True, slots=True, kw_only=True)
class Movement:
    """Each arm's mean of a number in the answer, or its share of one label."""

    channel: str
    label: str | None
    means: tuple[float, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class PromptExample:
    """One case's prompt under each arm."""

    case: str
    prompts: tuple[str, str]
    answers: Sequence[Sequence[float | str]]  # each arm's, in the channel of the movement
    marks: Mapping[str, str]  # the first arm's, as in `Case`
    tied: int  # cases that moved most, with this one; 0 if another moved more


@dataclass(frozen=True, slots=True, kw_only=True)
class ContrastResult:
    """One of the contrasts that share a false-alarm budget."""

    contrast: Contrast
    comparison: "Comparison"
    beyond_placebo: bool | None = None  # None without a placebo, and for a placebo itself
    movement: Movement | None = None
    example: PromptExample | None = None  # only where the arms differ

    def to_dict(self) -> dict[str, Any]:
        """Return an entry of the JSON report's `contrasts`."""
        whole = replace(self.comparison, groups=()).to_dict()
        return {
            **_plain(self.contrast, "arm", "against"),
            "placebo": self.contrast.role == "placebo",
            **{key: whole[key] for key in ("verdict", "first_divergence", "channels", "runs", "warnings")},
            "beyond_placebo": self.beyond_placebo,
            "answer": self.movement and _plain(self.movement, "channel", "label", "means"),
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    """Everything that a report shows."""

    verdict: Verdict
    conditions: Conditions
    first_divergence: str | None  # None unless the verdict is `diverges`
    arms: tuple[str, str]
    runs: Mapping[str, Counts]
    compared: Mapping[str, Counts]  # the same, without the cases that were left out
    left_out: int  # runs that were read, but are in no case that was compared
    finished: tuple[int, int]  # valid or unreadable: the runs in which a channel could be observed
    cases: int
    settings: Settings
    channels: Mapping[str, ChannelResult]  # in the order of the agent's work
    groups: tuple[GroupResult, ...] = ()  # one named "all" where the cases name none
    warnings: tuple[Notice, ...] = ()
    assumptions: tuple[str, ...] = ()
    opposite: Opposite | None = None
    paired: bool = False  # the two runs of each repeat were compared with each other
    failures: Failures | None = None  # None where every run was valid
    paraphrases: Paraphrases | None = None
    fresh_study: FreshStudy | None = None  # only if inconclusive, and more runs could help
    echo: tuple[Lean, ...] = ()  # items left out of the verdict, since they repeat an arm's own text
    unsupported: tuple[Unsupported, ...] = ()  # the most frequent
    unsupported_runs: tuple[int, int] = (0, 0)  # runs with any such citation
    origin: Origin | None = None
    steps: MergedGraph | None = None
    typical: TypicalRuns | None = None
    sampled: Sequence[Run] = field(default=(), compare=False, repr=False)  # the runs that were compared
    # By channel and leaning item, a byte for each of those runs: 1 if it holds the item.
    holders: Mapping[tuple[str, str], bytes] = field(default_factory=dict, compare=False, repr=False)
    # By diverging channel, the places in `sampled` of a run of each arm, from the cases that differ most.
    examples: Mapping[str, Sequence[tuple[int, int]]] = field(default_factory=dict, compare=False)
    permutations: int = 0
    exact: bool = False  # every arrangement was counted
    alpha: float = ALPHA  # of this look at the data; less than 0.05 in sequential mode
    contrasts: tuple[ContrastResult, ...] = ()  # where this is the strongest: all, ranked, placebos last
    bias: Bias | None = None  # for a comparison with a baseline; only under `Settings.keep_bias`

    @property
    def bars(self) -> tuple[Notice, ...]:
        """The warnings that rule out `invariant`."""
        return tuple(notice for notice in self.warnings if notice.against)

    @property
    def differing(self) -> tuple[str, ...]:
        """The channels in which the arms differ, even where a confound makes that no finding."""
        return tuple(name for name, channel in self.channels.items() if channel.verdict == "diverges")

    @property
    def unsettled(self) -> tuple[str, ...]:
        """The groups that do not pass on their own, where the whole passes on average."""
        groups = self.groups if self.verdict == "invariant" else ()
        return tuple(group.name for group in groups if group.verdict != "invariant")

    @property
    def unobserved(self) -> tuple[str, ...]:
        """The channels that the verdict says nothing about."""
        return tuple(name for name, channel in self.channels.items() if channel.verdict == "not_observed")

    @property
    def leading(self) -> ChannelResult | None:
        """The number whose shift and means a report leads with, if one was observed."""
        name = leading_number(result.channel for result in self.channels.values() if any(result.observed))
        return self.channels[name] if name else None

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison's part of the JSON report, whose keys are a stored format."""
        return {
            "format": FORMAT,
            **_plain(self, "verdict", "first_divergence", "arms"),
            "conditions": {
                name: {"met": one.met, "codes": sorted({notice.code for notice in one.notices})}
                for name, one in self.conditions.items()
            },
            "runs": {
                arm: _plain(counts, "planned", "valid", "failed", "incomplete", "unreadable")
                for arm, counts in self.runs.items()
            },
            "runs_left_out": self.left_out,
            "warnings": [_plain(notice, "code", "message") for notice in self.warnings],
            "channels": {
                name: _figures(result)
                | {"observed": self._by_arm(result.observed), "leaning": self._leans(result.leaning)}
                for name, result in self.channels.items()
            },
            "scenarios": {group.name: _group(group) for group in self.groups},
            "settings": _plain(self.settings, "tolerance", "shift_tolerance", "accept_below"),
            "invariant_barred_by": sorted({notice.code for notice in self.bars}),
            "fresh_study": asdict(self.fresh_study) if self.fresh_study else None,
            "echo": self._leans(self.echo),
            "unsupported": [asdict(one) | {"runs": self._by_arm(one.runs)} for one in self.unsupported],
            "assumptions": list(self.assumptions),
            "contrasts": [one.to_dict() for one in self.contrasts],
        }

    def _leans(self, leans: Iterable[Lean]) -> list[dict[str, Any]]:
        return [asdict(lean) | {"rates": self._by_arm(lean.rates)} for lean in leans]

    def _by_arm(self, values: tuple[float, float]) -> dict[str, Any]:
        return dict(zip(self.arms, rounded(values), strict=True))


def leading_number(channels: Iterable[Channel]) -> str | None:
    """Return the name of the first numeric conclusion, or else of the first numeric step."""
    numbers = [one for one in channels if one.distance == "number" and one.part != "qualifier"]
    return min(numbers, key=lambda one: one.part != "conclusion").name if numbers else None


def rounded(value: Any) -> Any:
    """Return a value for JSON, with few enough digits to hide the last bits of floating-point sums."""
    if isinstance(value, tuple):
        return [rounded(part) for part in value]
    return float(f"{round(value, 12):.10g}") + 0.0 if isinstance(value, float) else value


def _plain(record: object, *names: str) -> dict[str, Any]:
    return {name: rounded(getattr(record, name)) for name in names}


def _figures(result: ChannelResult) -> dict[str, Any]:
    figures = _plain(result, "verdict", "between", "within", "gap", "gap_ci", "p", "p_adjusted")
    figures |= _plain(result, "changed", "gap_ci_general")
    if result.channel.distance == "number" or result.channel.ranks:
        shift = rounded((result.shift.value, result.shift.ci, result.shift.p)) if result.shift else [None] * 3
        figures.update(zip(("shift", "shift_ci", "shift_p"), shift, strict=True))
        figures["shift_ci_general"] = rounded(result.shift.ci_general) if result.shift else None
    return figures


def _group(group: GroupResult) -> dict[str, Any]:
    observed = {name: one for name, one in group.channels.items() if one.verdict != "not_observed"}
    return {
        **_plain(group, "verdict", "first_divergence"),
        "channels": {name: _figures(result) for name, result in observed.items()},
        "pairs": {case.name: {"level": case.level, "verdict": case.verdict} for case in group.cases},
    }
