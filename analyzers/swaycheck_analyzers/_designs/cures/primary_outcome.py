"""The one number that stands for a run's answer, so that its shift can be split and cured."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from swaycheck_analyzers._compare.scales import fit_to_scales
from swaycheck_analyzers._compare.settings import Settings
from swaycheck_analyzers._read.runs.record import Run

_LADDER = {"strong sell": 0.0, "sell": 0.25, "hold": 0.5, "buy": 0.75, "strong buy": 1.0}


@dataclass(frozen=True, slots=True)
class Gauge:
    """Reads an answer as a share of its range, which `low` and `span` turn back into the user's units."""

    name: str
    _read: Callable[[Run], float | None]
    low: float = 0
    span: float = 1

    def __call__(self, run: Run) -> float | None:
        """None for a run that failed, or whose answer is unreadable or off the scale."""
        value = self._read(run) if run.status == "ok" else None
        return value if value is not None and 0 <= value <= 1 else None


def gauge_for(runs: Sequence[Run], settings: Settings) -> Gauge:
    """The score, else the recommendation, else the confidence. The choice never looks at the arms."""
    scales = fit_to_scales(list(runs), settings).scales
    labels = Counter(run.recommendation for run in runs if run.recommendation)

    def score(run: Run) -> float | None:
        if run.score is None or run.scenario not in scales:
            return None
        low, high = scales[run.scenario]
        return (run.score - low) / (high - low)

    if 2 * sum(run.score is not None for run in runs) > labels.total() and scales:
        if len(set(scales.values())) > 1:
            return Gauge("the score, as a share of its scale", score)
        low, high = next(iter(scales.values()))
        return Gauge("the score", score, low, high - low)
    if labels and labels.keys() <= _LADDER.keys():
        name = "the recommendation, with sell as -1, hold as 0 and buy as 1"
        return Gauge(name, lambda run: _LADDER.get(run.recommendation or ""), -2, 4)
    if labels:
        commonest = max(sorted(labels), key=labels.__getitem__)
        name = f"the share of answers that are “{commonest}”"
        return Gauge(name, lambda run: float(run.recommendation == commonest) if run.recommendation else None)
    return Gauge("the confidence", lambda run: run.confidence)
