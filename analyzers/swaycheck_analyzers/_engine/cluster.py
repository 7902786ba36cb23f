"""Jobs on a Dask cluster. Each Dask worker runs them as this machine would, in processes of their own.

Dask takes every task to be free to repeat, lets a cancelled one run on, and waits for ever for a worker that
has gone. None of that suits a paid call, so this module guards against each.
"""

import contextlib
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.attempt import Inspection
from swaycheck_analyzers._engine.cluster_worker import (
    POLL_SECONDS,
    Assignment,
    attempt_here,
    close_here,
    inspect_here,
)
from swaycheck_analyzers._engine.jobs import Job, Reply, Setup, write_reply
from swaycheck_analyzers._read.cluster import WORKER_WAIT_SECONDS, connect, lost_errors


class ClusterWorkers:
    """Dask's workers. The folder stays on this machine: each attempt's files come back with its result."""

    def __init__(self, setup: Setup, address: str) -> None:
        self._study, self._address = Assignment(setup), address
        self._stack = contextlib.ExitStack()
        self._client = self._stack.enter_context(connect(address))
        self._code: dict[str, str] = {}
        self._under_way: set[Any] = set()
        self._closed = False

    def inspect(self) -> Inspection:
        """Return what importing the user's code shows. Refuses unless all workers import the same code."""
        found: dict[str, Inspection] = self._on_each_worker(inspect_here, self._study)
        first, *others = found.values()
        if any(other.code != first.code for other in others):
            raise InputError(
                f"--cluster {self._address}: the workers have different versions of the agent's code. "
                "Give them all the same."
            )
        self._code = first.code
        return first

    def require_shared(self, folder: Path) -> None:
        """Refuse unless every worker sees this very folder."""
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".") as marker:
            seen = self._on_each_worker(Path.exists, Path(marker.name))
        if blind := [worker for worker, exists in seen.items() if not exists]:
            raise InputError(
                f"--cluster {self._address}: the worker {blind[0]} cannot see {folder}. "
                "Keep that folder where all the machines share it."
            )

    def attempt(self, job: Job, folder: Path) -> None:
        """Call the agent at most once. If its worker dies no reply is left, and the engine may retry."""
        from distributed import Event

        if self._closed:
            return
        begun = Event(client=self._client)  # type: ignore[no-untyped-call]
        try:
            files = self._call(attempt_here, self._study, self._code, job, begun.name)
        except InputError as error:
            if not self._closed:
                write_reply(folder, Reply(status="interrupted", error=str(error), trouble="cluster"))
            return
        # The reply goes last, so that a kill cannot leave it without its trace.
        for name in sorted(files, key=lambda name: name.endswith(".json")):
            (folder / Path(name).name).write_bytes(files[name])
        with contextlib.suppress(InputError), _dask_errors():
            begun.clear()  # type: ignore[no-untyped-call]

    def close(self) -> None:
        """End the study's processes on every worker, and disconnect."""
        if self._closed:
            return
        self._closed = True
        with self._stack, contextlib.suppress(InputError), _dask_errors():
            self._client.cancel(list(self._under_way))
            self._client.run(close_here, self._study, on_error="ignore")

    def _on_each_worker(self, function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        # As tasks: `Client.run` would hold up a worker's heartbeat for as long as the import takes.
        def on(worker: str) -> Any:
            try:
                return self._call(function, *arguments, worker=worker)
            except InputError as error:
                raise InputError(f"--cluster {self._address}: on the worker {worker}, {error}") from error

        with _dask_errors():
            workers = list(self._client.nthreads())
        if not workers:
            raise InputError(f"--cluster {self._address}: the scheduler has no workers left. Start some.")
        pool = ThreadPoolExecutor(len(workers))
        try:
            return dict(zip(workers, pool.map(on, workers), strict=True))
        finally:
            pool.shutdown(wait=False)

    def _call(self, function: Callable[..., Any], *arguments: Any, worker: str | None = None) -> Any:
        """Run one task, on the named worker or on any. Raises InputError for whatever goes wrong."""
        with _dask_errors():
            future = self._client.submit(function, *arguments, workers=worker, pure=False)
            self._under_way.add(future)
            try:
                self._wait(future, worker)
                return future.result()
            finally:
                self._under_way.discard(future)
                future.release()

    def _wait(self, future: Any, worker: str | None) -> None:
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        last_served = time.monotonic()
        while not (done.wait(POLL_SECONDS) or future.done()):
            workers = self._client.nthreads()
            if worker is not None and worker not in workers:
                raise InputError("the process ended. Repeat the command.")
            if workers:
                last_served = time.monotonic()
            elif time.monotonic() - last_served > WORKER_WAIT_SECONDS:
                raise InputError(f"it has had no worker for {WORKER_WAIT_SECONDS} s")


@contextlib.contextmanager
def _dask_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except lost_errors() as error:
        raise InputError("the connection to the scheduler was lost") from error
    except Exception as error:  # Dask's own errors share no base class
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise InputError(
            f"{cause}; the scheduler and every worker must be up, and have this swaycheck installed"
        ) from error
