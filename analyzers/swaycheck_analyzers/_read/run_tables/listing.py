"""Reads back the columns that only `show --json` and `result.runs()` write."""

from datetime import UTC, datetime, timedelta
from typing import Any

from swaycheck_analyzers._read.tables import cells
from swaycheck_analyzers._read.tables.table import Table

LISTED = ("answer_state", "started", "agent", "labels", "text")
_EPOCH = datetime.fromtimestamp(0, UTC)


def listed_columns(table: Table) -> dict[str, list[Any]]:
    """Return each row's start, agent, labels and answer text, if the table is a listing of ours."""
    if not all(map(table.find, LISTED)):
        return {}
    return {
        "start_ns": [time and _nanoseconds(time) for time in table.times(table.find("started"))],
        "agent": table.texts(table.find("agent")),
        "labels": list(map(_labels, table.structures(table.find("labels")))),
        "text": table.texts(table.find("text")),
    }


def _nanoseconds(time: datetime) -> int:
    return (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000


def _labels(cell: Any) -> dict[str, str] | None:
    if not isinstance(cell, dict):
        return None
    return {str(key): text for key, value in cell.items() if (text := cells.as_text(value))}
