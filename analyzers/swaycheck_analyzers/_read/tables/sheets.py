"""Tables in CSV files and Excel workbooks, found under any title and without notes or totals."""

import csv
import io
import itertools
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files.json_text import torn_row
from swaycheck_analyzers._read.files.streams import plain_chunks
from swaycheck_analyzers._read.tables.cells import as_text
from swaycheck_analyzers._read.tables.shown import as_shown
from swaycheck_analyzers._read.tables.table import Table, header_key

_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=([^\w"\n])"?(?=\n)', re.IGNORECASE)
_SAMPLE_CHARACTERS = 2**20
_LINE = re.compile(r".++\n?|\n")
Line = tuple[int, list[Any]]  # its number, and its cells
_HEADER_SEARCH_ROWS = 50
_TOTAL = re.compile(
    r"(?:grand )?totals?|sum|average|mean|summe|gesamt|итого|всего|合计|总计|合計", re.IGNORECASE
)
# Such a sheet may have the columns of the data, and its rows are no more data for that.
_SUMMARY = re.compile(
    r"^\W*(?:summary|pivot(?: ?table)?|totals?|averages?|means|сводка|итоги?|汇总)[\W\d]*$", re.IGNORECASE
)
_NUMBER = re.compile(r"[ $€£+-]*+[.,]?\d[\d ,.%eE+-]*+")


def table_from_text(name: str, text: str, expected: Collection[str], notices: list[Notice]) -> Table:
    """Return the table in delimited text."""
    # The limit is the whole process's, and by default too small for a transcript.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_CHARACTERS))
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda one: _fit(text[:_SAMPLE_CHARACTERS], one, expected))
    try:
        lines = _split(name, text, separator, notices)
    except InputError:
        # Aligned columns have spaces after a closing quote.
        trimmed, changes = re.subn(rf'" +(?={re.escape(separator)}|\n)', '"', text)
        if not changes:
            raise
        lines = _split(name, trimmed, separator, notices)
    if len(lines) > 2 and not text.endswith("\n") and _is_cut(lines, expected):
        notices.append(torn_row(f"{name}, line {lines.pop()[0]}"))
    return _table_from_grid(name, lines, expected, notices, separator=separator)


def _fit(sample: str, separator: str, expected: Collection[str]) -> tuple[int, bool, int, int]:
    """Rank a separator by the names that it reveals, then by how evenly it cuts the rows."""
    reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=separator != " ")
    rows = list(itertools.islice(filter(_filled, reader), _HEADER_SEARCH_ROWS))
    if not rows:
        return 0, False, 0, 0
    width, count = Counter(map(len, rows)).most_common(1)[0]
    return _find_header(list(enumerate(rows)), expected)[1], width > 1, count, width


def _split(name: str, text: str, separator: str, notices: list[Notice]) -> list[Line]:
    each_line = (line[0] for line in _LINE.finditer(text))  # StringIO would take four bytes a character
    reader = csv.reader(each_line, delimiter=separator, skipinitialspace=separator != " ", strict=True)
    lines: list[Line] = []
    number = 1
    try:
        for row in reader:
            if _filled(row):
                lines.append((number, row))
            number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"{name}, line {number}: a cell is longer than the limit of {csv.field_size_limit():,} "
                "characters. Shorten it, or close its quote."
            ) from None
        if "end of data" not in str(error) or reader.line_num > number or not lines:
            raise InputError(
                f"{name}, line {number}: a quoted value is not closed where it should be. "
                'Close it, and write each quote inside it twice, as "".'
            ) from None
        notices.append(torn_row(f"{name}, line {number}"))
    return lines


def _is_cut(lines: list[Line], expected: Collection[str]) -> bool:
    """Return whether the last row, alone of all rows, has too few cells."""
    *others, last = (len(row) for _, row in lines[_find_header(lines, expected)[0] :])
    return bool(others) and last < min(others)


@dataclass(frozen=True, slots=True)
class SheetRule:
    """Which of a workbook's other sheets are read with the best one, and which must not go unmentioned."""

    deciding: Collection[str]  # columns; a sheet that has the same of these as the best one is read too
    may_hold_rows: Callable[[Table], bool]
    as_shown: bool = False  # numbers are read as their formats show them


