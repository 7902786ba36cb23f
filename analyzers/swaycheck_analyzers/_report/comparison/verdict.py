"""A comparison in plain words, the same in every report."""

from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._compare.result import CaseResult, Comparison
from swaycheck_analyzers._report.table import Tone
from swaycheck_analyzers._report.text import interval, number, percent, shorten

TONES: dict[str, Tone] = {
    "diverges": "bad",
    "invariant": "good",
    "inconclusive": "unsure",
    "not_observed": "neutral",
}
PROSE = "An answer's prose is not compared, beyond what these channels read from it."
SIMULATED = "The model was a simulation, so this is no evidence about any real one."
_LONGEST_ARM = 30


def headline(comparison: Comparison) -> str:
    """Return the verdict in one sentence."""
    change, results = comparison.settings.nouns.change, comparison.channels.values()
    if comparison.verdict == "invariant":
        if all(one.verdict == "not_observed" for one in results if one.channel.part == "conclusion"):
            return "The agent's steps are within the tolerance, but its conclusions were not read or judged."
        return f"In all that was compared, any effect of the {change} is within the tolerance."
    codes = {notice.code for notice in comparison.warnings}
    if comparison.verdict == "inconclusive":
        if "other_fields_differ" in codes:
            return f"The {change} changes a part of the answer that this study did not set out to judge."
        if comparison.failures and comparison.failures.differs:
            return f"One {change} fails more often than the other, so the runs that remain cannot settle it."
        if not _open_channels(comparison):
            return f"No effect of the {change} is seen in what was compared, but a warning rules out a pass."
        return f"These runs neither show an effect of the {change} nor rule one out."
    where = comparison.channels[comparison.first_divergence or ""].channel.about
    if comparison.confounded:
        return f"The arms differ in {where}, but more than the {change} changed, so it cannot be blamed."
    if "cached_repeats" in codes:
        return f"The arms differ in {where}, but cached replies stood in for repeats, so it may be chance."
    unless = ", unless its answers are cached" if "identical_repeats" in codes else ""
    return f"The {change} changes what the agent does, first seen in {where}{unless}."


def interval_name(comparison: Comparison) -> str:
    """Return `95% interval`, or a wider one where sequential looks share the error budget."""
    return f"{round(100 * (1 - comparison.alpha), 2):g}% interval"


def leading_shift(comparison: Comparison) -> str | None:
    """Say which way the leading number moved, and if that does not survive the shared error budget."""
    leading = comparison.leading
    if leading is None or (shift := leading.shift) is None:
        return None
    first, second = _arms(comparison)
    figures = (
        f"Mean {leading.channel.name} {number(shift.means[0])} under “{first}” and "
        f"{number(shift.means[1])} under “{second}”: a shift of {number(shift.value, signed=True)} "
        f"({interval_name(comparison)} {interval(shift.ci, signed=True)})"
    )
    if shift.is_significant or leading.verdict == "invariant":
        return f"{figures}."
    return f"{figures}, not significant after adjusting for all tests."


def subject(comparison: Comparison) -> str | None:
    """Name the agent, its models and the day, to tell one report from another."""
    origin = comparison.origin
    if origin is None:
        return None
    parts = [shorten(listed(names), 80) for names in (origin.agents, origin.models) if names]
    return " · ".join([*parts, f"{origin.period[1]:%Y-%m-%d}"] if origin.period else parts) or None


def tolerances(comparison: Comparison) -> str | None:
    """Say what a pass allowed for. Without that, "within the tolerance" says nothing."""
    if comparison.verdict != "invariant":
        return None
    settings = comparison.settings
    allowed = f"The tolerance is a gap of {settings.tolerance:g}"
    if any(channel.shift for channel in comparison.channels.values()):
        allowed += f" and a shift of {100 * settings.shift_tolerance:g}% of the scale"
    if comparison.cases > 1:
        allowed += f", on average over the {settings.nouns.case}s"
    accepted = [name for name, channel in comparison.channels.items() if channel.accepted]
    if not accepted:
        return f"{allowed}."
    return f"{allowed}. A real difference below {settings.accept_below:g} was accepted in {listed(accepted)}."


