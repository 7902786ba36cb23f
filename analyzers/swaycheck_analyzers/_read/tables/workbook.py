"""Excel workbooks."""

import io
import warnings
import zipfile
from collections.abc import Collection
from typing import Any

from swaycheck_analyzers._base.errors import InputError, Notice
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.tables.header import Line, filled, find_header, table_from_grid
from swaycheck_analyzers._read.tables.table import Table


def table_from_workbook(name: str, data: bytes, expected: Collection[str], notices: list[Notice]) -> Table:
    """Return the table on the visible sheet whose header has most of the `expected` keys."""
    try:
        sheets = _read_sheets(name, data)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(
            f"{name}: this is not a readable Excel workbook. Save it as .xlsx or CSV."
        ) from error
    if not sheets:
        raise InputError(f"{name}: its sheets are empty. Check the export that made it.")
    known = {title: find_header(lines, expected)[1] for title, lines in sheets.items()}
    best, *rivals = [title for title in sheets if known[title] == max(known.values())]
    if rivals:
        notices.append(
            Notice(
                "other_sheets",
                f"{name}: only the sheet {best} was read, not {', '.join(rivals)}. "
                "To read another, save it as a file of its own.",
            )
        )
    shown = f"{name}, sheet {best}" if len(sheets) > 1 else name
    return table_from_grid(shown, sheets[best], expected, notices, unit="row")


def _read_sheets(name: str, data: bytes) -> dict[str, list[Line]]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        expanded = sum(member.file_size for member in archive.infolist())
    limits.check_expansion(name, len(data), expanded)
    if expanded > limits.MAX_WHOLE_BYTES:
        raise limits.too_large(name, limits.MAX_WHOLE_BYTES)
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it does not keep
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {sheet.title: _lines(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    return {title: lines for title, lines in sheets.items() if lines}


def _lines(sheet: Any) -> list[Line]:
    sheet.reset_dimensions()  # some writers state them wrongly
    rows = enumerate(map(list, sheet.iter_rows(values_only=True)), 1)
    return [(number, row) for number, row in rows if filled(row)]
