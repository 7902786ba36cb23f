"""Signs, in the recorded prompts, that the arms are not two wordings of one question."""

from collections.abc import Iterator

from swaycheck_analyzers._base.errors import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._compare.sample import CaseRuns, Sample
from swaycheck_analyzers._compare.settings import Settings
from swaycheck_analyzers._read.runs.record import Run


def prompt_notices(sample: Sample, settings: Settings) -> Iterator[Notice]:
    """For pairs whose wordings neither a study nor a table vouches for."""
    pairs = [
        pair
        for pair in sample.pairs
        if pair.name not in settings.wordings and "study" not in pair.finished[0][0].labels
    ]
    if same := [pair.name for pair in pairs if _has_one_prompt(pair)]:
        message = (
            f"In {some(same)}, both arms have the same recorded prompt, so nothing shows that the wording "
            "was varied. If it came another way, as in a tool's result, list the wordings with --pairs."
        )
        yield Notice("same_prompt", message, bars_invariant=True)
    unlabelled = [arm for pair in pairs if pair.label is None for arm in pair.finished]
    if (most := max(map(_questions, unlabelled), default=0)) > 1:
        message = (
            f"No pair is named, but one arm has {most:,} different prompts. They were compared as one pair, "
            "in which opposite effects cancel. Name the attribute or column that tells them apart with "
            "--field pair=NAME, or list the wordings with --pairs."
        )
        yield Notice("pairs_pooled", message, bars_invariant=True)


def _has_one_prompt(pair: CaseRuns) -> bool:
    """Whether the arms' prompts are all known, and neither arm has one of its own."""
    first, second = ({run.prompt for run in arm} for arm in pair.finished)
    return first == second and all(first)


def _questions(runs: list[Run]) -> int:
    """The different prompts among runs that are no declared paraphrases of each other."""
    return len({run.prompt for run in runs if run.prompt and "paraphrase" not in run.labels})
