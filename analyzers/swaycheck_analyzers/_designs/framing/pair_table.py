"""Scenarios from a CSV file or a spreadsheet: a row per pair, or per paraphrase of one."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Literal

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.numbers import plain_signs, read_number
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._designs.framing.config import ScenarioConfig
from swaycheck_analyzers._read.tables.read import read_tables
from swaycheck_analyzers._read.tables.sheets import SheetRule
from swaycheck_analyzers._read.tables.table import JoinedTable, Table

_COLUMNS = ("scenario", "positive", "negative", "task", "level", "attested")
_OTHER_HEADINGS = ("pair", "case", "id", "arm", "frame", "prompt", "wording")  # they mark the header row
_SIDES = {"positive": ("positive", "gain"), "negative": ("negative", "loss")}
_NOUNS = ("", "wording", "frame", "framing", "prompt", "text")
_NAME_HEADINGS = ("scenario", "name", "metric")
_LEVEL_HEADINGS = ("level", "levels", "p")
_LEAST_NOTE_WORDS = 3
_LONGEST_FIGURE = 5
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_Comma = Literal["decimal", "list"]
_LEVEL_GAP = re.compile(r"[;|\s]+|,\s+")
_EITHER_WAY = re.compile(r"[1-9]\d?,[1-9]\d")  # 99,95 is one level in German, and 70,85 is two in English
_DECIMAL = re.compile(r"\d+,(?!100$)\d+")
_TWO_LEVELS = re.compile(r"[1-9]\d?,[1-9]")


def scenarios_in(path: Path | Table) -> Iterator[tuple[str, ScenarioConfig]]:
    """Yield each row's place in the file, and its scenario."""
    table = open_pair_table(path)
    # A study has no way to warn of pairs that it was never given.
    if lost := next((notice for notice in table.notices if notice.against), None):
        raise InputError(lost.message)
    for row, scenario in enumerate(scenarios_of(table, path)):
        yield table.place(row), scenario


def open_pair_table(path: Path | Table, columns: Mapping[str, str] | None = None) -> Table:
    """Read a table of pairs. `columns` maps "positive" and "negative" to the table's own headings."""
    spellings = [f"{word} {noun}" for words in _SIDES.values() for word in words for noun in _NOUNS]
    wordings = [*spellings, *(columns or {}).values()]
    rule = SheetRule(wordings, partial(_may_hold_pairs, wordings))
    tables = read_tables(path, expected=(*_COLUMNS, *_OTHER_HEADINGS, *wordings), sheets=rule)
    for table in tables:
        _drop_closing_notes(table, {column for name in wordings if (column := table.find(name))})
    if not tables[1:]:
        return tables[0]
    # Sheets may spell these differently, and the joined table is searched for one spelling.
    for table in tables:
        for ours, others in (("scenario", _NAME_HEADINGS), ("level", _LEVEL_HEADINGS)):
            if (column := table.find(*others)) and not table.find(ours):
                table.add_column(ours, table.values(column))
    return JoinedTable(tables)


def _may_hold_pairs(wordings: list[str], table: Table) -> bool:
    """Return whether a sheet has phrases under two headings that name wordings."""
    headings = {column for name in wordings if (column := table.find(name))}
    return sum(any(len(text or "") > _LONGEST_FIGURE for text in table.texts(one)) for one in headings) > 1


