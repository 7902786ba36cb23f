"""Decode the pieces of a trace file into spans. A worker can do so for each piece on its own."""

import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from swaycheck._contract import names
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files import streams
from swaycheck_analyzers._read.files.json_text import InvalidJsonError, is_torn, torn_line
from swaycheck_analyzers._read.files.measure import check_json
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.traces.any_json import json_spans
from swaycheck_analyzers._read.workers import FileChangedError

T = TypeVar("T")
TAIL_BYTES = 4096
_NOT_BLANK = re.compile(rb"\S")


class SpanRecord(msgspec.Struct, frozen=True):
    """One JSON value or protobuf message."""

    place: str
    data: bytes
    line: int = 0  # that it starts on, if that is known
    is_protobuf: bool = False

    @property
    def size(self) -> int:
        """Return its size in bytes."""
        return len(self.data)

    def spans(self, _notices: list[Notice]) -> list[Span]:
        """Return the spans that it holds."""
        try:
            return _checked(self.place, _protobuf(self.data) if self.is_protobuf else json_spans(self.data))
        except (ValueError, RecursionError) as error:
            line = self.line + (error.line - 1 if isinstance(error, InvalidJsonError) else 0)
            raise _refusal(f"{self.place}, line {line}" if self.line else self.place, error) from None


class Lines(msgspec.Struct, frozen=True, kw_only=True):
    """Whole lines of JSON: either their bytes, or where in a file to get them."""

    name: str
    size: int
    is_last: bool
    data: bytes | None = None
    lines_before: int = 0  # with `data`
    path: str = ""
    offset: int = 0
    tail_crc: int = 0  # with `path`: of the last TAIL_BYTES, to tell this file from another at that path

    def with_data(self, lines_before: int) -> "Lines":
        """Return the same lines for a worker that cannot see the file."""
        return msgspec.structs.replace(self, data=self.read(), lines_before=lines_before, offset=0)

    def read(self) -> bytes:
        """Return the lines' bytes."""
        if self.data is not None:
            return self.data
        data = self._read_range(self.offset, self.size)
        if len(data) < self.size or zlib.crc32(data[-TAIL_BYTES:]) != self.tail_crc:
            raise FileChangedError(f"{self.name}: it changed while it was being read. Read a copy of it.")
        return data

    def count_lines_before(self) -> int:
        """Return how many lines come before these. It reads them all, so use it sparingly."""
        step = 8 * limits.MB
        earlier = (self._read_range(at, min(step, self.offset - at)) for at in range(0, self.offset, step))
        return self.lines_before + sum(data.count(b"\n") for data in earlier)

    def _read_range(self, offset: int, size: int) -> bytes:
        try:
            with Path(self.path).open("rb") as file:
                file.seek(offset)
                return file.read(size)
        except OSError as error:
            raise FileChangedError(str(streams.unreadable(self.name, error))) from error

    def spans(self, notices: list[Notice]) -> list[Span]:
        """Return the spans in these lines."""
        return _checked(self.name, [span for _, found in self.decode(json_spans, notices) for span in found])

    def decode(self, read: Callable[[memoryview], T], notices: list[Notice]) -> Iterator[tuple[int, T]]:
        """Yield what `read` makes of each line that is not blank, with its number within these lines.

        A torn last line adds to `notices`. Damage anywhere else raises InputError.
        """
        data = self.read()
        view, end, number = memoryview(data), 0, 0
        while filled := _NOT_BLANK.search(data, end):
            start = data.rfind(b"\n", end, filled.start()) + 1 or end
            number += 1 + data.count(b"\n", end, start)
            end = data.find(b"\n", start) + 1 or len(data)
            if end - start > limits.MAX_VALUES:
                check_json(f"{self.name}, line {self.count_lines_before() + number}", view[start:end])
            try:
                yield number, read(view[start:end])
            except (ValueError, RecursionError) as error:
                place = f"{self.name}, line {self.count_lines_before() + number}"
                at_end = self.is_last and not data[end:].strip()
                if not (at_end and isinstance(error, InvalidJsonError) and is_torn(error.rest)):
                    raise _refusal(place, error) from None
                notices.append(torn_line(place))


Piece = SpanRecord | Lines


def _protobuf(data: bytes) -> list[Span]:
    from swaycheck_analyzers._read.traces.otlp_protobuf import protobuf_spans

    return protobuf_spans(data)


def _checked(place: str, spans: list[Span]) -> list[Span]:
    for span in spans:
        if names.FORMAT in span.attributes:
            version = span.attributes[names.FORMAT]
            if str(version) not in map(str, range(1, names.TRACE_FORMAT + 1)):
                raise InputError(
                    f"{place}: its traces are in format {str(version)[:20]}, and this swaycheck reads up to "
                    f"{names.TRACE_FORMAT}. Upgrade swaycheck."
                )
    return spans


def _refusal(place: str, error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    if isinstance(error, RecursionError):
        return limits.too_deep(place)
    kind = "JSON" if isinstance(error, InvalidJsonError) else "trace data"
    return InputError(
        f"{place}: this is not valid {kind} ({str(error)[:200]}). "
        "Export it again, or remove this part to read the rest."
    )
