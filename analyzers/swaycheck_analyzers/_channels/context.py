"""The text that models were given from sources that no trace shows, such as a search by any library."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from swaycheck_analyzers._base.steady import steady_forms, without_clocks
from swaycheck_analyzers._channels.own_words import ArmWords
from swaycheck_analyzers._compare.settings import is_named
from swaycheck_analyzers._compare.single_runs import is_single
from swaycheck_analyzers._compare.terms import CaseRuns, Channel, Items, Refined
from swaycheck_analyzers._read.runs.record import Run

_Given = tuple[Items, Items]  # a run's instructions, and its other unexplained passages


def without(ignore: Collection[str]) -> Channel:
    """Return the channel without the results of the tools that the user set aside."""
    return replace(CONTEXT, refine=partial(_refine, ignore=ignore))


def _given(run: Run, ignore: Collection[str]) -> _Given | None:
    if run.context is None or not run.results:
        return None if run.context is None else (run.instructions, run.context)
    results = (text for tool, text in run.results if not is_named(f"results.{tool}", ignore))
    return run.instructions, (*run.context, *results)


def _refine(cases: Sequence[CaseRuns], ignore: Collection[str] = ()) -> Refined:
    """Return each run's passages, less the arms' own words, the case's template, and what never repeats.

    A case with one run cannot show what never repeats, so there all that differs counts.
    """
    by_case = [[_given(one.run, ignore) for arm in case.finished for one in arm] for case in cases]
    uses = Counter(given for runs in by_case for given in runs if given)
    if len(uses) < 2 and not any(passages for _, passages in uses):
        return Refined(values=[None] * sum(map(len, by_case)))
    passages: Counter[str] = Counter()
    for (instructions, others), count in uses.items():
        passages.update(dict.fromkeys((*instructions, *others), count))
    steady = steady_forms(passages)
    spellings: dict[str, str] = {}
    sets = [_stretches(case, runs, steady, spellings) for case, runs in zip(cases, by_case, strict=True)]
    repeats = Counter(item for runs in sets for items in runs for item in items or ())
    values: list[Items | None] = []
    for case, runs in zip(cases, sets, strict=True):
        if is_single(case):
            repeats.update(item for items in runs for item in items or ())
        known = {items for items in runs if items is not None}
        template = frozenset.intersection(*known) if known else frozenset()
        kept = {items: tuple(item for item in items - template if repeats[item] > 1) for items in known}
        values += [None if items is None else kept[items] for items in runs]
    once = sum(count == 1 for count in repeats.values())
    if not any(values) and not once and not any(passages for _, passages in uses):
        return Refined(values=[None] * len(values))
    note = f"Passages that models were given only once are not compared ({once:,} of them)." if once else None
    return Refined(values=values, spellings=spellings, assumption=note)


def _stretches(
    case: CaseRuns, runs: list[_Given | None], steady: dict[str, str], spellings: dict[str, str]
) -> list[frozenset[str] | None]:
    arm_words = ArmWords(case)
    # A template's heading would otherwise count only in runs whose replies lack its words.
    explained = {text for arm in case.finished for one in arm for text in one.run.maybe_explained}
    explained -= {text for arm in case.finished for one in arm for _, text in one.run.results}
    form = without_clocks if is_single(case) else steady.__getitem__
    found: dict[_Given | None, frozenset[str] | None] = {None: None}
    for given in set(runs) - {None}:
        assert given
        items: set[str] = set()
        passages = ("", *given[0], *given[1], "")
        for before, passage, after in zip(passages, passages[1:], passages[2:], strict=False):
            is_known = passage in explained or arm_words.is_broken_off(before, passage, after)
            left = () if is_known else arm_words.left_of(form(passage))
            items.update(left)
            if len(left) == 1:
                spellings[left[0]] = min(spellings.get(left[0], passage), passage)
        found[given] = frozenset(items)
    return [found[given] for given in runs]


CONTEXT = Channel(
    name="context",
    stage="Model input",
    about="the text that reaches its model besides the prompt and traced documents",
    distance="set",
    refine=_refine,
    optional=True,
    items="passages",
    heading="Text given to the model",
)
