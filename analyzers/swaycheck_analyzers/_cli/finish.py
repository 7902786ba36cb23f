"""How the framing commands end: the summary, where the report is, and the exit code."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._report.text import printable

if TYPE_CHECKING:
    from swaycheck_analyzers._api.result import Diff

_GATE_EXIT_CODES = {"invariant": 0, "diverges": 1, "inconclusive": 3}


def finish(result: "Diff", *, html: Path | None, gate: bool, stderr: bool = False) -> None:
    """Print the summary. With `gate`, the verdict becomes the exit code."""
    from swaycheck_analyzers._report.comparison.summary import print_summary
    from swaycheck_analyzers._report.console import open_console

    console = open_console(stderr=stderr)
    print_summary(result._report, console)
    if html:
        console.print(f"Report: {printable(str(html))}", soft_wrap=True)
    if gate and result._stale:
        raise InputError(result._stale)
    if gate:
        raise typer.Exit(_GATE_EXIT_CODES[result.verdict])
