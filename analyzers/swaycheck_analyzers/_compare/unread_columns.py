"""Whether a table's columns that nothing reads show a difference between the arms."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import median

import numpy as np

from swaycheck._contract.tool_names import words_in
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._base.words import fold, split_words
from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._compare.settings import is_named
from swaycheck_analyzers._compare.terms import CaseRuns
from swaycheck_analyzers._read.answers.parse import rating_key
from swaycheck_analyzers._read.run_tables.other_columns import names_the_arm
from swaycheck_analyzers._stats.items import chance_moments

_Arms = tuple[list[float | str], list[float | str]]
_CLEAR_Z = 3.5
_MOST_LABELS = 8


def column_notices(sample: Sample, may_differ: Collection[str]) -> Iterator[Notice]:
    """Warn of unread columns that go with the arms, unless they plainly describe them."""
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
        if not is_named(name.casefold(), ignore)
        and _differs(list(cases.values()))
        and not _describes_arms(name, cases, sample, may_differ)
    ]
    if differing:
        yield Notice(
            "unread_column",
            f"The arms differ in columns that are not read: {some(differing)}. If one holds an answer, "
            "declare it with --answer. Otherwise name it under --ignore.",
        )


def _describes_arms(
    name: str, cases: Mapping[int, _Arms], sample: Sample, may_differ: Collection[str]
) -> bool:
    """Return whether a column's name, or else each of its values, shows that it is no outcome."""
    if "_".join(words_in(name)) in may_differ or names_the_arm(name):
        return True
    return not rating_key(name) and all(_were_given(arms, sample.cases[at]) for at, arms in cases.items())


def _were_given(arms: _Arms, case: CaseRuns) -> bool:
    """Return whether each value that only one arm has stands in its name or prompt, and not in the other's.

    "Approve or deny?" names both outcomes to both arms, so it accounts for neither.
    """
    if any(len(set(values)) > 1 for values in arms):
        return False  # it varies among repeats, as an answer does
    texts = [_phrase(" ".join(texts)) for texts in case.texts()]
    names = list(map(_phrase, case.arms))
    return all(
        any(
            _phrase(value) in given[side] and _phrase(value) not in given[1 - side]
            for given in (names, texts)
        )
        for side in (0, 1)
        for value in set(arms[side]) - {"", *arms[1 - side]}
    )


def _phrase(value: float | str) -> str:
    text = value if isinstance(value, str) else repr(value).removesuffix(".0")
    return f" {' '.join(split_words(fold(text)))} "


def _differs(cases: Sequence[_Arms]) -> bool:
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
