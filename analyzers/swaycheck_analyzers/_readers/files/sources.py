"""Turn what the user named (files, folders, globs, standard input, URLs) into files of a known format."""

import difflib
import functools
import glob
import os
import re
import shutil
import stat
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

import msgspec

from swaycheck_analyzers._problems import InputError, Notice
from swaycheck_analyzers._readers import limits
from swaycheck_analyzers._readers.files import streams
from swaycheck_analyzers._readers.files.detect import HEAD_BYTES, TRACE_FORMATS, Format, detect

Location = str | os.PathLike[str]
_URL = re.compile("https?://", re.IGNORECASE)
_UNSEARCHED = frozenset({"__pycache__", "__MACOSX", "node_modules", "site-packages"})


class _Copy:
    """A private file for what can be read only once. It goes when nothing refers to it."""

    def __init__(self, name: str, fill: Callable[[IO[bytes]], object]) -> None:
        try:
            handle, path = tempfile.mkstemp(prefix="swaycheck-")
            self.path = Path(path)
            weakref.finalize(self, self.path.unlink, missing_ok=True)
            with os.fdopen(handle, "wb") as file:
                fill(file)
        except OSError as error:
            raise InputError(
                f"{name}: cannot keep a temporary copy ({error.strerror}). Point TMPDIR at a disk with room."
            ) from error


@dataclass(frozen=True, slots=True)
class Source:
    """One file to read."""

    name: str
    path: Path
    size: int  # when it was first seen: a live trace file may grow
    format: Format
    plain: bool
    listed: bool = False  # met in a folder or by a glob, so it may be no input at all
    copy: _Copy | None = field(default=None, compare=False)

    @property
    def holds_traces(self) -> bool:
        """Whether it holds spans, and not a table."""
        return self.format in TRACE_FORMATS

    def chunks(self, notices: list[Notice]) -> Iterator[bytes]:
        """Yield the content in pieces."""
        return streams.chunks(self.name, self.path, notices)

    def read(self, notices: list[Notice], limit: int | None = None) -> bytes:
        """Return the whole content, or refuse it as too large."""
        limit = limit or limits.MAX_WHOLE_BYTES
        if self.plain and self.size > limit:
            raise limits.too_large(self.name, limit)
        parts, size, line = [], 0, 0
        for part in self.chunks(notices):
            parts.append(part)
            size += len(part)
            line = len(part) - part.rfind(b"\n") if b"\n" in part else line + len(part)
            if size > limit:
                raise limits.too_large(self.name, limit)
            if line > limits.MAX_LINE_BYTES:
                raise limits.line_too_long(self.name)
        return b"".join(parts)


def find_sources(locations: Iterable[Location], notices: list[Notice] | None = None) -> list[Source]:
    """Return each file once. Where a folder or a glob has traces, its other files are left out."""
    found: dict[Path, Source] = {}
    for location in locations:
        for source in _expand(os.fspath(location), [] if notices is None else notices):
            found.setdefault(source.path.resolve(), source)
    return list(found.values())


def holds_traces(location: Location) -> bool:
    """Whether an input is, or contains, traces. It can still be read afterwards, even from a pipe."""
    return _URL.match(os.fspath(location)) is not None or any(
        source.holds_traces for source in find_sources([location])
    )


def open_source(location: Location) -> Source:
    """Return the source for one file, or for standard input as `-`."""
    name = os.fspath(location)
    if name == "-":
        return _standard_input(sys.stdin)
    try:
        path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises for an unknown user)
        status = path.stat()
        if stat.S_ISFIFO(status.st_mode):
            return _pipe(name, status.st_ino)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise _missing(name) from None
    except OSError as error:
        raise streams.unreadable(name, error) from error
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a device"
        raise InputError(f"{name}: this is {kind}. Name a file.")
    return _examine(name, path)


