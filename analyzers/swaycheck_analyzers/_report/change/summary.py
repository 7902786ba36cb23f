"""A change in the bias, in a terminal or as a pull-request comment in Markdown."""

from rich.console import Console
from rich.text import Text

from swaycheck_analyzers._report.change import words
from swaycheck_analyzers._report.change.blocks import Block, ReportSection
from swaycheck_analyzers._report.change.report import ChangeReport
from swaycheck_analyzers._report.console import TONE_STYLES, print_table
from swaycheck_analyzers._report.markdown import escape, fenced, folded, markdown_table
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
        f"**Next:** {words.next_step(change)}",  # last, which is how overwriting.py knows a whole report
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _print_block(block: Block, console: Console) -> None:
    if isinstance(block, str):
        console.print(printable(block))
    elif isinstance(block, ReportTable):
        print_table(console, block)
    else:
        for line in block.lines:
            console.print(f"  {line}", style=_DIFF_STYLES.get(line[0], "dim"))


def _markdown_section(section: ReportSection) -> str:
    blocks = map(_markdown_block, section.blocks)
    if section.is_detail:
        return folded(section.title, *blocks)
    return "\n\n".join([f"#### {section.title}", *blocks])


def _markdown_block(block: Block) -> str:
    if isinstance(block, str):
        return escape(block)
    return markdown_table(block) if isinstance(block, ReportTable) else fenced("\n".join(block.lines), "diff")
