"""What a study has given so far: its manifest, its attempts, and their traces, each read once."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Generic

import msgspec

from swaycheck_analyzers._base.errors import InputError, shortage
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._engine.jobs import Outcome, Reply, read_reply
from swaycheck_analyzers._engine.manifest import M
from swaycheck_analyzers._read.runs.load import RunPart, join_parts, read_part
from swaycheck_analyzers._read.runs.record import Run, RunSet


class Results(Generic[M]):
    """A design reads this between stages, and a report reads it afterwards."""

    def __init__(self, folder: StudyFolder, manifest: M, fields: Mapping[str, str]) -> None:
        self.folder, self.manifest = folder, manifest
        self.attempts = folder.attempts()  # oldest first
        self.finished = {outcome.job: outcome for outcome in self.attempts if outcome.final}
        self.made_runs = False  # in this command
        self.capped: str | None = None  # why a cap ended this command early, with something to report
        self._fields = fields
        self._by_attempt: dict[str, RunPart | None] = {}
        self._by_files: dict[frozenset[Path], RunPart] = {}

    def runs(self) -> RunSet:
        """Return the runs of all finished jobs. Raises InputError if their traces cannot be read."""
        # Not by their attempts' names, since a finished study's traces may be joined and compressed.
        unread = {file for file in self.folder.traces.iterdir() if not file.name.startswith(".")}
        unread.difference_update(*self._by_files)
        for outcome in self.finished.values():
            file, part = self.folder.trace_of(outcome), self._by_attempt.get(outcome.attempt)
            # A notice names the file that it is about, which has moved since.
            if file in unread and part and not part.notices:
                self._by_files[frozenset([file])] = replace(part, files=[str(file)])
                unread.remove(file)
        if unread:
            self._by_files[frozenset(unread)] = read_part(sorted(unread), self._fields)
        joined = join_parts(self._by_files.values(), self._fields)
        return replace(joined, files=sorted(joined.files))

    def runs_of(self, outcome: Outcome) -> list[Run]:
        """Return the runs in one attempt's trace: none if it left no trace that can be read."""
        if outcome.attempt not in self._by_attempt:
            self._read(outcome.attempt, [self.folder.trace_of(outcome)])
        part = self._by_attempt[outcome.attempt]
        return part.runs if part else []

    def outcome_in(self, place: Path, job_id: str) -> Outcome:
        """Return the outcome of the attempt that wrote in `place`: final, unless another could help."""
        reply = read_reply(place) or Reply(status="interrupted", error="the attempt was cut off")
        part = self._read(place.name, sorted(place.glob("*.jsonl")))
        return Outcome(
            **msgspec.structs.asdict(reply),
            job=job_id,
            attempt=place.name,
            final=reply.status != "interrupted" and reply.trouble is None,
            usage=part.usage if part else (),
        )

    def commit(self, outcome: Outcome) -> None:
        """Enter an attempt in the ledger."""
        self.folder.commit(outcome)
        self.attempts.append(outcome)
        if outcome.final:
            self.finished[outcome.job] = outcome

    def recover(self) -> None:
        """Settle what a killed command left: a job that had answered is kept, and the rest are billed."""
        committed = {outcome.attempt: outcome for outcome in self.attempts}
        agent_works = self.folder.has_results()  # until it does, a failure is held against no run
        for place, job_id in self.folder.unsettled().items():
            if place.name in committed:
                self.folder.put_away(committed[place.name])
                continue
            outcome = self.outcome_in(place, job_id)
            final = outcome.final and agent_works and job_id not in self.finished
            self.commit(msgspec.structs.replace(outcome, final=final))
        self.folder.clear_work()

    def _read(self, attempt: str, files: list[Path]) -> RunPart | None:
        try:
            part = read_part(files, self._fields)
        except InputError as error:
            if shortage(error.__cause__):
                raise
            part = None  # it was cut off before it wrote a span
        self._by_attempt[attempt] = part
        return part
