"""A comparison in plain words, the same in every report."""

from typing import NamedTuple

from swaycheck_analyzers._base.phrases import counted, listed, some
from swaycheck_analyzers._compare.result import CaseResult, ChannelResult, Comparison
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
_MEANINGS = {
    "complete": "Every case was compared, and at most a tenth of each arm's runs was lost.",
    "controlled": "Nothing else is known to go with the arms, and the environment held still.",
    "independent": "Each run counts once.",
    "seen": "The conclusions were read, and no step is known to be out of sight.",
    "precise": "Every interval is inside its tolerance.",
}
_FAILURES = {
    "complete": "cases or runs are missing",
    "controlled": "the runs were not controlled",
    "independent": "the repeats may be copies",
    "seen": "part of what the agent did was not seen",
    "precise": "the intervals do not rule out an effect",
}


class ChecklistLine(NamedTuple):
    """One line of the checklist of conditions."""

    name: str
    state: str
    tone: Tone
    meaning: str
    remedies: list[str]


def headline(comparison: Comparison) -> str:
    """Return the verdict in one sentence."""
    nouns = comparison.settings.nouns
    change = nouns.change
    if comparison.verdict == "invariant":
        observed = [one.channel for one in comparison.channels.values() if one.verdict != "not_observed"]
        if not any(channel.part == "conclusion" for channel in observed):
            return (
                "The agent's steps are within the tolerance; its conclusions were set aside, and not judged."
            )
        scope = (
            "On its answers alone" if all(one.is_answer for one in observed) else "In all that was compared"
        )
        average = f" on average over the {nouns.group}s" if comparison.unsettled else ""
        return f"{scope}, any effect of the {change} is within the tolerance{average}."
    if not comparison.differing:
        if comparison.failures and comparison.failures.differs:
            return f"One {change} fails more often than the other, so the runs that remain cannot settle it."
        failed = [name for name, condition in comparison.conditions.items() if not condition.met]
        if "precise" not in failed:
            return (
                f"No effect of the {change} is seen, but a pass is not earned: "
                f"{listed(_FAILURES[name] for name in failed)}."
            )
        return f"These runs neither show an effect of the {change} nor rule one out."
    where = comparison.channels[comparison.differing[0]].channel.about
    if comparison.verdict == "inconclusive":
        return f"The arms differ in {where}, but more than the {change} changed, so it cannot be blamed."
    codes = {notice.code for notice in comparison.warnings}
    unless = ", unless its answers are cached" if "identical_repeats" in codes else ""
    found = f"The {change} changes what the agent does, first seen in {where}{unless}"
    if not (opposite := comparison.opposite):
        return f"{found}."
    up, down = (
        f"{number(shift, signed=True)} in {counted(count, nouns.case)}"
        for count, shift in (opposite.up, opposite.down)
    )
    return f"{found}, and in opposite directions: the {opposite.what} shifts by {up} and by {down}."


def checklist(comparison: Comparison) -> list[ChecklistLine]:
    """Return the five conditions. A difference needs no precision, so that one is then left open."""
    checks = []
    for name, condition in comparison.conditions.items():
        remedies = [f"{notice.message} ({notice.code})" for notice in condition.notices]
        if condition.met:
            checks.append(ChecklistLine(name, "met", "good", _MEANINGS[name], remedies))
        elif name == "precise" and comparison.differing:
            checks.append(
                ChecklistLine(
                    name,
                    "not needed",
                    "neutral",
                    "Only a pass needs every interval inside its tolerance.",
                    [],
                )
            )
        else:
            remedies = remedies or [" ".join(_for_precision(comparison))]
            failure = _FAILURES[name]
            checks.append(
                ChecklistLine(name, "not met", "unsure", f"{failure[0].upper()}{failure[1:]}.", remedies)
            )
    return checks


def interval_name(comparison: Comparison) -> str:
    """Return `95% interval`, or a wider one where sequential looks share the error budget."""
    return f"{round(100 * (1 - comparison.alpha), 2):g}% interval"


def gap_interval(channel: ChannelResult) -> str:
    """Return the gap's interval. Any test that shows a difference also rules out a gap of zero."""
    if channel.verdict == "diverges" and channel.gap_ci and round(channel.gap_ci[0], 2) == 0:
        return f">0 to {number(channel.gap_ci[1])}"
    return interval(channel.gap_ci)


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
    if leading.verdict == "diverges":
        return f"{figures}. That average does not show how the arms differ; the gap does."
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
    if any(channel.shift and channel.shift.tolerance for channel in comparison.channels.values()):
        allowed += f" and a shift of {100 * settings.shift_tolerance:g}% of the scale"
    if comparison.cases > 1:
        allowed += f", on average over the {settings.nouns.case}s"
    if unsettled := comparison.unsettled:
        allowed += f". Not settled on their own: {some(unsettled)}"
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
        kinds["copied"] = counts.copies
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
    if comparison.verdict == "diverges":
        return None
    if comparison.differing:
        return f"Hold everything but the {nouns.change} fixed, and run the study again."
    if comparison.verdict == "invariant":
        return "Check again when the model, prompt or tools change."
    failed = [name for name, condition in comparison.conditions.items() if condition.notices]
    steps = [f"Follow the remedy under {listed(f'“{name}”' for name in failed)}."] if failed else []
    if not (comparison.conditions["precise"].met or (failed and not comparison.fresh_study)):
        steps += _for_precision(comparison)
    return " ".join(steps)


def _for_precision(comparison: Comparison) -> list[str]:
    still_open, fresh = _open_channels(comparison), comparison.fresh_study
    is_partly_settled = any(channel.verdict == "invariant" for channel in comparison.channels.values())
    steps = [f"Still open: {listed(still_open)}."] if still_open and is_partly_settled else []
    if not fresh:
        return [*steps, "More runs of the same kind would not settle it: see the reasons by channel."]
    cases = counted(fresh.pairs, comparison.settings.nouns.case)
    return [
        *steps,
        (
            f"A fresh study of {cases} × {fresh.repeats:,} repeats ({fresh.runs:,} runs) would likely "
            "settle it; do not add runs to this one."
        ),
    ]


def _open_channels(comparison: Comparison) -> list[str]:
    return [name for name, channel in comparison.channels.items() if channel.verdict == "inconclusive"]


def _arms(comparison: Comparison) -> list[str]:
    return [shorten(arm, _LONGEST_ARM) for arm in comparison.arms]
