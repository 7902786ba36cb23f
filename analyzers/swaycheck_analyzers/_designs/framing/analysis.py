"""From what a study recorded to its verdict, and to what its diagnostic arms found."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from swaycheck_analyzers._compare.result import Comparison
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
    changed = [name for name in overrides if name != "arms" and overrides[name] != getattr(planned, name)]
    if changed:
        runs = dataclasses.replace(runs, notices=[*runs.notices, changed_notice(changed)])
    record = dataclasses.replace(record, runs=runs, settings=settings)
    return Analysis(record=record, comparison=compare_wordings(runs, settings), cure=analyse_cure(record))
