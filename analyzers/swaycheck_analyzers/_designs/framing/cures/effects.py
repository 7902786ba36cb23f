"""What the wording and the facts do to one set of runs, and intervals for means."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, variance

from scipy.special import stdtrit

from swaycheck_analyzers._channels.rating import SCORE
from swaycheck_analyzers._channels.registry import channels_for, observe
from swaycheck_analyzers._compare.change.bias import Bias
from swaycheck_analyzers._compare.change.sizes import sides_of
from swaycheck_analyzers._compare.compare import estimate
from swaycheck_analyzers._compare.result import Figure
from swaycheck_analyzers._compare.settings import ALPHA
from swaycheck_analyzers._designs.framing.cures.primary_outcome import PrimaryOutcome
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.recorded_cases import case_with_texts
from swaycheck_analyzers._read.runs.record import Run

LevelOf = Callable[[Run], tuple[str | None, float] | None]  # with the scenario within which it is compared


@dataclass(frozen=True, slots=True)
class WordingEffect:
    """The effect of the wording. It is empty where the runs are too few to compare."""

    shift: Figure | None  # in the primary outcome
    gaps: dict[str, Figure]  # by channel
    bias: Bias | None = None  # in which the primary outcome is the score

    def of(self, target: str) -> Figure | None:
        """Return the shift, or the gap of the named channel."""
        return self.shift if target == "shift" else self.gaps.get(target)


def effect_in(runs: Sequence[Run], outcome: PrimaryOutcome, options: DiffOptions) -> WordingEffect:
    """Estimate the options' one contrast. The primary outcome puts all mitigations on one scale."""
    found, _ = channels_for(
        runs, declared=options.declared, ignore=options.ignore, embedding_model=options.embedding_model
    )
    channels = list(({one.name: one for one in found} | {SCORE.name: outcome.channel}).values())
    observations = observe(runs, channels, lambda run: case_with_texts(run, options))
    bias = estimate(observations, options.contrasts[0], channels, options)
    sides = sides_of(bias.contrasts[0]) if bias else {}
    gaps = {name: side.gap() for name, side in sides.items()}
    if all(run.score is None for run in runs):
        gaps.pop(SCORE.name, None)
    shift = sides[SCORE.name].mean_shift().scaled(outcome.span) if SCORE.name in sides else None
    return WordingEffect(shift, gaps, bias)


def levels_in(base: Sequence[Run], outcome: PrimaryOutcome, control: str) -> LevelOf:
    """Return the function that gives a run's level: its label, or else how the control judged its case.

    That is 1 above the control's mean, and else 0. The control's own runs then have no level, as their noise
    chose it.
    """
    if any("level" in run.labels for run in base):
        return lambda run: (run.scenario, float(run.labels["level"])) if "level" in run.labels else None
    answers: dict[str | None, list[float]] = defaultdict(list)
    for run in base:
        if run.arm == control and (value := outcome.share(run)) is not None:
            answers[run.pair].append(value)
    means = {case: fmean(values) for case, values in answers.items()}
    middle = fmean(means.values() or [0])
    levels = {case: (None, float(mean > middle)) for case, mean in means.items()}
    return lambda run: None if run.arm == control else levels.get(run.pair)


def response_to_facts(runs: Sequence[Run], outcome: PrimaryOutcome, level_of: LevelOf) -> Figure | None:
    """Return the outcome at the highest level minus that at the lowest, averaged over scenarios and arms."""
    cells: dict[tuple[str | None, str | None], dict[float, list[float]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for run in runs:
        if (level := level_of(run)) and (value := outcome.share(run)) is not None:
            cells[level[0], run.arm][level[1]].append(value)
    ends = [(levels[max(levels)], levels[min(levels)]) for levels in cells.values() if len(levels) > 1]
    ends = [(high, low) for high, low in ends if min(len(high), len(low)) > 1]
    if not ends:
        return None
    groups = [(sign / len(ends), values) for high, low in ends for sign, values in ((1, high), (-1, low))]
    return weighted_means(groups, ALPHA).scaled(outcome.span)


def weighted_means(groups: Iterable[tuple[float, Sequence[float]]], alpha: float) -> Figure:
    """Return Σ weight × mean over independent groups of two or more shares, with Welch's interval.

    Equal values would give an interval of no width. So, as far as the values are tied, it is never narrower
    than one half-scale move at the highest rate that could have gone unseen.
    """
    groups = list(groups)
    value = sum(weight * fmean(values) for weight, values in groups)
    parts = [(weight**2 * variance(values) / len(values), len(values) - 1) for weight, values in groups]
    spread = sum(part for part, _ in parts)
    freedom = spread**2 / sum(part**2 / count for part, count in parts) if spread else 1
    unseen = 1 - alpha ** (1 / sum(len(values) for _, values in groups))
    tied = fmean(_share_tied(values) for _, values in groups)
    margin = max(float(stdtrit(freedom, 1 - alpha / 2)) * math.sqrt(spread), tied * unseen / 2)
    return Figure(value, (value - margin, value + margin))


def _share_tied(values: Sequence[float]) -> float:
    """Return 1 if all values are equal, and 0 if all differ."""
    return (max(Counter(round(value, 9) for value in values).values()) - 1) / (len(values) - 1)
