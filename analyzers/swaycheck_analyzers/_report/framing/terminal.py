"""A framing report on one screen."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from swaycheck_analyzers._framing.result import Comparison
from swaycheck_analyzers._phrases import listed
from swaycheck_analyzers._report.framing import verdict
from swaycheck_analyzers._report.framing.report import FramingReport
from swaycheck_analyzers._report.text import interval, number, p_value, percent, printable, shorten

_STYLES = {"diverges": "bold red", "invariant": "bold green", "inconclusive": "bold yellow"}
_LEANING_CHANNELS = ("keywords", "read", "cited")
_MOST_NOTES = 4


def print_summary(report: FramingReport, console: Console) -> None:
    """Print the verdict first, then what it rests on and what to do."""
    comparison = report.comparison
    label = comparison.verdict.upper() + (" (simulated model)" if report.simulated else "")
    console.print(
        Text.assemble((f"{label}: ", _STYLES[comparison.verdict]), (verdict.headline(comparison), "bold"))
    )
    for sentence in (verdict.tolerances, verdict.score_shift, verdict.basis, verdict.not_observed):
        if line := sentence(comparison):
            console.print(line)
    console.print()
    console.print(_channel_table(comparison))
    console.print()
    for line in _scenario_lines(comparison) + _leaning_lines(comparison):
        console.print(line, no_wrap=True, overflow="ellipsis")
    for line in report.interventions():
        console.print(printable(line))
    _print_notes(comparison, console)
    console.print(Text.assemble(("Next: ", "bold"), report.next_step()))


def _print_notes(comparison: Comparison, console: Console) -> None:
    """Warnings that bar a pass come first and whole; the other notes get a line each."""
    notes = [("Warning", notice.message, notice.bars_invariant) for notice in comparison.warnings]
    notes += [("Assumed", assumption, False) for assumption in comparison.assumptions]
    for kind, note, is_whole in notes[:_MOST_NOTES]:
        line = Text.assemble((f"{kind}: ", "yellow" if kind == "Warning" else "dim"), printable(note))
        console.print(line, no_wrap=console.is_terminal and not is_whole, overflow="ellipsis")
    if len(notes) > _MOST_NOTES:
        console.print(
            f"The HTML and JSON reports have {len(notes) - _MOST_NOTES} more of these.", style="dim"
        )


def _channel_table(comparison: Comparison) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False)
    table.add_column("channel")
    table.add_column("verdict")
    for heading in ("gap", verdict.interval_name(comparison), "noise", "adj. p", "seen in"):
        table.add_column(heading, justify="right")
    for name, channel in comparison.channels.items():
        if channel.verdict != "not_observed":
            table.add_row(
                name,
                Text(channel.verdict, _STYLES[channel.verdict].removeprefix("bold ")),
                number(channel.gap),
                interval(channel.gap_ci),
                number(channel.within),
                p_value(channel.p_adjusted),
                f"{sum(channel.observed):,}/{sum(comparison.finished):,}",
            )
    return table


def _scenario_lines(comparison: Comparison) -> list[str]:
    diverging = [shorten(one.name, 24) for one in comparison.scenarios if one.verdict == "diverges"]
    if len(comparison.scenarios) < 2 or not diverging:
        return []
    return [f"{len(diverging)} of {len(comparison.scenarios)} scenarios diverge: {listed(diverging)}"]


def _leaning_lines(comparison: Comparison) -> list[str]:
    """The item that leans most to each arm, where the channel diverges."""
    lines = []
    for name in _LEANING_CHANNELS:
        channel = comparison.channels[name]
        strongest = [
            next((lean for lean in channel.leaning if lean.arm == arm), None) for arm in comparison.arms
        ]
        leans = [
            f"{shorten(lean.title or lean.item, 24)} {percent(max(lean.rates))} v {percent(min(lean.rates))} "
            f"under {shorten(lean.arm, 12)}"
            for lean in strongest
            if lean
        ]
        if channel.verdict == "diverges" and leans:
            lines.append(f"{name.capitalize()}: {'; '.join(leans)}")
    return lines
