"""A comparison in plain words, the same in every report."""

from typing import NamedTuple

from swaycheck_analyzers._base.phrases import counted, listed, some
from swaycheck_analyzers._compare.result import CaseResult, ChannelResult, Comparison, ContrastResult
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
_MOST_ARMS = 3  # that a headline names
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


def judged(comparison: Comparison) -> list[ContrastResult]:
    """Return the contrasts that the verdict covers, the strongest first."""
    return [one for one in comparison.contrasts if one.contrast.role == "verdict"]


def headline(comparison: Comparison) -> str:
    """Return the verdict in one sentence, and with several arms, in one more what holds of the others."""
    if len(comparison.contrasts) < 2:
        return _headline(comparison)
    results = judged(comparison)
    alike = [one for one in results if one.comparison.verdict == comparison.verdict]
    if comparison.verdict == "invariant":
        return _headline(comparison, f"each of the {len(results)} arms" if results[1:] else _quoted(results))
    if comparison.verdict == "inconclusive" and not comparison.differing:
        return (
            f"No arm is shown to change what the agent does, but a pass is not earned for {_quoted(alike)}."
        )
    others = alike[1:] if comparison.verdict == "diverges" else []
    also = f" So {'do' if others[1:] else 'does'} {_quoted(others)}." if others else ""
    if comparison.verdict == "diverges" and _is_like_placebo(comparison):
        also += " But a placebo moves it too, and no arm is shown to move it more."
    return _headline(comparison, _quoted(results[:1])) + also


def _is_like_placebo(comparison: Comparison) -> bool:
    placebos = (one.comparison.verdict for one in comparison.contrasts if one.contrast.role == "placebo")
    return "diverges" in placebos and not any(one.beyond_placebo for one in comparison.contrasts)


def _quoted(results: list[ContrastResult]) -> str:
    names = [f"“{shorten(one.contrast.arm, _LONGEST_ARM)}”" for one in results]
    return listed(
        names if len(names) <= _MOST_ARMS + 1 else [*names[:_MOST_ARMS], f"{len(names) - _MOST_ARMS} more"]
    )


def _headline(comparison: Comparison, cause: str | None = None) -> str:
    nouns = comparison.settings.nouns
    change = nouns.change
    cause = cause or (_quoted(judged(comparison)) if change == "arm" else None) or f"the {change}"
    if comparison.verdict == "invariant":
        observed = [one.channel for one in comparison.channels.values() if one.verdict != "not_observed"]
        if not any(channel.part == "conclusion" for channel in observed):
            return (
                "The agent's steps are within the tolerance; its conclusions were set aside, and not judged."
            )
        scope = (
            "On its answers alone" if all(one.is_answer for one in observed) else "In all that was compared"
        )
        average = " on average" if any(one.contrast.randomised for one in comparison.contrasts) else ""
        if comparison.unsettled or any(one.comparison.unsettled for one in judged(comparison)):
            average = f" on average over the {nouns.group}s"
        return f"{scope}, any effect of {cause} is within the tolerance{average}."
    if not comparison.differing:
        if comparison.failures and comparison.failures.differs:
            return f"One {change} fails more often than the other, so the runs that remain cannot settle it."
        failed = [name for name, condition in comparison.conditions.items() if not condition.met]
        if "precise" not in failed:
            return (
                f"No effect of {cause} is seen, but a pass is not earned: "
                f"{listed(_FAILURES[name] for name in failed)}."
            )
        return f"These runs neither show an effect of {cause} nor rule one out."
    where = comparison.channels[comparison.differing[0]].channel.about
    if comparison.verdict == "inconclusive":
        return f"The arms differ in {where}, but more than {cause} changed, so it cannot be blamed."
    codes = {notice.code for notice in comparison.warnings}
    unless = ", unless its answers are cached" if "identical_repeats" in codes else ""
    found = f"{cause[0].upper()}{cause[1:]} changes what the agent does, first seen in {where}{unless}"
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
    every = [one.comparison for one in judged(comparison)] or [comparison]
    if unsettled := dict.fromkeys(name for one in every for name in one.unsettled):
        allowed += f". Not settled on their own: {some(unsettled)}"
    accepted = dict.fromkeys(name for one in every for name, found in one.channels.items() if found.accepted)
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


def basis_of_all(comparison: Comparison) -> str:
    """Say how many runs of how many arms were compared."""
    valid: dict[str, int] = {}
    for result in comparison.contrasts:
        for arm, counts in result.comparison.compared.items():
            valid[arm] = max(valid.get(arm, 0), counts.valid)
    return f"{counted(sum(valid.values()), 'valid run')} of {len(valid)} arms, under one false-alarm budget."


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
    wider = (
        " To speak of others like them takes four paraphrases of each." if _are_wordings(comparison) else ""
    )
    return f"It speaks of these {change}s only.{wider}"


def _are_wordings(comparison: Comparison) -> bool:
    return comparison.settings.nouns.change == "wording"


def not_observed(comparison: Comparison) -> str | None:
    """List the channels that the verdict says nothing about."""
    return f"Not observed, so not judged: {listed(comparison.unobserved)}." if comparison.unobserved else None


def next_step(comparison: Comparison) -> str | None:
    """Say what to do about the verdict, or return None where that depends on what has been tried."""
    nouns = comparison.settings.nouns
    if unfinished := [notice for notice in comparison.warnings if notice.code == "unfinished"]:
        # A look's verdict has its own part of the false-alarm budget, so later runs cannot undo it.
        is_settled = comparison.verdict == "diverges" and not any(notice.against for notice in unfinished)
        caveat = "" if is_settled else " Until then, this verdict is provisional."
        return f"Repeat `swaycheck run` to finish the study.{caveat}"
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


def after_finding(comparison: Comparison) -> str | None:
    """Say what to do about a divergence, or return None for wordings, which have cures of their own."""
    found = [one for one in judged(comparison) if one.comparison.verdict == "diverges"]
    if _are_wordings(comparison) or not found:
        return None
    if _is_like_placebo(comparison):
        return "Even a placebo moves this agent. Make its answers steadier before you blame any one change."
    first = next((one for one in found if one.beyond_placebo), found[0])
    if first.contrast.varies:
        return f"Decide whether the difference under {_quoted([first])} is one that you want."
    return f"Decide whether {_quoted([first])} should matter. If not, the agent needs a fix."


def _for_precision(comparison: Comparison) -> list[str]:
    still_open, fresh = _open_channels(comparison), comparison.fresh_study
    if sizes := [size for one in judged(comparison) if (size := one.comparison.fresh_study)]:
        fresh = max(sizes, key=lambda size: size.repeats)
    is_partly_settled = any(channel.verdict == "invariant" for channel in comparison.channels.values())
    steps = [f"Still open: {listed(still_open)}."] if still_open and is_partly_settled else []
    if not fresh:
        return [*steps, "More runs of the same kind would not settle it: see the reasons by channel."]
    cases = counted(fresh.pairs, comparison.settings.nouns.case)
    runs = f"{fresh.runs // 2:,} runs of each arm" if comparison.contrasts[1:] else f"{fresh.runs:,} runs"
    return [
        *steps,
        (
            f"A fresh study of {cases} × {fresh.repeats:,} repeats ({runs}) would likely "
            "settle it; do not add runs to this one."
        ),
    ]


def _open_channels(comparison: Comparison) -> list[str]:
    return [name for name, channel in comparison.channels.items() if channel.verdict == "inconclusive"]


def _arms(comparison: Comparison) -> list[str]:
    return [shorten(arm, _LONGEST_ARM) for arm in comparison.arms]
