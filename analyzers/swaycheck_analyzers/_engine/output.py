"""What runs print. It reaches the command through a pipe, and the disk only when capped and redacted."""

import os
import queue
import re
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import IO, Any

from swaycheck._contract.secrets import holds_known_secret, holds_secret, redact, remember_secret

_KEPT_BYTES = 256 * 1024  # of the start, and as many of the end
_LONGEST_SECRET = 16 * 1024
_END_OF_JOB = b"\0swaycheck: end of job\0"  # short enough to be written and read in one piece
_WAIT_SECONDS = 2
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")  # between a name and its value, it would hide a credential


class RunOutput:
    """Drains one worker's pipe, keeping the start and the end of each job's output."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._jobs: queue.SimpleQueue[tuple[bytes, int, bytes]] = queue.SimpleQueue()
        self._head, self._size, self._tail = b"", 0, b""
        self._thread = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._thread.start()

    def take(self) -> bytes:
        """Return the log of the job that has ended. Unless the worker is reused, close it first."""
        try:
            head, size, tail = self._jobs.get(timeout=_WAIT_SECONDS)
        except queue.Empty:  # a process that we could not end holds the pipe
            head, size, tail = self._head, self._size, self._tail
        if size == len(head) + len(tail):
            return _redacted(head + tail).encode()
        # What is left of a credential that was cut in two would not be recognised.
        start = _redacted(head).rpartition("\n")[0]
        end = "\n".join(_redacted(tail).split("\n")[tail.count(b"\n", 0, _LONGEST_SECRET) + 1 :])
        return f"{start}\n[swaycheck kept only the start and the end of {size:,} bytes]\n{end}".encode()

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), _KEPT_BYTES):
                before, ended, after = chunk.partition(_END_OF_JOB)
                self._add(before)
                if ended:
                    self._end_job()
                    self._add(after)
        self._end_job()

    def _add(self, data: bytes) -> None:
        room = _KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_KEPT_BYTES:]
        self._size += len(data)

    def _end_job(self) -> None:
        self._jobs.put((self._head, self._size, self._tail))
        self._head, self._size, self._tail = b"", 0, b""


def _redacted(data: bytes) -> str:
    return redact(_COLOUR.sub(b"", data).decode(errors="replace"))


def print_to(pipe: int) -> None:
    """Send the output of this worker, and of all that it starts, to its parent."""
    for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
        os.dup2(pipe, descriptor)
        # In place, since a library in the template may already hold the stream.
        stream.write = partial(_write, stream.write)  # type: ignore[method-assign]


def _write(write: Callable[[str], int], text: str) -> int:
    """Remove the keys that only this process knows, such as one that the agent gave to a model's client."""
    write(redact(text) if holds_known_secret(text) else text)
    return len(text)


def end_job(pipe: int) -> None:
    """Tell the parent that further output belongs to this worker's next job."""
    os.write(pipe, _END_OF_JOB)


def remember_credentials(settings: Any, name: str = "") -> None:
    """Learn the credentials among a job's arguments or environment variables, at any depth."""
    if isinstance(settings, dict):
        for key, value in settings.items():
            remember_credentials(value, str(key))
    elif isinstance(settings, list | tuple):
        for value in settings:
            remember_credentials(value, name)
    elif name.lower().endswith("_key") or holds_secret(name, settings):
        remember_secret(settings)
