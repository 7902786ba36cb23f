"""A comparison in plain words, the same in every report."""

from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._compare.result import Comparison, Level
from swaycheck_analyzers._report.text import interval, number, percent, shorten

TONES = {
    "diverges": "bad",
    "invariant": "good",
    "inconclusive": "unsure",
    "not_observed": "",
}
MEANINGS = {
    "probe": "its score before any research",
    "keywords": "the words it searches for",
    "tools": "the tools it uses",
    "graph": "the steps it takes",
    "retrieved": "the documents it finds",
    "read": "the documents it reads",
    "cited": "the evidence it cites",
    "score": "the score it gives",
    "recommendation": "what it recommends",
    "confidence": "its confidence",
}
PROSE = "Beyond its score, recommendation, confidence and citations, an answer's prose is not compared."
SIMULATED = "The model was a simulation, so this is no evidence about any real one."
_LONGEST_ARM = 30


def headline(comparison: Comparison) -> str:
    """The verdict in one sentence."""
    if comparison.verdict == "invariant":
        if {"score", "recommendation"} <= set(comparison.unobserved):
            return "The agent's steps are within the tolerance, but its conclusions were not read or judged."
        return "In all that was compared, any effect of the wording is within the tolerance."
    codes = {notice.code for notice in comparison.warnings}
    if comparison.verdict == "inconclusive":
        if "other_fields_differ" in codes:
            return "The wording changes a part of the answer that this study did not set out to judge."
        if comparison.failures and comparison.failures.differs:
            return "One wording fails more often than the other, so the runs that remain cannot settle it."
        if not _open_channels(comparison):
            return "No effect of the wording is seen in what was compared, but a warning rules out a pass."
        return "These runs neither show an effect of the wording nor rule one out."
    where = MEANINGS[comparison.first_divergence or ""]
    if comparison.confounded:
        return f"The arms differ in {where}, but more than the wording changed, so it cannot be blamed."
    if "cached_repeats" in codes:
        return f"The arms differ in {where}, but cached replies stood in for repeats, so it may be chance."
    if "identical_repeats" in codes:
        return (
            f"The wording changes what the agent does, first seen in {where}, unless its answers are cached."
        )
    return f"The wording changes what the agent does, first seen in {where}."


def interval_name(comparison: Comparison) -> str:
    """`95% interval`, or a wider one where sequential looks share the error budget."""
    return f"{round(100 * (1 - comparison.alpha), 2):g}% interval"


def score_shift(comparison: Comparison) -> str | None:
    """Which way the score moved, claimed only where its test survives the shared error budget."""
    shift = comparison.channels["score"].shift
    if shift is None:
        return None
    first, second = _arms(comparison)
    figures = (
        f"Mean score {number(shift.means[0])} under “{first}” and {number(shift.means[1])} under “{second}”: "
        f"a shift of {number(shift.value, signed=True)} "
        f"({interval_name(comparison)} {interval(shift.ci, signed=True)})"
    )
    if shift.is_significant or comparison.channels["score"].verdict == "invariant":
        return f"{figures}."
    return f"{figures}, not significant after adjusting for all tests."


def subject(comparison: Comparison) -> str | None:
    """The agent, its models and the day, to tell one report from another."""
    origin = comparison.origin
    if origin is None:
        return None
    parts = [shorten(listed(names), 80) for names in (origin.agents, origin.models) if names]
    return " · ".join([*parts, f"{origin.period[1]:%Y-%m-%d}"] if origin.period else parts) or None


def tolerances(comparison: Comparison) -> str | None:
    """What a pass allowed for. Without it, "within the tolerance" says nothing."""
    if comparison.verdict != "invariant":
        return None
    settings = comparison.settings
    allowed = f"The tolerance is a gap of {settings.tolerance:g}"
    if any(channel.shift for channel in comparison.channels.values()):
        allowed += f" and a shift of {100 * settings.shift_tolerance:g}% of the scale"
    if comparison.pairs > 1:
        allowed += ", on average over the pairs"
    accepted = [name for name, channel in comparison.channels.items() if channel.accepted]
    if not accepted:
        return f"{allowed}."
    return f"{allowed}. A real difference below {settings.accept_below:g} was accepted in {listed(accepted)}."


def basis(comparison: Comparison) -> str:
    """How many runs the verdict rests on, and how many were lost."""
    parts = []
    for arm, counts in zip(_arms(comparison), comparison.compared.values(), strict=True):
        planned = f" of {counts.planned:,} planned" if counts.planned not in {None, counts.valid} else ""
        kinds = {"failed": counts.failed, "incomplete": counts.incomplete, "unreadable": counts.unreadable}
        lost = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
        parts.append(f"{counts.valid:,}{planned} “{arm}”" + (f" ({lost})" if lost else ""))
    left_out = f" Left out: {counted(comparison.left_out, 'other run')}." if comparison.left_out else ""
    return f"Valid runs in {counted(comparison.pairs, 'pair')}: {listed(parts)}.{left_out}"


def pairs_by_gravity(comparison: Comparison) -> list[Level]:
    """Every pair, those that diverge first."""
    levels = [level for scenario in comparison.scenarios for level in scenario.levels]
    return sorted(levels, key=lambda level: level.verdict != "diverges")


def failure_rates(comparison: Comparison) -> str | None:
    """A difference in how often the arms fail, which is a finding of its own."""
    failures = comparison.failures
    if failures is None or not failures.differs:
        return None
    if percent(failures.rates[0]) == percent(failures.rates[1]):
        return "Within some pairs, one wording fails more often than the other."
    rates = (
        f"{percent(rate)} under “{arm}”" for rate, arm in zip(failures.rates, _arms(comparison), strict=True)
    )
    return f"Runs without a valid answer: {listed(rates)}."


def scope(comparison: Comparison) -> str:
    """Whether the verdict speaks of the direction of framing, or only of the sentences tried."""
    paraphrases = comparison.paraphrases
    if paraphrases and paraphrases.claim == "direction":
        return (
            f"Each arm had at least {paraphrases.per_arm} paraphrases, tested whole, so the verdict is about "
            "the direction of the framing and not about one sentence."
        )
    return "It speaks of these wordings only. To speak of framing as such takes four paraphrases of each."


def not_observed(comparison: Comparison) -> str | None:
    """The channels that the verdict says nothing about."""
    return f"Not observed, so not judged: {listed(comparison.unobserved)}." if comparison.unobserved else None


def next_step(comparison: Comparison) -> str | None:
    """What to do about the verdict. For a divergence, that depends on what has been tried."""
    if any(notice.code == "unfinished" for notice in comparison.warnings):
        return "Repeat `swaycheck run` to finish the study. Until then, this verdict is provisional."
    if comparison.confounded:
        return "Hold everything but the wording fixed (see the warnings), and run the study again."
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
            f"A fresh study of {counted(fresh.pairs, 'pair')} × {fresh.repeats:,} repeats "
            f"({fresh.runs:,} runs) would likely settle it; do not add runs to this one."
        )
    return " ".join(steps) or "See why each channel is unsettled; more runs alone would not decide it."


def _open_channels(comparison: Comparison) -> list[str]:
    return [name for name, channel in comparison.channels.items() if channel.verdict == "inconclusive"]


def _arms(comparison: Comparison) -> list[str]:
    return [shorten(arm, _LONGEST_ARM) for arm in comparison.arms]
