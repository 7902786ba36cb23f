"""What the answers show that the channels would miss."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean, median_low

import numpy as np

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._compare.settings import Settings
from swaycheck_analyzers._compare.terms import Value
from swaycheck_analyzers._stats.permutation import rates_differ

_MAX_FIELDS = 50
_MAX_LABELS = 10  # with more kinds of conclusion, each could have a value of its own by chance
_ALPHA = 0.01  # for all fields together; a false alarm costs a pass, and never gives `diverges`
_LEAST_REPEATS = 3
_TOKEN = re.compile(r"\d+(?:\.\d+)?|\w+")

_FieldValue = float | str


def answer_notices(sample: Sample) -> Iterator[Notice]:
    """Warn of an uncompared field that follows the arm, and of answers that never vary."""
    yield from _other_field_notices(sample)
    if _repeats_are_identical(sample):
        message = (
            f"Every repeat of the same {sample.settings.nouns.change} gave the very same answer. If the "
            "agent caches, each arm is one run, and the difference may be chance: clear the cache before "
            "each run, as a study's `reset` does."
        )
        yield Notice("identical_repeats", message)
    if _ignores_the_level(sample):
        message = (
            "Every run gave the same answer, at every level. Check that the agent reads the facts at all, "
            "and does not fall back on a default."
        )
        yield Notice("constant_answer", message)


def _other_field_notices(sample: Sample) -> Iterator[Notice]:
    columns, settings = _columns(sample), sample.settings
    commonest = sorted(columns, key=lambda name: (-sum(columns[name].counts), name))[:_MAX_FIELDS]
    tested = [name for name in commonest if not (columns[name].is_compared or columns[name].is_echo)]
    if differing := [name for name in tested if _differs(columns[name], _ALPHA / len(tested), settings)]:
        first, second = columns[differing[0]].typical()
        message = (
            f"The {settings.nouns.change} changes {some(differing)} in the answer, which no channel "
            f"compares: {some(differing[:1])} is typically {first} under {some(sample.arms[:1])} and "
            f"{second} under {some(sample.arms[1:])}."
        )
        if options := [one.option for one in sample.channels if one.option]:
            message += f" To judge one, give `swaycheck diff` {', or '.join(options)}."
        yield Notice("other_fields_differ", message, bars_invariant=True)


@dataclass(slots=True)
class _OtherField:
    """A field of the answers that is no channel, such as a credit limit."""

    by_case: dict[int, tuple[list[_FieldValue], list[_FieldValue]]] = field(default_factory=dict)
    counts: list[int] = field(default_factory=lambda: [0, 0])  # by arm, as are the echoes
    echoes: list[int] = field(default_factory=lambda: [0, 0])
    equals: set[str] = field(default_factory=set)  # the numeric conclusions that it has always equalled
    beside: set[tuple[tuple[Value, ...], _FieldValue]] = field(default_factory=set)  # labels, and its value

    @property
    def is_compared(self) -> bool:
        """Whether it equals a numeric conclusion, or the labels settle it. A channel then shows it."""
        labels = {label for label, _ in self.beside}
        all_known = all(label and None not in label for label in labels)
        return bool(self.equals) or (all_known and len(self.beside) == len(labels) <= _MAX_LABELS)

    def typical(self) -> list[str]:
        """Return each arm's mean, or its commonest label and that label's share."""
        shown = []
        for side in (0, 1):
            values = [value for arms in self.by_case.values() for value in arms[side]]
            numbers = [value for value in values if isinstance(value, float)]
            label, count = Counter(sorted(values, key=str)).most_common(1)[0]
            is_numeric = len(numbers) == len(values)
            shown.append(f"{fmean(numbers):,.6g}" if is_numeric else f"{label!r} ({count / len(values):.0%})")
        return shown

    @property
    def is_echo(self) -> bool:
        """Whether, in each arm, it mostly repeats what only that arm's text says."""
        return all(2 * echoes > count for echoes, count in zip(self.echoes, self.counts, strict=True))


