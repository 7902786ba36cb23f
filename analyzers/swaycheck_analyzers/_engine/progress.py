"""A study's progress, on standard error."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from swaycheck_analyzers._engine.jobs import Outcome

_LINES_IN_A_LOG = 10


def is_watched() -> bool:
    """Return whether someone would see progress: at a terminal, or in a notebook."""
    return Console().is_jupyter or sys.stderr.isatty()


@contextmanager
def progress_bar(total: int, done: Sequence[Outcome], *, shown: bool) -> Iterator[Callable[[Outcome], None]]:
    """Yield the function to call as each job finishes. Where there is no terminal, it prints a few lines."""
    console = Console(stderr=True)
    finished, failed = len(done), sum(outcome.status != "ok" for outcome in done)
    columns = (TextColumn("Running"), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"))
    live = shown and console.is_terminal
    with Progress(*columns, TimeRemainingColumn(), console=console, transient=True, disable=not live) as bar:
        task = bar.add_task("runs", total=total, completed=finished)

        def advance(outcome: Outcome) -> None:
            nonlocal finished, failed
            finished += 1
            failed += outcome.status != "ok"
            state = f"runs, {failed:,} failed" if failed else "runs"
            bar.update(task, completed=finished, description=state)
            if shown and not live and finished % -(-total // _LINES_IN_A_LOG) == 0:
                print(f"{finished:,}/{total:,} {state}", file=sys.stderr)

        yield advance
