"""The terminal that summaries print to, and how tables and warnings look in it."""

import io
from collections.abc import Callable, Iterable
from typing import IO, Literal

import rich.table
from rich.console import Console
from rich.text import Text

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._report.table import ReportTable, Strip, TableCell, Tone
from swaycheck_analyzers._report.text import printable

TONE_STYLES: dict[Tone, str] = {"good": "green", "bad": "red", "unsure": "yellow", "neutral": "dim"}
_ROW_STYLES = {"plain": "", "heading": "bold", "strong": "bold", "aside": "dim"}


def open_console(*, stderr: bool = False, file: IO[str] | None = None) -> Console:
    """Return a console that reads no markup, so that users' text stays text. Style with `Text`."""
    console = Console(
        file=file, stderr=stderr, force_jupyter=False, markup=False, emoji=False, highlight=False
    )
    # A legacy code page must cost a character, not the report.
    reconfigure = getattr(console.file, "reconfigure", None)
    if reconfigure is not None and not console.encoding.startswith("utf"):
        reconfigure(errors="replace")
    if not console.is_terminal:
        # In a log, a line break would split a command that someone wants to copy.
        console.width, console.soft_wrap = max(console.width, 120), True
    return console


def printed(write: Callable[[Console], None]) -> str:
    """Return what a function prints, as plain text, though a notebook's kernel asks for colour."""
    with io.StringIO() as text:
        write(open_console(file=text))
        return Text.from_ansi(text.getvalue()).plain.rstrip()


def print_table(console: Console, table: ReportTable) -> None:
    """Print a table without its plots. A table whose headings are all empty gets no header."""
    shown = {at: column for at, column in enumerate(table.columns) if column.kind != "plot"}
    drawn = rich.table.Table(box=None, pad_edge=False, show_header=any(one.heading for one in table.columns))
    for column in shown.values():
        justify: Literal["left", "right"] = "right" if column.kind == "number" else "left"
        drawn.add_column(printable(column.heading), justify=justify, overflow="fold")
    has_sections = any(row.style == "heading" for row in table.rows)
    for row in table.rows:
        cells = [_cell_text(cell) for at, cell in enumerate(row.cells) if at in shown]
        if has_sections and row.style != "heading":
            cells[0].pad_left(2)
        drawn.add_row(*cells, style=_ROW_STYLES[row.style])
    console.print(drawn)


def _cell_text(cell: str | TableCell | Strip) -> Text:
    if isinstance(cell, Strip):
        return Text()
    if isinstance(cell, str):
        return Text(printable(cell))
    note = f" ({printable(cell.note)})" if cell.note else ""
    return Text.assemble((printable(cell.text), TONE_STYLES[cell.tone] if cell.tone else ""), (note, "dim"))


def warning_line(notice: Notice) -> Text:
    return Text.assemble((f"Warning ({notice.code}): ", "yellow"), printable(notice.message))


def assumption_line(sentence: str) -> Text:
    return Text.assemble(("Assumed: ", "dim"), printable(sentence))


def print_notes(console: Console, warnings: Iterable[Notice], assumptions: Iterable[str] = ()) -> None:
    """Print each warning with its code, and then each assumption."""
    for line in (*map(warning_line, warnings), *map(assumption_line, assumptions)):
        console.print(line)
