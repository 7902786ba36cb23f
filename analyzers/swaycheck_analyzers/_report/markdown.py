"""Markdown in which users' text stays text."""

import re

from swaycheck_analyzers._report.table import ReportTable, Strip, TableCell
from swaycheck_analyzers._report.text import printable

_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&$!]")
# Hosts turn these into mentions, references and links even when escaped; a zero-width space stops them.
_AUTOLINK = re.compile(r"(@|#|:(?=//)|\bwww(?=\.))")


def escape(text: str) -> str:
    """Return users' text as one line of Markdown that renders as itself."""
    return _AUTOLINK.sub("\\1\u200b", _SYNTAX.sub(r"\\\g<0>", printable(text)))


def markdown_table(table: ReportTable) -> str:
    """Return a table without its plots."""
    columns = [column for column in table.columns if column.kind != "plot"]
    rows = ([cell for cell in row.cells if not isinstance(cell, Strip)] for row in table.rows)
    lines = [
        [escape(column.heading[0].upper() + column.heading[1:]) for column in columns],
        ["--:" if column.kind == "number" else "---" for column in columns],
        *([escape(cell.text if isinstance(cell, TableCell) else cell) for cell in cells] for cells in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def fenced(text: str, language: str) -> str:
    """Return a code block whose fence is longer than any row of backticks in it."""
    text = printable(text, keep_lines=True)
    fence = "`" * (max(map(len, re.findall("``+", text)), default=2) + 1)
    return f"{fence}{language}\n{text}\n{fence}"
