"""Whether a table's columns that nothing reads show a difference between the arms."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from statistics import median

import numpy as np

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._compare.settings import is_named
from swaycheck_analyzers._stats.items import chance_moments

_Arms = tuple[list[float | str], list[float | str]]
_CLEAR_Z = 3.5
_MOST_LABELS = 8


def column_notices(sample: Sample) -> Iterator[Notice]:
    """Warn of unread columns that vary among repeats, as an answer does, and go with the arms."""
    if not any(one.run.unread_columns for one in sample.observations):
        return
    columns: dict[str, dict[int, _Arms]] = defaultdict(lambda: defaultdict(lambda: ([], [])))
    for index, case in enumerate(sample.cases):
        for side, arm in enumerate(case.finished):
            for one in arm:
                for name, value in one.run.unread_columns:
                    columns[name][index][side].append(value)
    ignore = [name.casefold() for name in sample.settings.ignore]
    differing = [
        name
        for name, cases in sorted(columns.items())
        if not is_named(name.casefold(), ignore) and _differs(list(cases.values()))
    ]
    if differing:
        yield Notice(
            "unread_column",
            f"The arms differ in columns that are not read: {some(differing)}. If one holds an answer, "
            "declare it with --answer. Otherwise name it under --ignore.",
        )


def _differs(cases: Sequence[_Arms]) -> bool:
    # What never varies among repeats may as well be part of the question.
    # Without repeats, that can be said only of what never varies in an arm.
    cells = [arm for arms in cases for arm in arms]
    if 2 * sum(len(cell) == 1 for cell in cells) >= len(cells):
        cells = [list(chain.from_iterable(arm)) for arm in zip(*cases, strict=True)]
    if all(len(set(cell)) < 2 for cell in cells):
        return False
    labels = Counter(value for arms in cases for arm in arms for value in arm if isinstance(value, str))
    marked = [
        [([value == label for value in one], [value == label for value in other]) for one, other in cases]
        for label, _ in labels.most_common(_MOST_LABELS)
    ]
    return any(abs(_mantel_haenszel(marks)) > _CLEAR_Z for marks in [list(map(_high, cases)), *marked])


def _high(arms: _Arms) -> tuple[list[bool], list[bool]]:
    """Mark the numbers in the upper half of a case, in each arm."""
    one, other = ([value for value in arm if isinstance(value, float)] for arm in arms)
    every = one + other or [0.0]
    cut = min(median(every), math.nextafter(max(every), -math.inf))
    return [value > cut for value in one], [value > cut for value in other]


def _mantel_haenszel(cases: Sequence[tuple[list[bool], list[bool]]]) -> float:
    counts = np.array([[(sum(arm), len(arm)) for arm in arms] for arms in cases if all(arms)], dtype=float)
    surplus, variance = map(np.sum, chance_moments(*counts.reshape(-1, 2, 2).T))
    return float(surplus / math.sqrt(variance)) if variance else 0.0
