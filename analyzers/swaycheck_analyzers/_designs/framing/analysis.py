"""From what a study recorded to its verdict, and to what its diagnostic arms found."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._compare.sample import TooFewRunsError
from swaycheck_analyzers._compare.terms import Contrast
from swaycheck_analyzers._designs.framing.caveats import changed_notice
from swaycheck_analyzers._designs.framing.cures.analysis import analyse_cure
from swaycheck_analyzers._designs.framing.cures.result import Cure
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._designs.framing.record import StudyRecord


@dataclass(frozen=True, slots=True, kw_only=True)
class Analysis:
    """What a study shows."""

    record: StudyRecord  # with any settings that were overridden
    comparison: Comparison
    cure: Cure


def analyse(record: StudyRecord, overrides: Mapping[str, Any] | None = None) -> Analysis:
    """Compare a study's arms by its plan. `overrides` replace fields of its options, and are warned of."""
    planned, runs, overrides = record.settings, record.runs, overrides or {}
    settings = dataclasses.replace(planned, **overrides)
    if overrides.get("arms"):
        settings = dataclasses.replace(settings, contrasts=(_named(overrides["arms"], planned.contrasts),))
    names = [*(name for name in overrides if name != "arms"), "contrasts"]
    if changed := [name for name in names if getattr(settings, name) != getattr(planned, name)]:
        runs = dataclasses.replace(runs, notices=[*runs.notices, changed_notice(changed)])
    record = dataclasses.replace(record, runs=runs, settings=settings)
    comparison = compare_wordings(runs, dataclasses.replace(settings, keep_bias=True))
    return Analysis(record=record, comparison=comparison, cure=analyse_cure(record, comparison.arms[0]))


def verdicts_so_far(record: StudyRecord) -> Comparison | None:
    """Return the comparison at a look, without what decides no arm's fate, or None if it is too early."""
    judged = tuple(one for one in record.settings.contrasts if one.role == "verdict")
    try:
        settings = dataclasses.replace(record.settings, contrasts=judged)
        return compare_wordings(record.runs, settings, explain=False)
    except TooFewRunsError:
        return None


def _named(arms: Sequence[str], contrasts: Sequence[Contrast]) -> Contrast:
    for one in contrasts:
        if set(map(str.casefold, arms)) == set(map(str.casefold, one.arms)):
            return dataclasses.replace(one, role="verdict")
    raise InputError(
        f"--arms: the study does not compare {some(arms)}. It compares {some(one.arm for one in contrasts)} "
        f"with {some([contrasts[0].against])}."
    )
