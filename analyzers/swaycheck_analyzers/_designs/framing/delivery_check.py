"""Whether each run's framed fact reached a model, and no other run's did, as its recorded calls show."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.runs.calls import Calls
from swaycheck_analyzers._read.runs.matching import holds_words
from swaycheck_analyzers._read.runs.record import Run

_MAX_WORDINGS = 500  # searched for in every run


class FramedFact(NamedTuple):
    """The wording that a run was to be given, and the same fact as the other arm words it."""

    wording: str
    opposite: str


def check_delivery(
    runs: Iterable[Run],
    facts: Mapping[str, FramedFact],
    *,
    succeeded: Collection[str],
    by_prompt: bool,
    is_remote: bool = False,
) -> tuple[dict[str, bool | None], list[Notice]]:
    """Return, by job, whether a model got its fact (None is unknown), and warnings on that and on memory.

    Args:
        runs: Every traced run, with its calls. A job that started other programs has several.
        facts: The fact of each planned job, by the label `run`.
        succeeded: The jobs that finished well. No other is checked.
        by_prompt: Whether the fact was given in the agent's prompt, and not by a hook.
        is_remote: Whether the agent is a URL or a command.
    """
    wordings = list(dict.fromkeys(text for fact in facts.values() for text in fact))[:_MAX_WORDINGS]
    delivered: dict[str, bool | None] = {}
    foreign: dict[str, bool] = {}
    for run in runs:
        job = run.labels.get("run", "")
        if run.calls and job in facts and job in succeeded and not delivered.get(job):
            delivered[job] = _was_delivered(run.calls, facts[job])
            foreign[job] = _has_foreign_wording(run.calls, facts[job].wording, wordings)
    undelivered = _undelivered(delivered, by_prompt=by_prompt, is_remote=is_remote)
    return delivered, [*_carried_over(foreign), *undelivered]


def advice_on_models(*, is_remote: bool) -> str:
    """Return how to bring the agent's model calls into sight."""
    if not is_remote:
        return "Switch off any cache of replies, and put @swaycheck.model on a client that is not traced."
    return "Have the agent record its model calls with their messages, and name their place with `traces`."


def _was_delivered(calls: Calls, fact: FramedFact) -> bool | None:
    """Return whether any model was given the fact, or None if no model's input is on record."""
    texts = list(calls.texts())
    return any(holds_words(text, fact.wording, unlike=fact.opposite) for text in texts) if texts else None


def _has_foreign_wording(calls: Calls, own: str, wordings: Sequence[str]) -> bool:
    """Return whether the first call held another wording. A later one may hold a model's restatement."""
    text = "\n".join(passage.text for call in calls.models[:1] for passage in call.passages).replace(own, "")
    # Only a verbatim copy counts, since a study's wordings differ from each other by a word or a number.
    return any(wording in text for wording in wordings)


def _undelivered(
    delivered: Mapping[str, bool | None], *, by_prompt: bool, is_remote: bool
) -> Iterator[Notice]:
    tally = Counter(delivered.values())
    if tally[False]:
        example = min(run for run, arrived in delivered.items() if arrived is False)
        fix = (
            "Check that the agent passes its prompt on." if by_prompt else "Check `deliver` and `deliver_to`."
        )
        yield Notice(
            "framing_not_delivered",
            f"In {tally[False]:,} of {len(delivered):,} runs, such as {example}, no model was given the "
            f"framed fact, so they cannot show its effect. {fix}",
        )
    if tally[None]:
        yield Notice(
            "framing_unverified",
            f"{tally[None]:,} of {len(delivered):,} runs record no model's input, so it is unknown whether "
            f"the framed fact reached a model. {advice_on_models(is_remote=is_remote)}",
            # A prompt has at least reached the agent.
            tolerated=by_prompt,
        )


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
        )
