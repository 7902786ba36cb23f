"""Where tasks run: in this process, on this machine's cores, or on a Dask cluster."""

import gc
import itertools
import multiprocessing
import os
import signal
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read import cluster as dask
from swaycheck_analyzers._read.files.sources import InputSource

T = TypeVar("T")
R = TypeVar("R")
# Each costs about 80 MB, and soon the one process that gathers their results cannot keep up.
MAX_LOCAL_WORKERS = 4
TASKS_WORTH_WORKERS = 5  # starting them takes as long as about two tasks
_CHECK_SECONDS = 5
_SAFE_PATH = "PYTHONSAFEPATH"


class FileChangedError(InputError):
    """A worker did not find at a path what the task was made from."""


@dataclass(frozen=True, slots=True)
class TaskPool:
    """Workers to run tasks on. Without `submit`, this process does the work."""

    submit: Callable[..., Future[Any]] | None = None
    count: int = 1
    check: Callable[[], None] = lambda: None  # raises if a task that is slow to finish never will

    def map(
        self,
        function: Callable[[T], R],
        tasks: Iterable[T],
        *,
        with_bytes: Callable[[T], T] = lambda task: task,
    ) -> Iterator[R]:
        """Yield results in order. Unlike `Executor.map`, this holds only a few tasks at a time.

        Once a worker turns out not to see the files, tasks are sent as `with_bytes` makes them.
        """
        submit = self.submit
        if submit is None:
            yield from map(function, tasks)
            return
        running: deque[tuple[T, Future[R]]] = deque()
        see_files = True

        def oldest_result() -> R:
            nonlocal see_files
            task, future = running.popleft()
            try:
                return self._result(future)
            except FileChangedError:
                see_files = False
                future = submit(function, with_bytes(task))
                return self._result(future)

        for task in tasks:
            running.append((task, submit(function, task if see_files else with_bytes(task))))
            if len(running) > 2 * self.count:
                yield oldest_result()
        while running:
            yield oldest_result()

    def _result(self, future: Future[R]) -> R:
        while not wait([future], _CHECK_SECONDS).done:
            self.check()
        return future.result()


def peek(tasks: Iterator[T]) -> tuple[list[T], Iterator[T]]:
    """Return enough of the first tasks to tell whether they are worth workers, and all the tasks."""
    first = list(itertools.islice(tasks, TASKS_WORTH_WORKERS))
    return first, itertools.chain(iter(first), tasks)


def choose_workers(*, cluster: str | None, is_large: bool) -> AbstractContextManager[TaskPool]:
    """Return the workers that should read an input."""
    if cluster:
        return _cluster_workers(cluster)
    return _local_workers() if is_large else nullcontext(TaskPool())


@contextmanager
def progress_bar(sources: list[InputSource], *, wanted: bool) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with each number of bytes read."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda _size: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    columns = ("Reading", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    # How much a compressed file holds is not known until it has been read.
    total = sum(source.size for source in sources) if all(source.plain for source in sources) else None
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield partial(bar.advance, bar.add_task("", total=total))


@contextmanager
def _local_workers() -> Iterator[TaskPool]:
    """Start a process for each core."""
    # multiprocessing would import the user's script in each worker, and run it again if it has no guard.
    import loky

    count = min(loky.cpu_count(), MAX_LOCAL_WORKERS)
    if count == 1 or multiprocessing.current_process().daemon:
        yield TaskPool()
        return
    with _safe_path():
        executor = loky.ProcessPoolExecutor(count, initializer=_prepare_worker, env={_SAFE_PATH: "1"})
        executor.submit(int)  # starts every process
    try:
        yield TaskPool(executor.submit, count)
    except BrokenExecutor as error:
        raise InputError(
            "A process that was reading the input was killed, perhaps for lack of memory. Free some, "
            "or read in one process with LOKY_MAX_CPU_COUNT=1."
        ) from error
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def _safe_path() -> Iterator[None]:
    """Keep new Pythons from importing from the current folder. loky's `env` misses its resource trackers."""
    before = os.environ.get(_SAFE_PATH)
    os.environ[_SAFE_PATH] = "1"
    try:
        yield
    finally:
        del os.environ[_SAFE_PATH]
        if before is not None:
            os.environ[_SAFE_PATH] = before


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    gc.set_threshold(200_000)  # decoding makes millions of containers, and no cycles


@contextmanager
def _cluster_workers(address: str) -> Iterator[TaskPool]:
    """Use a Dask cluster, whose scheduler gives a dead worker's tasks to the others, three times at most."""
    with dask.connect(address) as client, warnings.catch_warnings():
        from distributed import KilledWorker

        warnings.filterwarnings("ignore", "Sending large graph")
        newcomer = f"--cluster {address}: a worker that joined later"
        submit = partial(client.get_executor(pure=False).submit, _on_release, newcomer, dask.release())
        try:
            count = sum(client.nthreads().values()) or 1
            yield TaskPool(submit, count, partial(dask.require_workers, address, client))
        except KilledWorker as error:
            raise InputError(
                f"--cluster {address}: workers keep dying while they read. Give each 1 GB of memory or "
                f"more, and swaycheck {dask.release()}."
            ) from error
        except ImportError as error:
            dask.require_release(newcomer, error, dask.release())
        except dask.lost_errors() as error:
            raise dask.scheduler_lost(address) from error


def _on_release(machine: str, ours: str, function: Callable[[T], R], task: T) -> R:
    """Run a task after checking the worker's release, as it may have joined since the first check."""
    dask.require_release(machine, dask.release(), ours)
    return function(task)
