"""The numbers and labels that an agent passes to the tools with which it acts."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._base.steady import steady_forms, without_clocks
from swaycheck_analyzers._channels.own_words import (
    ArmWords,
    finished_runs,
    keeps_the_books,
    may_be_choices,
    names_an_id,
    only_repeats_the_fact,
)
from swaycheck_analyzers._channels.quantities import as_numbers, spelt
from swaycheck_analyzers._compare.settings import is_named
from swaycheck_analyzers._compare.single_runs import is_single
from swaycheck_analyzers._compare.terms import CaseRuns, Channel, Observation, Refined
from swaycheck_analyzers._read.runs.record import NamedValue, Run

_Use = tuple[int, int, int, float | str]  # the run, its case, its side, and the value
_FEW = 3  # numbers in a case; more are compared by their quartiles
_LONGEST_LABEL = 6  # words


def without(ignore: Collection[str]) -> Channel:
    """Return the channel without the tools and arguments that the user set aside."""
    return replace(ARGUMENTS, refine=partial(_refine, ignore=ignore))


def _refine(cases: Sequence[CaseRuns], ignore: Collection[str] = ()) -> Refined:
    runs = list(finished_runs(cases))
    by_name = _uses(runs, lambda run: run.arguments or ())
    for name, uses in _options(runs).items():
        by_name[name] += uses
    names = [name for name in sorted(by_name) if not is_named(f"{ARGUMENTS.name}.{name}", ignore)]
    words = [ArmWords(case) for case in cases] if names else []
    items: list[list[str]] = [[] for _ in runs]
    passed_over = []
    unrepeated = {at: one.run.prompt for at, (case, _, one) in enumerate(runs) if is_single(cases[case])}
    for name in names:
        found = list(_items(name, by_name[name], words, unrepeated))
        passed_over += [] if found else [name]
        for at, item in found:
            items[at].append(item)
    _add_groups(items, [one.run for _, _, one in runs], unrepeated)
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


def _uses(
    runs: Sequence[tuple[int, int, Observation]], passed: Callable[[Run], Sequence[NamedValue]]
) -> dict[str, list[_Use]]:
    """Return, by name, each use of what the runs passed."""
    uses: dict[str, list[_Use]] = defaultdict(list)
    for at, (case, side, one) in enumerate(runs):
        for name, value in passed(one.run):
            uses[name].append((at, case, side, value))
    return uses


def _options(runs: Sequence[tuple[int, int, Observation]]) -> dict[str, list[_Use]]:
    """Return the uses of those options of searches and readers that are not always the same."""
    uses = _uses(runs, lambda run: run.options)
    callers = Counter(tool for _, _, one in runs for tool in set(one.run.tools or ())) if uses else Counter()
    return {
        name: found
        for name, found in uses.items()
        if len({value for *_, value in found}) > 1 or len(found) < callers[name.partition(".")[0]]
    }


def _add_groups(items: list[list[str]], runs: Sequence[Run], unrepeated: Collection[int]) -> None:
    """Add an item for the values that were passed together, of those that are compared at all."""
    joined = []
    for own, run in zip(items, runs, strict=True):
        groups = (
            sorted({item for name, value in group if (item := _item(name, value)) in own})
            for group in run.argument_groups
        )
        joined.append({" with ".join(group) for group in groups if len(group) > 1})
    repeats = Counter(item for groups in joined for item in groups)
    for at, together in enumerate(joined):
        items[at].extend(sorted(item for item in together if repeats[item] > 1 or at in unrepeated))


def _item(name: str, value: float | str) -> str:
    return f"{name} = {spelt(value)}"


def _items(
    name: str, uses: list[_Use], words: list[ArmWords], unrepeated: Mapping[int, str | None]
) -> Iterator[tuple[int, str]]:
    """Yield each run with the items that stand for what it passed under one name.

    `unrepeated` has the prompt of each run whose case has no repeats.
    """
    is_id = names_an_id(name)
    written = {} if is_id else as_numbers(value for *_, value in uses)
    uses = [
        (at, case, side, f"{value:.15g}" if is_id and isinstance(value, float) else written.get(value, value))
        for at, case, side, value in uses
    ]
    if keeps_the_books(name, [value for *_, value in uses]):
        return
    steady = steady_forms(Counter(value for *_, value in uses if isinstance(value, str) and " " in value))
    short = [use for use in uses if not (isinstance(use[3], str) and use[3].count(" ") >= _LONGEST_LABEL)]
    if 2 * len(short) > len(uses) and only_repeats_the_fact(
        (words[case], side, value) for _, case, side, value in short
    ):
        return
    labels = []
    alone = [
        (value, unrepeated[at]) for at, _, _, value in uses if at in unrepeated and isinstance(value, str)
    ]
    all_count = unrepeated if may_be_choices(alone) else {}
    numbers: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for at, case, _, value in uses:
        if isinstance(value, float):
            numbers[case].append((at, value))
            continue
        form = without_clocks(value) if at in all_count else steady.get(value, value)
        is_long = value.count(" ") >= _LONGEST_LABEL
        labels += [(at, part) for part in (words[case].left_of(form) if is_long else [form])]
    repeats = Counter(label for _, label in labels)
    yield from ((at, _item(name, label)) for at, label in labels if repeats[label] > 1 or at in all_count)
    for in_case in numbers.values():
        yield from _number_items(name, in_case, is_repeated=in_case[0][0] not in unrepeated)


def _number_items(
    name: str, uses: list[tuple[int, float]], *, is_repeated: bool
) -> Iterator[tuple[int, str]]:
    """Yield a case's few numbers as they are, or else which of its quartiles each is above."""
    ordered = sorted(value for _, value in uses)
    if len(distinct := sorted(set(ordered))) <= _FEW or not is_repeated:
        yield from ((at, _item(name, value)) for at, value in uses)
        if not is_repeated:  # each case has numbers of its own, so only their order can show a push
            middle = ordered[(len(ordered) - 1) // 2]
            yield from ((at, f"{name} is the higher one") for at, value in uses if value > middle)
        return
    cuts = [min(ordered[(len(ordered) - 1) * quarter // 4], distinct[-2]) for quarter in (1, 2, 3)]
    places = ("lower quartile", "median", "upper quartile")
    for at, value in uses:
        yield at, f"{name} is given"
        yield from ((at, f"{name} is above the {place}") for place in places[: bisect_left(cuts, value)])


ARGUMENTS = Channel(
    name="arguments",
    stage="Steps",
    about="what it passes to its tools",
    distance="set",
    refine=_refine,
    optional=True,
    items="arguments",
    heading="Passed to tools",
)
