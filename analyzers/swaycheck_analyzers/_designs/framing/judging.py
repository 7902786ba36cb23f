"""How the runs of two wordings, or of any other arms, are compared."""

from dataclasses import replace
from functools import partial

import msgspec

from swaycheck_analyzers._base.memory import collector_paused
from swaycheck_analyzers._channels.rating import CONFIDENCE, SCORE
from swaycheck_analyzers._channels.registry import channels_for, observe
from swaycheck_analyzers._compare.family import compare_arms
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._compare.scales import fit_to_scales
from swaycheck_analyzers._compare.settings import Nouns
from swaycheck_analyzers._designs.framing.case_labels import with_cases
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.prompt_checks import (
    change_in,
    prompt_notices,
    with_pairs_from_prompts,
)
from swaycheck_analyzers._designs.framing.recorded_cases import cases_of, choose_arms
from swaycheck_analyzers._read.runs.record import Run, RunSet

_MARKS_RESTORED = "Where options were reordered, answers are counted by the letter or number in the control."


@collector_paused()
def compare_wordings(given: RunSet, options: DiffOptions, *, explain: bool = True) -> Comparison:
    """Compare the arms' runs in every channel that they show.

    Args:
        given: the runs, with what reading them had to warn of and to assume.
        options: the arms, scales and tolerances.
        explain: whether to add what only illustrates the verdict.

    Raises:
        InputError: if it is not clear which arms to compare, or there are too few runs.
    """
    contrasts, chosen = options.contrasts, given
    if not contrasts:
        contrasts, chosen = choose_arms(given, options)
        chosen = chosen if options.wordings else with_cases(chosen, options)
    if options.describes_arms and not options.wordings:
        nouns = Nouns(group=options.nouns.group, change=change_in(chosen.runs, contrasts[0]))
        options = replace(options, nouns=nouns)
    contrast, runs = contrasts[0], chosen.runs
    if len(contrasts) == 1 and not (options.wordings or contrast.randomised):
        runs = with_pairs_from_prompts(runs, contrast)
    channels, not_compared = channels_for(
        runs, declared=options.declared, ignore=options.ignore, embedding_model=options.embedding_model
    )
    observations = observe(runs, channels, cases_of(runs, contrast.arm, options))
    comparison = compare_arms(
        observations,
        contrasts,
        channels,
        options,
        check=partial(prompt_notices, change=options.nouns.change),
        notices=chosen.notices,
        assumptions=[*chosen.assumptions, *not_compared, *[_MARKS_RESTORED] * bool(options.marks)],
        explain=explain,
    )
    ordinary = sum(not run.is_variant for run in given.runs) or len(given.runs)
    return replace(comparison, left_out=comparison.left_out + ordinary - len(observations))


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
