"""The one number that stands for a run's answer, so that its shift can be split and cured."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from swaycheck_analyzers._channels.rating import LADDER, SCORE
from swaycheck_analyzers._channels.registry import observe
from swaycheck_analyzers._compare.scales import SHARES, fit_to_scales
from swaycheck_analyzers._compare.terms import Channel, Scale
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.recorded_cases import cases_of
from swaycheck_analyzers._read.answers.declared import FieldSpec
from swaycheck_analyzers._read.runs.record import Run

_LADDER = {label: (rank + 2) / 4 for label, rank in LADDER.items()}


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
    """Choose the first declared field, else the score, the recommendation or the confidence."""
    for name, spec in options.declared.items():
        return _of_field(name, spec)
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


def _of_field(name: str, spec: FieldSpec) -> PrimaryOutcome:
    labels = spec.label_names
    low, high = spec.scale or ((1, len(labels)) if spec.ordered else SHARES)
    numbers = {label: rank if spec.ordered else rank == 1 for rank, label in enumerate(labels, 1)}

    def share(run: Run) -> float | None:
        value = run.answer.get(name)
        return (
            None
            if value is None
            else ((numbers[value] if isinstance(value, str) else value) - low) / (high - low)
        )

    if spec.scale:
        return PrimaryOutcome(f"the {name}", share, low, high - low)
    if spec.ordered:
        return PrimaryOutcome(
            f"the {name}, with “{labels[0]}” as 1 and “{labels[-1]}” as {high:g}", share, low, high - low
        )
    return PrimaryOutcome(f"the share of answers that are “{labels[0]}”", share)


def _score_scales(runs: Sequence[Run], options: DiffOptions) -> dict[str | None, Scale]:
    """Return the scale of each scenario that has scores."""
    scaled = fit_to_scales(observe(runs, [SCORE], cases_of(runs, None, options)), [SCORE])
    members = {one.run.scenario: one for one in scaled.observations}
    return {name: scale for name, one in members.items() if (scale := scaled.scales_of(one).get(SCORE.name))}
