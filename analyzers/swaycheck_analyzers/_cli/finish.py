"""How the framing commands end: the reports, the summary and the exit code."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.output import is_stdout
from swaycheck_analyzers._cli.options import write_text
from swaycheck_analyzers._report.text import json_text, printable

if TYPE_CHECKING:
    from swaycheck_analyzers._api.compared import Compared
    from swaycheck_analyzers._api.result import Diff

_GATE_EXIT_CODES = {"invariant": 0, "no_worse": 0, "better": 0, "diverges": 1, "worse": 1, "inconclusive": 3}


def write_and_finish(
    result: "Diff | Compared",
    json_file: Path | None,
    html_file: Path | None,
    markdown: Path | None,
    *others: Path | None,
    gate: bool,
) -> None:
    """Write the reports that were asked for, and finish. `others` are outputs that were written already."""
    if json_file:
        write_text(json_file, json_text(result.to_dict()))
    if html_file:
        write_text(html_file, result.to_html())
    if markdown:
        write_text(markdown, result.to_markdown())
    piped = any(map(is_stdout, (json_file, html_file, markdown, *others)))
    finish(result, html=None if is_stdout(html_file) else html_file, gate=gate, stderr=piped)


def finish(result: "Diff | Compared", *, html: Path | None, gate: bool, stderr: bool = False) -> None:
    """Print the summary. With `gate`, the verdict becomes the exit code."""
    from swaycheck_analyzers._report.console import open_console

    console = open_console(stderr=stderr)
    result._print(console)
    if html:
        console.print(f"Report: {printable(str(html))}", soft_wrap=True)
    if gate and result._stale:
        raise InputError(result._stale)
    if gate:
        raise typer.Exit(_GATE_EXIT_CODES[result.verdict])
