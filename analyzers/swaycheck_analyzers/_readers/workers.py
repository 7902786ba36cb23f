"""Where tasks run: in this process, on this machine's cores, or on a Dask cluster."""

import gc
import itertools
import multiprocessing
import signal
import sys
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from swaycheck_analyzers._problems import InputError
from swaycheck_analyzers._readers.cluster import connect
from swaycheck_analyzers._readers.files.sources import Source

T = TypeVar("T")
R = TypeVar("R")
# Each costs about 80 MB, and soon the one process that gathers their results cannot keep up.
MAX_LOCAL_WORKERS = 4
TASKS_WORTH_WORKERS = 5  # starting them takes as long as about two tasks


@dataclass(frozen=True, slots=True)
class Workers:
    """With no executor, this process does the work."""

    executor: Executor | None = None
    count: int = 1
    see_files: bool = True

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        """Yield results in order. Unlike `Executor.map`, this holds only a few tasks at a time."""
        if self.executor is None:
            yield from map(function, tasks)
            return
        running: deque[Future[R]] = deque()
        try:
            for task in tasks:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    running.append(self.executor.submit(function, task))
                if len(running) > 2 * self.count:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenExecutor as error:
            raise InputError(
                "A process that was reading the input was killed, perhaps for lack of memory. Free some, "
                "or read in one process with LOKY_MAX_CPU_COUNT=1."
            ) from error


def peek(tasks: Iterator[T]) -> tuple[list[T], Iterator[T]]:
    """Return enough of the first tasks to tell whether they are worth workers, and all the tasks."""
    first = list(itertools.islice(tasks, TASKS_WORTH_WORKERS))
    return first, itertools.chain(iter(first), tasks)


def choose_workers(
    sources: list[Source], *, cluster: str | None, is_large: bool
) -> AbstractContextManager[Workers]:
    """Return the workers that should read these files."""
    if cluster:
        return _cluster_workers(cluster, [str(source.path.resolve()) for source in sources])
    return _local_workers() if is_large else nullcontext(Workers())


@contextmanager
def progress_bar(sources: list[Source], *, wanted: bool) -> Iterator[Callable[[int], object]]:
    """Give a function to call with each number of bytes read."""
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
def _local_workers() -> Iterator[Workers]:
    """Start a process for each core."""
    # multiprocessing would import the user's script in each worker, and run it again if it has no guard.
    import loky

    count = min(loky.cpu_count(), MAX_LOCAL_WORKERS)
    if count == 1 or multiprocessing.current_process().daemon:
        yield Workers()
        return
    executor = loky.ProcessPoolExecutor(count, initializer=_prepare_worker)
    try:
        yield Workers(executor, count)
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def _cluster_workers(address: str, paths: list[str]) -> Iterator[Workers]:
    """Use a Dask cluster, whose scheduler gives a dead worker's tasks to the others."""
    with connect(address) as client:
        from distributed import KilledWorker

        seen: dict[str, Any] = client.run(_fingerprint, paths, on_error="return")
        ours = _fingerprint(paths)
        see_files = all(theirs == ours for theirs in seen.values())
        try:
            yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()) or 1, see_files)
        except KilledWorker as error:
            raise InputError(
                f"--cluster {address}: workers keep dying while they read. Give each 1 GB of memory or more."
            ) from error


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    gc.set_threshold(200_000)  # decoding makes millions of containers, and no cycles


def _fingerprint(paths: list[str]) -> int | None:
    """Sum up the files' sizes and first bytes, to learn whether a worker has the very same files."""
    total = 0
    try:
        for path in map(Path, paths):
            with path.open("rb") as file:
                total = zlib.crc32(b"%d%b" % (path.stat().st_size, file.read(4096)), total)
    except OSError:
        return None
    return total
