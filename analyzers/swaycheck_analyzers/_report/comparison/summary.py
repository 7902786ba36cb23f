"""A comparison in brief: on one screen, or as a pull-request comment in Markdown."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._report.comparison import contrasts, cure_words, fixes, many_cases, verdict
from swaycheck_analyzers._report.comparison.changes import Stretch, in_brackets
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from swaycheck_analyzers._report.console import (
    TONE_STYLES,
    assumption_line,
    print_table,
    warning_line,
)
from swaycheck_analyzers._report.identity import identity_lines
from swaycheck_analyzers._report.markdown import escape, fenced, folded, markdown_table, with_code
from swaycheck_analyzers._report.text import printable, shorten

_BASIS = (
    verdict.tolerances,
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
    example = contrasts.example(comparison)
    is_quoted = bool(example and example.differs)
    if comparison.contrasts[1:]:
        _print_contrasts(comparison, console)
    elif example and is_quoted:
        _print_example(example, console)
        console.print()
    for line in verdict.what_moved(comparison) + _diverging_parts(comparison) + report.interventions():
        console.print(printable(line))
    console.print()
    if len(comparison.unobserved) < len(comparison.channels):
        print_table(console, contrasts.channel_table(comparison))
        console.print(f"{verdict.GAP} {verdict.NOISE}\n", style="dim")
    for sentence in _BASIS:
        if said := sentence(comparison):
            console.print(printable(said))
    _print_mitigations(report, console)
    _print_conditions(comparison, console)
    _print_notes(comparison, console)
    for line in identity_lines(report.identity)[: 1 if is_quoted else None]:
        console.print(line, style="dim")
    step = fixes.next_step(report)
    console.print(Text.assemble(("\nNext: ", "bold"), printable(step.text)))
    if step.command:
        console.print(f"  {printable(step.command, keep_lines=True)}", soft_wrap=True)
    if step.cost:
        console.print(step.cost)


def to_markdown(report: ComparisonReport) -> str:
    """Return a pull-request comment: the verdict, what moved, an example, folds and the next step."""
    comparison = report.comparison
    has_several, checks = bool(comparison.contrasts[1:]), verdict.checklist(comparison)
    # The next step already says what more precision would take.
    failed = [one for one in checks if one.state == "not met" and one.name != "precise"]
    code, step = report.production_code(), fixes.next_step(report)
    moved = [*verdict.what_moved(comparison), *filter(None, [verdict.tolerances(comparison)])]
    blocks = [
        f"### swaycheck: {comparison.verdict}",
        f"> **Simulated.** {verdict.SIMULATED}" if report.simulated else "",
        f"**{escape(verdict.headline(comparison))}**",
        markdown_table(contrasts.ranking(comparison)) if has_several else "",
        "\n".join(f"- {escape(line)}" for line in moved),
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
            " ".join(escape(line) for sentence in _BASIS[1:] if (line := sentence(comparison))),
            markdown_table(contrasts.channel_table(comparison)),
            f"{verdict.GAP} {verdict.NOISE}",
            *map(escape, report.interventions()),
            "\n".join(_task_item(check) for check in checks if check not in failed),
            "\n".join(f"- Warning (`{one.code}`): {escape(one.message)}" for one in _remarks(comparison)),
        ),
        f"**Next:** {with_code(str(step))}",  # last, which is how overwriting.py knows a report
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _example_blocks(comparison: Comparison) -> Iterator[str]:
    if table := contrasts.example_table(comparison):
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
        _print_example(finding, console)
    console.print(f"\n{contrasts.in_detail(comparison)}", style="bold")


def _print_example(example: contrasts.Example, console: Console) -> None:
    console.print(f"\n{example.title}")
    for one in example.prompts:
        answer = [Text(f"→ {one.answer}", "bold")] if one.answer and not example.is_typical else []
        console.print(_marked_line(one.label, one.stretches), *answer)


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
        yield escape(finding.title)
        yield "\n".join(
            f"- {label}: {escape(in_brackets(stretches))}" + (f" → **{escape(answer)}**" if answer else "")
            for label, stretches, _, answer in finding.prompts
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
    console.print(Text.assemble(("Conditions for a pass: ", "bold"), Text("  ").join(checks)))
    for notice in comparison.bars:
        console.print(
            Text.assemble((f"{notice.against}: ", "yellow"), printable(f"{notice.message} ({notice.code})"))
        )
    for name, channel in comparison.channels.items():
        if channel.verdict == "diverges" and channel.reason and not channel.shift:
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


def _print_line(line: Text, console: Console) -> None:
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
    shown = diverging[:_MOST_FINDINGS] + [f"{len(diverging) - _MOST_FINDINGS:,} more"] * (
        len(diverging) > _MOST_FINDINGS
    )
    still_open = sum(found == "inconclusive" for _, found in parts)
    rest = f" ({still_open} inconclusive)" if still_open else ""
    return [f"{len(diverging)} of {len(parts)} {noun}s diverge{rest}: {listed(shown)}."]