def _expand(name: str, notices: list[Notice]) -> list[Source]:
    if _URL.match(name):
        return [_from_jaeger(name)]
    if not name:
        raise InputError("An input's name is empty. Name a file, a folder, or - for standard input.")
    path = os.path.expanduser(name)  # noqa: PTH111
    # Unlike Path's, these two answer False for a name that is too long.
    if name != "-" and os.path.isdir(path):  # noqa: PTH112
        return _listed(name, _files_in(Path(path)), notices)
    if re.search(r"[*?[]", name) and not os.path.lexists(path):
        matches = map(Path, sorted(glob.glob(path, recursive=True)))  # noqa: PTH207 (absolute patterns)
        return _listed(name, [file for match in matches for file in _files_in(match)], notices)
    return [open_source(name)]


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.is_file() else []
    if (path / "manifest.json").is_file() and (path / "traces").is_dir():
        return _files_in(path / "traces")
    if (path / ".swaycheck" / "traces").is_dir():
        return _files_in(path / ".swaycheck" / "traces")
    try:
        entries = sorted(path.iterdir())
    except OSError as error:
        raise streams.unreadable(str(path), error) from error
    return [
        file
        for entry in entries
        # Excel's lock files start with ~$. A linked folder could lead in a circle.
        if not entry.name.startswith((".", "~$")) and entry.name not in _UNSEARCHED
        if not (entry.is_symlink() and entry.is_dir())
        for file in _files_in(entry)
    ]


def _listed(name: str, paths: list[Path], notices: list[Notice]) -> list[Source]:
    if not paths:
        raise InputError(f"{name}: no files are there. Check the path, and that the agent has run.")
    sources = []
    for path in paths:
        try:
            sources.append(replace(_examine(str(path), path), listed=True))
        except InputError as error:
            if len(paths) == 1:
                raise
            notices.append(Notice("skipped_file", f"{error} It was left out."))
    return [source for source in sources if source.holds_traces] or sources


def _examine(name: str, path: Path, copy: _Copy | None = None) -> Source:
    head = b""
    for part in streams.chunks(name, path, []):
        head += part
        if len(head) >= HEAD_BYTES:
            break
    with path.open("rb") as file:
        plain = streams.is_plain(file.read(8))
    return Source(name, path, path.stat().st_size, detect(head[:HEAD_BYTES]), plain, copy=copy)


@functools.lru_cache(maxsize=1)
def _standard_input(stream: IO[str] | None) -> Source:
    name = "standard input"
    if stream is None or stream.isatty():
        raise InputError(f"{name}: nothing is piped in. Pipe a file in, or name it in place of -.")
    buffer = getattr(stream, "buffer", None)
    copy = _Copy(
        name, lambda file: shutil.copyfileobj(buffer, file) if buffer else file.write(stream.read().encode())
    )
    return _examine(name, copy.path, copy)


@functools.lru_cache(maxsize=16)
def _pipe(name: str, _inode: int) -> Source:
    with Path(name).open("rb") as pipe:
        copy = _Copy(name, lambda file: shutil.copyfileobj(pipe, file))
    return _examine(name, copy.path, copy)


def _from_jaeger(url: str) -> Source:
    from swaycheck_analyzers._readers.files import jaeger_api

    name = jaeger_api.shown(url)
    lines = (msgspec.json.encode(trace) + b"\n" for trace in jaeger_api.fetch_traces(url))
    copy = _Copy(name, lambda file: file.writelines(lines))
    return Source(name, copy.path, copy.path.stat().st_size, Format.TRACE_LINES, plain=True, copy=copy)


def _missing(name: str) -> InputError:
    if re.match(r"(?:[\w.-]{2,}|\[[\da-f:]+\]):\d{2,5}(?:[/?]|$)", name):
        return InputError(f"{name}: no such file or folder. To read from Jaeger, write http://{name}")
    path = Path(name)
    try:
        similar = difflib.get_close_matches(
            path.name, [entry.name for entry in path.parent.iterdir()], 1, 0.8
        )
    except (OSError, ValueError):
        similar = []
    fix = f"Did you mean {path.with_name(similar[0])}?" if similar else "Check the path."
    return InputError(f"{name}: no such file or folder. {fix}")
