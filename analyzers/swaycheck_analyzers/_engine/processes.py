"""Worker processes on this machine, as their parent sees them."""

import contextlib
import itertools
import os
import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from swaycheck._contract.secrets import remember_environment
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.stored import write_whole
from swaycheck_analyzers._engine.attempt import Inspection
from swaycheck_analyzers._engine.jobs import LOG_FILE, Job, Reply, Setup, read_reply, write_reply
from swaycheck_analyzers._engine.output import RunOutput, remember_credentials
from swaycheck_analyzers._engine.warden import kill_group
from swaycheck_analyzers._engine.worker import EXIT_SECONDS

_MIN_IMPORT_SECONDS = 300
_LIBRARIES_PER_MESSAGE = 300


@contextlib.contextmanager
def _deadline(seconds: float, expire: Callable[[], None]) -> Iterator[None]:
    timer = threading.Timer(seconds, expire)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


class _Worker:
    """The pipes to one worker process."""

    def __init__(
        self,
        requests: IO[bytes],
        replies: IO[bytes],
        output: IO[bytes],
        process: subprocess.Popen[bytes] | None,
    ):
        self._requests, self._replies, self._process = requests, replies, process
        self.output, self.late, self.is_forked = RunOutput(output), False, process is None
        try:
            self._pid: int | None = pickle.load(replies)
        except EOFError:
            self._pid = None
            self.close()
            raise

    def ask(self, request: object, timeout: float) -> tuple[Any, list[str]] | None:
        """Return the worker's answer, or None if it died or ran out of time."""
        try:
            with _deadline(timeout, self._expire):
                pickle.dump(pickle.dumps(request), self._requests)
                self._requests.flush()
                answer: tuple[Any, list[str]] = pickle.load(self._replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.kill()  # what it started must not run on
            return None
        return answer

    def _expire(self) -> None:
        self.late = True
        self.kill()

    def kill(self) -> None:
        if self._pid is not None:
            kill_group(self._pid)

    def close(self) -> None:
        """Wait for its exit handlers, so that none of them runs during the next job."""
        with contextlib.suppress(OSError):
            self._requests.close()
        with _deadline(EXIT_SECONDS, self.kill):
            self._replies.read()
        self._pid = None
        self._replies.close()
        if self._process is not None:
            self._process.wait()


class LocalWorkers:
    """Runs each job in a process of its own. Safe to use from many threads.

    On Linux the process is forked from a template that has the libraries loaded. Elsewhere, and where a
    library starts a thread as it loads, it is a new interpreter. With no isolation, processes are reused.
    """

    def __init__(self, setup: Setup, *, writes_bytecode: bool = True) -> None:
        self.setup = setup
        remember_environment()
        self._python = [sys.executable, "-P", "-u", *([] if writes_bytecode else ["-B"])]
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._closed = False
        self._preloaded: set[str] = set()
        self._import_environment: dict[str, str] = {}
        self._control: socket.socket | None = None
        self._template: subprocess.Popen[bytes] | None = None
        if setup.isolation == "fork" and sys.platform == "linux":
            self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                self._template = self._start(subprocess.DEVNULL, theirs.fileno())

    def inspect(self) -> Inspection:
        """Import the user's code in a worker, raising InputError if that fails."""
        seconds = max(self.setup.timeout, _MIN_IMPORT_SECONDS)
        result, worker = self._ask(None, None, seconds)
        if isinstance(result, Inspection):
            return result
        if isinstance(result, InputError):
            raise result
        how = f"took over {seconds:g} s" if worker and worker.late else "ended its process"
        raise InputError(
            f"importing {', '.join(self.setup.targets)} {how}. Move the work that the module does "
            'as it loads under `if __name__ == "__main__":`.'
        )

    def attempt(self, job: Job, folder: Path) -> None:
        """Make one attempt, leaving its trace, log and reply in `folder`."""
        remember_credentials(job.kwargs)
        error, worker = self._ask(job, folder.resolve(), self.setup.timeout)
        if isinstance(error, OSError):
            raise error
        if worker is None or self._closed or read_reply(folder) is not None:
            return
        if worker.is_forked and not self._tell_template([]):
            return  # it was ended with the template, through no fault of the agent
        if worker.late:
            limit = self.setup.timeout
            reply = Reply(status="late", error=f"no answer within the time-out of {limit:g} s", seconds=limit)
        else:
            reply = Reply(status="failed", error="the agent's process ended before it answered")
        write_reply(folder, reply)

    def require_shared(self, folder: Path) -> None:
        """Do nothing, as these workers see every folder that their parent does."""

    def close(self) -> None:
        """End every process, busy ones at once."""
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.close()
        if self._template is not None and self._control is not None:
            self._template.terminate()  # its warden, which ends once nothing below it is left
            self._template.wait()
            self._control.close()

    def _ask(self, job: Job | None, folder: Path | None, timeout: float) -> tuple[Any, _Worker | None]:
        with self._lock:
            if self._closed:
                return None, None
            worker = self._idle.pop() if self._idle else None
        worker = worker or self._new_worker()
        with self._lock:
            self._busy.add(worker)
            if self._closed:
                worker.kill()
        answer = worker.ask((self.setup, job, folder), timeout)
        result, libraries = answer or (None, [])
        if isinstance(result, Inspection):
            self._import_environment = result.environment
            remember_credentials(result.environment)
        self._preload(libraries)
        worker_is_free = self.setup.isolation == "none" and answer is not None and not worker.late
        if not worker_is_free:
            worker.close()
        log = worker.output.take()
        with self._lock:
            self._busy.discard(worker)
            if worker_is_free:
                self._idle.append(worker)
        if folder and log:
            write_whole(folder / LOG_FILE, log)
        return result, worker

    def _preload(self, libraries: list[str]) -> None:
        """Have the template load what a worker had to, so that later ones start with it."""
        with self._lock:
            fresh = [name for name in libraries if name not in self._preloaded]
            self._preloaded.update(fresh)
        names = iter(fresh)
        while batch := list(itertools.islice(names, _LIBRARIES_PER_MESSAGE)):
            self._tell_template(batch)

    def _tell_template(self, libraries: list[str]) -> bool:
        """Return whether there is a template to take the message."""
        with contextlib.suppress(OSError):
            return bool(
                self._control and self._control.send(pickle.dumps((self._import_environment, libraries)))
            )
        return False

    def _new_worker(self) -> _Worker:
        if self._control is not None:
            with contextlib.suppress(EOFError):  # the template has gone, or declined to fork
                return self._fork(self._control)
        process = self._start(subprocess.PIPE)
        assert process.stdin is not None
        assert process.stdout is not None
        assert process.stderr is not None
        return _Worker(process.stdin, process.stdout, process.stderr, process)

    def _fork(self, control: socket.socket) -> _Worker:
        with contextlib.ExitStack() as theirs:
            ours, sent = [], []
            for is_input in (True, False, False):  # requests, replies and output
                reading, writing = os.pipe()
                ours.append(os.fdopen(writing, "wb") if is_input else os.fdopen(reading, "rb"))
                sent.append(reading if is_input else writing)
                theirs.callback(os.close, sent[-1])
            with contextlib.suppress(OSError):
                socket.send_fds(control, [b"fork"], sent)
        return _Worker(ours[0], ours[1], ours[2], None)

    def _start(self, streams: int, *sockets: int) -> subprocess.Popen[bytes]:
        module = f"{__package__}.worker"
        return subprocess.Popen(
            [*self._python, "-m", module, self.setup.code_folder, *map(str, (os.getpid(), *sockets))],
            stdin=streams,
            stdout=streams,
            stderr=streams,
            pass_fds=sockets,
            start_new_session=True,  # Ctrl-C is the parent's to handle
            env={**os.environ, "SWAYCHECK_DIR": ""},  # nothing is traced outside a job
        )
