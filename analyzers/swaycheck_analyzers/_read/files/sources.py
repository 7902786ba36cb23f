"""Turn what the user named (files, folders, archives, globs, pipes, URLs) into files of a known format."""

import functools
import glob
import hashlib
import os
import re
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import nearest
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files import streams
from swaycheck_analyzers._read.files.archives import TemporaryFolder, folder_holding, no_room, unpack
from swaycheck_analyzers._read.files.detect import (
    ARCHIVE_FORMATS,
    HEAD_BYTES,
    TRACE_FORMATS,
    Format,
    detect,
    guess_encoding,
)

Location = str | os.PathLike[str]
_URL = re.compile("https?://", re.IGNORECASE)
_FILES_SHOWN = 20
_ENCODING_SAMPLE_BYTES = 4096
_NO_LOSS = TRACE_FORMATS | {Format.EMPTY}
_TABLE_SUFFIXES = frozenset(
    {".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", ".json", ".jsonl", ".ndjson"}
    | {".xls", ".xlsb", ".ods", ".numbers", ".feather", ".arrow"}  # which are not read
)
_UNSEARCHED = frozenset({"__pycache__", "__MACOSX", "node_modules", "site-packages"})


@dataclass(frozen=True, slots=True)
class InputSource:
    """One file to read."""

    name: str
    path: Path
    size: int  # when it was first seen: a live trace file may grow
    format: Format
    plain: bool  # neither compressed nor in UTF-16, so that it can be read at any offset
    listed: bool = False  # met in a folder or by a glob, so it may be no input at all
    folder: TemporaryFolder | None = field(default=None, compare=False)  # kept for as long as this is
    encoding: str | None = None  # UTF-16 or UTF-32, which `chunks` converts to UTF-8

    @property
    def holds_traces(self) -> bool:
        """Return whether it holds spans, and not a table."""
        return self.format in TRACE_FORMATS

    @property
    def local_file(self) -> Path | None:
        """Return the user's own file: the archive for a member, and None for a pipe or a URL."""
        path = self.folder.archive if self.folder else self.path
        return None if path is None or folder_holding(path) else path

    @property
    def may_be_table(self) -> bool:
        """Return whether its name or its format is a table's."""
        suffixes = map(str.lower, self.path.suffixes)
        return self.format in {Format.PARQUET, Format.JSON} or not _TABLE_SUFFIXES.isdisjoint(suffixes)

    def digest(self) -> bytes:
        """Return a hash of the content, which is the same however that is compressed."""
        hashed = hashlib.sha256()
        for part in self.chunks([]):
            hashed.update(part)
        return hashed.digest()

    def chunks(self, notices: list[Notice]) -> Iterator[bytes]:
        """Yield the content in pieces."""
        return streams.chunks(self.name, self.path, notices, self.encoding)

    def read(self, notices: list[Notice], limit: int | None = None) -> bytes:
        """Return the whole content, or refuse it as too large."""
        self.check_size(limit)
        return b"".join(self.chunks(notices))

    def check_size(self, limit: int | None = None) -> None:
        """Refuse content that is too large to read whole, without holding any of it."""
        limits.check_whole(self.name, self.size if self.plain else 0, limit)
        if self.plain and self.size <= limits.MAX_LINE_BYTES:
            return
        size = line = 0
        for part in self.chunks([]):
            size += len(part)
            limits.check_whole(self.name, size, limit)
            end = part.find(b"\n")
            line += len(part) if end < 0 else end
            if line > limits.MAX_LINE_BYTES:
                raise limits.line_too_long(self.name)
            if end >= 0:
                line = len(part) - part.rfind(b"\n") - 1

    def check_expansion(self) -> None:
        """Refuse a file that starts to decompress without end, before its filler is parsed."""
        size = 0
        for part in () if self.plain else self.chunks([]):
            if (size := size + len(part)) > 2 * limits.FREE_EXPANSION_BYTES:
                break


def as_inputs(given: Any) -> list[Any]:
    """Return one input, or several, as a list."""
    # A DataFrame iterates too, over its column names.
    is_one = isinstance(given, str | os.PathLike) or hasattr(given, "columns")
    return list(given) if isinstance(given, Iterable) and not is_one else [given]


def find_sources(
    locations: Iterable[Location],
    notices: list[Notice] | None = None,
    *,
    beside_traces: list[InputSource] | None = None,
) -> list[InputSource]:
    """Return each file once.

    Where a folder, archive or glob has traces, its other files are left out, and added to `beside_traces`.
    """
    notices = [] if notices is None else notices
    search = _InputFinder(notices)
    found: dict[Path, InputSource] = {}
    for location in locations:
        for source in search.expand(os.fspath(location)):
            found.setdefault(source.path.resolve(), source)
    if unread := [source for source in search.beside_traces if source.path.resolve() not in found]:
        names = file_list([source.name for source in unread])
        notices.append(
            Notice(
                "skipped_file", f"Not read, as they lie beside traces and hold none: {names}.", tolerated=True
            )
        )
        if beside_traces is not None:
            beside_traces += unread
    return list(found.values())


