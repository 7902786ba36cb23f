"""Whether a table that is left out looks like runs, and not like notes or other data."""

from collections.abc import Mapping

from swaycheck_analyzers._read.run_tables.rows import TABLE_FIELDS, has_runs
from swaycheck_analyzers._read.tables.cells import as_text, label_key, name_key
from swaycheck_analyzers._read.tables.numbers import as_number
from swaycheck_analyzers._read.tables.table import Table

_FIELD_KEYS = frozenset(map(name_key, TABLE_FIELDS))
_SAMPLE_ROWS = 2000
_SAMPLE_COLUMNS = 200


def may_hold_runs(table: Table, fields: Mapping[str, str], *, beside_runs: bool = False) -> bool:
    """Return whether a table has a column of runs, or arms that recur.

    `beside_runs` is for a sheet in a workbook of runs, where any recurring label beside numbers will do.
    """
    columns = {
        column: [text for row in table.rows[:_SAMPLE_ROWS] if (text := as_text(row.get(column)))]
        for column in table.columns[:_SAMPLE_COLUMNS]
    }
    if not table or not columns or _is_notes(table, columns, fields):
        return False
    if has_runs(table, fields):
        return True
    labels = {name: {*map(label_key, texts)} for name, texts in columns.items()}
    recurring = [name for name, texts in columns.items() if 0 < 2 * len(labels[name]) <= len(texts)]
    arm = table.find(fields.get("arm", "arm"), "arm")
    if arm in recurring or any(labels[name] == {"positive", "negative"} for name in recurring):
        return True
    numeric = {
        name for name, texts in columns.items() if texts and 2 * sum(map(_is_number, texts)) > len(texts)
    }
    return beside_runs and any(len(labels[name]) > 1 and numeric - {name} for name in recurring)


def _is_notes(table: Table, columns: dict[str, list[str]], fields: Mapping[str, str]) -> bool:
    """Return whether a table is lines of prose, or a list of terms such as our columns' meanings."""
    first = next(iter(columns.values()))
    if table.find(fields.get("messages", "messages"), "role") or len(set(first)) < len(first):
        return False
    if len(columns) == 1:
        return not any(map(_is_number, first))
    return not _FIELD_KEYS.isdisjoint(map(name_key, first))


def _is_number(text: str) -> bool:
    try:
        as_number(text, ".")
    except ValueError:
        return False
    return True
