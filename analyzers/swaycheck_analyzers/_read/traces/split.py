"""Split a trace file into pieces, looking at as little of it as its format allows."""

import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import zstandard

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files import streams
from swaycheck_analyzers._read.files.detect import Format
from swaycheck_analyzers._read.files.json_text import torn_line
from swaycheck_analyzers._read.files.measure import check_json
from swaycheck_analyzers._read.files.sources import InputSource
from swaycheck_analyzers._read.traces.any_json import split_value
from swaycheck_analyzers._read.traces.decode import TAIL_BYTES, Lines, Piece, SpanRecord

PIECE_BYTES = 8 * limits.MB
_SCAN_BYTES = 2**16
_EDGE_BYTES = 12  # the most that the pattern below looks at
_OBJECT_EDGE = re.compile(rb"\n(?:\{(?=[ \t]{0,8}\r?\n)|\})")


def pieces_of(source: InputSource, notices: list[Notice]) -> Iterator[Piece]:
    """Yield a file's pieces in order; the same ones every time."""
    source.check_expansion()
    match source.format:
        case Format.TRACE_LINES:
            for lines in _line_ranges(source) if source.plain else streamed_lines(source, notices):
                yield from _split_one_line(lines)
        case Format.TRACE_DOCUMENT:
            yield from _document(source.name, source.read(notices))
        case Format.CONSOLE:
            yield from _printed_objects(source, notices)
        case _:
            yield from _messages(source, notices)


def _line_ranges(source: InputSource) -> Iterator[Lines]:
    path, start = str(source.path.resolve()), 0
    try:
        with source.path.open("rb") as file:
            while start < source.size:
                end = _line_end(source, file, start + PIECE_BYTES)
                if end - start > limits.MAX_LINE_BYTES:
                    last = file.seek(start) + file.read(PIECE_BYTES).rfind(b"\n") + 1
                    if end - last > limits.MAX_LINE_BYTES + 1:
                        raise limits.line_too_long(f"{source.name}, near byte {last:,}")
                tail = file.seek(max(start, end - TAIL_BYTES))
                yield Lines(
                    name=source.name,
                    size=end - start,
                    is_last=end == source.size,
                    path=path,
                    offset=start,
                    tail_crc=zlib.crc32(file.read(end - tail)),
                )
                start = end
    except OSError as error:
        raise streams.unreadable(source.name, error) from error


def _line_end(source: InputSource, file: BinaryIO, start: int) -> int:
    """Return where the line at `start` ends; or the file, if little would be left or the line is too long."""
    for position in range(start, source.size, _SCAN_BYTES):
        if position - start > limits.MAX_LINE_BYTES:
            break
        file.seek(position)
        if found := file.read(_SCAN_BYTES).find(b"\n") + 1:
            # Blank lines after a torn one must not hide that it is the last.
            return position + found if position + found + 16 < source.size else source.size
    return source.size


def streamed_lines(source: InputSource, notices: list[Notice]) -> Iterator[Lines]:
    """Yield a file's lines, a piece's worth at a time, with their bytes."""
    whole: list[bytes | memoryview] = []  # ends at a line's end
    rest: list[bytes | memoryview] = []  # the unfinished line after it
    whole_bytes = rest_bytes = lines_before = 0
    for chunk in source.chunks(notices):
        if whole_bytes >= PIECE_BYTES:
            data, whole, whole_bytes = b"".join(whole), [], 0
            yield Lines(name=source.name, size=len(data), is_last=False, data=data, lines_before=lines_before)
            lines_before += data.count(b"\n")
        end = chunk.rfind(b"\n") + 1
        if rest_bytes + (chunk.find(b"\n") if end else len(chunk)) > limits.MAX_LINE_BYTES:
            line = lines_before + b"".join(whole).count(b"\n") + 1
            raise limits.line_too_long(f"{source.name}, line {line}")
        if end:
            whole += [*rest, memoryview(chunk)[:end]]
            whole_bytes, rest, rest_bytes = whole_bytes + rest_bytes + end, [], 0
        rest.append(chunk[end:])
        rest_bytes += len(chunk) - end
    data = b"".join(whole + rest)
    yield Lines(name=source.name, size=len(data), is_last=True, data=data, lines_before=lines_before)


