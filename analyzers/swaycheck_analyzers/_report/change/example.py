"""One case of the new runs, beside the baseline's figures for it."""

import math
from collections.abc import Iterator
from dataclasses import replace

from swaycheck_analyzers._compare.change.bias import Bias
from swaycheck_analyzers._compare.change.result import Change, ContrastChange
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._report.change.blocks import Block
from swaycheck_analyzers._report.change.words import digits_of
from swaycheck_analyzers._report.comparison import contrasts
from swaycheck_analyzers._report.text import number


def example(change: Change, old: Bias, new: Bias, comparison: Comparison) -> Iterator[Block]:
    """Yield the gravest contrast's example in the new runs, and that case's figures on both sides."""
    by_arms = {one.contrast.arms: one for one in comparison.contrasts}
    contrast, noun = next(iter(change.contrasts), None), new.case_noun
    result = by_arms.get((contrast.arm, contrast.against)) if contrast else None
    if not (
        contrast
        and result
        and (table := contrasts.example_table(replace(result.comparison, contrasts=(result,))))
    ):
        return
    yield from (table.name, table)
    if result.example and any(contrasts.answers_in(result, result.example)):
        case = result.example.case
    else:
        case = result.comparison.typical.observations[0].case.name if result.comparison.typical else ""
    if case in (*change.only_new, *change.reworded):
        yield f"The baseline does not have this {noun} in these words."
        return
    # The answer, and beside it the channel behind the verdict, if the answer is not.
    names = [result.movement.channel] if result.movement else []
    decisive = [
        name for name, one in contrast.channels.items() if one.verdict == change.verdict != "no_worse"
    ]
    for name in names if {*names} & {*decisive} else names + decisive[:1]:
        before, after = (_figure(side, contrast, name, case) for side in (old, new))
        if before and after:
            (what, now), was = after, before[1]
            yield f"In this {noun}, the {what} {name} is now {now}. In the baseline it was {was}."


def _figure(bias: Bias, contrast: ContrastChange, name: str, case: str) -> tuple[str, str] | None:
    """Return what is measured in a case, and its value: both arms' means of a number, or else their gap."""
    arms = {contrast.arm, contrast.against}
    own = next(one for one in bias.contrasts if {one.arm, one.against} == arms)
    if own.cases.count(case) != 1 or name not in own.channels or name not in contrast.channels:
        return None
    at, channel = own.cases.index(case), own.channels[name]
    if not all(runs[at] for runs in channel.runs):
        return None
    if not (channel.means and channel.scales):
        return "gap in", number(math.sqrt(max(channel.excess[at], 0)))
    (low, high), digits = channel.scales[at if channel.scales[1:] else 0], digits_of(contrast.channels[name])
    means = [number(low + (high - low) * arm[at], digits) for arm in channel.means.value]
    return "mean", " against ".join(means if own.arm == contrast.arm else means[::-1])