def file_list(names: list[str]) -> str:
    """Return file names joined for a message: each once and in full, up to a screenful."""
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _FILES_SHOWN:,} more" if names[_FILES_SHOWN:] else ""
    return ", ".join(names[:_FILES_SHOWN]) + more


def open_source(location: Location) -> InputSource:
    """Return the source for one file, for an archive's only file, or for standard input as `-`."""
    source = open_file(os.fspath(location))
    if source.format not in ARCHIVE_FORMATS:
        return source
    folder = unpack(source.name, source.path, source.format, [])
    files = _files_in(folder.path)
    if len(files) != 1:
        raise InputError(f"{source.name}: it holds {len(files):,} files, but one is needed here. Unpack it.")
    return _examine(files[0])


@contextmanager
def archives_as_folders(inputs: list[Any], notices: list[Notice]) -> Iterator[list[Any]]:
    """Yield the inputs with each archive replaced by its unpacked folder, which lasts for the block.

    This is for callers that look at a folder before they read it. Errors still name the archive.
    """
    folders: dict[Path, TemporaryFolder] = {}

    def replaced(given: Any) -> Any:
        name = os.fspath(given) if isinstance(given, str | os.PathLike) else ""
        is_file = name == "-" or os.path.isfile(os.path.expanduser(name))  # noqa: PTH111, PTH113
        if not is_file or (source := open_file(name)).format not in ARCHIVE_FORMATS:
            return given
        if (key := source.path.resolve()) not in folders:
            folders[key] = unpack(source.name, source.path, source.format, notices)
        return _inner_folder(folders[key].path)

    try:
        yield [replaced(given) for given in inputs]
    except InputError as error:
        for folder in folders.values():
            error.args = (folder.as_named(str(error)),)
        raise
    finally:
        for folder in folders.values():
            folder.remove()


def without_password(location: str) -> str:
    """Return an input's name as it may be shown: a URL has no user name or password."""
    return re.sub(r"(?<=://)[^/?#]*@", "", location, count=1)


class _InputFinder:
    """Expands the names of inputs into files, and unpacks each archive once."""

    def __init__(self, notices: list[Notice]) -> None:
        self._notices = notices
        self._unpacked: dict[Path, TemporaryFolder] = {}
        self.beside_traces: list[InputSource] = []

    def expand(self, name: str) -> list[InputSource]:
        if _URL.match(name):
            return [_from_jaeger(name)]
        if not name:
            raise InputError("An input's name is empty. Name a file, a folder, or - for standard input.")
        path = os.path.expanduser(name)  # noqa: PTH111
        # Unlike Path's, these two answer False for a name that is too long.
        if name != "-" and os.path.isdir(path):  # noqa: PTH112
            return self._listed(name, _files_in(Path(path)))
        if re.search(r"[*?[]", name) and not os.path.lexists(path):
            matches = map(Path, sorted(glob.glob(path, recursive=True)))  # noqa: PTH207 (absolute patterns)
            return self._listed(name, [file for match in matches for file in _files_in(match)])
        source = open_file(name)
        return self._members(source) if source.format in ARCHIVE_FORMATS else [source]

    def _members(self, archive: InputSource) -> list[InputSource]:
        if archive.folder and archive.listed:  # each layer would multiply the limit on expansion
            raise InputError(f"{archive.name}: it is an archive inside an archive. Unpack the outer one.")
        if (key := archive.path.resolve()) not in self._unpacked:
            self._unpacked[key] = unpack(archive.name, archive.path, archive.format, self._notices)
        return self._listed(archive.name, _files_in(_inner_folder(self._unpacked[key].path)))

    def _listed(self, name: str, paths: list[Path]) -> list[InputSource]:
        if not paths:
            raise InputError(f"{name}: no files are there. Check the path, and that the agent has run.")
        loose: list[InputSource] = []
        members: list[InputSource] = []
        for path in paths:
            try:
                if path.is_dir():
                    raise InputError(f"{path}: it is a link to a folder. To read it, name it as an input.")
                source = replace(_examine(path), listed=True)
                if source.format in ARCHIVE_FORMATS:
                    members += self._members(source)
                else:
                    loose.append(source)
            except InputError as error:
                if len(paths) == 1:
                    raise
                self._notices.append(Notice("skipped_file", f"{error} It was left out."))
        if traces := [source for source in loose + members if source.holds_traces]:
            self.beside_traces += [one for one in loose + members if one.format not in _NO_LOSS]
            return traces
        # An archive often lies beside what was unpacked from it, and rows have no ids to show a repeat.
        by_name: dict[str, list[InputSource]] = {}
        for source in loose:
            by_name.setdefault(source.path.name, []).append(source)
        self._notices += [
            _shadowed(one, by_name[one.path.name]) for one in members if one.path.name in by_name
        ]
        return loose + [source for source in members if source.path.name not in by_name]


