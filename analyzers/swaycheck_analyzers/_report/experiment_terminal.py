"""A debate experiment in the terminal."""

from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from swaycheck_analyzers._experiment.result import Experiment
from swaycheck_analyzers._report import experiment_tables as tables
from swaycheck_analyzers._report.console import open_console
from swaycheck_analyzers._report.experiment_page import scope_of
from swaycheck_analyzers._report.text import printable

_STYLES = {"good": "green", "bad": "red", "unsure": "yellow", "": "dim"}


def print_experiment(result: Experiment, html: Path) -> None:
    """The conclusion first, then each budget's arms and contrasts, then the warnings."""
    console = open_console()
    if result.simulated:
        console.print(Text("Simulated: this says nothing about any real model or market.", style="yellow"))
    console.print(Text(result.summary, style="bold"))
    console.print(scope_of(result, result))
    for at, conclusion in enumerate(result.conclusions):
        console.print()
        console.print(Text(tables.budget_name(conclusion.budget), style="bold"))
        for sentence in conclusion.details:
            console.print(sentence)
        _print_grid(console, tables.overview(result, result, at))
        if result.scored_events and conclusion.verdict != "compromised":
            _print_gains(console, result, conclusion.budget)
    if result.warnings:
        console.print()
        console.print(Text("Warnings", style="bold"))
    for one in result.warnings:
        console.print(Padding(printable(f"{one.code}: {one.message}"), (0, 0, 0, 2), expand=False))
    console.print()
    console.print(f"Report: {printable(str(html))}", soft_wrap=True)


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
