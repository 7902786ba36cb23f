"""Read a table of any format. Runs, pairs, journals, events and prices all come through here."""

import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.stored import refuse_newer
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files.detect import ARCHIVE_FORMATS, Format
from swaycheck_analyzers._read.files.json_text import json_values, parse_values
from swaycheck_analyzers._read.files.measure import check_delimited, check_json_table
from swaycheck_analyzers._read.files.sources import InputSource, Location, open_source
from swaycheck_analyzers._read.files.text import decode_text
from swaycheck_analyzers._read.tables.cells import name_key
from swaycheck_analyzers._read.tables.sheets import SheetRule, table_from_text, tables_from_workbook
from swaycheck_analyzers._read.tables.table import JoinedTable, Table
from swaycheck_analyzers._read.traces.decode import Lines

if TYPE_CHECKING:
    import pandas as pd

TableInput: TypeAlias = "Location | pd.DataFrame | Table"
RUNS_FORMAT = 1  # of `show --json` and of exported tables
_ROW_KEYS = ("runs", "rows", "data", "records", "results", "items")


def read_table(given: "TableInput | InputSource", *, expected: Iterable[str] = ()) -> Table:
    """Return a file's table, with the rows of every sheet that has all the `expected` columns."""
    tables = read_tables(given, expected=expected)
    return JoinedTable(tables) if tables[1:] else tables[0]


def read_tables(
    given: "TableInput | InputSource", *, expected: Iterable[str] = (), sheets: SheetRule | None = None
) -> list[Table]:
    """Return the table in CSV, TSV, Parquet, JSON, JSON Lines or a DataFrame, or one for each sheet.

    Args:
        given: a file, which may be compressed; `-` for standard input; or a DataFrame.
        expected: names of columns, which tell the header from a title and the sheet from other sheets.
        sheets: which sheets of a workbook belong together.
    """
    if isinstance(given, Table):
        return [given]
    if not isinstance(given, str | os.PathLike | InputSource):
        return [table_from_frame("the DataFrame", given, [])]
    source = given if isinstance(given, InputSource) else open_source(given)
    name, keys = source.name, {name_key(column) for column in expected}
    if source.format is Format.EMPTY:
        raise InputError(f"{name}: it is empty. Check the program or export that made it.")
    if source.holds_traces:
        raise InputError(f"{name}: it holds traces, but a table is needed here.")
    if source.format is Format.BINARY or source.format in ARCHIVE_FORMATS:
        raise InputError(
            f"{name}: its format is not one that swaycheck reads. Give traces (OTLP, Jaeger, Tempo, console "
            "output) or a table (CSV, .xlsx without a password, Parquet, JSON): plain, in gzip, zstd, bzip2 "
            "or xz, or in a zip or tar archive."
        )
    notices: list[Notice] = []
    if source.format in {Format.TEXT, Format.JSON} and (source.size > limits.MAX_ROWS or not source.plain):
        source.check_size()
        (check_json_table if source.format is Format.JSON else check_delimited)(name, source.chunks([]))
    data = source.read(notices)
    if source.format is Format.WORKBOOK:
        return tables_from_workbook(name, data, keys, notices, sheets)
    if source.format is Format.PARQUET:
        from swaycheck_analyzers._read.tables.parquet import read_parquet  # loads pandas

        return [table_from_frame(name, read_parquet(name, data), notices)]
    text = decode_text(name, data, notices)
    del data
    if source.format is Format.JSON:
        return [_from_json(name, text, keys, notices)]
    return [table_from_text(name, text, keys, notices)]


def table_from_lines(lines: Lines, *, expected: Iterable[str] = ()) -> Table:
    """Read one piece of a JSON Lines table."""
    notices: list[Notice] = []
    data = lines.read()
    if lines.is_last and not lines.lines_before:
        keys = set(map(name_key, expected))
        return _from_json(lines.name, decode_text(lines.name, data, notices), keys, notices)
    if not data.isascii():  # one line is too little to tell an encoding by
        lines = msgspec.structs.replace(lines, data=decode_text(lines.name, data, notices).encode())
    numbered = [
        (lines.lines_before + number, value)
        for number, values in lines.decode(lambda line: list(parse_values(line)), notices)
        for _, value in values
    ]
    # Unlike a trace, a table shows no sign of the rows that it lost.
    notices = [replace(one, tolerated=False) if one.code == "torn_line" else one for one in notices]
    return _from_items(lines.name, numbered, "line", notices)


