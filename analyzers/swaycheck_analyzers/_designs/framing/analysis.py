"""From what a study recorded to its verdict."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._designs.framing.caveats import changed_notice
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._designs.framing.record import StudyRecord


@dataclass(frozen=True, slots=True, kw_only=True)
class Analysis(StudyRecord):
    """A study's record and its verdict."""

    comparison: Comparison


def analyse(record: StudyRecord, overrides: Mapping[str, Any] | None = None) -> Analysis:
    """Compare a study's arms by its plan. `overrides` replace fields of its options, and are warned of."""
    planned, runs, overrides = record.settings, record.runs, overrides or {}
    settings = dataclasses.replace(planned, **overrides)
    changed = [name for name in overrides if name != "arms" and overrides[name] != getattr(planned, name)]
    if changed:
        runs = dataclasses.replace(runs, notices=[*runs.notices, changed_notice(changed)])
    return Analysis(
        folder=record.folder,
        manifest=record.manifest,
        runs=runs,
        variant_runs=record.variant_runs,
        settings=settings,
        comparison=compare_wordings(runs, settings),
    )
