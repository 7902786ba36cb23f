"""What a comparison of many cases adds, in the same words in every report."""

from swaycheck_analyzers._base.phrases import listed
from swaycheck_analyzers._compare.result import ChannelResult, Comparison
from swaycheck_analyzers._report.text import interval, percent

_MOST_CHANNELS = 3


def in_general(comparison: Comparison) -> str | None:
    """Give the intervals for such cases in general: of the leading shift, and of the main gaps."""
    leading = comparison.leading
    parts = []
    if leading and leading.shift and leading.shift.ci_general:
        parts.append(f"a {leading.channel.name} shift of {interval(leading.shift.ci_general, signed=True)}")
    gaps = {name: one.gap_ci_general for name, one in comparison.channels.items() if one.gap_ci_general}
    widest = sorted(gaps, key=lambda name: -gaps[name][1])[:1]
    names = [name for name in comparison.differing if name in gaps][:_MOST_CHANNELS] or widest
    parts += [f"a gap in {name} of {interval(gaps[name])}" for name in names]
    noun = comparison.settings.nouns.case
    return f"For such {noun}s in general, and not only these, expect {listed(parts)}." if parts else None


def without_repeats(comparison: Comparison) -> str | None:
    """Say how much changed in the cases that have no repeats, where that leaves the verdict open."""
    changing = [one for one in comparison.channels.values() if one.changed and one.verdict == "inconclusive"]
    if not changing or comparison.differing:
        return None
    changing.sort(key=lambda one: one.channel.part != "conclusion")
    return (
        f"In the {comparison.settings.nouns.case}s that were run once, "
        f"{listed(map(_change, changing[:_MOST_CHANNELS]))}. Only repeats can tell noise from sway."
    )


def _change(result: ChannelResult) -> str:
    share = percent(result.changed)
    size = f"by {share} of its scale on average" if result.channel.distance == "number" else f"in {share}"
    return f"{result.channel.name} changed {size}"
