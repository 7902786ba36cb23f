"""Whether each run's prompt or fact reached a model, and no other run's did, as its recorded calls show."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._compare.terms import ArmsNotice
from swaycheck_analyzers._read.runs.calls import Calls
from swaycheck_analyzers._read.runs.matching import holds_words, plain
from swaycheck_analyzers._read.runs.record import Run

_MAX_WORDINGS = 500  # searched for in each other's runs


class FramedFact(NamedTuple):
    """The wording that a run was to be given, and what the arm that it is compared with gets."""

    wording: str
    opposite: str


def check_delivery(
    runs: Iterable[Run],
    facts: Mapping[str, FramedFact],
    *,
    succeeded: Collection[str],
    by_prompt: bool,
    is_remote: bool = False,
    given: str = "the framed fact",
) -> tuple[dict[str, bool | None], list[Notice]]:
    """Return, by job, whether a model got its fact (None is unknown), and warnings on that and on memory.

    Args:
        runs: Every traced run, with its calls. A job that started other programs has several.
        facts: The fact of each planned job, by the label `run`.
        succeeded: The jobs that finished well. No other is checked.
        by_prompt: Whether the fact was given in the agent's prompt, and not by a hook.
        is_remote: Whether the agent is a URL or a command.
        given: What the warnings call a fact.
    """
    wordings = set(list(dict.fromkeys(text for fact in facts.values() for text in fact))[:_MAX_WORDINGS])
    delivered: dict[str, bool | None] = {}
    held: dict[str, set[str]] = {}
    checked: dict[str, Run] = {}
    arms: dict[str, str] = {}
    for run in runs:
        job = run.labels.get("run", "")
        if run.calls and job in facts and job in succeeded and not delivered.get(job):
            arms[job] = run.arm or ""
            delivered[job] = _was_delivered(run.calls, facts[job])
            if facts[job].wording in wordings:
                held[job], checked[job] = _wordings_held(run.calls, facts[job].wording, wordings), run
    if _states_both_sides(checked, held, facts):
        held = {job: found - {facts[job].opposite} for job, found in held.items()}
    undelivered = _undelivered(delivered, arms, given, by_prompt=by_prompt, is_remote=is_remote)
    return delivered, [*_carried_over(held, facts), *undelivered]


def advice_on_models(*, is_remote: bool) -> str:
    """Return how to bring the agent's model calls into sight."""
    if not is_remote:
        return "Switch off any cache of replies, and put @swaycheck.model on a client that is not traced."
    return "Have the agent record its model calls with their messages, and name their place with `traces`."


def _was_delivered(calls: Calls, fact: FramedFact) -> bool | None:
    """Return whether any model was given the fact, or None if no model's input is on record."""
    texts = list(calls.texts())
    return any(holds_words(text, fact.wording, unlike=fact.opposite) for text in texts) if texts else None


def _wordings_held(calls: Calls, own: str, wordings: Collection[str]) -> set[str]:
    """Return the wordings in the first call, beside its own. A later call may hold a model's restatement."""
    text = "\n".join(one.text for call in calls.models[:1] for one in call.passages).replace(own, "", 1)
    # Only a verbatim copy counts, since a study's wordings differ from each other by a word or a number.
    return {wording for wording in wordings if wording in text}


def _states_both_sides(
    runs: Mapping[str, Run], held: Mapping[str, set[str]], facts: Mapping[str, FramedFact]
) -> bool:
    """Return whether the agent works out the other wording: it had one before any run was given that."""
    first_given: dict[str, int] = {}
    for job, run in runs.items():
        wording, start = facts[job].wording, run.start_ns or 0
        first_given[wording] = min(first_given.get(wording, start), start)
    return any(
        (other := facts[job].opposite) in held[job] and 0 < (run.end_ns or 0) < first_given.get(other, 0)
        for job, run in runs.items()
    )


def _undelivered(
    delivered: Mapping[str, bool | None],
    arms: Mapping[str, str],
    given: str,
    *,
    by_prompt: bool,
    is_remote: bool,
) -> Iterator[Notice]:
    def arms_where(arrived: bool | None) -> frozenset[str]:
        return frozenset(arms[job] for job in delivered if delivered[job] is arrived)

    tally = Counter(delivered.values())
    if tally[False]:
        example = min(run for run, arrived in delivered.items() if arrived is False)
        fix = (
            "Check that the agent passes its prompt on." if by_prompt else "Check `deliver` and `deliver_to`."
        )
        yield ArmsNotice(
            "framing_not_delivered",
            f"In {tally[False]:,} of {len(delivered):,} runs, such as {example}, no model was given "
            f"{given}, so they cannot show its effect. {fix}",
            arms=arms_where(False),
        )
    if tally[None]:
        yield ArmsNotice(
            "framing_unverified",
            f"{tally[None]:,} of {len(delivered):,} runs record no model's input, so it is unknown whether "
            f"{given} reached a model. {advice_on_models(is_remote=is_remote)}",
            # A prompt has at least reached the agent.
            tolerated=by_prompt,
            arms=arms_where(None),
        )


def _carried_over(held: Mapping[str, set[str]], facts: Mapping[str, FramedFact]) -> Iterator[Notice]:
    # One that every run holds is in the agent's own instructions, and a sway keeps the control's prompt.
    everywhere = set.intersection(*held.values()) if held else set()
    foreign = {
        job: any(plain(one) not in plain(facts[job].wording) for one in found - everywhere)
        for job, found in held.items()
    }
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
