"""Find the table in a sheet's rows: under any title, and without blank rows, notes or totals."""

import re
from collections.abc import Collection
from typing import Any

from swaycheck_analyzers._base.errors import InputError, Notice
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.tables.cells import as_text
from swaycheck_analyzers._read.tables.table import Table, header_key

Line = tuple[int, list[Any]]  # its number, and its cells
HEADER_SEARCH_ROWS = 50
_TOTAL = re.compile(
    r"(?:grand )?totals?|sum|average|mean|summe|gesamt|итого|всего|合计|总计|合計", re.IGNORECASE
)
_NUMBER = re.compile(r"[ $€£+-]*+[.,]?\d[\d ,.%eE+-]*+")


def filled(row: list[Any]) -> list[Any]:
    """Return the cells that are not empty."""
    return [cell for cell in row if cell is not None and (not isinstance(cell, str) or cell.strip())]


def find_header(lines: list[Line], expected: Collection[str]) -> tuple[int, int]:
    """Return the header's index, and how many of the `expected` keys it has."""
    top = [filled(row[: limits.MAX_COLUMNS]) for _, row in lines[:HEADER_SEARCH_ROWS]]
    if not top:
        return 0, 0
    widest = max(map(len, top))
    known = [
        len({header_key(cell[:200]) for cell in set(row) if isinstance(cell, str)} & {*expected})
        for row in top
    ]
    # `Date:, 2024-05-31` above a wide table is a note, though it has a name that we know.
    ranks = [
        (count if count > 1 or 2 * len(row) >= widest else 0, len(row))
        for count, row in zip(known, top, strict=True)
    ]
    if max(ranks)[0]:
        return ranks.index(max(ranks)), max(ranks)[0]
    return next(index for index, row in enumerate(top) if 3 * len(row) >= 2 * widest), 0


def table_from_grid(
    name: str,
    lines: list[Line],
    expected: Collection[str],
    notices: list[Notice],
    *,
    unit: str = "line",
    separator: str | None = None,
) -> Table:
    """Return the table in rows that are none of them blank."""
    if not lines:
        raise InputError(f"{name}: it is empty. Check the export that made it.")
    start, _ = find_header(lines, expected)
    header = lines[start][1]
    columns = _column_names(header)
    body = [line for line in lines[start + 1 :] if line[1] != header]  # joined files repeat it
    rows, numbers = [], []
    for index, (number, row) in enumerate(body):
        if len(row) > len(columns) and filled(row[len(columns) :]) and separator:
            raise InputError(
                f"{name}, line {number}: it has {len(row)} cells, but the header on line {lines[start][0]} "
                f"has {len(columns)}. Put quotes around any value that contains {separator!r}."
            )
        if kind := _not_data(body, index, len(columns)):
            notices.append(Notice("skipped_row", f"{name}, {unit} {number} is {kind}, and was left out."))
            continue
        rows.append({column: cell for column, cell in zip(columns, row, strict=False) if column})
        numbers.append(number)
    named = [column for column in columns if column]
    return Table(name, named, rows, numbers, unit=unit, notices=notices, separator=separator)


def _column_names(header: list[Any]) -> list[str]:
    names: dict[int, str] = {}
    repeats: dict[str, int] = {}
    for index, cell in enumerate(header):
        if name := as_text(cell):
            # Spaces keep a repeated name apart; the table objects if the two are used and differ.
            names[index] = name + " " * min(repeats.get(name, 0), 9)
            repeats[name] = repeats.get(name, 0) + 1
    return [names.get(index, "") for index in range(len(header))]


def _not_data(body: list[Line], index: int, width: int) -> str | None:
    row = body[index][1]
    if len(row) == 1 and width > 1 and str(row[0]).startswith("#"):
        return "a comment"
    if index == 0:
        return "a row of units" if body[1:2] and _is_units(row, body[1][1]) else None
    if index < len(body) - 2:
        return None
    words = [cell.strip() for cell in row if isinstance(cell, str) and any(map(str.isalpha, cell))]
    return "a total" if len(words) == 1 and _TOTAL.fullmatch(words[0].rstrip(":")) else None


def _is_units(row: list[Any], below: list[Any]) -> bool:
    """Whether a row has words over the numbers of the row below, and nothing over its words."""
    kinds = {(_kind(cell), _kind(under)) for cell, under in zip(row, below, strict=False)}
    return {("word", "number"), ("empty", "word")} <= kinds and not any(
        kind == "number" or kind == under == "word" for kind, under in kinds
    )


def _kind(cell: Any) -> str:
    if not filled([cell]):
        return "empty"
    return "word" if isinstance(cell, str) and not _NUMBER.fullmatch(cell) else "number"
