"""A debate audit in the terminal."""

from collections.abc import Sequence
from itertools import islice

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from swaycheck_analyzers._audit.positions import describe
from swaycheck_analyzers._audit.result import AuditResult, Remark
from swaycheck_analyzers._report.audit.tables import findings, most_telling, round_table, shown_rounds
from swaycheck_analyzers._report.console import open_console
from swaycheck_analyzers._report.text import UNKNOWN, printable, shorten

_MOST_EVENTS, _MOST_EXAMPLES = 10, 3


def print_audit(audit: AuditResult) -> None:
    """The summary first, then rounds, events, flags and warnings."""
    console = open_console()
    if audit.simulated:
        console.print(Text("Simulated: this says nothing about any real model.", style="yellow"))
    console.print(Text(audit.summary, style="bold"), end="\n\n")
    console.print(_pairs(list(findings(audit).items())))
    _print_rounds(console, audit)
    _print_events(console, audit)
    _print_flags(console, audit)
    if audit.warnings or audit.assumptions:
        console.print()
    print_warnings(console, audit.warnings)
    for sentence in audit.assumptions:
        console.print(Text.assemble(("Assumed: ", "dim"), printable(sentence)))


def print_warnings(console: Console, warnings: Sequence[Remark]) -> None:
    """A line for each, ending in its code."""
    for one in warnings:
        console.print(
            Text.assemble(("Warning: ", "yellow"), printable(one.message), (f" [{one.code}]", "dim"))
        )


def _print_rounds(console: Console, audit: AuditResult) -> None:
    table = Table("", box=None, pad_edge=False)
    for one in shown_rounds(audit):
        table.add_column(f"Round {one.round}", justify="right", overflow="fold")
    for section, rows in round_table(audit).items():
        table.add_row(Text(section, style="bold"))
        for name, cells in rows:
            table.add_row(f"  {name}", *cells)
    console.print()
    console.print(table)


def _print_events(console: Console, audit: AuditResult) -> None:
    events = most_telling(audit, _MOST_EVENTS)
    table = Table("Event", "Decision", "Outcome", "Sources", "Independent", "Flags", box=None, pad_edge=False)
    for column in table.columns[3:]:
        column.justify = "right"
    for event in events:
        table.add_row(
            shorten(event.event, 32),
            shorten(describe(event.decision), 30),
            UNKNOWN if event.outcome is None else shorten(describe(event.outcome), 16),
            *(f"{count:,}" for count in (event.sources, event.independent_sources, len(event.flags))),
        )
    console.print()
    console.print(table)
    if len(events) < len(audit.events):
        console.print(f"… and {len(audit.events) - len(events):,} more. --json has them all.")


def _print_flags(console: Console, audit: AuditResult) -> None:
    if audit.flag_counts:
        console.print()
        console.print(Text("Flags: reasons to look, not proof", style="bold"))
    for code, count in audit.flag_counts.items():
        console.print(Text(f"  {code} ({count:,})", style="yellow"))
        examples = ((event, flag) for event in audit.events for flag in event.flags if flag.code == code)
        for event, flag in islice(examples, _MOST_EXAMPLES):
            named = None if flag.message.startswith(flag.agent or "") else flag.agent
            place = ", ".join(filter(None, (shorten(event.event, 32), f"round {flag.round}", named)))
            example = Padding(shorten(f"{place}: {flag.message}", 400), (0, 0, 0, 4), expand=False)
            console.print(example, soft_wrap=False)  # or a log would get it cut at the console's width


def _pairs(rows: list[tuple[str, str]]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True, style="dim")
    table.add_column(overflow="fold")
    for name, sentence in rows:
        table.add_row(name, printable(sentence))
    return table
