"""Send spans over OTLP from a background thread, with the SDK's exporters.

The SDK's batch processor is not used: it drops a burst, sizes batches by count where receivers limit
bytes, and holds up exit for as long as a dead receiver takes to time out.
"""

import atexit
import contextvars
import multiprocessing.util
import os
import queue
import threading
import time
from collections import deque
from contextlib import suppress

from swaycheck._contract import names
from swaycheck._record.exporters import THREAD_NAME, Exporter
from swaycheck._record.guard import warn_once
from swaycheck._record.otlp import FinishedSpan
from swaycheck._record.termination import flush_on_sigterm

EXIT_SECONDS = 1.25
MAX_QUEUE_BYTES = 64 * 1024 * 1024
_MAX_BATCH_BYTES = 2 * 1024 * 1024  # receivers commonly refuse 4 MiB
_MAX_BATCH_SPANS = 2048
_LINGER_SECONDS = 0.5
_FORK_SECONDS = 0.25
_POLL_SECONDS = 0.002


class Sender:
    """A queue bounded in bytes. A run whose spans it drops shows that by its root's span count.

    Neither `wait` nor the sending thread takes a lock that `send` holds, since a signal may interrupt it.
    """

    def __init__(self, endpoint: str, resource: tuple[tuple[str, str], ...]) -> None:
        self._exporter = Exporter(endpoint, resource)
        self._queue: deque[tuple[FinishedSpan, int]] = deque()
        self._queued_bytes = self._done_bytes = 0  # ever; the second counts those sent or given up
        self._lock = threading.RLock()
        self._wake: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._woken_at = -_LINGER_SECONDS
        self.is_stopping = False
        self._exporting = threading.Lock()
        self._export_began = 0.0
        self._is_paused = False
        thread = threading.Thread(target=self._work, name=THREAD_NAME, daemon=True)
        # In an empty context, or a thread started inside a run would record its own requests there.
        contextvars.Context().run(thread.start)

    def send(self, record: FinishedSpan, size: int) -> None:
        is_root = names.ROOT in record.attributes
        with self._lock:
            # Roots get extra room, because they carry the count that reveals a loss.
            if self._queued_bytes - self._done_bytes + size > MAX_QUEUE_BYTES * (1.25 if is_root else 1):
                warn_once("queue", "the OTLP receiver is not keeping up, so some spans are not being sent.")
                return
            self._queue.append((record, size))
            self._queued_bytes += size
        # A lone run leaves at once. A request costs as much as ten spans, so a busy service shares them.
        if is_root and (self.is_stopping or time.monotonic() > self._woken_at + _LINGER_SECONDS):
            self._woken_at = time.monotonic()
            self._wake.put(None)

    def wait(self, deadline: float) -> bool:
        """Return whether the spans queued so far were sent or given up by the monotonic `deadline`."""
        queued = self._queued_bytes
        self._wake.put(None)
        while self._done_bytes < queued and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return self._done_bytes >= queued

    def pause(self) -> None:
        """Let a request under way end, and start no other. A slow or dead receiver is not waited for."""
        patience = self._export_began + _FORK_SECONDS - time.monotonic()
        if self._exporting.acquire(timeout=max(patience, 0)):
            self._is_paused = True

    def resume(self) -> None:
        if self._is_paused:
            self._is_paused = False
            self._exporting.release()

    def _work(self) -> None:
        while True:
            with suppress(queue.Empty):
                self._wake.get(timeout=_LINGER_SECONDS)
            waiting = len(self._queue)
            while waiting:
                batch, size = self._take_batch()
                self._export_began = time.monotonic()
                with self._exporting:
                    self._exporter.export(batch)
                self._done_bytes += size
                waiting = max(waiting - len(batch), 0)

    def _take_batch(self) -> tuple[list[FinishedSpan], int]:
        batch: list[FinishedSpan] = []
        size = 0
        while self._queue and len(batch) < _MAX_BATCH_SPANS:
            if batch and size + self._queue[0][1] > _MAX_BATCH_BYTES:
                break
            record, record_size = self._queue.popleft()
            batch.append(record)
            size += record_size
        return batch, size


_senders: dict[tuple[str, tuple[tuple[str, str], ...]], Sender] = {}
_senders_lock = threading.RLock()
_exit_deadline: float | None = None


def sender_for(endpoint: str, resource: tuple[tuple[str, str], ...]) -> Sender:
    sender = _senders.get((endpoint, resource))
    if sender is None:
        with _senders_lock:
            if (sender := _senders.get((endpoint, resource))) is None:
                sender = _senders[endpoint, resource] = Sender(endpoint, resource)
                # multiprocessing's children leave without running atexit.
                multiprocessing.util.Finalize(None, flush_at_exit, exitpriority=0)
                flush_on_sigterm()
    return sender


def flush(seconds: float) -> bool:
    """Wait until every queued span has been sent or given up. False means that time ran out."""
    deadline = time.monotonic() + seconds
    finished = [sender.wait(deadline) for sender in list(_senders.values())]
    return all(finished)


@atexit.register
def flush_at_exit() -> None:
    global _exit_deadline  # noqa: PLW0603
    _exit_deadline = _exit_deadline or time.monotonic() + EXIT_SECONDS
    _flush_or_warn(_exit_deadline - time.monotonic())


def flush_before_stopping() -> None:
    """Send what is queued, and from now on each run as it ends, since the host may leave at any time."""
    for sender in list(_senders.values()):
        sender.is_stopping = True
    _flush_or_warn(EXIT_SECONDS)


def _flush_or_warn(seconds: float) -> None:
    if not flush(seconds):
        warn_once(
            "export", "left before the OTLP receiver had taken every span; local files are not affected."
        )


def _pause_for_fork() -> None:
    """Pause the senders, since a fork during a gRPC request makes it fail or arrive twice."""
    for sender in list(_senders.values()):
        sender.pause()


def _resume_after_fork() -> None:
    for sender in list(_senders.values()):
        sender.resume()


def _forget_parent() -> None:
    """Drop the senders in a forked child. It lacks their threads, and their queues are the parent's."""
    global _senders_lock  # noqa: PLW0603
    _senders_lock = threading.RLock()
    _inherited.extend(_senders.values())
    _senders.clear()


# Kept alive, since finalising a gRPC channel in a child would disturb the parent's connection.
_inherited: list[Sender] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_pause_for_fork, after_in_parent=_resume_after_fork, after_in_child=_forget_parent
    )
