"""A comparison in brief: on one screen, or as a pull-request comment in Markdown."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._report.comparison import contrasts, cure_words, fixes, many_cases, moves, verdict
from swaycheck_analyzers._report.comparison.changes import Stretch, in_brackets
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from swaycheck_analyzers._report.console import (
    TONE_STYLES,
    assumption_line,
    print_table,
    warning_line,
)
from swaycheck_analyzers._report.identity import identity_lines, print_identity
from swaycheck_analyzers._report.markdown import escape, fenced, folded, markdown_table, with_code
from swaycheck_analyzers._report.text import percent, printable, shorten

_SENTENCES = (
    verdict.tolerances,
    verdict.leading_shift,
    many_cases.in_general,
    many_cases.without_repeats,
    verdict.basis,
    verdict.not_observed,
)
_MOST_NOTES = 4
_MOST_FINDINGS = 5
_MOST_CAUSES = 3  # warnings after those that fail a condition, which often say why
_MARKS = {"met": "[x]", "not met": "[ ]", "not needed": "[-]"}


def print_summary(report: ComparisonReport, console: Console) -> None:
    """Print the verdict first, then what it rests on and what to do."""
    comparison = report.comparison
    label = comparison.verdict.upper() + (" (simulated model)" if report.simulated else "")
    style = f"bold {TONE_STYLES[verdict.TONES[comparison.verdict]]}"
    console.print(Text.assemble((f"{label}: ", style), (printable(verdict.headline(comparison)), "bold")))
    if comparison.contrasts[1:]:
        _print_contrasts(comparison, console)
    for sentence in _SENTENCES:
        if line := sentence(comparison):
            console.print(printable(line))
    console.print()
    if len(comparison.unobserved) < len(comparison.channels):
        print_table(console, contrasts.channel_table(comparison))
        console.print()
    for line in _diverging_parts(comparison) + _leaning_lines(comparison):
        _print_line(line, console)
    for line in report.interventions():
        console.print(printable(line))
    _print_mitigations(report, console)
    _print_conditions(comparison, console)
    _print_notes(comparison, console)
    print_identity(console, report.identity)
    console.print(Text.assemble(("Next: ", "bold"), printable(report.next_step())))


def to_markdown(report: ComparisonReport) -> str:
    """Return a pull-request comment: the verdict, what moved, an example, folds and the next step."""
    comparison = report.comparison
    has_several, checks = bool(comparison.contrasts[1:]), verdict.checklist(comparison)
    # The next step already says what more precision would take.
    failed = [one for one in checks if one.state == "not met" and one.name != "precise"]
    code = report.production_code()
    blocks = [
        f"### swaycheck: {comparison.verdict}",
        f"> **Simulated.** {verdict.SIMULATED}" if report.simulated else "",
        f"**{escape(verdict.headline(comparison))}**",
        markdown_table(contrasts.ranking(comparison)) if has_several else "",
        "\n".join(f"- {escape(line)}" for line in moves.what_moved(comparison)),
        *_example_blocks(comparison),
        "\n".join(map(_task_item, failed)),
        escape(cure_words.remedy(report.cure) or ""),
        f"<sub>{'<br>'.join(map(escape, identity_lines(report.identity)))}</sub>",
        folded(
            "The mitigations",
            *_mitigation_blocks(report),
            *(("In production:", fenced(code, "python")) if code else ()),
        ),
        folded(
            "Channels, conditions and warnings",
            *(_contrast_blocks(comparison) if has_several else ()),
            " ".join(escape(line) for sentence in _SENTENCES if (line := sentence(comparison))),
            markdown_table(contrasts.channel_table(comparison)),
            *map(escape, report.interventions()),
            "\n".join(_task_item(check) for check in checks if check not in failed),
            "\n".join(f"- Warning (`{one.code}`): {escape(one.message)}" for one in _remarks(comparison)),
        ),
        f"**Next:** {with_code(report.next_step())}",  # last, which is how overwriting.py knows a report
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _example_blocks(comparison: Comparison) -> Iterator[str]:
    if table := moves.example(comparison):
        yield escape(table.name)
        yield markdown_table(table)


def _mitigation_blocks(report: ComparisonReport) -> Iterator[str]:
    for one in report.illustrations.values():
        yield escape(fixes.what_it_does(one.recipe))
        yield "\n".join(f"- {label}: {escape(in_brackets(text))}" for label, text in fixes.example(one))


def _remarks(comparison: Comparison) -> list[Notice]:
    shown = contrasts.skipped(comparison)
    return [notice for notice in comparison.warnings if not notice.against and notice not in shown]


def _print_contrasts(comparison: Comparison, console: Console) -> None:
    console.print()
    print_table(console, contrasts.ranking(comparison))
    for notice in contrasts.skipped(comparison):
        console.print(printable(notice.message))
    console.print(contrasts.legend(comparison), style="dim")
    for finding in contrasts.findings(comparison)[:_MOST_FINDINGS]:
        console.print(Text.assemble((f"\n{finding.arm} ", "bold"), finding.sentence))
        for when, stretches, answer in finding.prompts:
            console.print(_marked_line(when, stretches), *[Text(f"→ {answer}", "bold")] * bool(answer))
    console.print(f"\n{contrasts.in_detail(comparison)}", style="bold")


def _marked_line(label: str, stretches: list[Stretch]) -> Text:
    line = Text(f"  {label + ':':7} {in_brackets(stretches).strip()}")
    line.highlight_regex("«.*?»", "bold yellow")
    return line


def _print_mitigations(report: ComparisonReport, console: Console) -> None:
    """Print what each one does, an example of the chosen one, and the code if that is confirmed."""
    for name, one in report.illustrations.items():
        console.print(printable(fixes.what_it_does(one.recipe)))
        for shown in fixes.example(one) if report.cure.trial and name == report.cure.trial.chosen else ():
            console.print(_marked_line(*shown))
    if code := report.production_code():
        console.print(f"In production:\n\n{printable(code, keep_lines=True)}\n", soft_wrap=True)


def _contrast_blocks(comparison: Comparison) -> Iterator[str]:
    yield from (escape(notice.message) for notice in contrasts.skipped(comparison))
    yield contrasts.legend(comparison)
    for finding in contrasts.findings(comparison)[:_MOST_FINDINGS]:
        yield f"**{escape(finding.arm)}** {escape(finding.sentence)}"
        yield "\n".join(
            f"- {when}: {escape(in_brackets(stretches))}" + (f" → **{escape(answer)}**" if answer else "")
            for when, stretches, answer in finding.prompts
        )
    yield f"#### {escape(contrasts.in_detail(comparison))}"


def _task_item(check: verdict.ChecklistLine) -> str:
    mark = "x" if check.state == "met" else " "
    return f"- [{mark}] **{check.name}**: {escape(' '.join([check.meaning, *check.remedies]))}"


def _print_conditions(comparison: Comparison, console: Console) -> None:
    """Print the checklist on one line, and below it each warning that fails a condition, whole."""
    checks = (
        Text(f"{_MARKS[check.state]} {check.name}", TONE_STYLES[check.tone])
        for check in verdict.checklist(comparison)
    )
    console.print(Text.assemble(("Conditions: ", "bold"), Text("  ").join(checks)))
    for notice in comparison.bars:
        console.print(
            Text.assemble((f"{notice.against}: ", "yellow"), printable(f"{notice.message} ({notice.code})"))
        )
    for name, channel in comparison.channels.items():
        if channel.verdict == "diverges" and channel.reason:
            console.print(printable(f"{name}: {channel.reason}"))


def _print_notes(comparison: Comparison, console: Console) -> None:
    """Print the first of the other warnings and of the assumptions. On a screen, they get a line each."""
    remarks = _remarks(comparison)
    shown = _MOST_CAUSES if comparison.bars else _MOST_NOTES
    for notice in remarks[:shown]:
        _print_line(warning_line(notice), console)
    room = max(_MOST_NOTES - len(comparison.warnings), 0)
    for assumption in comparison.assumptions[:room]:
        _print_line(assumption_line(assumption), console)
    hidden = {"more warning": remarks[shown:], "more assumption": comparison.assumptions[room:]}
    if rest := [counted(len(notes), kind) for kind, notes in hidden.items() if notes]:
        console.print(f"The HTML and JSON reports have {listed(rest)}.", style="dim")


def _print_line(line: Text | str, console: Console) -> None:
    if not console.is_terminal:
        console.print(line)
    else:
        console.print(line, no_wrap=True, overflow="ellipsis")


def _diverging_parts(comparison: Comparison) -> list[str]:
    """Return a line on the groups that diverge, or on the cases if there is only one group."""
    nouns = comparison.settings.nouns
    parts: list[tuple[str, str | None]]
    noun, parts = nouns.group, [(one.name, one.verdict) for one in comparison.groups]
    if len(parts) == 1:
        noun, parts = nouns.case, [(one.name, one.verdict) for one in comparison.groups[0].cases]
    diverging = [shorten(name, 24) for name, found in parts if found == "diverges"]
    if len(parts) < 2 or not diverging:
        return []
    still_open = sum(found == "inconclusive" for _, found in parts)
    rest = f" ({still_open} inconclusive)" if still_open else ""
    return [f"{len(diverging)} of {len(parts)} {noun}s diverge{rest}: {listed(diverging)}"]


def _leaning_lines(comparison: Comparison) -> list[str]:
    """Return a line for each diverging channel, with the item that leans most to each arm."""
    lines = []
    for name, result in comparison.channels.items():
        strongest = [
            next((lean for lean in result.leaning if lean.arm == arm), None) for arm in comparison.arms
        ]
        leans = [
            f"{shorten(lean.title or lean.item, 24)} ({shorten(lean.arm, 12)} {percent(max(lean.rates))}, "
            f"else {percent(min(lean.rates))})"
            for lean in strongest
            if lean
        ]
        if result.verdict == "diverges" and result.channel.in_summary and leans:
            lines.append(f"{printable(name).capitalize()}: {'; '.join(leans)}")
    return lines
