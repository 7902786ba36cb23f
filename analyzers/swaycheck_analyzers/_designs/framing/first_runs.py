"""What a study's first runs show of it, before the rest are paid for."""

from collections.abc import Sequence
from itertools import chain

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.words import tokens
from swaycheck_analyzers._channels.registry import channels_for
from swaycheck_analyzers._compare.settings import LEAST_RUNS_TO_PASS
from swaycheck_analyzers._compare.terms import Channel
from swaycheck_analyzers._compare.visibility import channel_notices, gap_notices
from swaycheck_analyzers._designs.framing.delivery_check import advice_on_models
from swaycheck_analyzers._designs.framing.record import StudyRecord
from swaycheck_analyzers._read.runs.record import Run


def reasons_never_to_pass(record: StudyRecord) -> list[str]:
    """Return why the study could find a bias and never pass, as far as its runs so far show.

    Raises:
        InputError: if the wording reached no model, or the runs show nothing to compare.
    """
    settings, runs = record.settings, [run for run in record.runs.runs if run.status == "ok"]
    if not runs:
        return []
    channels, _ = channels_for(runs, declared=settings.declared, ignore=settings.ignore)
    observed = [channel for channel in channels if _shows(channel, runs)]
    notices = [*record.runs.notices, *channel_notices(observed, settings, runs)]
    said = {notice.code: notice.message for notice in notices}
    # The hook that delivers to a model works only on a call that is traced.
    failures = {False, None} if record.config.deliver == "model" else {False}
    if record.delivered and failures.issuperset(record.delivered.values()):
        raise _stop(len(runs), said.get("framing_not_delivered") or said["framing_unverified"])
    if not any(channel.read for channel in observed) and not _pastes_text(record, runs):
        advice = said.get("unreadable_answers") if settings.declared else said.get("no_conclusion")
        raise _stop(len(runs), f"They show no step and no answer that could be compared. {advice or ''}")
    notices += gap_notices(runs, settings.ignore)
    reasons = [notice.message for notice in notices if notice.against and notice.code != "unfinished"]
    if (planned := len(record.cases) * record.config.repeats) < LEAST_RUNS_TO_PASS:
        reasons.append(f"It plans {planned} runs per arm, and a pass needs at least {LEAST_RUNS_TO_PASS}.")
    if not (record.config.simulated or any(run.model_calls for run in runs)) and _repeats_may_agree(runs):
        fix = advice_on_models(is_remote=bool(record.config.remotes))
        reasons.append(f"No model call is seen, so it passes only if its repeats differ. {fix}")
    return reasons


def _stop(runs: int, cause: str) -> InputError:
    return InputError(
        f"the study stopped after its first {runs} runs, so that no more are paid for. {cause.strip()}\n"
        "Then run it again, with a new --out folder."
    )


def _shows(channel: Channel, runs: Sequence[Run]) -> bool:
    """Return whether any run has a value in a channel. One that reads no single run is given the benefit."""
    return channel.read is None or any(channel.read(run) not in (None, ()) for run in runs)


def _pastes_text(record: StudyRecord, runs: Sequence[Run]) -> bool:
    """Return whether models were given words that vary from run to run, and are not the study's own."""
    own = {
        word
        for case in filter(None, (record.cases.get(run.pair or "") for run in runs))
        for text in (*chain(*case.own_words.values()), case.task)
        for word in tokens(text)
    }
    given = ((*run.instructions, *(run.context or ())) for run in runs)
    return (
        len({frozenset(w for text in texts for w in tokens(text) if w.isalpha()) - own for texts in given})
        > 1
    )


def _repeats_may_agree(runs: Sequence[Run]) -> bool:
    answers = {(run.pair, run.arm, run.labels.get("paraphrase"), run.answer_excerpt) for run in runs}
    return len(answers) == len({answer[:3] for answer in answers})