def check_version(place: str, version: object) -> None:
    """Raise InputError for runs that a later release wrote."""
    refuse_newer(place, version, RUNS_FORMAT)


def _from_json(name: str, text: str, keys: set[str], notices: list[Notice]) -> Table:
    numbered = list(json_values(name, text, notices))
    if len(numbered) == 1:
        return _from_items(name, list(enumerate(_items_of(name, numbered[0][1], keys), 1)), "item", notices)
    return _from_items(name, numbered, "line", notices)


def _from_items(name: str, numbered: list[tuple[int, Any]], unit: str, notices: list[Notice]) -> Table:
    rows = []
    for line, item in numbered:
        if not isinstance(item, dict | list):
            raise InputError(f"{name}, {unit} {line}: it is not a JSON object. Give one object for each row.")
        rows.append(item if isinstance(item, dict) else {"messages": item})
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return Table(name, columns, rows, [line for line, _ in numbered], unit=unit, notices=notices)


def _items_of(name: str, document: Any, keys: set[str]) -> list[Any]:
    """Return the rows of a file that is one JSON value."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    columns, data = document.get("columns"), document.get("data")
    if isinstance(columns, list) and _all_of(data, list):  # pandas' orient="split"
        return [dict(zip(map(str, columns), row, strict=False)) for row in document["data"]]
    holders = [key for key, value in document.items() if _all_of(value, dict)]
    is_row = any(name_key(key) in keys for key in document)
    # A lone run may have a list called `results`, and an API's answer a key called `status`.
    named = [
        key
        for key in holders
        if name_key(key) in _ROW_KEYS
        and (not is_row or any(name_key(inner) in keys for item in document[key][:1] for inner in item))
    ]
    if named or (len(holders) == 1 and not is_row):
        refuse_newer(name, document.get("format"), RUNS_FORMAT)
        return list(document[(named or holders)[0]])
    values = list(document.values())
    if values and _all_of(values, dict) and all(key.isdecimal() for key in values[0]):  # pandas' default
        return [{column: cells.get(index) for column, cells in document.items()} for index in values[0]]
    return [document]


def _all_of(value: object, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def is_frame(value: object) -> bool:
    """Return whether this is a DataFrame, without loading pandas."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def table_from_frame(name: str, frame: "pd.DataFrame", notices: list[Notice]) -> Table:
    """Return a DataFrame's table. An index is a column if it has a name, or holds dates."""
    if not is_frame(frame):
        raise InputError(f"An input must be a path, a URL or a DataFrame, not a {type(frame).__name__}.")
    if frame.index.name is None and frame.index.dtype.kind == "M":
        frame = frame.rename_axis("date")
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns: list[str] = []
    for label in frame.columns:
        column = str(label[-1] or label[0] if isinstance(label, tuple) else label)
        columns.append(column + " " * sum(other.rstrip(" ") == column for other in columns))
    try:
        cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        rows = [dict(zip(columns, map(_plain, row), strict=True)) for row in cells]
    except RecursionError:
        raise limits.too_deep(name) from None
    except UnicodeError as error:
        raise InputError(f"{name}: some of its text is damaged. Export it again.") from error
    lines = [line for line, row in enumerate(rows, 1) if any(cell is not None for cell in row.values())]
    return Table(name, columns, [rows[line - 1] for line in lines], lines, unit="row", notices=notices)


def _plain(value: Any, depth: int = 0) -> Any:
    """Return a cell without NumPy's and pandas' own types."""
    if value is None or type(value) in {str, int, float}:
        return value
    if depth > limits.MAX_NESTING:
        raise RecursionError
    if hasattr(value, "to_pydatetime"):
        return value.to_pydatetime(warn=False)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        return [_plain(inner, depth + 1) for inner in value]
    return value.decode(errors="replace") if isinstance(value, bytes) else value
