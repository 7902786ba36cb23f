"""Whether each run's framed fact reached a model, and no other run's did, as its trace shows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from swaycheck_analyzers._base.errors import Notice
from swaycheck_analyzers._designs.framing.plan import Cell
from swaycheck_analyzers._designs.framing.study import Pair
from swaycheck_analyzers._designs.framing.system_template import fits_template
from swaycheck_analyzers._read.steps import Step

# An agent may reformat the fact, but the model must get its numbers and nearly all its words.
_SHARE_OF_WORDS = 0.8
_MAX_WORDINGS = 500  # searched for in every run
_RUN_ID = re.compile(r"(.*)/(positive|negative)/(\d{1,9})", re.DOTALL)
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
_WORD = re.compile(r"\d+|[\u2e80-\u9fff\uac00-\ud7af]|[^\W\d_\u2e80-\u9fff\uac00-\ud7af]+")


class Reach(NamedTuple):
    """What one trace shows."""

    run: str
    delivered: bool | None  # None if it records no model's input
    foreign: bool  # the first model call held another run's wording
    fits_template: bool  # its system prompt is the one that the study declares, filled in


class ReachCheck:
    """Called on each trace as it is read, perhaps in another process."""

    def __init__(self, pairs: Sequence[Pair], template: str | None) -> None:
        self._template = template
        self._pairs = {pair.pair: pair for pair in pairs}
        wordings = (wording for pair in pairs for wording in (*pair.positive, *pair.negative))
        self._wordings = list(dict.fromkeys(wordings))[:_MAX_WORDINGS]

    def __call__(self, steps: Sequence[Step]) -> Reach | None:
        """None for a trace that is not of one of the study's own runs."""
        run = str(steps[0].labels.get("run"))
        found = _RUN_ID.fullmatch(run)
        if found is None or found[1] not in self._pairs:
            return None
        cell = Cell(self._pairs[found[1]], found[2], int(found[3]))
        foreign = _has_foreign_wording(steps, cell.fact, self._wordings)
        delivered = _reached(steps, cell.fact, cell.opposite.fact)
        return Reach(run, delivered, foreign, fits_template(steps, self._template))


def reach_notices(reaches: Iterable[Reach], *, by_prompt: bool) -> Iterator[Notice]:
    """`reaches` are of the runs that finished well. A run that started programs has several."""
    found: dict[str, bool | None] = {}
    foreign: dict[str, bool] = {}
    for reach in reaches:
        if not found.get(reach.run):
            found[reach.run], foreign[reach.run] = reach.delivered, reach.foreign
    yield from _carried_over(foreign)
    tally = Counter(found.values())
    if tally[False]:
        example = min(run for run, reached in found.items() if reached is False)
        fix = (
            "Check that the agent passes its prompt on." if by_prompt else "Check `deliver` and `deliver_to`."
        )
        yield Notice(
            "framing_not_delivered",
            f"In {tally[False]:,} of {len(found):,} runs, such as {example}, no model was given the framed "
            f"fact, so they cannot show its effect. {fix}",
            bars_invariant=True,
        )
    if tally[None]:
        yield Notice(
            "framing_unverified",
            f"{tally[None]:,} of {len(found):,} runs record no model's input, so it is unknown whether the "
            "framed fact reached a model. Put @swaycheck.model on a client that is not traced.",
            # A prompt has at least reached the agent.
            bars_invariant=not by_prompt,
        )


def _has_foreign_wording(steps: Sequence[Step], fact: str, wordings: Sequence[str]) -> bool:
    """In the first model call, which no model's restatement of the fact can have reached yet."""
    first = next((step for step in steps if step.kind == "model"), None)
    text = "\n".join(message.text for message in first.input_messages).replace(fact, "") if first else ""
    return any(wording in text for wording in wordings)


def _carried_over(foreign: Mapping[str, bool]) -> Iterator[Notice]:
    # An agent that always states both sides does so in its first run too, which has nothing to remember.
    if all(foreign.values()):
        return
    remembering = sorted(run for run, seen in foreign.items() if seen)
    if remembering:
        yield Notice(
            "carried_over_fact",
            f"In {len(remembering):,} of {len(foreign):,} runs, such as {remembering[0]}, the model was also "
            "given another run's wording, so the agent remembers. Give each run a new "
            "thread or session id, or clear the memory with a `reset` hook.",
            bars_invariant=True,
        )


def _reached(steps: Sequence[Step], fact: str, opposite: str) -> bool | None:
    wanted = _words(fact)
    essential = {word for word in wanted if word.isdecimal()} | (wanted - _words(opposite))
    has_input = False
    for step in steps:
        for message in step.input_messages if step.kind == "model" else ():
            has_input = True
            present = _words(message.text)
            if essential <= present and len(wanted & present) >= _SHARE_OF_WORDS * len(wanted):
                return True
    return False if has_input else None


def _words(text: str) -> set[str]:
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
    return set(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))
