"""Finds the columns of a study's tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.tables.read import read_table
from swaycheck_analyzers._read.tables.table import Table

Spellings = Mapping[str, Sequence[str]]  # for each of our columns, its other names
TIME_NAMES = ("date", "time", "datetime", "timestamp")
_SHOWN_COLUMNS = 20


def open_table(path: Path | Table, spellings: Spellings) -> tuple[Table, dict[str, str | None]]:
    """Read a table, and return it with its own name for each of our columns."""
    table = read_table(
        path, expected=[name for ours, others in spellings.items() for name in (ours, *others)]
    )
    if not table.rows:
        raise InputError(f"{table.name}: it has no rows. Add them below the header.")
    return table, {ours: table.find(ours, *others) for ours, others in spellings.items()}


def missing_column(table: Table, name: str) -> InputError:
    """Return the error for a required column that the table lacks."""
    present = ", ".join(column.strip() for column in table.columns[:_SHOWN_COLUMNS])
    return InputError(
        f"{table.name}: there is no column {name}. The columns are: {present}. Add or rename one."
    )
