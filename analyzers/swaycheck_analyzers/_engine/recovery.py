"""From the files that an attempt left to its outcome, also where its command was killed."""

from pathlib import Path

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._engine.jobs import Outcome, Reply, read_reply
from swaycheck_analyzers._read.steps import Usage


def recover(folder: StudyFolder) -> None:
    """Settle what a killed command left: a job that had answered is kept, the rest are billed."""
    committed = {outcome.attempt: outcome for outcome in folder.attempts()}
    finished = set(folder.finished())
    agent_works = folder.has_results()  # until it does, a failure is held against no run
    for place, job_id in folder.unsettled().items():
        if place.name in committed:
            folder.put_away(committed[place.name])
            continue
        outcome = outcome_in(place, job_id)
        final = outcome.final and agent_works and job_id not in finished
        folder.commit(msgspec.structs.replace(outcome, final=final))
        if final:
            finished.add(job_id)
    folder.clear_work()


def outcome_in(place: Path, job_id: str) -> Outcome:
    """The outcome of the attempt that wrote in `place`. It is final unless another attempt could help."""
    reply = read_reply(place) or Reply(status="interrupted", error="the attempt was cut off")
    final = reply.status != "interrupted" and reply.trouble is None
    fields = msgspec.structs.asdict(reply)
    return Outcome(**fields, job=job_id, attempt=place.name, final=final, usage=_usage_in(place))


def _usage_in(place: Path) -> tuple[Usage, ...]:
    from swaycheck_analyzers._read.runs.load import load_runs

    try:
        runs = load_runs(sorted(place.glob("*.jsonl"))).runs
    except InputError:  # it was cut off before it wrote a span
        return ()
    return tuple(usage for run in runs for usage in run.usage)
