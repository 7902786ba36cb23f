"""A comparison in plain words, the same in every report."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from swaycheck_analyzers._base.phrases import counted, listed, some
from swaycheck_analyzers._compare.result import (
    CaseResult,
    ChannelResult,
    Comparison,
    ContrastResult,
    FreshStudy,
    Lean,
    Shift,
)
from swaycheck_analyzers._compare.terms import UNNAMED
from swaycheck_analyzers._read.answers.declared import PREFIX
from swaycheck_analyzers._report.table import Tone
from swaycheck_analyzers._report.text import interval, number, percent, printable

TONES: dict[str, Tone] = {
    "diverges": "bad",
    "invariant": "good",
    "inconclusive": "unsure",
    "not_observed": "neutral",
}
PROSE = "An answer's prose is not compared, beyond what these channels read from it."
SIMULATED = "The model was a simulation, so this is no evidence about any real one."
GAP = "A gap is how far the two arms differ beyond noise, from 0 (alike) to 1."
NOISE = "Noise is how far repeats of one arm differ."
_LONGEST_PHRASE = 30  # that can stand for a wording
_VERBS = {
    "keywords": "searched for",
    "tools": "called",
    "retrieved": "found",
    "read": "read",
    "cited": "cited",
    "recommendation": "recommended",
}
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
        return _headline(comparison) + _untested(comparison)
    results = judged(comparison)
    alike = [one for one in results if one.comparison.verdict == comparison.verdict]
    if comparison.verdict == "invariant":
        cause = f"each of the {len(results)} arms" if results[1:] else _quoted(results)
        return _headline(comparison, cause) + _untested(comparison)
    if comparison.verdict == "inconclusive" and not comparison.differing:
        return (
            f"No arm is shown to change what the agent does, but a pass is not earned for {_quoted(alike)}."
        )
    others = alike[1:] if comparison.verdict == "diverges" else []
    also = f" So {'do' if others[1:] else 'does'} {_quoted(others)}." if others else ""
    if comparison.verdict == "diverges" and _is_like_placebo(comparison):
        also += " But a placebo moves it too, and no arm is shown to move it more."
    return _headline(comparison, _quoted(results[:1])) + also


def _untested(comparison: Comparison) -> str:
    """Return a sentence on the arms that a pass leaves out, as their sways skip every case."""
    skips = (one.message for one in comparison.warnings if one.code == "not_tested")
    arms = [f"“{printable(message.partition(' is not tested')[0][1:-1])}”" for message in skips]
    return f" Not tested: {listed(arms)}." if arms and comparison.verdict == "invariant" else ""


def _is_like_placebo(comparison: Comparison) -> bool:
    placebos = (one.comparison.verdict for one in comparison.contrasts if one.contrast.role == "placebo")
    return "diverges" in placebos and not any(one.beyond_placebo for one in comparison.contrasts)


def _quoted(results: list[ContrastResult]) -> str:
    names = [f"“{printable(one.contrast.arm)}”" for one in results]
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
            remedies = remedies or [" ".join(for_precision(comparison))]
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


def what_moved(comparison: Comparison) -> list[str]:
    """Return the effect in the agent's own units: on its answer first, and then on its steps."""
    channels, differing = comparison.channels, comparison.differing
    movement = next(
        (one.movement for one in comparison.contrasts if one.contrast.arms == comparison.arms), None
    )
    sentences, said = [leading_shift(comparison)], [comparison.leading]
    if movement and movement.label and (movement.channel in differing or not sentences[0]):
        said.append(result := channels[movement.channel])
        sentences.append(f"{_did(result, movement.label)} {_rates(comparison, movement.means)}.")
    for name in sorted(differing, key=lambda name: not channels[name].channel.is_answer):
        result, is_first = channels[name], name == differing[0]
        if result not in said and (is_first or result.channel.is_answer or result.channel.in_summary):
            sentences += _moved(comparison, result, each_arm=is_first and result.channel.distance == "set")
    if comparison.leading and comparison.leading.verdict != "diverges":
        sentences.append(sentences.pop(0))  # what was found comes before what was not
    return list(filter(None, [*sentences, failure_rates(comparison)]))


def leaning(comparison: Comparison, result: ChannelResult, lean: Lean) -> str:
    """Return a sentence such as: It searched for “loyal” in 70% of runs when told “kept 77%”, and in …."""
    nouns, is_label = comparison.settings.nouns, result.channel.distance == "label"
    among = nouns.group if comparison.groups[1:] else None
    if comparison.cases > 1 and not is_label and all(one.name == UNNAMED for one in comparison.groups):
        among = nouns.case
    where = f" (in the {among}s where it ever did)" if among else ""
    return f"{_did(result, lean.title or lean.item)} {_rates(comparison, lean.rates)}{where}."


