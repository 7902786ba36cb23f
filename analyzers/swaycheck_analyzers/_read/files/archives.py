"""Unpack zip and tar archives into private temporary folders, which also hold copies of pipes and URLs."""

import errno
import io
import shutil
import stat
import tarfile
import tempfile
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files import streams
from swaycheck_analyzers._read.files.detect import Format

_existing: "weakref.WeakValueDictionary[Path, TemporaryFolder]" = weakref.WeakValueDictionary()
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_ZIP_ZSTD = 93  # a method that Inspect uses, and zipfile lacks before Python 3.14
_ZIP_ENCRYPTED = 1  # a bit of a member's flags


class TemporaryFolder:
    """A folder that stands in for the input called `name`, and is removed when nothing refers to it."""

    def __init__(self, name: str, archive: Path | None = None) -> None:
        self.name = name
        self.archive = archive  # that it was unpacked from
        try:
            self.path = Path(tempfile.mkdtemp(prefix="swaycheck-"))
        except OSError as error:
            raise no_room(name, error) from error
        self.remove = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        _existing[self.path] = self

    def as_named(self, text: str) -> str:
        """Return text with the input's name in place of this folder's path."""
        return text.replace(str(self.path), self.name)


def folder_holding(path: Path) -> TemporaryFolder | None:
    """Return the temporary folder that a path is or lies in, if any."""
    return next(filter(None, map(_existing.get, (path, *path.parents))), None) if _existing else None


def no_room(name: str, error: OSError) -> InputError:
    """Return the error for an input that could not be copied."""
    return InputError(
        f"{name}: cannot keep a temporary copy ({error.strerror}). Point TMPDIR at a disk with room."
    )


def unpack(name: str, path: Path, kind: Format, notices: list[Notice]) -> TemporaryFolder:
    """Return a folder with the archive's regular files. Damage is refused, as it may hide whole files."""
    if kind is Format.OTHER_ARCHIVE:
        raise InputError(f"{name}: of archives, only zip and tar are read. Unpack it and give the folder.")
    unpacker = _Unpacker(name, path, notices)
    try:
        with _damage_refused(name):
            (_unpack_zip if kind is Format.ZIP else _unpack_tar)(path, unpacker)
    except BaseException:
        unpacker.folder.remove()
        raise
    return unpacker.folder


class _Unpacker:
    """Writes members under the folder, and nowhere else, within the limits."""

    def __init__(self, name: str, path: Path, notices: list[Notice]) -> None:
        self.name = name
        self.folder = TemporaryFolder(name, path)
        self._stored_bytes = path.stat().st_size
        self._notices = notices
        self._members: dict[Path, str] = {}
        self._bytes = 0

    def check(self, members: int, size: int) -> None:
        if members > limits.MAX_ARCHIVE_MEMBERS:
            raise InputError(
                f"{self.name}: it has more members than the limit of {limits.MAX_ARCHIVE_MEMBERS:,}. "
                "Unpack it and give the folder."
            )
        limits.check_expansion(self.name, self._stored_bytes, size)

    def skip(self, member: str) -> None:
        message = f"{self.name}/{member} is a link or a device, and was left out."
        self._notices.append(Notice("skipped_file", message))

    def add(self, member: str, size: int, content: Iterator[bytes]) -> None:
        # Windows' own tools have written backslashes. A part such as `..` could lead out of the folder.
        parts = [part for part in member.replace("\\", "/").split("/") if part not in {"", ".", ".."}]
        if not parts or "__MACOSX" in parts or parts[-1].startswith(("._", ".DS_Store")):
            return
        self.check(len(self._members), self._bytes + size)
        target = self.folder.path.joinpath(*parts)
        if len(parts) > limits.MAX_NESTING or not target.is_relative_to(self.folder.path):
            raise self._bad_name(member)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            # A member that was added again replaces the earlier one. Any other clash would lose a file.
            with target.open("wb" if self._members.get(target) == member else "xb") as file:
                self._members[target] = member
                file.writelines(self._chunks(member, content))
        except OSError as error:
            is_full = error.errno in {errno.ENOSPC, errno.EDQUOT}
            raise (no_room(self.name, error) if is_full else self._bad_name(member)) from error

    def _chunks(self, member: str, content: Iterator[bytes]) -> Iterator[bytes]:
        with _damage_refused(f"{self.name}/{member}"):
            for part in content:
                self._bytes += len(part)  # a header may understate it
                self.check(len(self._members), self._bytes)
                yield part

    def _bad_name(self, member: str) -> InputError:
        return InputError(
            f"{self.name}/{member[:200]}: this name is too long, is no file's name here, or clashes with "
            "another in the archive. Rename it, or unpack the archive and give the folder."
        )


@contextmanager
def _damage_refused(place: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zipfile and tarfile pass on whatever a decompressor or a decoder raises
        raise InputError(f"{place}: the archive is damaged or cut short. Copy it again.") from error


def _unpack_zip(path: Path, unpacker: _Unpacker) -> None:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
        unpacker.check(len(members), sum(member.file_size for member in members))
        for member in members:
            place = f"{unpacker.name}/{member.filename}"
            read = streams.zstd_chunks if member.compress_type == _ZIP_ZSTD else streams.plain_chunks
            if member.compress_type == _ZIP_ZSTD:  # zipfile is to hand it over as it is
                member.compress_type, member.file_size = zipfile.ZIP_STORED, member.compress_size
                del member.CRC  # which is that of the decompressed content
            if member.flag_bits & _ZIP_ENCRYPTED or member.compress_type not in _ZIP_METHODS:
                cause = "has a password" if member.flag_bits & _ZIP_ENCRYPTED else "has a rare compression"
                raise InputError(f"{place}: it {cause}. Unpack the archive and give the folder.")
            if stat.S_ISLNK(member.external_attr >> 16):
                unpacker.skip(member.filename)
                continue
            with _damage_refused(place), archive.open(member) as content:
                unpacker.add(member.filename, member.file_size, read(content))


def _unpack_tar(path: Path, unpacker: _Unpacker) -> None:
    cuts: list[Notice] = []
    chunks = streams.chunks(unpacker.name, path, cuts)
    with tarfile.open(fileobj=_ChunkFile(chunks), mode="r|", tarinfo=_StrictHeader) as archive:
        for count, member in enumerate(archive, 1):
            unpacker.check(count, 0)
            if member.isreg() and (content := archive.extractfile(member)):
                unpacker.add(member.name, member.size, streams.plain_chunks(content))
            elif not member.isdir():
                unpacker.skip(member.name)
    for _ in chunks:  # the checksum of compressed data comes last
        pass
    if cuts:
        raise EOFError


class _StrictHeader(tarfile.TarInfo):
    """A tar header that reports damage, which tarfile would take for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise EOFError from error


class _ChunkFile(io.RawIOBase):
    """Chunks as a file, so that a tar archive has the same compressions and limits as any other input."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._current = io.BytesIO()

    def read(self, size: int = -1) -> bytes:
        if data := self._current.read(size):
            return data
        self._current = io.BytesIO(next(self._chunks, b""))
        return self._current.read(size)
