"""A framing report as a pull-request comment."""

import re

from swaycheck_analyzers._report.framing import verdict
from swaycheck_analyzers._report.framing.report import FramingReport
from swaycheck_analyzers._report.text import interval, number, p_value, printable

_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&$!]")
# Hosts turn these into mentions, references and links even when escaped; a zero-width space stops them.
_AUTOLINK = re.compile(r"(@|#|:(?=//)|\bwww(?=\.))")


def escape(text: str) -> str:
    """One line of users' text that renders as itself."""
    return _AUTOLINK.sub("\\1\u200b", _SYNTAX.sub(r"\\\g<0>", printable(text)))


def to_markdown(report: FramingReport) -> str:
    """The verdict, the channels, the warnings and the next step."""
    comparison = report.comparison
    sentences = (verdict.tolerances, verdict.score_shift, verdict.basis, verdict.not_observed)
    blocks = [
        f"### swaycheck: {comparison.verdict}",
        escape(verdict.subject(comparison) or ""),
        f"> **Simulated.** {verdict.SIMULATED}" if report.simulated else "",
        f"**{verdict.headline(comparison)}**",
        " ".join(escape(line) for sentence in sentences if (line := sentence(comparison))),
        f"| Channel | Verdict | Gap | {verdict.interval_name(comparison)} | Noise | Adjusted p |\n"
        "|---|---|--:|--:|--:|--:|\n"
        + "\n".join(
            f"| {name} | {channel.verdict} | {number(channel.gap)} | {interval(channel.gap_ci)} "
            f"| {number(channel.within)} | {escape(p_value(channel.p_adjusted))} |"
            for name, channel in comparison.channels.items()
            if channel.verdict != "not_observed"
        ),
        *map(escape, report.interventions()),
        "\n".join(f"- Warning (`{notice.code}`): {escape(notice.message)}" for notice in comparison.warnings),
        f"**Next:** {escape(report.next_step())}",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
