"""One case of the new runs, beside the baseline's figures for it."""

import math
from collections.abc import Iterator

from swaycheck_analyzers._base.phrases import listed
from swaycheck_analyzers._compare.change.bias import Bias
from swaycheck_analyzers._compare.change.result import Change, ContrastChange
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._compare.terms import Case, Observation
from swaycheck_analyzers._report.change.blocks import Block
from swaycheck_analyzers._report.change.words import digits_of, quoted
from swaycheck_analyzers._report.comparison.changes import marked
from swaycheck_analyzers._report.comparison.contrasts import ShownPrompt, readable
from swaycheck_analyzers._report.text import number, shorten

_MOST_ANSWERS = 3
_LONGEST_ANSWER = 60


def example(change: Change, old: Bias, new: Bias, comparison: Comparison) -> Iterator[Block]:
    """Yield a typical run of each arm of the gravest contrast, in the case whose arms now differ most."""
    by_arms = {frozenset(one.contrast.arms): one.comparison for one in comparison.contrasts}
    contrast = next(iter(change.contrasts), None)
    own = by_arms.get(frozenset((contrast.arm, contrast.against))) if contrast else None
    if not (contrast and own and own.typical):
        return
    runs, noun = own.typical.observations, new.case_noun
    case = runs[0].case
    yield f"A typical new run of each arm in {quoted(case.name)}, the {noun} whose arms now differ most:"
    first, second = (next(iter(case.texts.get(one.arm, ())), readable(one.run.prompt) or "") for one in runs)
    for one, stretches in zip(runs, marked(first, second), strict=True):
        yield ShownPrompt(quoted(one.arm), stretches, _answer(one, own))
    if case.name in change.reworded:
        yield f"The baseline has other wordings for this {noun}."
        return
    moved = [name for name, one in contrast.channels.items() if one.verdict == change.verdict]
    answers = [name for name in contrast.channels if name in own.channels and _concludes(own, name)]
    for name in dict.fromkeys([*answers[:1], *([] if set(moved) & set(answers[:1]) else moved[:1])]):
        before, after = (_figure(side, contrast, name, case) for side in (old, new))
        was = f"In the baseline it was {before[1]}." if before else "The baseline has no figure for it."
        if after:
            yield f"Over all runs of this {noun}, the {after[0]} {name} is now {after[1]}. {was}"


def _concludes(comparison: Comparison, name: str) -> bool:
    return comparison.channels[name].channel.part == "conclusion"


def _answer(run: Observation, comparison: Comparison) -> str | None:
    parts = []
    for name, result in comparison.channels.items():
        if _concludes(comparison, name) and isinstance(value := run.values.get(name), str | float | int):
            shown = value if isinstance(value, str) else format(value, result.channel.number_format)
            parts.append(f"{name} {shorten(shown, _LONGEST_ANSWER)}")
    if parts and run.case.marks.get(run.arm):
        return f"{listed(parts[:_MOST_ANSWERS])} (with the options marked as in the other arm)"
    return listed(parts[:_MOST_ANSWERS]) or None


def _figure(bias: Bias, contrast: ContrastChange, name: str, case: Case) -> tuple[str, str] | None:
    """Return what is measured in a case, and its value: both arms' means of a number, or else their gap."""
    arms = {contrast.arm, contrast.against}
    own = next((one for one in bias.contrasts if {one.arm, one.against} == arms), None)
    places = [at for at, one in enumerate(own.cases if own else ()) if one == case.name]
    if not (own and places and (channel := own.channels.get(name))):
        return None
    at = next((at for at in places if own.groups[at] == case.group), places[0])
    if not all(runs[at] for runs in channel.runs):
        return None
    if not (channel.means and channel.scales):
        return "gap in", number(math.sqrt(max(channel.excess[at], 0)))
    low, high = channel.scales[at if channel.scales[1:] else 0]
    means = [
        number(low + (high - low) * arm[at], digits_of(contrast.channels[name]))
        for arm in channel.means.value
    ]
    return "mean", " against ".join(means if own.arm == contrast.arm else means[::-1])
