"""The part of a study that `--where`, `--since` and `--until` select."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from swaycheck_analyzers._designs.framing.record import StudyRecord
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._read.runs.selection import Selection


def selected_part(record: StudyRecord, fields: Mapping[str, str], selection: Selection) -> StudyRecord:
    """Return the record without the runs that are not selected, which then count as never planned."""
    if not selection:
        return record
    # A record's runs do not keep their spans' attributes, so the traces decide.
    traces, fields = StudyFolder(record.folder).traces, {**record.config.fields, **fields}
    traced = {run.trace_id for run in load_runs(traces, fields=fields, selection=selection).runs}

    def is_kept(run: Run) -> bool:
        # A run that left no trace must not be lost from sight for having shown nothing.
        return run.trace_id in traced if run.trace_id else selection.takes_run(run) is not False

    runs = list(filter(is_kept, record.runs.runs))
    dropped = Counter(run.arm for run in record.runs.runs if not is_kept(run))
    said = f"Only {len(runs):,} of the study's {len(record.runs.runs):,} runs are selected, by {selection}."
    planned = {arm: count - dropped[arm] for arm, count in record.settings.planned.items()}
    gone = {run.pair for run in record.runs.runs} - {run.pair for run in runs}
    contrasts = tuple(replace(one, cases=one.cases and one.cases - gone) for one in record.settings.contrasts)
    return replace(
        record,
        runs=replace(record.runs, runs=runs, assumptions=[said, *record.runs.assumptions]),
        variant_runs={
            name: kept for name, found in record.variant_runs.items() if (kept := [*filter(is_kept, found)])
        },
        settings=replace(record.settings, planned=planned, contrasts=contrasts),
    )
