"""The tasks that a Dask worker runs for a study. See `cluster.py`."""

import contextlib
import secrets
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.attempt import Inspection
from swaycheck_analyzers._engine.code_files import CodeFingerprint
from swaycheck_analyzers._engine.jobs import Job, Setup
from swaycheck_analyzers._engine.processes import LocalWorkers
from swaycheck_analyzers._read import cluster

POLL_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class Assignment:
    """What a Dask worker needs to know of the command that it serves."""

    setup: Setup
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    release: str = field(default_factory=cluster.release)


class _StudyOnWorker:
    """One study's processes on this worker, which may have joined after the study began."""

    def __init__(self, study: Assignment) -> None:
        cluster.require_release("a worker", cluster.release(), study.release)
        self.workers = LocalWorkers(study.setup)
        self._lock = threading.Lock()
        self._code: CodeFingerprint | None = None

    def inspect(self) -> Inspection:
        inspection = self.workers.inspect()
        self._code = CodeFingerprint(inspection.own_files)
        return inspection

    def require_code(self, hashes: dict[str, str]) -> None:
        with self._lock:
            if self._code is None:
                self.inspect()
            if self._code is None or self._code.hashes != hashes or self._code.edited_file():
                raise InputError("a worker has another version of the agent's code")


_hosts: dict[str, _StudyOnWorker | None] = {}  # by token; None once that study has closed
_hosts_lock = threading.Lock()


def _host(study: Assignment) -> _StudyOnWorker:
    with _hosts_lock:
        if study.token not in _hosts:
            _hosts[study.token] = _StudyOnWorker(study)
        if (host := _hosts[study.token]) is None:
            raise InputError("the study was cancelled")
        return host


def inspect_here(study: Assignment) -> Inspection:
    """Import the user's code on this worker."""
    with _closed_if_cancelled(study):
        return _host(study).inspect()


def attempt_here(study: Assignment, code: dict[str, str], job: Job, event: str) -> dict[str, bytes]:
    """Make one attempt and return its files, or none if the named `event` shows that it was begun before."""
    from distributed import Event

    with _closed_if_cancelled(study), tempfile.TemporaryDirectory(prefix="swaycheck-") as folder:
        host = _host(study)
        host.require_code(code)
        # The scheduler keeps this flag, and so it outlives a worker whose task Dask then hands to another.
        begun: Any = Event(event)  # type: ignore[no-untyped-call]
        if begun.is_set():
            return {}
        begun.set()
        host.workers.attempt(job, Path(folder))
        return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


@contextlib.contextmanager
def _closed_if_cancelled(study: Assignment) -> Iterator[None]:
    """Close the study here if its task is cancelled, which is how a killed command shows."""
    from distributed import get_worker

    worker, ended = get_worker(), threading.Event()
    task = worker.state.tasks[worker.get_current_task()]

    def watch() -> None:
        while not ended.wait(POLL_SECONDS):
            if task.state == "cancelled":
                close_here(study)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def close_here(study: Assignment) -> None:
    """End the study's processes on this worker, and take no more of its jobs."""
    with _hosts_lock:
        host, _hosts[study.token] = _hosts.get(study.token), None
    if host is not None:
        host.workers.close()
