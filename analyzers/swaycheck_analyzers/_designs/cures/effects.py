"""What wording and what the facts do to one set of runs, by the study's own method."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._compare.compare import compare
from swaycheck_analyzers._compare.settings import ALPHA, Settings
from swaycheck_analyzers._designs.cures.estimates import contrast
from swaycheck_analyzers._designs.cures.primary_outcome import Gauge
from swaycheck_analyzers._designs.cures.result import Figure
from swaycheck_analyzers._read.runs.record import Run, RunSet

_PERMUTATIONS = 19  # only estimates and intervals are used


@dataclass(frozen=True, slots=True)
class Effect:
    """The effect of the wording. It is empty where the runs are too few to compare."""

    shift: Figure | None = None
    gaps: dict[str, Figure] = field(default_factory=dict)

    def of(self, target: str) -> Figure | None:
        """The shift, or a channel's gap."""
        return self.shift if target == "shift" else self.gaps.get(target)


def effect_in(runs: Sequence[Run], gauge: Gauge, settings: Settings) -> Effect:
    """The gauge stands in for the score, so that every variant is measured on one scale."""
    plain = [replace(run, score=gauge(run), score_scale=None, labels=without_variant(run)) for run in runs]
    settings = dataclasses.replace(settings, scale=(0, 1), scenario_scales={}, permutations=_PERMUTATIONS)
    try:
        channels = compare(RunSet(plain), settings, explain=False).channels
    except InputError:
        return Effect()
    shift = channels["score"].shift
    has_scores = any(run.score is not None for run in runs)
    return Effect(
        Figure(shift.value, shift.ci).scaled(gauge.span) if shift else None,
        {
            name: Figure(channel.gap, channel.gap_ci)
            for name, channel in channels.items()
            if channel.gap is not None and channel.gap_ci and (has_scores or name != "score")
        },
    )


def without_variant(run: Run) -> dict[str, str]:
    """A run's labels as they would be in a study of that variant alone."""
    return {name: value for name, value in run.labels.items() if name != "variant"}


def response_to_facts(runs: Sequence[Run], gauge: Gauge) -> Figure | None:
    """The answer at each scenario's highest level minus its lowest, averaged over scenarios and arms."""
    cells: dict[tuple[str | None, str | None], dict[float, list[float]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for run in runs:
        if "level" in run.labels and (value := gauge(run)) is not None:
            cells[run.scenario, run.arm][float(run.labels["level"])].append(value)
    ends = [(levels[max(levels)], levels[min(levels)]) for levels in cells.values() if len(levels) > 1]
    ends = [(high, low) for high, low in ends if min(len(high), len(low)) > 1]
    if not ends:
        return None
    groups = [(sign / len(ends), values) for high, low in ends for sign, values in ((1, high), (-1, low))]
    return contrast(groups, ALPHA).scaled(gauge.span)
