"""Append spans to private local files: one write each and no buffer, so that a killed process loses none."""

import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

from swaycheck._contract.spoiling import spoil
from swaycheck._record.guard import warn_once
from swaycheck._record.settings import DEFAULT_FOLDER

MAX_FILE_BYTES = 64 * 1024 * 1024
_MAX_OPEN_FOLDERS = 16
_OUR_FILE = re.compile(r"spans-\d{8}T\d{6}-\d+-[0-9a-f]{8}\.jsonl")
_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND | getattr(os, "O_BINARY", 0)


class TraceFolder:
    """This process's file in one folder. It is replaced when full, and the oldest go when the folder is."""

    def __init__(self, path: str, max_bytes: int | None) -> None:
        self._path = Path(path)
        self._max_bytes = max_bytes
        self._file_bytes = MAX_FILE_BYTES if max_bytes is None else min(MAX_FILE_BYTES, max_bytes // 8)
        # Re-entrant, because the garbage collector can end an abandoned stream's span in mid-write.
        self._lock = threading.RLock()
        self._descriptor: int | None = None
        self._file = self._path
        self._size = 0
        self._pid = os.getpid()

    def append(self, line: bytes) -> None:
        if self._pid != _pid:
            self._lock = threading.RLock()
            self._pid, self._descriptor = _pid, None
        with self._lock:
            try:
                descriptor = self._descriptor
                if descriptor is None or self._size >= self._file_bytes:
                    descriptor = self._open()
                written = os.write(descriptor, line)
                while written < len(line):
                    written += os.write(descriptor, line[written:])
                self._size += written
            except OSError as error:
                self._recover(error)

    def check(self) -> None:
        """Move to a new file if ours was deleted, or if a daemonising host closed its descriptor."""
        if self._pid != _pid:
            return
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
        if self._pid != _pid:
            return
        with self._lock, suppress(OSError):
            descriptor, self._descriptor = self._descriptor, None
            if descriptor is not None:
                os.close(descriptor)

    def _open(self) -> int:
        self.close()
        if not self._path.is_dir():
            self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if str(self._path).endswith(os.sep + DEFAULT_FOLDER):
                # Prompts should not reach a repository because someone ran `git add .`.
                (self._path.parent / ".gitignore").write_text("*\n")
        if self._max_bytes is not None:
            self._prune(self._max_bytes - self._file_bytes)
        stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime())
        self._file = self._path / f"spans-{stamp}-{_pid}-{os.urandom(4).hex()}.jsonl"
        self._descriptor, self._size = os.open(self._file, _FLAGS, 0o600), 0
        return self._descriptor

    def _prune(self, room: int) -> None:
        files = []
        for file in self._path.iterdir():
            if _OUR_FILE.fullmatch(file.name):
                with suppress(OSError):  # another process may be pruning too
                    status = file.stat()
                    files.append((status.st_mtime_ns, status.st_size, file))
        for _, size, file in sorted(files, reverse=True):
            room -= size
            if room < 0:
                with suppress(OSError):
                    file.unlink()
                warn_once(
                    "pruned",
                    f"{self._path} is at its size limit, so its oldest traces are being deleted. "
                    "Raise SWAYCHECK_MAX_MB to keep more.",
                )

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
_pid = os.getpid()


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


def _note_fork() -> None:
    global _pid  # noqa: PLW0603
    _pid = os.getpid()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