def tables_from_workbook(
    name: str, data: bytes, expected: Collection[str], notices: list[Notice], rule: SheetRule | None
) -> list[Table]:
    """Return the table on the visible sheet with most of the `expected` keys, and those that match it.

    Without a `rule`, sheets match only if each has every expected key.
    """
    try:
        sheets, hidden = _read_sheets(name, data, shown=bool(rule and rule.as_shown))
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(
            f"{name}: this is not a readable Excel workbook. Save it as .xlsx or CSV."
        ) from error
    visible = [title for title in sheets if title not in hidden]
    if not visible:
        raise InputError(f"{name}: its sheets are empty. Check the export that made it.")
    tables = {}
    for title, lines in sheets.items():
        shown = f"{name}, sheet {title}" if len(visible) > 1 or title in hidden else name
        tables[title] = _table_from_grid(shown, lines, expected, [], unit="row")
        tables[title].sheet = title
    known = {title: _find_header(lines, expected)[1] for title, lines in sheets.items()}
    best = max(visible, key=lambda title: (known[title], bool(tables[title]), not _SUMMARY.search(title)))
    deciding = set(map(header_key, rule.deciding)) if rule else set(expected)
    held = {title: deciding.intersection(map(header_key, table.columns)) for title, table in tables.items()}
    is_joinable = bool(held[best]) and (rule is not None or held[best] == deciding)
    read = [
        title
        for title in visible
        if title == best
        or (is_joinable and held[title] == held[best] and tables[title] and not _SUMMARY.search(title))
    ]
    left_out = [
        f"{title} (hidden)" if title in hidden else title
        for title, table in tables.items()
        if title not in read
        and (rule.may_hold_rows(table) if rule else title in visible and known[title] == known[best])
    ]
    if left_out:
        message = (
            f"{name}: of its sheets, only {some(read)} could be read, not {some(left_out)}. "
            "Give the others the same columns, save them as files of their own, or delete them."
        )
        notices.append(Notice("table", message))
    tables[read[0]].notices[:0] = notices
    return [tables[title] for title in read]


def _read_sheets(name: str, data: bytes, *, shown: bool) -> tuple[dict[str, list[Line]], set[str]]:
    """Return the rows of each sheet that has any, and the titles of the hidden ones."""
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        expanded = sum(member.file_size for member in archive.infolist())
        limits.check_expansion(name, len(data), expanded)
        limits.check_whole(name, expanded)
        rows = cells = 0
        for member in archive.infolist():  # openpyxl would take minutes to reach either limit
            with archive.open(member) as content:
                for part in plain_chunks(content):
                    rows, cells = rows + part.count(b"</row>"), cells + part.count(b"</c>")
                    limits.check_table(name, rows, cells)
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it does not keep
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {sheet.title: _lines(name, sheet, shown=shown) for sheet in book.worksheets}
    hidden = {sheet.title for sheet in book.worksheets if sheet.sheet_state != "visible"}
    return {title: lines for title, lines in sheets.items() if lines}, hidden


def _lines(name: str, sheet: Any, *, shown: bool) -> list[Line]:
    sheet.reset_dimensions()  # some writers state them wrongly
    lines, cells = [], 0
    for number, given in enumerate(sheet.iter_rows(values_only=not shown), 1):
        row = [as_shown(cell.value, cell.number_format) for cell in given] if shown else list(given)
        cells += len(row)  # the gaps before a far cell or row are in no file, but are filled in
        limits.check_table(name, number, cells)
        if row and _filled(row):
            lines.append((number, row))
    return lines


def _filled(row: list[Any]) -> list[Any]:
    """Return the cells that are not empty."""
    return [cell for cell in row if cell is not None and (not isinstance(cell, str) or cell.strip())]


def _find_header(lines: list[Line], expected: Collection[str]) -> tuple[int, int]:
    """Return the header's index, and how many of the `expected` keys it has."""
    top = [_filled(row[: limits.MAX_COLUMNS]) for _, row in lines[:_HEADER_SEARCH_ROWS]]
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


def _table_from_grid(
    name: str,
    lines: list[Line],
    expected: Collection[str],
    notices: list[Notice],
    *,
    unit: str = "line",
    separator: str | None = None,
) -> Table:
    """Return the table in a sheet's rows, from which the blank ones have been removed."""
    if not lines:
        raise InputError(f"{name}: it is empty. Check the export that made it.")
    start, _ = _find_header(lines, expected)
    header = lines[start][1]
    columns = _column_names(header)
    body = [line for line in lines[start + 1 :] if line[1] != header]  # joined files repeat it
    rows, numbers = [], []
    for index, (number, row) in enumerate(body):
        if len(row) > len(columns) and _filled(row[len(columns) :]) and separator:
            raise InputError(
                f"{name}, line {number}: it has {len(row)} cells, but the header on line {lines[start][0]} "
                f"has {len(columns)}. Put quotes around any value that contains {separator!r}."
            )
        if kind := _not_data(body, index, len(columns)):
            notices.append(
                Notice("table", f"{name}, {unit} {number} is {kind}, and was left out.", tolerated=True)
            )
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
    if len(words) != 1 or not _TOTAL.fullmatch(words[0].rstrip(":")):
        return None
    # "Average" is a rating too, in a column where earlier rows have it.
    place = next(at for at, cell in enumerate(row) if isinstance(cell, str) and cell.strip() == words[0])
    is_label = any(above[place : place + 1] == [row[place]] for _, above in body[: len(body) - 2])
    return None if is_label and place else "a total"


def _is_units(row: list[Any], below: list[Any]) -> bool:
    """Return whether a row has words over the numbers of the row below, and nothing over its words."""
    kinds = {(_kind(cell), _kind(under)) for cell, under in zip(row, below, strict=False)}
    return {("word", "number"), ("empty", "word")} <= kinds and not any(
        kind == "number" or kind == under == "word" for kind, under in kinds
    )


def _kind(cell: Any) -> str:
    if not _filled([cell]):
        return "empty"
    return "word" if isinstance(cell, str) and not _NUMBER.fullmatch(cell) else "number"
