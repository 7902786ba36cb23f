"""CSV and its kin, with the separator found from the content."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection

from swaycheck_analyzers._base.errors import InputError, Notice
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files.json_text import torn_line
from swaycheck_analyzers._read.tables.header import (
    HEADER_SEARCH_ROWS,
    Line,
    filled,
    find_header,
    table_from_grid,
)
from swaycheck_analyzers._read.tables.table import Table

_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=([^\w"\n])"?(?=\n)', re.IGNORECASE)
_SAMPLE_CHARACTERS = 2**20


def table_from_text(name: str, text: str, expected: Collection[str], notices: list[Notice]) -> Table:
    """Return the table in delimited text."""
    # The limit is the whole process's, and by default too small for a transcript.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda one: _fit(text[:_SAMPLE_CHARACTERS], one, expected))
    try:
        lines = _split(name, text, separator, notices)
    except InputError:
        # Aligned columns have spaces after a closing quote.
        lines = _split(name, re.sub(rf'" +(?={re.escape(separator)}|\n)', '"', text), separator, notices)
    if len(lines) > 2 and not text.endswith("\n") and _is_cut(lines, expected):
        notices.append(torn_line(f"{name}, line {lines.pop()[0]}"))
    return table_from_grid(name, lines, expected, notices, separator=separator)


def _fit(sample: str, separator: str, expected: Collection[str]) -> tuple[int, bool, int, int]:
    """Rank a separator by the names that it reveals, then by how evenly it cuts the rows."""
    reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=separator != " ")
    rows = list(itertools.islice(filter(filled, reader), HEADER_SEARCH_ROWS))
    if not rows:
        return 0, False, 0, 0
    width, count = Counter(map(len, rows)).most_common(1)[0]
    return find_header(list(enumerate(rows)), expected)[1], width > 1, count, width


def _split(name: str, text: str, separator: str, notices: list[Notice]) -> list[Line]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=separator != " ", strict=True
    )
    lines: list[Line] = []
    number = 1
    try:
        for row in reader:
            if filled(row):
                lines.append((number, row))
            number = reader.line_num + 1
    except csv.Error as error:
        if "end of data" not in str(error) or reader.line_num > number or not lines:
            raise InputError(
                f"{name}, line {number}: a quoted value is not closed where it should be. "
                'Close it, and write each quote inside it twice, as "".'
            ) from None
        notices.append(torn_line(f"{name}, line {number}"))
    return lines


def _is_cut(lines: list[Line], expected: Collection[str]) -> bool:
    """Whether the last row, alone of all rows, has too few cells."""
    *others, last = (len(row) for _, row in lines[find_header(lines, expected)[0] :])
    return bool(others) and last < min(others)