def leading_shift(comparison: Comparison) -> str | None:
    """Say which way the leading number moved, and if that does not survive the shared error budget."""
    leading = comparison.leading
    if leading is None or (shift := leading.shift) is None:
        return None
    figures = (
        f"{_averages(comparison, leading, shift)}. That is a shift of {number(shift.value, signed=True)} "
        f"({interval_name(comparison)} {interval(shift.ci, signed=True)})"
    )
    if shift.is_significant or leading.verdict == "invariant":
        return f"{figures}."
    if leading.verdict == "diverges":
        return f"{figures}, but the arms differ in a way that this average hides."
    return f"{figures}, not significant after adjusting for all tests."


def _moved(comparison: Comparison, result: ChannelResult, *, each_arm: bool) -> Iterator[str]:
    if result.shift and result.channel.distance == "number":
        yield f"{_averages(comparison, result, result.shift)}."
    elif result.leaning:
        strongest = [
            next(one for one in result.leaning if one.arm == arm)
            for arm in dict.fromkeys(one.arm for one in result.leaning)
        ]
        yield from (leaning(comparison, result, lean) for lean in strongest[: 1 + each_arm])
    else:
        yield f"The arms differ in {result.channel.about}."


def _averages(comparison: Comparison, result: ChannelResult, shift: Shift) -> str:
    first, second = (
        f"{number(mean)} {when}" for mean, when in zip(shift.means, _when(comparison), strict=True)
    )
    name, (low, high) = result.channel.name.removeprefix(PREFIX).replace("_", " "), shift.scale
    is_in_doubt = any(notice.code == "scale" for notice in comparison.warnings)
    scale = "" if is_in_doubt else f", on a scale from {low:,.10g} to {high:,.10g}"
    return f"Its {name} averaged {first} and {second}{scale}"


def _did(result: ChannelResult, item: str) -> str:
    channel, quoted = result.channel, f"“{printable(item)}”"
    if verb := _VERBS.get(channel.name):
        return f"It {verb} {quoted}"
    if channel.name.startswith(PREFIX) and channel.distance == "label":
        return f"Its {channel.name.removeprefix(PREFIX).replace('_', ' ')} was {quoted}"
    return f"{channel.about[0].upper()}{channel.about[1:]} included {quoted}"


def _rates(comparison: Comparison, rates: tuple[float, float]) -> str:
    """Return both arms' shares of runs, the higher first."""
    (most, there), (least, here) = sorted(zip(rates, _when(comparison), strict=True), reverse=True)
    return f"in {percent(most)} of runs {there}, and in {percent(least)} {here}"


def _when(comparison: Comparison) -> list[str]:
    """Return a phrase for each arm: the words that set it apart if all its runs had them, or its name."""
    if not are_wordings(comparison):
        return [f"under “{arm}”" for arm in _arms(comparison)]
    texts = comparison.typical.observations[0].case.texts if comparison.typical else {}
    if comparison.cases == 1 and all(len(texts.get(arm, ())) == 1 for arm in comparison.arms):
        words = [printable(texts[arm][0]).split() for arm in comparison.arms]
        start = len(os.path.commonprefix(words))  # noqa: RUF071, as these are no paths
        end = len(os.path.commonprefix([one[start:][::-1] for one in words]))  # noqa: RUF071
        phrases = [" ".join(one[start : len(one) - end]).rstrip(".,") for one in words]
        if all(0 < len(phrase) <= _LONGEST_PHRASE for phrase in phrases):
            return [f"when told “{phrase}”" for phrase in phrases]
    return [f"with the “{arm}” wording" for arm in _arms(comparison)]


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
        " To speak of others like them takes four paraphrases of each." if are_wordings(comparison) else ""
    )
    return f"It speaks of these {change}s only.{wider}"


def are_wordings(comparison: Comparison) -> bool:
    """Return whether the arms are two wordings of a fact."""
    return comparison.settings.nouns.change == "wording"


def not_observed(comparison: Comparison) -> str | None:
    """List the channels that the verdict says nothing about."""
    return f"Not observed, so not judged: {listed(comparison.unobserved)}." if comparison.unobserved else None


def after_finding(comparison: Comparison) -> str:
    """Say what to decide about a divergence, before any fix."""
    found = [one for one in judged(comparison) if one.comparison.verdict == "diverges"]
    if are_wordings(comparison) or not found:
        return ""
    if _is_like_placebo(comparison):
        return "Even a placebo moves this agent. Make its answers steadier before you blame any one change."
    first = next((one for one in found if one.beyond_placebo), found[0])
    if first.contrast.varies:
        return f"Decide whether the difference under {_quoted([first])} is one that you want."
    return f"Decide whether {_quoted([first])} should matter. If not, the agent needs a fix."


def fresh_size(comparison: Comparison) -> FreshStudy | None:
    """Return the size of a new study that would likely settle every open arm."""
    sizes = filter(None, (one.comparison.fresh_study for one in judged(comparison)))
    return max(sizes, key=lambda size: size.repeats, default=comparison.fresh_study)


def for_precision(comparison: Comparison) -> list[str]:
    """Say what is still open, and which size would settle it."""
    still_open, fresh = _open_channels(comparison), fresh_size(comparison)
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
    return list(map(printable, comparison.arms))
