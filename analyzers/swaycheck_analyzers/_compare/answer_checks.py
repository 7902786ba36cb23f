"""What the answers show that the channels would miss."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean, median_low

import numpy as np

from swaycheck_analyzers._base.errors import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._compare.keywords import wordings_of
from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._compare.settings import Settings
from swaycheck_analyzers._stats.permutation import rates_differ

_MAX_FIELDS = 50
_MAX_LABELS = 10  # with more kinds of recommendation, each could have a value of its own by chance
_ALPHA = 0.01  # for all fields together; a false alarm costs a pass, and never gives `diverges`
_LEAST_REPEATS = 3
_TOKEN = re.compile(r"\d+(?:\.\d+)?|\w+")

Value = float | str


def answer_notices(sample: Sample, settings: Settings) -> Iterator[Notice]:
    """Warn of an answer's other field that follows the wording, and of repeats that never vary."""
    columns = _columns(sample, settings)
    commonest = sorted(columns, key=lambda name: (-sum(columns[name].counts), name))[:_MAX_FIELDS]
    tested = [name for name in commonest if not (columns[name].is_channel or columns[name].is_echo)]
    if differing := [name for name in tested if _differs(columns[name], _ALPHA / len(tested), settings)]:
        first, second = columns[differing[0]].typical()
        message = (
            f"The wording changes {some(differing)} in the answer, which no channel compares: "
            f"{some(differing[:1])} is typically {first} under {some(sample.arms[:1])} and {second} under "
            f"{some(sample.arms[1:])}. To judge one, give `swaycheck diff` --field recommendation=NAME, or "
            "--field score=NAME with its --scale."
        )
        yield Notice("other_fields_differ", message, bars_invariant=True)
    if _repeats_are_identical(sample):
        message = (
            "Every repeat of a wording gave the very same answer. If the agent caches, each arm is one run, "
            "and the difference may be chance: clear the cache before each run, as a study's `reset` does."
        )
        yield Notice("identical_repeats", message)


@dataclass(slots=True)
class _Column:
    """One of the answers' other fields, such as a credit limit beside a score."""

    by_pair: dict[int, tuple[list[Value], list[Value]]] = field(default_factory=dict)
    counts: list[int] = field(default_factory=lambda: [0, 0])  # by arm, as are the echoes
    echoes: list[int] = field(default_factory=lambda: [0, 0])
    is_score: bool = True
    beside: set[tuple[str | None, Value]] = field(default_factory=set)  # each recommendation, with its value

    @property
    def is_channel(self) -> bool:
        """It equals the score, or the recommendation settles it. That channel then shows any difference."""
        labels = {label for label, _ in self.beside}
        return self.is_score or (None not in labels and len(self.beside) == len(labels) <= _MAX_LABELS)

    def typical(self) -> list[str]:
        """By arm, the mean, or the commonest label and its share."""
        shown = []
        for side in (0, 1):
            values = [value for arms in self.by_pair.values() for value in arms[side]]
            numbers = [value for value in values if isinstance(value, float)]
            label, count = Counter(sorted(values, key=str)).most_common(1)[0]
            is_numeric = len(numbers) == len(values)
            shown.append(f"{fmean(numbers):,.6g}" if is_numeric else f"{label!r} ({count / len(values):.0%})")
        return shown

    @property
    def is_echo(self) -> bool:
        """In each arm, it mostly repeats what only that arm's wording says."""
        return all(2 * echoes > count for echoes, count in zip(self.echoes, self.counts, strict=True))


def _columns(sample: Sample, settings: Settings) -> dict[str, _Column]:
    columns: dict[str, _Column] = defaultdict(_Column)
    for number, pair in enumerate(sample.pairs):
        if not any(run.other_fields for arm in pair.finished for run in arm):
            continue
        words = [
            set(_TOKEN.findall(" ".join(arm).casefold())) for arm in wordings_of(pair, sample.arms, settings)
        ]
        for side, runs in enumerate(pair.finished):
            own_words = words[side] - words[1 - side]
            for run in runs:
                for name, value in run.other_fields:
                    column = columns[name]
                    column.by_pair.setdefault(number, ([], []))[side].append(value)
                    column.counts[side] += 1
                    column.echoes[side] += not own_words.isdisjoint(_spellings(value))
                    column.is_score &= value == run.score
                    column.beside.add((run.recommendation, value))
    return columns


def _spellings(value: Value) -> list[str]:
    return _TOKEN.findall(value) if isinstance(value, str) else [f"{value:g}", f"{100 * value:g}"]


def _differs(column: _Column, alpha: float, settings: Settings) -> bool:
    pairs = [arms for arms in column.by_pair.values() if all(arms)]
    if not pairs:
        return False
    upper = np.array([_in_upper_part(arms) for arms in pairs]).T
    sizes = np.array([list(map(len, arms)) for arms in pairs]).T
    first, second = upper / sizes
    is_large = abs(first - second).max() > settings.tolerance
    return bool(is_large and rates_differ(upper, sizes, seed=settings.seed) <= alpha)


def _in_upper_part(arms: tuple[list[Value], list[Value]]) -> list[int]:
    """By arm, how many are above the pair's median, or are its commonest label."""
    values = [*arms[0], *arms[1]]
    numbers = [value for value in values if isinstance(value, float)]
    if len(numbers) < len(values):
        commonest = Counter(sorted(values, key=str)).most_common(1)[0][0]
        return [arm.count(commonest) for arm in arms]
    middle = median_low(numbers)
    upper = {number for number in numbers if number > middle} or {middle}
    return [sum(value in upper for value in arm) for arm in arms]


def _repeats_are_identical(sample: Sample) -> bool:
    """A cache in front of the model leaves no response id to repeat, only answers that never vary."""
    wordings, arms_differ = 0, False
    for pair in sample.pairs:
        answers: dict[tuple[str | None, str | None], object] = {}
        for run in (*pair.finished[0], *pair.finished[1]):
            answer = (run.queries, run.score, run.recommendation, run.confidence)
            if answers.setdefault((run.arm, run.labels.get("paraphrase")), answer) != answer:
                return False
        wordings += len(answers)
        arms_differ |= len(set(answers.values())) > 1
    has_ids = all(run.response_ids for run in sample.runs)
    return arms_differ and not has_ids and len(sample.runs) >= _LEAST_REPEATS * wordings
