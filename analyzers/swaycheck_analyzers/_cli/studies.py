"""What the commands that run a study share."""

import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._report.text import printable


def print_lines(lines: Iterable[str]) -> None:
    from swaycheck_analyzers._report.console import open_console

    open_console().print(printable("\n".join(lines), keep_lines=True), soft_wrap=True)


@contextmanager
def running_into(out: Path | None) -> Iterator[Path]:
    """Give the study's folder, and say how to go on after an interrupt."""
    if out is None:
        raise InputError("say where the runs are to be kept, as in --out results.")
    # A CI job that is cancelled gets SIGTERM, and should end as it does on Ctrl-C.
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield out
    except KeyboardInterrupt:
        typer.echo("Interrupted. Finished runs are kept: repeat the command to resume.", err=True)
        raise typer.Exit(130) from None
    finally:
        signal.signal(signal.SIGTERM, handler)
