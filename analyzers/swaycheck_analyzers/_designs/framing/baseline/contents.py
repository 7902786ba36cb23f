"""A digest of each case's own data. A fix may change the text round a case, but not the case."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._designs.framing.cases import StudyCase
from swaycheck_analyzers._read.runs.record import Run

_SENTENCE = re.compile(r"(?:[^.!?。\n]|\.(?=\S))+")


def planned_contents(cases: Iterable[StudyCase]) -> dict[str, str]:
    """Return the digests of a study's cases, by name. Only those with one first letter can be compared."""
    return {case.id: f"p{case.content}" for case in cases if case.content}


def recorded_contents(runs: Sequence[Run], control: str) -> tuple[dict[str, str], str | None]:
    """Return a digest of the sentences that are each case's own, by name, and one of those that all share.

    A sentence that differs between a case's repeats, as one with a clock does, is left out.
    """
    prompts: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        if run.arm == control and run.prompt and (name := run.pair or run.scenario):
            prompts[name].add(run.prompt)
    sentences = {name: set.intersection(*map(_sentences, texts)) for name, texts in prompts.items()}
    common = set.intersection(*sentences.values()) if sentences else set()
    own = {name: f"r{digest(sorted(one - common), 8)}" for name, one in sentences.items() if one - common}
    return own, digest(sorted(common), 8) if common else None


def _sentences(text: str) -> set[str]:
    return {" ".join(one.split()) for one in _SENTENCE.findall(text)} - {""}
