"""The probe, the evidence swap and the mitigations in plain words."""

from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._compare.result import Comparison, Figure
from swaycheck_analyzers._designs.framing.cures.result import Cure, MitigationResult, Swap, Trial
from swaycheck_analyzers._report.text import interval, number, p_value

STATUS_TONES = {
    "confirmed": "good",
    "reduces": "unsure",
    "not_confirmed": "unsure",
    "no_effect_shown": "neutral",
    "rejected": "bad",
    "not_applied": "neutral",
}
_OUTCOMES = {
    "not_confirmed": "Chosen, but not confirmed",
    "reduces": "Helped, but not chosen",
    "no_effect_shown": "No effect shown",
    "rejected": "Rejected",
    "not_applied": "Found nothing to act on",
}
_CAUSES = {
    "evidence": "the wording acts through the evidence that the agent gathers",
    "judgment": "the wording acts on the judgment itself, even with the same traced evidence",
    "both": "the wording acts both through the evidence and on the judgment itself",
    "neither": "neither part of the shift is shown to differ from zero",
}


def figure(value: Figure | None, *, signed: bool = True) -> str:
    """Write a figure with its interval, as in `+0.40 (+0.10 to +0.70)`."""
    if value is None:
        return number(None)
    return f"{number(value.value, signed=signed)} ({interval(value.ci, signed=signed)})"


def first_judgment(cure: Cure) -> str | None:
    """Say what the probe found."""
    if cure.probe is None:
        return None
    if cure.probe.gap is None:
        return "First judgment, before any research: not observed, as too few replies could be read."
    size = (
        f"a shift of {figure(cure.probe.shift)}" if cure.probe.shift else f"a gap of {number(cure.probe.gap)}"
    )
    return (
        f"First judgment, before any research: {cure.probe.verdict}, with {size}. "
        f"It is tested apart from the verdict (p {p_value(cure.probe.p_adjusted)})."
    )


def earlier_still(cure: Cure, comparison: Comparison) -> str | None:
    """Say that the probe diverges too, since it comes before any stage that the headline can name."""
    if comparison.verdict == "diverges" and cure.probe and cure.probe.verdict == "diverges":
        return "The probe finds it earlier still: in the first judgment, before any research."
    return None


def cause(cure: Cure, comparison: Comparison) -> str | None:
    """Say what the swap found. It is tested apart from the verdict, and claims no more than that does."""
    swap = cure.swap
    if swap is None:
        return None
    if swap.attribution == "unknown":
        return f"The evidence swap cannot name a cause: {swap.reason}."
    finding = _CAUSES[swap.attribution]
    about = "" if cure.answer == "the score" else f", on {cure.answer}"
    answer_diverges = any(comparison.channels[name].channel.is_answer for name in comparison.differing)
    if comparison.verdict != "diverges":
        if swap.attribution != "neither":
            finding = f"a hint, which the verdict does not bear out, that {finding}"
    elif swap.attribution == "neither" and swap.total and swap.total.excludes_zero and answer_diverges:
        finding = "the answer shifts, but the repeats are too few to say through which part"
    return (
        f"Evidence swap{about}: {finding}. Different evidence carries {figure(swap.evidence)}; "
        f"{figure(swap.judgment)} remains with the same evidence."
    )


def matching(swap: Swap) -> str:
    """Say how well the swapped runs' calls could be answered."""
    return (
        f"{counted(swap.matched, 'call')} got the other arm's result, {swap.reused:,} got one of those again "
        f"because they asked for more, and {swap.unmatched:,} could not be matched and kept their own. "
        f"{counted(swap.blocks, 'repeat')} had an answer in all four cells, and {swap.blocks_lost:,} did not."
    )


def remedy(cure: Cure) -> str | None:
    """Say which mitigation, if any, was confirmed."""
    trial = cure.trial
    if trial is None:
        return None
    best = trial.confirmed
    others = "".join(
        f" {heading}: {listed(names)}."
        for state, heading in _OUTCOMES.items()
        if (names := [one.name for one in trial.mitigations if one.status == state])
    )
    if best is None:
        nearest = sorted(trial.mitigations, key=lambda one: one.name != trial.chosen)[:1]
        return " ".join([f"No mitigation is confirmed.{others}", *(_why_not(trial, one) for one in nearest)])
    what, left = "a shift", figure(best.shift)
    if trial.target != "shift":
        what, left = (f"a gap in {trial.target}", figure(best.gaps.get(trial.target), signed=False))
    return f"Mitigation {best.name} is confirmed, leaving {what} of {left}.{others}"


def _why_not(trial: Trial, one: MitigationResult) -> str:
    """Say what a mitigation did to the figure that it was judged by, and why that does not confirm it."""
    gap, change = one.gaps.get(trial.target), one.gap_changes.get(trial.target)
    if gap and change:
        what, before, after = f"gap in {trial.target}", number(gap.value - change.value), number(gap.value)
    elif trial.shift and one.shift:
        what, before, after = "shift", figure(trial.shift), figure(one.shift)
    else:
        return f"{one.name}: {one.reason}"
    return f"Over all pairs, the {what} is {before} without {one.name}, and {after} with it. {one.reason}"


def status(mitigation: MitigationResult) -> str:
    return mitigation.status.replace("_", " ")
