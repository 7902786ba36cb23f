"""A debate audit in the terminal."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import islice

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from swaycheck_analyzers._audit.minutes import EventMinutes, Speech, text_of
from swaycheck_analyzers._audit.result import AuditResult
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._report.audit import tables
from swaycheck_analyzers._report.console import TONE_STYLES, open_console, print_notes, print_table
from swaycheck_analyzers._report.identity import print_identity
from swaycheck_analyzers._report.table import Column, ReportTable, Row
from swaycheck_analyzers._report.text import printable, shorten

_MOST_EVENTS, _MOST_EXAMPLES, _MOST_ROUNDS = 10, 3, 8


def print_audit(audit: AuditResult, *, how: str) -> None:
    """Print the summary, rounds, events, flags and warnings, and `how` to read an event's statements."""
    console = _opened(audit)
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
    console.print()
    for term, meaning in tables.terms(audit).items():
        console.print(Text(f"{term}: {meaning}", style="dim"))
    console.print("\nTo read what was said, add --html audit.html, or print one event:")
    console.print(f"  {printable(how, keep_lines=True)}", soft_wrap=True)


def print_minutes(audit: AuditResult, events: Iterable[EventMinutes]) -> None:
    """Print all that was said in some events, what the audit found in it, and then their sources."""
    console = _opened(audit)

    def say(text: str, indent: int = 0, style: str = "") -> None:
        # Every line is indented, so that nobody's words can pass for a heading of ours.
        lines = textwrap.indent(printable(text, keep_lines=bool(indent)), " " * indent)
        console.print(Text(lines, style=style), soft_wrap=True)

    for event in events:
        outcome = "" if event.audit.outcome is None else f"; outcome: {tables.in_full(event.audit.outcome)}"
        say(f"Event {event.audit.event}. Decision: {tables.decision(event.audit)}{outcome}.", style="bold")
        for flag in event.audit.flags:
            if (flag.agent, flag.round) not in event.speeches:
                say(f"Flag ({flag.code}): {flag.message}", 2, "yellow")
        for speech in event.speeches.values():
            said = speech.statement
            was = f"{tables.in_full(speech.move.before)} → " if speech.move else ""
            console.print()
            say(f"Round {said.round}, {said.agent}: {was}{tables.in_full(said.answer)}", style="bold")
            for line, style in _findings(speech):
                say(line, 2, style)
        told = (one for speech in event.speeches.values() for one in speech.documents if one.name is None)
        texts = [(f"Source {one.id} {tables.about(one)}", documents) for one, documents in event.sources]
        for title, documents in (*texts, *(("A prompt", [one]) for one in dict.fromkeys(told))):
            console.print()
            say(title, style="bold")
            say("\n\n".join(one.text for one in documents) or "Its text is not on record.", 2)
        console.print()


def _findings(speech: Speech) -> Iterator[tuple[str, str]]:
    """Yield the lines under a statement's heading, each with its style."""
    heard = [
        "perhaps " * (not one.certain) + one.agent + f" in round {one.round}" * (one.round is not None)
        for one in speech.heard or ()
    ]
    yield f"Had heard: {'unknown' if speech.heard is None else ', '.join(heard) or 'nobody'}.", "dim"
    if names := dict.fromkeys(one.name for one in speech.documents if one.name):
        yield f"Was given: {', '.join(names)}.", "dim"
    if speech.move:
        yield tables.basis_of(speech.move), "dim"
    for flag in speech.flags:
        yield f"Flag ({flag.code}): {flag.message}", "yellow"
    yield textwrap.indent(speech.text, "> ", lambda _: True) or "No words are on record.", ""
    for row in speech.replaced:
        yield f"Another row for this turn says: {tables.in_full(row.answer)}. {text_of(row)}", ""
    for claim in speech.claims:
        status = tables.status_of(claim)
        style = TONE_STYLES[status.tone or "neutral"]
        yield f"{status.text.capitalize()}: {tables.wording_of(claim)} ({claim.checked.reason})", style
        for one in claim.excerpts:
            where = f"{tables.BEARINGS[one.bearing]} {one.document.name or 'a prompt'}"
            yield f"  {where}: {one.before}[{one.marked}]{one.after}", "dim"


def _opened(audit: AuditResult) -> Console:
    console = open_console()
    if audit.simulated:
        console.print(Text("Simulated: this says nothing about any real model.", style="yellow"))
    return console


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
    events = tables.most_flagged(audit)[:_MOST_EVENTS]
    console.print()
    print_table(console, tables.event_table(events))
    if len(events) < len(audit.events):
        console.print(f"… and {len(audit.events) - len(events):,} more. --json has them all.")


def _print_flags(console: Console, audit: AuditResult) -> None:
    if audit.flag_counts:
        console.print()
        console.print(Text("Flags: reasons to look, not proof", style="bold"))
    for code, count in audit.flag_counts.items():
        console.print(Text(f"  {tables.FLAG_MEANINGS[code]}: {code} ({count:,})", style="yellow"))
        examples = ((event, flag) for event in audit.events for flag in event.flags if flag.code == code)
        for event, flag in islice(examples, _MOST_EXAMPLES):
            named = None if flag.message.startswith(flag.agent or "") else flag.agent
            place = ", ".join(filter(None, (event.event, f"round {flag.round}", named)))
            example = Padding(shorten(f"{place}: {flag.message}", 400), (0, 0, 0, 4), expand=False)
            console.print(example, soft_wrap=False)  # or a log would get it cut at the console's width
