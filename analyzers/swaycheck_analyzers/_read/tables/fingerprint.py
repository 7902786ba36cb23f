"""A hash of a table's rows that survives saving it in another format."""

import hashlib
import re
from contextlib import suppress

import msgspec

from swaycheck_analyzers._read.tables import cells
from swaycheck_analyzers._read.tables.numbers import as_number
from swaycheck_analyzers._read.tables.table import Table

_ROW_NUMBERS = re.compile(r"unnamed\d+")  # what pandas calls an index that it wrote and read again


def fingerprint(table: Table) -> bytes:
    """Return a hash that ignores how cells are typed, and the order of columns and of distinct rows."""
    keys = {
        column: key for column in table.columns if not _ROW_NUMBERS.fullmatch(key := cells.name_key(column))
    }
    rows = []
    for row in table.rows:
        filled = [
            (keys[name], text) for name, cell in row.items() if name in keys and (text := _spelling(cell))
        ]
        rows.append(hashlib.sha256(repr(sorted(filled)).encode(errors="replace")).digest())
    # Two batches of bare ratings may have the same rows by chance, but hardly in the same order.
    return hashlib.sha256(b"".join(sorted(rows) if len(set(rows)) == len(rows) else rows)).digest()


def _spelling(cell: object) -> str | None:
    with suppress(RecursionError):
        cell = cells.as_structure(cell)
    if cells.is_missing(cell):
        return None
    if isinstance(cell, dict | list):
        with suppress(TypeError, ValueError, OverflowError):
            return msgspec.json.encode(cell, enc_hook=str, order="sorted").decode()
    text = cells.as_text(cell) or ""
    if text.isdecimal():  # perhaps an id, with more digits than a float keeps
        return text
    with suppress(ValueError):
        number = as_number(text, ".")
        return str(int(number)) if number.is_integer() else f"{number:.14g}"
    return text.lower() if text.lower() in {"true", "false"} else text
