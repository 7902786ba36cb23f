"""What a comparison found. Every pair of values follows `Comparison.arms`; None means unknown."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Literal

from swaycheck_analyzers._base.errors import Notice
from swaycheck_analyzers._compare.settings import ALPHA, ROUNDING, Settings

FORMAT = 1

Verdict = Literal["diverges", "invariant", "inconclusive"]
ChannelVerdict = Literal["diverges", "invariant", "inconclusive", "not_observed"]
Interval = tuple[float, float]  # 95%
UNNAMED = "all"  # the scenario and the pair of runs that name none
NUMERIC_CHANNELS = ("score", "confidence")
_DECIDING_SETTINGS = ("tolerance", "shift_tolerance", "accept_below")


@dataclass(frozen=True, slots=True, kw_only=True)
class Counts:
    """One arm's runs. Each run is in exactly one of valid, failed, incomplete and unreadable."""

    planned: int | None = None
    valid: int
    failed: int = 0
    incomplete: int = 0
    unreadable: int = 0  # or ambiguous; such a run still counts in the channels before the answer


@dataclass(frozen=True, slots=True, kw_only=True)
class Lean:
    """A keyword, tool, document or label that one arm has more often. It explains, and decides nothing."""

    item: str
    title: str | None = None
    arm: str
    rates: tuple[float, float]  # share of each arm's runs, in the scenarios (else pairs) where it occurs
    clear: bool = False  # beyond chance, allowing for the number of items looked at


@dataclass(frozen=True, slots=True, kw_only=True)
class Shift:
    """First arm minus second, on the user's scale."""

    value: float
    ci: Interval
    p: float
    p_adjusted: float
    tolerance: float
    means: tuple[float, float]
    scale: tuple[float, float]

    @property
    def is_significant(self) -> bool:
        """An adjusted p-value is read against the whole budget, also at a look that spends only a part."""
        return self.p_adjusted <= ALPHA + ROUNDING


@dataclass(frozen=True, slots=True, kw_only=True)
class Channel:
    """One thing compared. The figures are None where it was not observed, or in too few runs."""

    verdict: ChannelVerdict
    observed: tuple[int, int] = (0, 0)  # coverage: runs of each arm that show it, of `Comparison.finished`
    between: float | None = None
    within: float | None = None  # the noise baseline
    gap: float | None = None
    gap_ci: Interval | None = None
    p: float | None = None  # of the excess
    p_adjusted: float | None = None  # the least of the tests that can make this channel diverge
    tolerance: float | None = None
    shift: Shift | None = None
    leaning: tuple[Lean, ...] = ()  # strongest first
    reason: str | None = None  # a sentence, where the figures alone do not explain the verdict

    @property
    def accepted(self) -> bool:
        """Whether it passes although its difference is significant, as `accept_below` allows."""
        return self.verdict == "invariant" and (self.p_adjusted or 1) <= ALPHA + ROUNDING


