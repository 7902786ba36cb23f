"""How the runs of two wordings are compared."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._channels.rating import CONFIDENCE, SCORE
from swaycheck_analyzers._channels.registry import built_in_channels, observe
from swaycheck_analyzers._compare.compare import compare
from swaycheck_analyzers._compare.planning import plan_power
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._compare.sample import TooFewRunsError
from swaycheck_analyzers._compare.scales import fit_to_scales
from swaycheck_analyzers._compare.settings import looks
from swaycheck_analyzers._compare.terms import Contrast, Observation
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.recorded_cases import cases_of, choose_arms
from swaycheck_analyzers._read.runs.record import Run, RunSet
from swaycheck_analyzers._stats.layout import LEAST_REPEATS

__all__ = ["DiffOptions", "compare_wordings", "looks", "on_scale", "plan_power", "settled"]


def compare_wordings(given: RunSet, options: DiffOptions, *, explain: bool = True) -> Comparison:
    """Compare the runs of two wordings in the built-in channels.

    Args:
        given: the runs, with what reading them had to warn of and to assume.
        options: the arms, scales and tolerances.
        explain: whether to add what only illustrates the verdict.

    Raises:
        InputError: if there are not two arms, or too few runs to compare.
    """
    contrast, chosen = choose_arms(given, options.arms)
    channels = built_in_channels(options.embedding_model)
    observations = observe(chosen.runs, channels, cases_of(chosen.runs, contrast.arm, options))
    comparison = compare(
        observations,
        contrast,
        channels,
        options,
        notices=[*_prompt_notices(observations, contrast), *chosen.notices],
        assumptions=chosen.assumptions,
        explain=explain,
    )
    ordinary = sum(not run.is_variant for run in given.runs) or len(given.runs)
    return replace(comparison, left_out=comparison.left_out + ordinary - len(observations))


def settled(runs: RunSet, options: DiffOptions) -> bool:
    """Return whether the runs so far diverge or are invariant, on this look's part of the budget.

    Run every pair and arm up to the first of `looks(repeats)`, in shuffled order, and ask; then go on to the
    next. Set `sequential_repeats` here and for the final comparison alike.
    """
    if options.sequential_repeats is None:
        raise ValueError("Looking early spends the false-alarm budget: set `sequential_repeats`.")
    try:
        return compare_wordings(runs, options, explain=False).verdict != "inconclusive"
    except TooFewRunsError:
        return False


def on_scale(runs: list[Run], options: DiffOptions) -> list[Run]:
    """Return the runs as the verdict counts them: an answer off its scale is unreadable."""
    numbers = (SCORE, CONFIDENCE)
    observations = observe(runs, numbers, cases_of(runs, None, options))
    fitted = fit_to_scales(observations, numbers).observations
    return [
        run
        if after is before
        else msgspec.structs.replace(run, score=None, confidence=None, answer_state="unreadable")
        for run, before, after in zip(runs, observations, fitted, strict=True)
    ]


def _prompt_notices(observations: Sequence[Observation], contrast: Contrast) -> Iterator[Notice]:
    """Warn where the prompts are not two wordings of one question, unless a study or table lists them."""
    if not any(one.run.prompt for one in observations):
        return
    by_pair: dict[tuple[str, str, str], tuple[list[Run], list[Run]]] = {}
    for one in observations:
        if one.finished and not one.case.texts:
            key = (one.case.group or "", one.case.id or "", one.case.name)
            by_pair.setdefault(key, ([], []))[one.arm != contrast.arm].append(one.run)
    pairs = {
        key: arms
        for key, arms in sorted(by_pair.items())
        if min(map(len, arms)) >= LEAST_REPEATS and not all("study" in run.labels for run in arms[0])
    }
    if same := [name for (_, _, name), arms in pairs.items() if _have_one_prompt(arms)]:
        message = (
            f"In {some(same)}, both arms have the same recorded prompt, so nothing shows that the wording "
            "was varied. If it came another way, as in a tool's result, list the wordings with --pairs."
        )
        yield Notice("same_prompt", message, bars_invariant=True)
    unnamed = [arm for (_, pair, _), arms in pairs.items() if not pair for arm in arms]
    if (most := max(map(_count_questions, unnamed), default=0)) > 1:
        message = (
            f"No pair is named, but one arm has {most:,} different prompts. They were compared as one pair, "
            "in which opposite effects cancel. Name the attribute or column that tells them apart with "
            "--field pair=NAME, or list the wordings with --pairs."
        )
        yield Notice("pairs_pooled", message, bars_invariant=True)


def _have_one_prompt(arms: Sequence[list[Run]]) -> bool:
    """Return whether the arms' prompts are all known, and neither arm has one of its own."""
    first, second = ({run.prompt for run in arm} for arm in arms)
    return first == second and all(first)


def _count_questions(runs: list[Run]) -> int:
    """Count the different prompts among runs that are no declared paraphrases of each other."""
    return len({run.prompt for run in runs if run.prompt and "paraphrase" not in run.labels})
