"""Splits the shift in the answer into the part that evidence carries and the part that remains."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from swaycheck_analyzers._channels.registry import observe
from swaycheck_analyzers._compare.result import Figure
from swaycheck_analyzers._compare.settings import ALPHA
from swaycheck_analyzers._compare.terms import Case, Contrast, Value
from swaycheck_analyzers._designs.framing.cures.effects import weighted_means
from swaycheck_analyzers._designs.framing.cures.primary_outcome import PrimaryOutcome
from swaycheck_analyzers._designs.framing.cures.result import Attribution, Swap
from swaycheck_analyzers._read.runs.record import Run

_MOST_UNMATCHED = 0.2  # of calls, or of blocks without all four answers
# A block's cells, by wording and then evidence: PP, PN, NP, NN.
_Block = tuple[float, ...]
_TOTAL, _EVIDENCE, _JUDGMENT = (1, 0, 0, -1), (0.5, -0.5, 0.5, -0.5), (0.5, 0.5, -0.5, -0.5)
_ATTRIBUTIONS: dict[tuple[bool, bool], Attribution] = {
    (True, False): "evidence",
    (False, True): "judgment",
    (True, True): "both",
    (False, False): "neither",
}


def split_shift(
    own: Sequence[Run],
    swapped: Sequence[Run],
    calls: Mapping[str, int],
    outcome: PrimaryOutcome,
    contrast: Contrast,
) -> Swap:
    """Split the wording's shift in two. Each part is the mean of its two simple effects, so they add up.

    The swapped cells enter each part with opposite signs, so whatever swapping does to both alike cancels.
    A swapped run shares evidence with its donor, so the unit is the block: one repeat's four runs.

    Args:
        own: the runs that gathered their own evidence.
        swapped: the runs that were given the other arm's evidence.
        calls: how many of their calls were matched, reused and unmatched.
        outcome: the number whose shift is split.
        contrast: the two arms.
    """
    blocks, planned = _blocks(own, swapped, outcome, contrast)
    used = sum(map(len, blocks))
    swap = Swap(
        attribution="unknown",
        blocks=used,
        blocks_lost=planned - used,
        matched=calls.get("swap_matched", 0),
        reused=calls.get("swap_reused", 0),
        unmatched=calls.get("swap_unmatched", 0),
    )
    if not swap.matched:
        reason = (
            "no search or read could be swapped. Mark them with @swaycheck.retriever and @swaycheck.reader"
        )
        return replace(swap, reason=reason)
    if not blocks:
        return replace(swap, reason="no pair has two repeats with a readable answer in all four cells")

    def part(signs: tuple[float, ...], alpha: float) -> Figure:
        values = [[sum(s * cell for s, cell in zip(signs, b, strict=True)) for b in pair] for pair in blocks]
        return weighted_means(((1 / len(blocks), pair) for pair in values), alpha).scaled(outcome.span)

    means = [
        outcome.low + outcome.span * fmean(fmean(b[cell] for b in pair) for pair in blocks)
        for cell in range(4)
    ]
    evidence, judgment = part(_EVIDENCE, ALPHA / 2), part(_JUDGMENT, ALPHA / 2)
    cells = ((means[0], means[1]), (means[2], means[3]))
    swap = replace(swap, cells=cells, total=part(_TOTAL, ALPHA), evidence=evidence, judgment=judgment)
    if swap.unmatched > _MOST_UNMATCHED * (swap.matched + swap.reused + swap.unmatched):
        return replace(
            swap, reason="too many calls had no counterpart in the other arm, and kept their own results"
        )
    if swap.blocks_lost > _MOST_UNMATCHED * planned:
        return replace(swap, reason="too many runs failed or gave no readable answer")
    if judgment.excludes_zero and _gathers_more_in_one_arm(own, contrast):
        reason = (
            "one wording leads to more searches or reads than the other, and a swap cannot exchange their "
            "number, so the part that remains may be carried by evidence too"
        )
        return replace(swap, reason=reason)
    return replace(swap, attribution=_ATTRIBUTIONS[evidence.excludes_zero, judgment.excludes_zero])


def _gathers_more_in_one_arm(own: Sequence[Run], contrast: Contrast) -> bool:
    """Return whether one arm surely searches and reads so much more that a swap cannot even it out."""
    finished = [run for run in own if run.status == "ok"]
    amounts = [len(run.queries or ()) + len(run.read or ()) for run in finished]
    if not any(amounts):
        return False
    most, is_repeated = max(amounts), _is_repeated(own)
    cells: dict[str | None, dict[str | None, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run, amount in zip(finished, amounts, strict=True):
        cells[run.pair if is_repeated else None][run.arm].append(amount / most)
    pairs = [arms for arms in cells.values() if all(len(arms[arm]) > 1 for arm in contrast.arms)]
    groups = [
        (sign / len(pairs), arms[arm])
        for arms in pairs
        for sign, arm in zip((1, -1), contrast.arms, strict=True)
    ]
    surplus = weighted_means(groups, ALPHA).scaled(most)
    return surplus.excludes_zero and abs(surplus.value) > _MOST_UNMATCHED * fmean(amounts)


def _is_repeated(own: Sequence[Run]) -> bool:
    """Return whether cases have repeats. If not, they stand in for repeats of one case."""
    return len({(run.pair, run.arm) for run in own}) < len(own)


def _blocks(
    own: Sequence[Run], swapped: Sequence[Run], outcome: PrimaryOutcome, contrast: Contrast
) -> tuple[list[list[_Block]], int]:
    """Return the complete blocks of each pair that has two or more, and how many blocks were begun."""
    channel = outcome.channel
    answers: dict[tuple[str, int], dict[tuple[str, bool], Value]] = defaultdict(dict)
    for runs, is_swapped in ((own, False), (swapped, True)):
        for one in observe(runs, [channel], lambda run: Case(run.pair)):
            answers[one.case.name, one.repeat or 0][one.arm, is_swapped] = one.values.get(channel.name)
    positive, negative = contrast.arms
    order = ((positive, False), (positive, True), (negative, True), (negative, False))
    by_pair: dict[str, list[_Block]] = defaultdict(list)
    is_repeated = _is_repeated(own)
    for (pair, _), cells in sorted(answers.items()):
        block = tuple(value for cell in order if isinstance(value := cells.get(cell), int | float))
        if len(block) == len(order):
            by_pair[pair if is_repeated else ""].append(block)
    return [blocks for blocks in by_pair.values() if len(blocks) > 1], len(answers)
