"""The table that `cases` names: a row for each case, whose cells stay as they were typed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from swaycheck._contract.secrets import redact
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.tables.cells import label_key
from swaycheck_analyzers._read.tables.read import read_tables
from swaycheck_analyzers._read.tables.sheets import SheetRule
from swaycheck_analyzers._read.tables.table import JoinedTable, Table

PROMPT = "prompt"
_ID, _SCENARIO = "id", "scenario"


@dataclass(frozen=True, slots=True)
class CaseRow:
    """One case, before any arm has changed it."""

    place: str
    id: str = "1"
    scenario: str | None = None
    cells: Mapping[str, str] = field(default_factory=dict)  # by slot


def open_cases(path: Path | Table, slots: Iterable[str]) -> Table:
    """Return the table, with the rows of every sheet that has the same columns for these slots."""
    names = [*slots, PROMPT]
    rule = SheetRule(names, lambda table: bool(table and table.find(*names)), as_shown=True)
    tables = read_tables(path, expected=(*names, _ID, _SCENARIO), sheets=rule)
    table = JoinedTable(tables) if tables[1:] else tables[0]
    # A study has no way to warn of cases that it was never given.
    if lost := next((notice for notice in table.notices if notice.against), None):
        raise InputError(lost.message)
    if not table:
        raise InputError(f"{table.name}: it has no rows. Give one for each case, below the columns' names.")
    return table


def rows_of(table: Table, columns: Mapping[str, str]) -> list[CaseRow]:
    """Return the rows, given each slot's column. Without a column `id`, they are numbered from 1."""
    cells = {slot: _whole(table, column, table.texts(column)) for slot, column in columns.items()}
    ids = _names(table, _ID) or [str(number) for number in range(1, len(table) + 1)]
    scenarios = _names(table, _SCENARIO)
    first_rows: dict[str, int] = {}
    for row, name in enumerate(ids):
        if (first := first_rows.setdefault(label_key(name), row)) != row:
            raise table.error(row, _ID, f'"{name}" is also at {table.place(first)}. Give each case its own')
    return [
        CaseRow(
            table.place(row),
            name,
            scenarios[row] if scenarios else None,
            {slot: texts[row] for slot, texts in cells.items()},
        )
        for row, name in enumerate(ids)
    ]


def _names(table: Table, heading: str) -> list[str]:
    if (column := table.find(heading)) is None:
        return []
    names = _whole(table, column, table.labels(column))
    for row, name in enumerate(names):
        if redact(name) != name:
            raise table.error(row, column, "it would be redacted, and its runs then lost. Use another name")
    return names


def _whole(table: Table, column: str, texts: list[str | None]) -> list[str]:
    if None in texts:
        raise table.error(texts.index(None), column, "it is empty. Fill it in, or remove the row")
    return [text or "" for text in texts]