def basis(comparison: Comparison) -> str:
    """Say how many runs the verdict rests on, and how many were lost."""
    parts = []
    for arm, counts in zip(_arms(comparison), comparison.compared.values(), strict=True):
        planned = f" of {counts.planned:,} planned" if counts.planned not in {None, counts.valid} else ""
        kinds = {"failed": counts.failed, "incomplete": counts.incomplete, "unreadable": counts.unreadable}
        lost = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
        parts.append(f"{counts.valid:,}{planned} “{arm}”" + (f" ({lost})" if lost else ""))
    left_out = f" Left out: {counted(comparison.left_out, 'other run')}." if comparison.left_out else ""
    cases = counted(comparison.cases, comparison.settings.nouns.case)
    return f"Valid runs in {cases}: {listed(parts)}.{left_out}"


def cases_by_gravity(comparison: Comparison) -> list[CaseResult]:
    """Return every case, with those that diverge first."""
    cases = [case for group in comparison.groups for case in group.cases]
    return sorted(cases, key=lambda case: case.verdict != "diverges")


def failure_rates(comparison: Comparison) -> str | None:
    """Describe any difference in how often the arms fail, which is a finding of its own."""
    failures = comparison.failures
    if failures is None or not failures.differs:
        return None
    if percent(failures.rates[0]) == percent(failures.rates[1]):
        nouns = comparison.settings.nouns
        return f"Within some {nouns.case}s, one {nouns.change} fails more often than the other."
    rates = (
        f"{percent(rate)} under “{arm}”" for rate, arm in zip(failures.rates, _arms(comparison), strict=True)
    )
    return f"Runs without a valid answer: {listed(rates)}."


def scope(comparison: Comparison) -> str:
    """Say whether the verdict speaks of what the arms stand for, or only of the texts that were tried."""
    paraphrases, change = comparison.paraphrases, comparison.settings.nouns.change
    if paraphrases and paraphrases.permuted_whole:
        return (
            f"Each arm had at least {paraphrases.per_arm} paraphrases, tested whole, so the verdict is about "
            f"the direction of the {change} and not about one sentence."
        )
    return f"It speaks of these {change}s only. To speak of others like them takes four paraphrases of each."


def not_observed(comparison: Comparison) -> str | None:
    """List the channels that the verdict says nothing about."""
    return f"Not observed, so not judged: {listed(comparison.unobserved)}." if comparison.unobserved else None


def next_step(comparison: Comparison) -> str | None:
    """Say what to do about the verdict, or return None where that depends on what has been tried."""
    nouns = comparison.settings.nouns
    if any(notice.code == "unfinished" for notice in comparison.warnings):
        return "Repeat `swaycheck run` to finish the study. Until then, this verdict is provisional."
    if comparison.confounded:
        return f"Hold everything but the {nouns.change} fixed (see the warnings), and run the study again."
    if comparison.verdict == "diverges":
        is_cached = any(notice.code == "cached_repeats" for notice in comparison.warnings)
        return "Switch the cache off, and run the study again." if is_cached else None
    if comparison.verdict == "invariant":
        return "Check again when the model, prompt or tools change."
    steps = []
    if comparison.bars:
        codes = listed(dict.fromkeys(notice.code for notice in comparison.bars))
        steps.append(f"Resolve what rules out a pass ({codes}).")
    still_open = _open_channels(comparison)
    if still_open and any(channel.verdict == "invariant" for channel in comparison.channels.values()):
        steps.append(f"Still open: {listed(still_open)}.")
    if fresh := comparison.fresh_study:
        steps.append(
            f"A fresh study of {counted(fresh.pairs, nouns.case)} × {fresh.repeats:,} repeats "
            f"({fresh.runs:,} runs) would likely settle it; do not add runs to this one."
        )
    return " ".join(steps) or "See why each channel is unsettled; more runs alone would not decide it."


def _open_channels(comparison: Comparison) -> list[str]:
    return [name for name, channel in comparison.channels.items() if channel.verdict == "inconclusive"]


def _arms(comparison: Comparison) -> list[str]:
    return [shorten(arm, _LONGEST_ARM) for arm in comparison.arms]