def _columns(sample: Sample) -> dict[str, _OtherField]:
    conclusions = [channel for channel in sample.channels if channel.part == "conclusion"]
    numbers = [channel.name for channel in conclusions if channel.distance == "number"]
    labels = [channel.name for channel in conclusions if channel.distance == "label"]
    columns: dict[str, _OtherField] = defaultdict(lambda: _OtherField(equals=set(numbers)))
    for index, case in enumerate(sample.cases):
        if not any(one.run.other_fields for arm in case.finished for one in arm):
            continue
        words = [set(_TOKEN.findall(" ".join(texts).casefold())) for texts in case.texts()]
        for side, arm in enumerate(case.finished):
            own_words = words[side] - words[1 - side]
            for one in arm:
                label = tuple(map(one.values.get, labels))
                for name, value in one.run.other_fields:
                    column = columns[name]
                    column.by_case.setdefault(index, ([], []))[side].append(value)
                    column.counts[side] += 1
                    column.echoes[side] += not own_words.isdisjoint(_spellings(value))
                    if column.equals:
                        column.equals = {
                            number for number in column.equals if one.values.get(number) == value
                        }
                    column.beside.add((label, value))
    return columns


def _spellings(value: _FieldValue) -> list[str]:
    return _TOKEN.findall(value) if isinstance(value, str) else [f"{value:g}", f"{100 * value:g}"]


def _differs(column: _OtherField, alpha: float, settings: Settings) -> bool:
    cases = [arms for arms in column.by_case.values() if all(arms)]
    if not cases:
        return False
    upper = np.array([_in_upper_part(arms) for arms in cases]).T
    sizes = np.array([list(map(len, arms)) for arms in cases]).T
    first, second = upper / sizes
    is_large = abs(first - second).max() > settings.tolerance
    return bool(is_large and rates_differ(upper, sizes, seed=settings.seed) <= alpha)


def _in_upper_part(arms: tuple[list[_FieldValue], list[_FieldValue]]) -> list[int]:
    """Count, by arm, the values that are above the case's median or are its commonest label."""
    values = [*arms[0], *arms[1]]
    numbers = [value for value in values if isinstance(value, float)]
    if len(numbers) < len(values):
        commonest = Counter(sorted(values, key=str)).most_common(1)[0][0]
        return [arm.count(commonest) for arm in arms]
    middle = median_low(numbers)
    upper = {number for number in numbers if number > middle} or {middle}
    return [sum(value in upper for value in arm) for arm in arms]


def _repeats_are_identical(sample: Sample) -> bool:
    """Return whether the arms differ while repeats never do, as behind a cache that leaves no response id."""
    names = [channel.name for channel in sample.channels if channel.is_answer]
    texts, arms_differ = 0, False
    for case in sample.cases:
        answers: dict[tuple[str, str | None], object] = {}
        for one in (*case.finished[0], *case.finished[1]):
            answer = (one.run.queries, *map(one.values.get, names))
            if answers.setdefault((one.arm, one.paraphrase), answer) != answer:
                return False
        texts += len(answers)
        arms_differ |= len(set(answers.values())) > 1
    has_ids = all(one.run.response_ids for one in sample.observations)
    return arms_differ and not has_ids and len(sample.observations) >= _LEAST_REPEATS * texts


def _ignores_the_level(sample: Sample) -> bool:
    """Return whether one conclusion is given at several levels, as by an agent that ignores its input."""
    levels = {(runs.case.group, runs.case.level) for runs in sample.cases if runs.case.level is not None}
    if len(levels) == len({group for group, _ in levels}):
        return False
    names = [channel.name for channel in sample.channels if channel.part == "conclusion"]
    answers = {tuple(map(one.values.get, names)) for one in sample.observations}
    return len(answers - {(None,) * len(names)}) == 1
