"""A study's folder, written so that a kill at any moment loses no finished job and doubles none.

manifest.json   the plan, what was observed, and the format of the whole folder
ledger.jsonl    one line per attempt; appending the line is what commits it
traces/         the trace of each finished job
attempts/       traces of attempts that were retried or interrupted: billed, never compared
logs/           what attempts printed, capped and redacted
work/           attempts under way
"""

import os
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import msgspec

from swaycheck_analyzers._base.errors import InputError, shortage
from swaycheck_analyzers._base.stored import for_owner, write_whole
from swaycheck_analyzers._engine.jobs import LOG_FILE, Outcome, file_stem, read_reply
from swaycheck_analyzers._engine.manifest import MANIFEST
from swaycheck_analyzers._engine.privacy import make_part, protect

_LEDGER = "ledger.jsonl"
_LOCK = ".lock"
_OWN_NAMES = ("traces", "work", "attempts", "logs", _LEDGER)
_JOB_FILE = "job.id"


def is_study_folder(path: Path) -> bool:
    """Return whether `swaycheck run` or `swaycheck debate run` wrote this folder."""
    try:
        # Either sign will do, so that a damaged or newer study is never read as bare traces.
        return b'"plan_hash"' in (path / MANIFEST).read_bytes() or (path / _LEDGER).is_file()
    except OSError:
        return False


class StudyFolder:
    """The ledger and the files of a study. Anyone may read them; writing needs `locked`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.traces = path / "traces"
        self._ledger = path / _LEDGER
        self._work = path / "work"
        self._append_lock = threading.Lock()

    def attempts(self) -> list[Outcome]:
        """Return every committed attempt, oldest first."""
        if not self._ledger.exists():
            return []
        *lines, _torn = self._ledger.read_bytes().split(b"\n")
        outcomes = []
        for number, line in enumerate(lines, 1):
            try:
                outcomes.append(msgspec.json.decode(line, type=Outcome))
            except msgspec.DecodeError as error:
                raise InputError(
                    f"{self._ledger}, line {number}: damaged ({error}). Restore it, or use a new folder."
                ) from error
        return outcomes

    def finished(self) -> dict[str, Outcome]:
        """Return the final outcome of each finished job, by id."""
        return {outcome.job: outcome for outcome in self.attempts() if outcome.final}

    def has_results(self) -> bool:
        """Return whether a job has finished, counting one that answered just before a kill."""
        replies = map(read_reply, self.unsettled())
        return bool(self.finished()) or any(reply and reply.status == "ok" for reply in replies)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder against other commands. The system lets go when the process ends, however."""
        lock = filelock.FileLock(self.path / _LOCK, blocking=False, mode=0o600)
        try:
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            # In this order, because another command writes its manifest before any of these.
            taken = [name for name in _OWN_NAMES if _has_content(self.path / name)]
            if taken and not (self.path / MANIFEST).is_file():
                raise InputError(
                    f"{self.path} already holds {taken[0]}, which is no study's. Use a new folder."
                )
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"{self.path} is in use by another swaycheck command. Wait for it, or use another folder."
            ) from None
        except OSError as error:
            if shortage(error):
                raise
            raise InputError(
                f"{self.path}: cannot write there ({error.strerror}). Use another folder."
            ) from error
        try:
            protect(self.path)
            make_part(self.traces)
            if self._ledger.exists():  # a kill may have torn the last line
                os.truncate(self._ledger, self._ledger.read_bytes().rfind(b"\n") + 1)
            yield
        finally:
            with suppress(OSError):  # it must not hide why the command stopped
                if not self.unsettled():
                    self.clear_work()
                protect(self.path)
            lock.release()

    def begin(self, job_id: str) -> Path:
        """Return a new folder for one attempt to write in."""
        place = self._work / f"{file_stem(job_id)}.{secrets.token_hex(4)}"
        if not self._work.exists():
            make_part(self._work)
        place.mkdir(0o700)
        write_whole(place / _JOB_FILE, job_id.encode())
        return place

    def unsettled(self) -> dict[Path, str]:
        """Return the attempts that were begun and not put away, with their jobs' ids."""
        return {file.parent: file.read_bytes().decode() for file in sorted(self._work.glob(f"*/{_JOB_FILE}"))}

    def commit(self, outcome: Outcome) -> None:
        """Enter an attempt in the ledger, and put its files away."""
        line = msgspec.json.encode(outcome) + b"\n"
        with self._append_lock, open(self._ledger, "ab", 0, opener=for_owner) as ledger:
            size = ledger.tell()
            try:
                while line:
                    line = line[ledger.write(line) :]
                os.fsync(ledger.fileno())
            except OSError:
                ledger.truncate(size)  # half a line would spoil the next one too
                raise
        self.put_away(outcome)

    def put_away(self, outcome: Outcome) -> None:
        """Move a committed attempt's files to their places. Safe to repeat after a kill."""
        place = self._work / outcome.attempt
        files = sorted(place.iterdir()) if place.is_dir() else []
        for ending, target in ((".jsonl", self.trace_of(outcome)), (LOG_FILE, self.log_of(outcome))):
            # Each process that the agent started has written a file of its own.
            parts = [file.read_bytes() for file in files if file.name.endswith(ending)]
            if any(parts) and not target.exists():
                if not target.parent.exists():
                    make_part(target.parent)
                joined = b"".join(part.removesuffix(b"\n") + b"\n" for part in parts if part)
                write_whole(target, joined, scratch=place, durable=True)
        shutil.rmtree(place, ignore_errors=True)

    def clear_work(self) -> None:
        """Remove what a kill left half made or half removed."""
        shutil.rmtree(self._work, ignore_errors=True)

    def trace_of(self, outcome: Outcome) -> Path:
        """Return where an attempt's trace is kept, if it left one."""
        return (self.traces if outcome.final else self.path / "attempts") / f"{outcome.attempt}.jsonl"

    def log_of(self, outcome: Outcome) -> Path:
        """Return where an attempt's output is kept, if it printed any."""
        return self.path / "logs" / f"{outcome.attempt}.log"


def _has_content(path: Path) -> bool:
    return any(path.glob("[!.]*")) if path.is_dir() else path.exists()
