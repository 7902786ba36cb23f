"""The one number that stands for a run's answer, so that its shift can be split and cured."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from swaycheck_analyzers._channels.rating import SCORE
from swaycheck_analyzers._channels.registry import observe
from swaycheck_analyzers._compare.scales import SHARES, fit_to_scales
from swaycheck_analyzers._compare.terms import Channel, Scale
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.recorded_cases import cases_of
from swaycheck_analyzers._read.runs.record import Run

_LADDER = {"strong sell": 0.0, "sell": 0.25, "hold": 0.5, "buy": 0.75, "strong buy": 1.0}


@dataclass(frozen=True, slots=True)
class PrimaryOutcome:
    """An answer read as a share of its range, which `low` and `span` turn back into the user's units."""

    name: str  # in words, for reports
    _read: Callable[[Run], float | None]
    low: float = 0
    span: float = 1

    def share(self, run: Run) -> float | None:
        """Return a run's outcome, or None if it failed or its answer is unreadable or off the scale."""
        value = self._read(run) if run.status == "ok" else None
        return value if value is not None and 0 <= value <= 1 else None

    @property
    def channel(self) -> Channel:
        """The outcome as a numeric channel, which takes the place of the score."""
        return replace(SCORE, about=self.name, read=self.share, read_scale=None, scale=SHARES)


def primary_outcome(runs: Sequence[Run], options: DiffOptions) -> PrimaryOutcome:
    """Choose the score, else the recommendation, else the confidence, without looking at the arms."""
    scales = _score_scales(runs, options)
    labels = Counter(run.recommendation for run in runs if run.recommendation)

    def score(run: Run) -> float | None:
        if run.score is None or run.scenario not in scales:
            return None
        low, high = scales[run.scenario]
        return (run.score - low) / (high - low)

    if 2 * sum(run.score is not None for run in runs) > labels.total() and scales:
        if len(set(scales.values())) > 1:
            return PrimaryOutcome("the score, as a share of its scale", score)
        low, high = next(iter(scales.values()))
        return PrimaryOutcome("the score", score, low, high - low)
    if labels and labels.keys() <= _LADDER.keys():
        name = "the recommendation, with sell as -1, hold as 0 and buy as 1"
        return PrimaryOutcome(name, lambda run: _LADDER.get(run.recommendation or ""), -2, 4)
    if labels:
        commonest = max(sorted(labels), key=labels.__getitem__)
        return PrimaryOutcome(
            f"the share of answers that are “{commonest}”",
            lambda run: float(run.recommendation == commonest) if run.recommendation else None,
        )
    return PrimaryOutcome("the confidence", lambda run: run.confidence)


def _score_scales(runs: Sequence[Run], options: DiffOptions) -> dict[str | None, Scale]:
    """Return the scale of each scenario that has scores."""
    scaled = fit_to_scales(observe(runs, [SCORE], cases_of(runs, None, options)), [SCORE])
    members = {one.run.scenario: one for one in scaled.observations}
    return {name: scale for name, one in members.items() if (scale := scaled.scales_of(one).get(SCORE.name))}
