"""A file's content as a stream of bytes, with compression and UTF-16 undone."""

import codecs
import importlib
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, BinaryIO

import zstandard

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read import limits

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
START_BYTES = 10  # enough to tell any compression
_COMPRESSION = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<zstd>\x28\xb5\x2f\xfd)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<lzma>\xfd7zXZ\0)"
)
_CHUNK_BYTES = limits.MB
# zstd's decompressor has no cap on its output, and turns this many bytes into at most 32 MB.
_ZSTD_INPUT_BYTES = 1024


def is_plain(start: bytes) -> bool:
    """Return whether a file that starts so has neither compression nor a UTF-8 byte-order mark."""
    return not (_COMPRESSION.match(start) or start.startswith(codecs.BOM_UTF8))


def chunks(name: str, path: Path, notices: list[Notice], encoding: str | None = None) -> Iterator[bytes]:
    """Yield the content in pieces, converted to UTF-8 if its `encoding` is given.

    A compressed file that was cut short gives what it has, and adds to `notices`.
    """
    try:
        with path.open("rb") as file:
            yield from _as_utf8(_decompressed(name, file), encoding)
    except EOFError:
        message = f"{name} is cut short. What comes before the cut was read."
        notices.append(Notice("torn_file", message))
    except OSError as error:
        raise unreadable(name, error) from error


def unreadable(name: str, error: OSError) -> InputError:
    """Return the error for a file that the system will not open."""
    return InputError(f"{name}: cannot read it ({error.strerror}). Check the path and its permissions.")


def unzstd(name: str, data: bytes) -> bytes:
    """Decompress one message."""
    parts = bytearray()
    for part in zstd_chunks(io.BytesIO(data)):
        parts += part
        limits.check_expansion(name, len(data), len(parts))
        if len(parts) > limits.MAX_LINE_BYTES:
            raise limits.line_too_long(name)
    return bytes(parts)


def _decompressed(name: str, file: BinaryIO) -> Iterator[bytes]:
    compression = _COMPRESSION.match(file.read(START_BYTES))
    file.seek(0)
    if compression is None:
        yield from plain_chunks(file)
        return
    parts = zstd_chunks(file) if compression["zstd"] else _standard_chunks(str(compression.lastgroup), file)
    expanded = 0
    stretch = (0, 0)  # the bytes read and made before the filler that is being read, if any
    try:
        for part in parts:
            expanded += len(part)
            limits.check_expansion(name, file.tell(), expanded)
            # A large honest start must not pay for filler after it.
            stored, grown = file.tell() - stretch[0], expanded - stretch[1]
            limits.check_expansion(name, stored, grown)
            if grown < stored * limits.MAX_EXPANSION:
                stretch = (file.tell(), expanded)
            yield part
    except (EOFError, InputError):
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise InputError(
            f"{name}: cannot decompress it ({error}). If it is damaged, copy it again."
        ) from error


def _standard_chunks(module: str, file: BinaryIO) -> Iterator[bytes]:
    # Imported only now, as Python can be built without bz2 and lzma.
    with importlib.import_module(module).open(file) as unpacked:
        # read() would throw away what it had gathered when it meets a cut.
        while part := unpacked.read1(_CHUNK_BYTES):
            yield part


def plain_chunks(file: IO[bytes]) -> Iterator[bytes]:
    """Return an open file's bytes in pieces."""
    return iter(lambda: file.read(_CHUNK_BYTES), b"")


def zstd_chunks(file: IO[bytes]) -> Iterator[bytes]:
    """Yield decompressed content, with no limit. Raises EOFError if it is cut short."""
    # Frame by frame, because the library's stream reader passes over a cut in silence.
    decompressor = zstandard.ZstdDecompressor()
    frame, pending = None, b""
    while data := pending or file.read(_ZSTD_INPUT_BYTES):
        frame = frame or decompressor.decompressobj()
        part = frame.decompress(data)
        yield from (part[at : at + _CHUNK_BYTES] for at in range(0, len(part), _CHUNK_BYTES))
        frame, pending = (None, frame.unused_data) if frame.eof else (frame, b"")
    if frame is not None:
        raise EOFError


def _as_utf8(parts: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    if encoding:
        yield from (text.encode() for text in codecs.iterdecode(parts, encoding, errors="replace"))
    else:
        yield next(parts, b"").removeprefix(codecs.BOM_UTF8)
        yield from parts
