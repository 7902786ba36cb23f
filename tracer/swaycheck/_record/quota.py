"""Share a folder's size limit among processes, which book what they write in one small locked file."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from swaycheck._contract.losses import LostRuns
from swaycheck._record.locks import set_lock

_USAGE_FILE = ".usage"
_USAGE_BYTES = 256
_WAIT_SECONDS = 5


class FolderUsage(msgspec.Struct):
    """What is known of a folder's size without listing it. If this is lost, the folder is measured again."""

    format: int = 1
    measured: int | None = None  # bytes, when it was last pruned
    booked: int = 0  # bytes since then
    refused: int = 0  # bytes since then
    changed_ns: int = 0  # the folder's modification time when it was last found full
    stamp_us: int = 0  # the time for a new file's name. It only rises, so that names give the files' order.


class Quota:
    """The room in one folder. Its methods raise TimeoutError if another process keeps it locked."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder, self._max_bytes = folder, max_bytes
        # The rest is for runs under way, and for what was booked before a measurement and written after it.
        self._limit = max_bytes - max_bytes // 16
        self._step = max_bytes // 64
        self.stamp_us = 0
        self.is_full = False  # so that no new run is to be written
        self.has_pruned = False

    def book(self, size: int, *, starts_run: bool) -> bool:
        """Return whether `size` more bytes may be written, after pruning if that is due."""
        with self._usage() as usage:
            target = self._limit - 4 * self._step - size
            if target > 0 and self._is_due(usage, size):
                from swaycheck._record.pruning import prune  # few processes ever need it

                usage.measured, freed = prune(self._folder, target)
                usage.booked = usage.refused = 0
                self.has_pruned |= freed > 0
            self.is_full = self._was_full(usage)
            room = (self._limit if starts_run else self._max_bytes) - (usage.measured or 0) - usage.booked
            is_granted = size <= room and not (starts_run and self.is_full)
            if is_granted:
                usage.booked += size
            else:
                usage.refused += size
            self.stamp_us = usage.stamp_us = max(usage.stamp_us + 1, time.time_ns() // 1000)
            usage.changed_ns = self._folder.stat().st_mtime_ns
        return is_granted

    def note_unwritten(self, start_ns: int, *, labelled: bool) -> None:
        """Add a run that found no room to the folder's mark."""
        from swaycheck._record.pruning import note_loss

        with self._usage() as usage:
            was_unchanged = usage.changed_ns == self._folder.stat().st_mtime_ns
            note_loss(self._folder, LostRuns(1, start_ns, start_ns), labelled=labelled)
            if was_unchanged:
                usage.changed_ns = self._folder.stat().st_mtime_ns

    def _was_full(self, usage: FolderUsage) -> bool:
        return (usage.measured or 0) > self._limit - self._step

    def _is_due(self, usage: FolderUsage, size: int) -> bool:
        if usage.measured is None:  # not at once, or a first call would pay for listing the folder
            return usage.booked + size > self._step
        if self._was_full(usage):  # look again once files were moved away, or may have been closed
            return usage.changed_ns != self._folder.stat().st_mtime_ns or usage.refused > self._step
        return usage.measured + usage.booked + size > self._limit

    @contextmanager
    def _usage(self) -> Iterator[FolderUsage]:
        descriptor = os.open(self._folder / _USAGE_FILE, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            deadline = time.monotonic() + _WAIT_SECONDS
            while not set_lock(descriptor, held=True):
                if time.monotonic() > deadline:
                    raise TimeoutError
                time.sleep(0.001)
            try:
                usage = msgspec.json.decode(os.read(descriptor, _USAGE_BYTES), type=FolderUsage)
            except msgspec.MsgspecError:
                usage = FolderUsage()
            yield usage
            os.lseek(descriptor, 0, os.SEEK_SET)
            os.write(descriptor, msgspec.json.encode(usage).ljust(_USAGE_BYTES))
        finally:
            set_lock(descriptor, held=False)  # closing would not do, if a thread has forked meanwhile
            os.close(descriptor)