def _split_one_line(lines: Lines) -> Iterator[Piece]:
    """Split a large file that is one long line, as an API's answer is. Other lines stay whole."""
    is_whole_file = lines.is_last and not lines.offset and not lines.lines_before
    if is_whole_file and lines.size > 2 * PIECE_BYTES and b"\n" not in (data := lines.read()).rstrip():
        yield from _document(lines.name, data)
    else:
        yield lines


def _document(name: str, data: bytes) -> Iterator[SpanRecord]:
    if len(data) <= PIECE_BYTES:
        yield SpanRecord(name, data, line=1)
        return
    check_json(name, data)
    for number, part in enumerate(split_value(data), 1):
        yield SpanRecord(name, data, line=1) if part is data else SpanRecord(f"{name}, item {number}", part)


def _printed_objects(source: InputSource, notices: list[Notice]) -> Iterator[SpanRecord]:
    """Find indented objects among whatever else a program printed: only their own braces are not indented."""
    pending, line = bytearray(b"\n"), 0  # `line` is the one that `pending` starts in
    start, scanned = None, 0
    for chunk in source.chunks(notices):
        pending += chunk if b"\n" in chunk else chunk.replace(b"\r", b"\n")
        counted = 0
        for edge in _OBJECT_EDGE.finditer(pending, scanned):
            scanned = edge.end()
            if edge[0] == b"\n{":
                if start is not None and b'"context": {' in pending[start:scanned]:
                    torn = line + pending.count(b"\n", counted, start)
                    notices.append(torn_line(f"{source.name}, line {torn}"))
                start = scanned - 1
            elif start is not None:
                line, counted = line + pending.count(b"\n", counted, start), start
                if b'"trace_id"' in (data := bytes(pending[start:scanned])):
                    yield SpanRecord(source.name, data, line=line)
                start = None
        kept = max(scanned, len(pending) - _EDGE_BYTES) if start is None else start
        line += pending.count(b"\n", counted, kept)
        scanned = max(scanned, len(pending) - _EDGE_BYTES) - kept
        del pending[:kept]
        start = None if start is None else 0
        if len(pending) > limits.MAX_LINE_BYTES:
            raise limits.line_too_long(f"{source.name}, line {line}")
    if start is not None:
        notices.append(torn_line(f"{source.name}, line {line}"))


def _messages(source: InputSource, notices: list[Notice]) -> Iterator[SpanRecord]:
    """Cut the Collector's file at its length prefixes, or a bare request between its batches."""
    is_prefixed = source.format is Format.LENGTH_PREFIXED
    pending, number = bytearray(), 1
    for chunk in source.chunks(notices):
        pending += chunk
        while len(pending) >= 4:
            place = f"{source.name}, message {number}"
            size = 4 + int.from_bytes(pending[:4]) if is_prefixed else _batch_size(place, pending)
            if size > limits.MAX_LINE_BYTES:
                raise limits.line_too_long(place)
            if size > len(pending):
                break
            is_unwritten = is_prefixed and size == 4 and not pending[:64].strip(b"\0")  # after a crash
            if is_unwritten:
                notices.append(torn_line(place))
                return
            yield _message(place, bytes(pending[4 if is_prefixed else 0 : size]))
            del pending[:size]
            number += 1
    if pending.strip():
        notices.append(torn_line(f"{source.name}, message {number}"))


def _batch_size(place: str, data: bytearray) -> int:
    """Return the size of the field that `data` starts with: a tag, a varint, and that many bytes."""
    if data[0] != 0x0A:
        raise InputError(f"{place}: the protobuf is damaged here. Export it again.")
    size = 0
    for index, byte in enumerate(data[1:7]):
        size |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return 2 + index + size
    return len(data) + 1 + size


def _message(place: str, data: bytes) -> SpanRecord:
    if data.startswith(streams.ZSTD_MAGIC):  # the Collector compresses each message on its own
        try:
            data = streams.unzstd(place, data)
        except (zstandard.ZstdError, EOFError) as error:
            raise InputError(f"{place}: its compressed data is damaged. Copy the file again.") from error
    if is_json := data.startswith(b"{"):
        check_json(place, data)
    return SpanRecord(place, data, is_protobuf=not is_json)
