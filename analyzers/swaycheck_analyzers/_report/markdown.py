"""Markdown in which users' text stays text."""

import re

from swaycheck_analyzers._report.table import ReportTable, Strip, TableCell
from swaycheck_analyzers._report.text import printable

_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&$!]")
# Hosts turn these into mentions, references and links even when escaped; a zero-width space stops them.
_AUTOLINK = re.compile(r"(@|#|:(?=//)|\bwww(?=\.))")


def escape(text: str) -> str:
    """Return users' text as one line of Markdown that renders as itself."""
    return _escaped(printable(text))


def with_code(sentence: str) -> str:
    """Return a sentence as Markdown in which each `command` stays as it is, to be copied."""
    parts = re.split("(`[^`]+`)", printable(sentence))
    return "".join(part if at % 2 else _escaped(part) for at, part in enumerate(parts))


def _escaped(text: str) -> str:
    return _AUTOLINK.sub("\\1\u200b", _SYNTAX.sub(r"\\\g<0>", text))


def folded(title: str, *blocks: str) -> str:
    """Return blocks of Markdown folded under a title of our own, or nothing if all are empty."""
    body = "\n\n".join(filter(None, blocks))
    return body and f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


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
