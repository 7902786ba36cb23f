"""A debate experiment on one screen."""

from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from swaycheck_analyzers._designs.debate.result import Experiment
from swaycheck_analyzers._report.audit.terminal import print_warnings
from swaycheck_analyzers._report.console import open_console
from swaycheck_analyzers._report.experiment import tables
from swaycheck_analyzers._report.text import printable

_STYLES = {"good": "green", "bad": "red", "unsure": "yellow", "": "dim"}


def print_experiment(result: Experiment, html: Path) -> None:
    """Whether to keep the debate, then one budget in full, and the others in a line each."""
    console = open_console()
    advice, tone = tables.ADVICE[result.advice]
    label = advice.upper() + (" (simulated)" if result.simulated else "")
    console.print(Text.assemble((f"{label}: ", f"bold {_STYLES[tone]}"), (result.summary, "bold")))
    console.print(tables.scope_of(result, result))
    at = _budget_to_show(result)
    shown = result.conclusions[at]
    console.print()
    console.print(Text(tables.budget_name(shown.budget), style="bold"))
    for sentence in shown.details:
        console.print(sentence)
    _print_grid(console, tables.overview(result, result, at))
    if result.scored_events and shown.verdict != "compromised":
        _print_gains(console, result, shown.budget)
    console.print()
    for other in result.conclusions:
        if other is not shown and other.details:
            console.print(f"{tables.budget_name(other.budget)}. {other.details[0]}")
    print_warnings(console, result.warnings)
    console.print(f"Report: {printable(str(html))}", soft_wrap=True)


def _budget_to_show(result: Experiment) -> int:
    """The largest at which debate helped, or else the largest."""
    helped = [at for at, one in enumerate(result.conclusions) if one.verdict in {"pays", "helps"}]
    return max(helped, default=len(result.conclusions) - 1)


def _print_grid(console: Console, grid: tables.Grid) -> None:
    table = Table("Arm", box=None, pad_edge=False)
    for name in grid.columns:
        table.add_column(name, justify="right", overflow="fold")
    for arm, cells in grid.rows.items():
        table.add_row(arm, *cells)
    console.print()
    console.print(table)


def _print_gains(console: Console, result: Experiment, budget: int | None) -> None:
    table = Table("Component", "Finding", box=None, pad_edge=False)
    for name in (f"Gain, {tables.gain_unit(result, result)}", "Interval"):
        table.add_column(name, justify="right", overflow="fold")
    for gain in tables.gains(result, result, budget):
        word, tone = tables.FINDINGS[gain.contrast.finding]
        table.add_row(gain.question, Text(word, style=_STYLES[tone]), *gain.text)
    console.print()
    console.print(table)
