"""Append spans to private local files: one write each and no buffer, so that a killed process loses none."""

import os
import time
from _thread import RLock
from contextlib import suppress
from pathlib import Path

from swaycheck._contract.spoiling import spoil
from swaycheck._record.guard import warn_once
from swaycheck._record.locks import set_lock
from swaycheck._record.quota import Quota

MAX_FILE_BYTES = 64 * 1024 * 1024
_MAX_OPEN_FOLDERS = 16
_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND | getattr(os, "O_BINARY", 0)


class TraceFolder:
    """This process's file in one folder. It is locked against pruning while open, and replaced when full."""

    def __init__(self, path: str, max_bytes: int | None) -> None:
        self._path = Path(path)
        self._quota = Quota(self._path, max_bytes) if max_bytes else None
        # Both are small, so that the open files and the unused bookings of many workers leave room.
        self._file_bytes = min(MAX_FILE_BYTES, max_bytes // 128) if max_bytes else MAX_FILE_BYTES
        self._booking_bytes = self._file_bytes // 16
        # Re-entrant, because the garbage collector can end an abandoned stream's span in mid-write.
        # It is not `threading`'s, which gevent replaces with one that hangs between real threads.
        self._lock = RLock()
        self._is_booking = False
        self._descriptor: int | None = None
        self._file = self._path
        self._size = 0
        self._booked = 0  # the size to which the file may grow

    def append(self, line: bytes, *, starts_run: bool = False) -> bool:
        """Write a line. False means that the size limit leaves no room for it."""
        with self._lock:
            try:
                descriptor = self._descriptor
                if descriptor is None or self._size + len(line) > self._booked:
                    descriptor = self._make_room(len(line), starts_run=starts_run)
                    if descriptor is None:
                        return False
                written = os.write(descriptor, line)
                while written < len(line):
                    written += os.write(descriptor, line[written:])
                self._size += written
            except OSError as error:
                self._recover(error)
        return True

    def note_unwritten(self, start_ns: int, *, labelled: bool) -> None:
        """Say in the folder's mark, and once in the log, that a run found no room."""
        with self._lock, suppress(OSError):
            if self._quota:
                self._quota.note_unwritten(start_ns, labelled=labelled)
        warn_once(
            "full",
            f"{self._path} is at its size limit and nothing more in it may be deleted, so new runs are not "
            "written. Move its files elsewhere, or raise SWAYCHECK_MAX_MB.",
        )

    def check(self) -> None:
        """Move to a new file if ours was deleted, or if a daemonising host closed its descriptor."""
        with self._lock:
            if self._descriptor is None:
                return
            try:
                opened = os.fstat(self._descriptor)
                if not opened.st_nlink:
                    self.close()
                elif not os.path.samestat(opened, self._file.stat()):
                    self._descriptor = None
            except OSError:
                self._descriptor = None

    def close(self) -> None:
        with self._lock, suppress(OSError):
            descriptor, self._descriptor = self._descriptor, None
            if descriptor is not None:
                os.close(descriptor)

    def leave_to_parent(self) -> None:
        """Let go of the file in a forked child, which would otherwise keep it locked."""
        self._lock, self._is_booking, self._size = RLock(), False, 0
        self.check()
        self.close()

    def _make_room(self, size: int, *, starts_run: bool) -> int | None:
        """Return the descriptor of a file that may grow by `size`, or None if the folder may not."""
        if self._size >= self._file_bytes:
            self.close()
        if not self._path.is_dir():
            self.close()
            self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Prompts should not reach a repository because someone ran `git add .`.
            (self._path / ".gitignore").write_text("*\n")
        quota = self._quota
        # A process that has written little books little, as it may be about to exit.
        size += 0 if quota and quota.is_full else min(self._size, self._booking_bytes)
        if quota and not self._is_booking and not self._book(quota, size, starts_run=starts_run):
            self.close()
            return None
        if self._descriptor is None:
            seconds, micros = divmod((quota and quota.stamp_us) or time.time_ns() // 1000, 10**6)
            stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(seconds))
            self._file = self._path / f"spans-{stamp}{micros:06}-{os.getpid()}-{os.urandom(4).hex()}.jsonl"
            self._descriptor, self._size = os.open(self._file, _FLAGS, 0o600), 0
            set_lock(self._descriptor, held=True)
        self._booked = self._size + size
        return self._descriptor

    def _book(self, quota: Quota, size: int, *, starts_run: bool) -> bool:
        self._is_booking = True
        try:
            is_granted = quota.book(size, starts_run=starts_run)
        except TimeoutError:  # a stopped process must neither hold up the agent for good nor cost it a span
            return True
        finally:
            self._is_booking = False
        if quota.has_pruned:
            warn_once(
                "pruned",
                f"{self._path} is at its size limit, so its oldest unlabelled runs are being deleted. "
                "Raise SWAYCHECK_MAX_MB to keep more.",
            )
        return is_granted

    def _recover(self, error: OSError) -> None:
        spoil(self._path)
        if self._descriptor is not None:
            try:
                os.ftruncate(self._descriptor, self._size)  # half a line would spoil the next one too
            except OSError:
                self.close()
        warn_once(
            f"write {self._path}",
            f"cannot write traces to {self._path} ({error.strerror}). The agent goes on, but spans are "
            "being lost. Free some space, or set SWAYCHECK_DIR to a folder that can be written.",
        )


_folders: dict[tuple[str, int | None], TraceFolder] = {}


def open_folder(path: str, max_bytes: int | None) -> TraceFolder:
    """Return this process's writer for a folder, after checking that its file is still there."""
    folder = _folders.get((path, max_bytes))
    if folder is None:
        for key in list(_folders)[: -_MAX_OPEN_FOLDERS + 1]:
            if (oldest := _folders.pop(key, None)) is not None:
                oldest.close()
        folder = _folders.setdefault((path, max_bytes), TraceFolder(path, max_bytes))
    folder.check()
    return folder


def _after_fork() -> None:
    for folder in _folders.values():
        folder.leave_to_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
