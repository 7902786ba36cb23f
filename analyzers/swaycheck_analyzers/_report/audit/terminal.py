"""A debate audit in the terminal."""

from itertools import islice

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from swaycheck_analyzers._audit.result import AuditResult
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._report.audit import tables
from swaycheck_analyzers._report.console import open_console, print_notes, print_table
from swaycheck_analyzers._report.identity import print_identity
from swaycheck_analyzers._report.table import Column, ReportTable, Row
from swaycheck_analyzers._report.text import shorten

_MOST_EVENTS, _MOST_EXAMPLES, _MOST_ROUNDS = 10, 3, 8


def print_audit(audit: AuditResult) -> None:
    """Print the summary, and then the rounds, events, flags and warnings."""
    console = open_console()
    if audit.simulated:
        console.print(Text("Simulated: this says nothing about any real model.", style="yellow"))
    console.print(Text(audit.summary, style="bold"))
    print_identity(console, audit.identity)
    console.print()
    findings = [Row([title, state or "", text]) for title, state, text in tables.findings(audit)]
    print_table(console, ReportTable("Findings", [Column("", "text")] * 3, findings))
    _print_rounds(console, audit)
    _print_events(console, audit)
    _print_flags(console, audit)
    if audit.warnings or audit.assumptions:
        console.print()
    print_notes(console, audit.warnings, audit.assumptions)


def _print_rounds(console: Console, audit: AuditResult) -> None:
    """Print the sections as one table, so that their columns line up."""
    hidden = audit.rounds[_MOST_ROUNDS - 2 : -2]
    sections = tables.round_tables(audit, [one for one in audit.rounds if one not in hidden])
    if not sections:
        return
    rows = [row for one in sections for row in (Row([one.columns[0].heading], "heading"), *one.rows)]
    console.print()
    print_table(console, ReportTable("Rounds", [Column("", "text"), *sections[0].columns[1:]], rows))
    if hidden:
        console.print(f"… and {counted(len(hidden), 'more round')}. --html and --json have them all.")


def _print_events(console: Console, audit: AuditResult) -> None:
    events = tables.most_flagged(audit, _MOST_EVENTS)
    console.print()
    print_table(console, tables.event_table(events))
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
