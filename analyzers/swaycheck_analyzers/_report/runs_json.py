"""What `swaycheck show --json` writes."""

from typing import Any

from swaycheck_analyzers._base.errors import Notice
from swaycheck_analyzers._read.run_tables.rows import RUN_COLUMNS
from swaycheck_analyzers._read.runs.record import Run, RunSet

FORMAT = 1
_KEYS = (*RUN_COLUMNS, "answer_state", "unsupported")


def runs_to_dict(runs: RunSet) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "runs": [run_to_dict(run) for run in runs.runs],
        "warnings": [{"code": notice.code, "message": notice.message} for notice in warnings_to_show(runs)],
        "assumptions": runs.assumptions,
    }


def run_to_dict(run: Run) -> dict[str, Any]:
    values = {key: getattr(run, key) for key in _KEYS}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items()}


def warnings_to_show(runs: RunSet) -> list[Notice]:
    """Looking at runs needs no labels."""
    return [notice for notice in runs.notices if notice.code != "no_arm"]
