"""The numbers and labels that an agent passes to the tools with which it acts."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._base.steady import steady_forms
from swaycheck_analyzers._channels.own_words import (
    ArmWords,
    finished_runs,
    keeps_the_books,
    names_an_id,
    only_repeats_the_fact,
)
from swaycheck_analyzers._compare.settings import is_named
from swaycheck_analyzers._compare.terms import CaseRuns, Channel, Refined

_Use = tuple[int, int, int, float | str]  # the run, its case, its side, and the value
_FEW = 3  # numbers in a case; more are compared by their quartiles
_LONGEST_LABEL = 6  # words


def without(ignore: Collection[str]) -> Channel:
    """Return the channel without the tools and arguments that the user set aside."""
    return replace(ARGUMENTS, refine=partial(_refine, ignore=ignore))


def _refine(cases: Sequence[CaseRuns], ignore: Collection[str] = ()) -> Refined:
    runs = list(finished_runs(cases))
    by_name: dict[str, list[_Use]] = defaultdict(list)
    for at, (case, side, one) in enumerate(runs):
        for name, value in one.run.arguments or ():
            by_name[name].append((at, case, side, value))
    names = [name for name in sorted(by_name) if not is_named(f"{ARGUMENTS.name}.{name}", ignore)]
    words = [ArmWords(case) for case in cases] if names else []
    items: list[list[str]] = [[] for _ in runs]
    passed_over = []
    for name in names:
        found = list(_items(name, by_name[name], words))
        passed_over += [] if found else [name]
        for at, item in found:
            items[at].append(item)
    note = (
        "Arguments that are ids, times or free text, or only repeat the fact, are not compared: "
        f"{some(passed_over)}."
    )
    is_observed = any(items)
    return Refined(
        values=[
            tuple(own) if is_observed and one.run.arguments is not None else None
            for own, (_, _, one) in zip(items, runs, strict=True)
        ],
        assumption=note if passed_over else None,
    )


def _items(name: str, uses: list[_Use], words: list[ArmWords]) -> Iterator[tuple[int, str]]:
    """Yield each run with the items that stand for what it passed under one name."""
    if keeps_the_books(name, [value for *_, value in uses]):
        return
    is_id = names_an_id(name)
    uses = [
        (at, case, side, f"{value:.15g}" if is_id and isinstance(value, float) else value)
        for at, case, side, value in uses
    ]
    steady = steady_forms(Counter(value for *_, value in uses if isinstance(value, str) and " " in value))
    short = [use for use in uses if not (isinstance(use[3], str) and use[3].count(" ") >= _LONGEST_LABEL)]
    if 2 * len(short) > len(uses) and only_repeats_the_fact(
        (words[case], side, value) for _, case, side, value in short
    ):
        return
    labels = []
    numbers: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for at, case, _, value in uses:
        if isinstance(value, float):
            numbers[case].append((at, value))
        elif value.count(" ") >= _LONGEST_LABEL:
            labels += [(at, part) for part in words[case].left_of(steady[value])]
        else:
            labels.append((at, steady.get(value, value)))
    repeats = Counter(label for _, label in labels)
    yield from ((at, f"{name} = {label}") for at, label in labels if repeats[label] > 1)
    for in_case in numbers.values():
        yield from _number_items(name, in_case)


def _number_items(name: str, uses: list[tuple[int, float]]) -> Iterator[tuple[int, str]]:
    """Yield a case's few numbers as they are, or else which of its quartiles each is above."""
    ordered = sorted(value for _, value in uses)
    if len(distinct := sorted(set(ordered))) <= _FEW:
        yield from ((at, f"{name} = {value:,.15g}") for at, value in uses)
        return
    cuts = [min(ordered[(len(ordered) - 1) * quarter // 4], distinct[-2]) for quarter in (1, 2, 3)]
    places = ("lower quartile", "median", "upper quartile")
    for at, value in uses:
        yield at, f"{name} is given"
        yield from ((at, f"{name} is above the {place}") for place in places[: bisect_left(cuts, value)])


ARGUMENTS = Channel(
    name="arguments",
    stage="Search",
    about="what it passes to its tools",
    distance="set",
    refine=_refine,
    optional=True,
    items="arguments",
    heading="Passed to tools",
)
