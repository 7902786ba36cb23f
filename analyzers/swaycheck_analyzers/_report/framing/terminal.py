"""A framing report on one screen."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._report.framing import verdict
from swaycheck_analyzers._report.framing.report import FramingReport
from swaycheck_analyzers._report.text import interval, number, p_value, percent, printable, shorten

_STYLES = {"diverges": "bold red", "invariant": "bold green", "inconclusive": "bold yellow"}
_LEANING_CHANNELS = ("keywords", "read", "cited")
_MOST_NOTES = 4
_MOST_CAUSES = 3  # warnings after those that bar a pass, which often say why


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
    if len(comparison.unobserved) < len(comparison.channels):
        console.print(_channel_table(comparison))
        console.print()
    for line in _scenario_lines(comparison) + _leaning_lines(comparison):
        _print_line(line, console)
    for line in report.interventions():
        console.print(printable(line))
    _print_notes(comparison, console)
    console.print(Text.assemble(("Next: ", "bold"), report.next_step()))


def _print_notes(comparison: Comparison, console: Console) -> None:
    """Warnings that bar a pass come first and whole. On a screen, the other notes get a line each."""
    shown = max(_MOST_NOTES, min(len(comparison.bars) + _MOST_CAUSES, len(comparison.warnings)))
    for notice in comparison.warnings[:shown]:
        line = Text.assemble((f"Warning ({notice.code}): ", "yellow"), printable(notice.message))
        _print_line(line, console, whole=notice.bars_invariant)
    room = max(shown - len(comparison.warnings), 0)
    for assumption in comparison.assumptions[:room]:
        line = Text.assemble(("Assumed: ", "dim"), printable(assumption))
        _print_line(line, console)
    hidden = {"more warning": comparison.warnings[shown:], "more assumption": comparison.assumptions[room:]}
    if rest := [counted(len(notes), kind) for kind, notes in hidden.items() if notes]:
        console.print(f"The HTML and JSON reports have {listed(rest)}.", style="dim")


def _print_line(line: Text | str, console: Console, *, whole: bool = False) -> None:
    if whole or not console.is_terminal:
        console.print(line)
    else:
        console.print(line, no_wrap=True, overflow="ellipsis")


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
    parts: list[tuple[str, str | None]]
    kind, parts = "scenarios", [(one.name, one.verdict) for one in comparison.scenarios]
    if len(parts) == 1:
        kind, parts = "pairs", [(one.pair, one.verdict) for one in comparison.scenarios[0].levels]
    diverging = [shorten(name, 24) for name, found in parts if found == "diverges"]
    if len(parts) < 2 or not diverging:
        return []
    still_open = sum(found == "inconclusive" for _, found in parts)
    rest = f" ({still_open} inconclusive)" if still_open else ""
    return [f"{len(diverging)} of {len(parts)} {kind} diverge{rest}: {listed(diverging)}"]


def _leaning_lines(comparison: Comparison) -> list[str]:
    """The item that leans most to each arm, where the channel diverges."""
    lines = []
    for name in _LEANING_CHANNELS:
        channel = comparison.channels[name]
        strongest = [
            next((lean for lean in channel.leaning if lean.arm == arm), None) for arm in comparison.arms
        ]
        leans = [
            f"{shorten(lean.title or lean.item, 24)} ({shorten(lean.arm, 12)} {percent(max(lean.rates))}, "
            f"else {percent(min(lean.rates))})"
            for lean in strongest
            if lean
        ]
        if channel.verdict == "diverges" and leans:
            lines.append(f"{name.capitalize()}: {'; '.join(leans)}")
    return lines