def _shadowed(member: InputSource, namesakes: list[InputSource]) -> Notice:
    """Return the warning for an archive's member that is left out for a file of the same name."""
    content = member.digest()
    if copy := next((source for source in namesakes if source.digest() == content), None):
        return Notice("repeated_runs", f"{member.name} is a copy of {copy.name}, and was counted once.")
    message = (
        f"{member.name} was left out, as another file of that name lies beside its archive. "
        "To read both, name the archive as an input too."
    )
    return Notice("skipped_file", message, tolerated=not member.may_be_table)


def open_file(name: str) -> InputSource:
    """Return the source for a file as it is. A pipe is copied once, so that it can be opened again."""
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
    return _examine(path, name)


def _examine(path: Path, name: str | None = None) -> InputSource:
    folder = folder_holding(path)
    name = name or (folder.as_named(str(path)) if folder else str(path))
    head, encoding = _head(name, path), None
    kind = detect(head)
    # UTF-16 and UTF-32 are full of zero bytes, and must be converted before their format shows.
    if b"\0" in head and kind in {Format.TEXT, Format.BINARY}:
        guess = guess_encoding(head[:_ENCODING_SAMPLE_BYTES])
        if guess.startswith(("utf-16", "utf-32")):
            kind, encoding = detect(_head(name, path, guess)), guess
    with path.open("rb") as file:
        plain = streams.is_plain(file.read(streams.START_BYTES)) and not encoding
    return InputSource(name, path, path.stat().st_size, kind, plain, folder=folder, encoding=encoding)


def _head(name: str, path: Path, encoding: str | None = None) -> bytes:
    head = b""
    for part in streams.chunks(name, path, [], encoding):
        head += part
        if len(head) >= HEAD_BYTES:
            break
    return head[:HEAD_BYTES]


def _copy(name: str, fill: Callable[[IO[bytes]], object]) -> InputSource:
    """Return a source for input that can be read only once, which `fill` copies to a temporary file."""
    folder = TemporaryFolder(name)
    try:
        with (path := folder.path / "copy").open("wb") as file:
            fill(file)
    except OSError as error:
        raise no_room(name, error) from error
    return _examine(path, name)


@functools.lru_cache(maxsize=1)
def _standard_input(stream: IO[str] | None) -> InputSource:
    name = "standard input"
    if stream is None or stream.isatty():
        raise InputError(f"{name}: nothing is piped in. Pipe a file in, or name it in place of -.")
    buffer = getattr(stream, "buffer", None)
    return _copy(
        name, lambda file: shutil.copyfileobj(buffer, file) if buffer else file.write(stream.read().encode())
    )


@functools.lru_cache(maxsize=16)
def _pipe(name: str, _inode: int) -> InputSource:
    with Path(name).open("rb") as pipe:
        return _copy(name, lambda file: shutil.copyfileobj(pipe, file))


def _from_jaeger(url: str) -> InputSource:
    from swaycheck_analyzers._read.files.jaeger_api import fetch_traces

    name = without_password(url)

    def download(file: IO[bytes]) -> None:
        try:
            file.writelines(msgspec.json.encode(trace) + b"\n" for trace in fetch_traces(url))
        except InputError as error:
            raise InputError(f"{name}: {error}") from error

    return replace(_copy(name, download), format=Format.TRACE_LINES)


def _missing(name: str) -> InputError:
    if re.match(r"(?:[\w.-]{2,}|\[[\da-f:]+\]):\d{2,5}(?:[/?]|$)", name):
        return InputError(f"{name}: no such file or folder. To read from Jaeger, write http://{name}")
    path = Path(name)
    try:
        similar = nearest(path.name, [entry.name for entry in path.parent.iterdir()], cutoff=0.8)
    except (OSError, ValueError):
        similar = None
    fix = f"Did you mean {path.with_name(similar)}?" if similar else "Check the path."
    return InputError(f"{name}: no such file or folder. {fix}")


def _inner_folder(path: Path) -> Path:
    """Return the innermost folder that is its parent's only entry, as in an archive of a folder."""
    entries = list(path.iterdir())
    is_wrapper = len(entries) == 1 and entries[0].is_dir() and entries[0].name != ".swaycheck"
    return _inner_folder(entries[0]) if is_wrapper else path


def _files_in(path: Path) -> list[Path]:
    """Return the files at any depth, and links to folders. Of a study or a project, only its traces."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    if (path / "manifest.json").is_file() and (path / "traces").is_dir():
        return _files_in(path / "traces")
    if (path / "_journal" / "start.json").is_file() and (path / "samples").is_dir():  # Inspect's .eval
        return _files_in(path / "samples")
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
        for file in ([entry] if entry.is_symlink() and entry.is_dir() else _files_in(entry))
    ]
