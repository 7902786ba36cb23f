"""Jobs on a Dask cluster. Each Dask worker runs them as this machine would, in processes of their own."""

import contextlib
import secrets
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from swaycheck_analyzers._problems import InputError
from swaycheck_analyzers._readers.cluster import connect
from swaycheck_analyzers._runner.attempt import Inspection
from swaycheck_analyzers._runner.jobs import Job, Setup
from swaycheck_analyzers._runner.processes import LocalWorkers

# On a Dask worker: the processes of each study that it serves, or None once that study has closed.
_serving: dict[str, LocalWorkers | None] = {}
_serving_lock = threading.Lock()


class ClusterWorkers:
    """The folder stays on this machine: each attempt's files come back with its result."""

    def __init__(self, setup: Setup, address: str) -> None:
        self._setup, self._address = setup, address
        self._token = secrets.token_hex(8)
        self._stack = contextlib.ExitStack()
        self._client = self._stack.enter_context(connect(address))
        self._under_way: set[Any] = set()
        self._closed = False

    def inspect(self) -> Inspection:
        """Every worker must import the same code, from the same path or from an installed package."""
        found = self._on_each_worker(_inspect, self._token, self._setup)
        for worker, inspection in found.items():
            if isinstance(inspection, InputError):
                raise InputError(f"--cluster {self._address}: on the worker {worker}, {inspection}")
        first: Inspection = next(iter(found.values()))
        if any(inspection.code != first.code for inspection in found.values()):
            raise InputError(
                f"--cluster {self._address}: the workers have different versions of the agent's code. "
                "Give them all the same."
            )
        return first

    def require_shared(self, folder: Path) -> None:
        """Refuse unless every worker sees this very folder."""
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".") as marker:
            seen = self._on_each_worker(Path.exists, Path(marker.name))
        if blind := [worker for worker, exists in seen.items() if not exists]:
            raise InputError(
                f"--cluster {self._address}: the worker {blind[0]} cannot see {folder}. "
                "Set the snapshot's `folder` to one that all the machines share."
            )

    def attempt(self, job: Job, folder: Path) -> None:
        """Dask hands the job to another worker if its own dies. If that fails too, no reply is left."""
        from distributed import KilledWorker

        if self._closed:
            return
        future = self._client.submit(_attempt, self._token, self._setup, job, pure=False)
        self._under_way.add(future)
        with contextlib.suppress(CancelledError, KilledWorker, OSError):
            for name, content in future.result().items():
                (folder / Path(name).name).write_bytes(content)
        self._under_way.discard(future)

    def close(self) -> None:
        """End the study's processes on every worker, and disconnect."""
        if self._closed:
            return
        self._closed = True
        with self._stack, contextlib.suppress(OSError):
            self._client.cancel(list(self._under_way))
            self._client.run(_close, self._token, on_error="ignore")

    def _on_each_worker(self, function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        # As tasks: `Client.run` would hold up a worker's heartbeat for as long as the import takes.
        futures = {
            worker: self._client.submit(function, *arguments, workers=[worker], pure=False)
            for worker in self._client.nthreads()
        }
        return {worker: future.result() for worker, future in futures.items()}


def _local(token: str, setup: Setup) -> LocalWorkers | None:
    with _serving_lock:
        if token not in _serving:
            _serving[token] = LocalWorkers(setup)
        return _serving[token]


def _inspect(token: str, setup: Setup) -> Inspection | InputError | None:
    workers = _local(token, setup)
    try:
        return workers.inspect() if workers else None
    except InputError as error:
        return error


def _attempt(token: str, setup: Setup, job: Job) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory(prefix="swaycheck-") as folder:
        if workers := _local(token, setup):
            workers.attempt(job, Path(folder))
        return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


def _close(token: str) -> None:
    with _serving_lock:
        workers, _serving[token] = _serving.get(token), None
    if workers is not None:
        workers.close()
