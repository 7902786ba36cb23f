"""A debate experiment in the terminal."""

from pathlib import Path

from rich.text import Text

from swaycheck_analyzers._designs.debate.result import Experiment
from swaycheck_analyzers._report.console import TONE_STYLES, open_console, print_notes, print_table
from swaycheck_analyzers._report.experiment import tables, words
from swaycheck_analyzers._report.identity import print_identity
from swaycheck_analyzers._report.text import printable


def print_experiment(result: Experiment, html: Path) -> None:
    """Print whether to keep the debate, one budget in full, and a line on each other budget."""
    console = open_console()
    advice, tone = tables.ADVICE[result.advice]
    label = advice.upper() + (" (simulated)" if result.simulated else "")
    finding, qualifiers = tables.finding_and_qualifiers(result)
    console.print(Text.assemble((f"{label}: ", f"bold {TONE_STYLES[tone]}"), (finding, "bold")))
    if qualifiers:
        console.print(qualifiers)
    console.print(tables.scope_of(result, result))
    if result.conclusions[1:] and result.primary.details:
        console.print(f"Averaged over the budgets. {result.primary.details[0]}")
    at = tables.shown_budget(result)
    shown = result.conclusions[at]
    console.print()
    console.print(Text(tables.budget_name(shown.budget), style="bold"))
    for sentence in shown.details:
        console.print(sentence)
    console.print()
    print_table(console, tables.overview(result, result, at))
    if result.scored_events and shown.verdict != "compromised":
        console.print()
        print_table(console, tables.gain_summary(result, shown.budget))
    console.print()
    for other in result.conclusions:
        if other is not shown and other.details:
            console.print(f"{tables.budget_name(other.budget)}. {other.details[0]}")
    print_notes(console, result.warnings)
    print_identity(console, result.identity)
    console.print()
    for term, meaning in words.terms(result, in_full=False).items():
        console.print(Text(f"{term}: {meaning}.", style="dim"))
    commands = words.audit_commands(result, html.parent)
    debate = next(command for command, arms in commands.items() if tables.ARMS["debate"] in arms)
    console.print(
        f"\nTo read what the debaters said:\n  {printable(debate, keep_lines=True)}", soft_wrap=True
    )
    console.print(f"Report: {printable(str(html))}", soft_wrap=True)