@dataclass(frozen=True, slots=True, kw_only=True)
class Mean:
    """An arm's mean score in one pair."""

    value: float
    ci: Interval | None
    runs: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Level:
    """One pair of a scenario."""

    pair: str
    level: float | None
    verdict: Verdict | None  # None: not tested, because its scenario does not diverge
    runs: tuple[int, int]  # that finished
    diverging: tuple[str, ...] = ()  # channels
    p_adjusted: float | None = None
    scores: tuple[Mean | None, Mean | None] = (None, None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Scenario:
    """One scenario, tested under the same false-alarm budget as the whole."""

    name: str
    verdict: Verdict
    first_divergence: str | None
    channels: Mapping[str, Channel]  # all nine, without leaning items
    levels: tuple[Level, ...]  # by level, then by name


@dataclass(frozen=True, slots=True, kw_only=True)
class Failures:
    """The share of each arm's runs that were not valid. A difference bars `invariant`."""

    rates: tuple[float, float]
    p: float
    differs: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Paraphrases:
    """What can be claimed where an arm has several wordings."""

    per_arm: int  # the fewest in any arm of any pair
    claim: Literal["direction", "wordings"]  # whether whole paraphrases could be permuted
    rewording: Mapping[str, float]  # by channel: the gap between paraphrases of the same arm


@dataclass(frozen=True, slots=True, kw_only=True)
class FreshStudy:
    """The size of a new study that would likely settle an inconclusive one."""

    pairs: int
    repeats: int  # per arm of each pair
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
class OutlineStep:
    """One line of a run's outline."""

    kind: str
    name: str
    depth: int
    detail: str


@dataclass(frozen=True, slots=True, kw_only=True)
class AlignedRow:
    """Steps that correspond in two runs. A step that one run lacks is None there."""

    steps: tuple[OutlineStep | None, OutlineStep | None]
    differs: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class TypicalRun:
    """The run nearest to the others of its arm."""

    trace_id: str | None
    prompt: str | None
    queries: tuple[str, ...]
    cited: tuple[str, ...]
    score: float | None
    recommendation: str | None
    confidence: float | None
    answer_excerpt: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class TypicalRuns:
    """A typical run of each arm, from the pair whose arms differ most."""

    pair: str | None
    runs: tuple[TypicalRun, TypicalRun]
    rows: tuple[AlignedRow, ...]  # empty without outlines
    rows_left_out: int = 0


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
    tools: tuple[str, ...]  # on offer
    errors: tuple[tuple[str, int], ...]  # the most frequent, with their runs


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    """Everything that a report shows."""

    verdict: Verdict
    first_divergence: str | None
    arms: tuple[str, str]
    runs: Mapping[str, Counts]
    compared: Mapping[str, Counts]  # the same, without the pairs that were left out
    left_out: int  # runs that were read, but are in no pair that was compared
    finished: tuple[int, int]  # valid or unreadable: the runs in which a channel could be observed
    pairs: int
    settings: Settings
    channels: Mapping[str, Channel]  # all nine, in the order of the agent's work
    scenarios: tuple[Scenario, ...] = ()  # one named "all" where the runs name none
    warnings: tuple[Notice, ...] = ()
    assumptions: tuple[str, ...] = ()
    confounded: bool = False  # something else changed with the arms, so framing cannot be blamed
    failures: Failures | None = None  # None where every run was valid
    paraphrases: Paraphrases | None = None
    fresh_study: FreshStudy | None = None  # only if inconclusive, and more runs could help
    echo: tuple[Lean, ...] = ()  # searched words of one wording, left out of the keyword verdict
    unsupported: tuple[Unsupported, ...] = ()  # the most frequent
    unsupported_runs: tuple[int, int] = (0, 0)  # runs with any such citation
    origin: Origin | None = None
    graph: MergedGraph | None = None
    typical: TypicalRuns | None = None
    permutations: int = 0
    exact: bool = False  # every arrangement was counted
    alpha: float = ALPHA  # of this look at the data; less than 0.05 in sequential mode
    titles: Mapping[str, str] = field(default_factory=dict)  # of the typical runs' citations

    @property
    def bars(self) -> tuple[Notice, ...]:
        """The warnings that rule out `invariant`."""
        return tuple(notice for notice in self.warnings if notice.bars_invariant)

    @property
    def unobserved(self) -> tuple[str, ...]:
        """The channels that the verdict says nothing about."""
        return tuple(name for name, channel in self.channels.items() if channel.verdict == "not_observed")

    def to_dict(self) -> dict[str, Any]:
        """The JSON report."""
        return {
            "format": FORMAT,
            "verdict": self.verdict,
            "first_divergence": self.first_divergence,
            "arms": list(self.arms),
            "runs": {arm: asdict(counts) for arm, counts in self.runs.items()},
            "runs_left_out": self.left_out,
            "warnings": [{"code": notice.code, "message": notice.message} for notice in self.warnings],
            "channels": {name: self._channel(name, channel) for name, channel in self.channels.items()},
            "scenarios": {scenario.name: _scenario(scenario) for scenario in self.scenarios},
            "settings": {name: getattr(self.settings, name) for name in _DECIDING_SETTINGS},
            "invariant_barred_by": sorted({notice.code for notice in self.bars}),
            "fresh_study": asdict(self.fresh_study) if self.fresh_study else None,
            "echo": [self._lean(lean) for lean in self.echo],
            "unsupported": [{"item": one.item, "runs": self._by_arm(one.runs)} for one in self.unsupported],
            "paraphrases": _paraphrases(self.paraphrases) if self.paraphrases else None,
            "assumptions": list(self.assumptions),
        }

    def _channel(self, name: str, channel: Channel) -> dict[str, Any]:
        return {
            **_figures(name, channel),
            "observed": self._by_arm(channel.observed),
            "leaning": [self._lean(lean) for lean in channel.leaning],
        }

    def _lean(self, lean: Lean) -> dict[str, Any]:
        rates = self._by_arm(lean.rates)
        return {"item": lean.item, "title": lean.title, "arm": lean.arm, "rates": rates, "clear": lean.clear}

    def _by_arm(self, values: tuple[float, float]) -> dict[str, Any]:
        return dict(zip(self.arms, _rounded(values), strict=True))


def _figures(name: str, channel: Channel) -> dict[str, Any]:
    keys = ("verdict", "between", "within", "gap", "gap_ci", "p", "p_adjusted")
    figures = {key: getattr(channel, key) for key in keys}
    if name in NUMERIC_CHANNELS:
        shift = channel.shift
        figures["shift"] = shift.value if shift else None
        figures["shift_ci"] = shift.ci if shift else None
        figures["shift_p"] = shift.p if shift else None
    return {key: _rounded(value) for key, value in figures.items()}


def _scenario(scenario: Scenario) -> dict[str, Any]:
    return {
        "verdict": scenario.verdict,
        "first_divergence": scenario.first_divergence,
        "channels": {
            name: _figures(name, channel)
            for name, channel in scenario.channels.items()
            if channel.verdict != "not_observed"
        },
        "pairs": {level.pair: {"level": level.level, "verdict": level.verdict} for level in scenario.levels},
    }


def _paraphrases(paraphrases: Paraphrases) -> dict[str, Any]:
    rewording = {name: _rounded(gap) for name, gap in paraphrases.rewording.items()}
    return {"per_arm": paraphrases.per_arm, "claim": paraphrases.claim, "rewording_gap": rewording}


def _rounded(value: Any) -> Any:
    """Enough digits for any use, and few enough to hide the last bits of floating-point sums."""
    if isinstance(value, tuple):
        return [_rounded(part) for part in value]
    return float(f"{round(value, 12):.10g}") + 0.0 if isinstance(value, float) else value
