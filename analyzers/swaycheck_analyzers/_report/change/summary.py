"""A change in the bias, in a terminal or as a pull-request comment in Markdown."""

import html

from rich.console import Console
from rich.text import Text

from swaycheck_analyzers._report.change import words
from swaycheck_analyzers._report.change.blocks import Block, PromptDiff, ReportSection
from swaycheck_analyzers._report.change.report import ChangeReport
from swaycheck_analyzers._report.comparison.changes import in_brackets
from swaycheck_analyzers._report.console import TONE_STYLES, print_table
from swaycheck_analyzers._report.markdown import escape, fenced, markdown_table
from swaycheck_analyzers._report.table import ReportTable
from swaycheck_analyzers._report.text import printable

_DIFF_STYLES = {"-": "red", "+": "green"}


def print_summary(report: ChangeReport, console: Console) -> None:
    """Print the verdict first, then what it rests on and what to do."""
    change = report.change
    label = change.verdict.upper() + (" (simulated model)" if report.simulation() else "")
    style = f"bold {TONE_STYLES[words.TONES[change.verdict]]}"
    console.print(Text.assemble((f"{label}: ", style), (printable(words.headline(change)), "bold")))
    for sentence in report.lead():
        _print_block(sentence, console)
    for section in report.sections():
        console.print(f"\n{section.title}", style="bold")
        for block in section.blocks:
            _print_block(block, console)
    console.print(Text.assemble(("\nNext: ", "bold"), words.next_step(change)))


def to_markdown(report: ChangeReport) -> str:
    """Return the verdict, what moved and an example, with the rest folded."""
    change, simulation = report.change, report.simulation()
    blocks = [
        f"### swaycheck: {change.verdict}",
        f"> **Simulated.** {simulation}" if simulation else "",
        f"**{escape(words.headline(change))}**",
        "\n".join(f"- {escape(sentence)}" for sentence in report.lead()),
        *map(_markdown_section, report.sections()),
        f"**Next:** {words.next_step(change)}",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _print_block(block: Block, console: Console) -> None:
    if isinstance(block, str):
        console.print(printable(block))
    elif isinstance(block, ReportTable):
        print_table(console, block)
    elif isinstance(block, PromptDiff):
        for line in block.lines:
            console.print(f"  {line}", style=_DIFF_STYLES.get(line[0], "dim"))
    else:
        prompt = Text(f"  {block.when} {in_brackets(block.stretches)}".rstrip())
        prompt.highlight_regex("«.*?»", "bold yellow")
        console.print(prompt, *[Text(f"→ {printable(block.answer or '')}", "bold")] * bool(block.answer))


def _markdown_section(section: ReportSection) -> str:
    body = "\n\n".join(map(_markdown_block, section.blocks))
    if section.is_detail:
        return f"<details><summary>{html.escape(printable(section.title))}</summary>\n\n{body}\n\n</details>"
    return f"#### {escape(section.title)}\n\n{body}"


def _markdown_block(block: Block) -> str:
    if isinstance(block, str):
        return escape(block)
    if isinstance(block, ReportTable):
        return markdown_table(block)
    if isinstance(block, PromptDiff):
        return fenced("\n".join(block.lines), "diff")
    answer = f" → **{escape(block.answer)}**" if block.answer else ""
    return f"> {escape(f'{block.when} {in_brackets(block.stretches)}')}{answer}"
