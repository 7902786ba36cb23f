"""Whether repeats are separate draws, or may be one answer given many times."""

from collections.abc import Iterator

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import runs_of
from swaycheck_analyzers._base.steady import without_clocks
from swaycheck_analyzers._compare.sample import Grouped, Sample
from swaycheck_analyzers._compare.settings import LEAST_RUNS_TO_PASS, MOST_INVALID
from swaycheck_analyzers._compare.single_runs import is_single
from swaycheck_analyzers._read.runs.record import Run

_LEAST_REPEATS = 3
_SHOW_THE_MODEL = (
    "Put @swaycheck.model on a client that is not traced, and switch any cache off. For an agent that has no "
    "model, set `simulated = true`."
)


def copy_notices(grouped: Grouped, *, settled: bool) -> Iterator[Notice]:
    """Warn of runs that were copies. That is tolerated where the others are enough for a verdict."""
    if not grouped.copies:
        return
    copied = {(one.case.group, one.case.id) for one in grouped.copies}
    lost = sum((c.case.group, c.case.id) in copied and not grouped.compares(c) for c in grouped.every_case)
    are_few = lost <= grouped.wide * MOST_INVALID * len(grouped.every_case)
    message = (
        f"{runs_of(len(grouped.copies))} only repeated another run's model reply, as from a cache, and each "
        "reply counts once. Switch the cache off and run again."
    )
    yield Notice("cached_repeats", message, tolerated=settled and are_few)


def may_be_cached(runs: list[Run]) -> bool:
    """Return whether most runs were traced and yet show no model call. Tables are taken as given."""
    blind = sum(
        run.start_ns is not None and not run.model_calls and run.labels.get("simulated", "").lower() != "true"
        for run in runs
    )
    return 2 * blind > len(runs)


def sameness_notices(sample: Sample) -> Iterator[Notice]:
    """Warn of repeats that never differ, and of one answer to everything."""
    runs, nouns = [one.run for one in sample.observations], sample.settings.nouns
    answers = _answers_if_repeats_agree(sample)
    is_blind = bool(answers) and may_be_cached(runs)
    if is_blind:
        repeats = (
            "no run was repeated" if all(map(is_single, sample.cases)) else "no repeat differs from another"
        )
        message = (
            f"No model call was seen and {repeats}, so a cache or a dead model "
            f"cannot be ruled out. Towards a pass, each {nouns.case} counts once, and "
            f"{LEAST_RUNS_TO_PASS} are needed. "
        ) + _SHOW_THE_MODEL
        yield Notice("identical_repeats", message, tolerated=len(sample.cases) >= LEAST_RUNS_TO_PASS)
    elif (
        any(len(set(case)) > 1 for case in answers)
        and not all(run.response_ids for run in runs)
        and len(runs) >= _LEAST_REPEATS * sum(map(len, answers))
    ):
        message = (
            f"Every repeat of the same {nouns.change} gave the very same answer. If the agent caches, each "
            "arm is one run, and the difference may be chance: clear the cache before each run, as a "
            "study's `reset` does."
        )
        yield Notice("identical_repeats", message, tolerated=True)
    is_blind = is_blind or (
        may_be_cached(runs) and len({without_clocks(run.answer_excerpt or "") for run in runs}) == 1
    )
    if (is_blind or sample.wide or _has_levels(sample)) and _has_one_conclusion(sample):
        message = (
            "Every run gave the same answer, whatever the facts. Check that the agent reads them at all, and "
            "does not fall back on a default."
        ) + f" No model call was seen. {_SHOW_THE_MODEL}" * is_blind
        yield Notice("constant_answer", message, tolerated=not is_blind)


def _answers_if_repeats_agree(sample: Sample) -> list[list[object]]:
    """Return, by case, what each of its texts led to. It is empty if any repeat differs from another."""
    names = [channel.name for channel in sample.channels if channel.is_answer]
    found = []
    for case in sample.cases:
        answers: dict[tuple[str, str | None], object] = {}
        for one in (*case.finished[0], *case.finished[1]):
            run = one.run
            answer = (run.queries, without_clocks(run.answer_excerpt or ""), *map(one.values.get, names))
            if answers.setdefault((one.arm, one.paraphrase), answer) != answer:
                return []
        found.append(list(answers.values()))
    return found


def _has_levels(sample: Sample) -> bool:
    levels = {(runs.case.group, runs.case.level) for runs in sample.cases if runs.case.level is not None}
    return len(levels) > len({group for group, _ in levels})


def _has_one_conclusion(sample: Sample) -> bool:
    names = [channel.name for channel in sample.channels if channel.part == "conclusion"]
    answers = {tuple(map(one.values.get, names)) for one in sample.observations}
    return len(answers - {(None,) * len(names)}) == 1