def scenarios_of(
    table: Table, path: Path | Table, columns: Mapping[str, str] | None = None
) -> Iterator[ScenarioConfig]:
    """Yield a scenario for each row.

    Args:
        table: the result of `open_pair_table`.
        path: the table's file.
        columns: the headings that the user named, or None if the command has no way to name them.
    """
    positive_column, negative_column = (_wording_column(table, side, columns) for side in _SIDES)
    level_column = table.find(*_LEVEL_HEADINGS)
    rows = zip(
        table.labels(table.find(*_NAME_HEADINGS)),
        table.texts(positive_column),
        table.texts(negative_column),
        table.texts(table.find("task")),
        table.texts(level_column),
        table.texts(table.find("attested")),
        strict=True,
    )
    commas = _comma_uses(table, level_column)
    name_above = None
    for row, (name, positive, negative, task, levels, attested) in enumerate(rows):
        if isinstance(table, JoinedTable) and table.origins[row][1] == 0:
            name_above = None
        if not positive or not negative:
            empty = negative_column if positive else positive_column
            raise table.error(row, empty, "it is empty. Give both wordings")
        try:
            parsed = _levels(levels, commas if re.search(r"\{[pq]\}", positive + negative) else {"decimal"})
        except ValueError as error:
            raise table.error(row, level_column or "level", f'"{levels}" {error}') from None
        if (
            isinstance(path, Path)
            and path.suffix.lower() in _WORKBOOKS
            and len(parsed) == 1
            and 0 < parsed[0] < 1
        ):
            parsed = (round(100 * parsed[0], 9),)  # a cell that shows 77% holds 0.77
        name_above = name or name_above  # merged cells name only their first row
        yield ScenarioConfig(
            name=name_above or f"pair-{row + 1}",
            positive=positive,
            negative=negative,
            task=task,
            levels=parsed,
            attested=attested or False,
        )
    if not table:
        raise InputError(f"{table.name}: it has no rows. Give one for each pair.")


def _wording_column(table: Table, side: str, columns: Mapping[str, str] | None) -> str:
    if columns and side in columns:
        return table.locate(side, columns) or side
    if found := table.find(*(f"{word} {noun}" for word in _SIDES[side] for noun in _NOUNS)):
        return found
    fix = (
        "Rename the one that holds that wording" if columns is None else f"Name it with --field {side}=COLUMN"
    )
    others = suggestion(side, table.columns).replace("Choose from", "It has")
    raise InputError(
        f'{table.name}: no column is named "{side}". {others} {fix}. Each row holds both wordings of a pair.'
    )


def _drop_closing_notes(table: Table, wording_columns: set[str]) -> None:
    """Remove closing notes such as "Prepared by JM": lone phrases in other columns."""
    size = len(table)
    while size:
        filled = {name: str(cell) for name, cell in table.rows[size - 1].items() if str(cell or "").strip()}
        is_phrase = len(filled) == 1 and len(" ".join(filled.values()).split()) >= _LEAST_NOTE_WORDS
        if not is_phrase or not filled.keys().isdisjoint(wording_columns):
            break
        size -= 1
    del table.rows[size:], table.lines[size:]


def _comma_uses(table: Table, column: str | None) -> set[_Comma]:
    """Return what the column's unmistakable cells show a comma between digits to be."""
    uses: set[_Comma] = set()
    for cell in map(_plain_cell, table.texts(column)):
        for item in _LEVEL_GAP.split(cell):
            if "," in item and not _EITHER_WAY.fullmatch(item):
                uses.add("decimal" if _DECIMAL.fullmatch(item) else "list")
    if not uses and any(
        isinstance(cell, str) and re.search(r"\d\.\d", cell) for cell in table.values(column)
    ):
        uses.add("list")  # where decimals have a point
    return uses


def _plain_cell(cell: str | None) -> str:
    return re.sub(r"% ?,| ,", ";", plain_signs(cell or "")).replace("%", " ").strip("[] ")


def _levels(written: str | None, commas: set[_Comma]) -> tuple[float, ...]:
    """Return a cell's levels, or raise ValueError with the rest of a sentence that starts with the cell."""
    cell = _plain_cell(written)
    if re.search(r"[;|]", cell):
        commas = {"decimal"}
    parts: list[str] = []
    for item in filter(None, _LEVEL_GAP.split(cell)):
        if _EITHER_WAY.fullmatch(item):
            is_list = commas == {"list"} if len(commas) == 1 else None
        elif _DECIMAL.fullmatch(item):
            is_list = None if "list" in commas and _TWO_LEVELS.fullmatch(item) else False
        else:
            is_list = True
        if is_list is None:
            raise ValueError(
                f"could be one level or two. Write {item.replace(',', '.')}, or {item.replace(',', '; ')}"
            )
        parts += filter(None, item.split(",")) if is_list else [item]
    levels = [read_number(part, at_most=100) for part in parts if part[0].isdecimal()]
    read = tuple(float(level) for level in levels if level is not None)
    if len(read) != len(parts):
        raise ValueError("is no level. Write 77, or 70; 77; 85")
    return read
