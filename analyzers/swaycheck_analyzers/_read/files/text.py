"""Text as people save it: in any encoding, with any line ends, perhaps still inside a code fence."""

import re
from itertools import islice

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files.detect import ARCHIVE_FORMATS, Format, guess_encoding
from swaycheck_analyzers._read.files.sources import Location, open_source

_FROM_NON_ASCII = re.compile(rb"[\x80-\xff][^\r\n]*+[\r\n]?")
_SAMPLE_LINES = 100
_SAMPLE_LEAD_BYTES = 80
_OPENING_FENCE = re.compile(r"\s*+```[\w+-]*[ \t]*(?=\n)")


def read_text(location: Location, notices: list[Notice] | None = None) -> str:
    """Return a small file's text, with its line numbers kept. A guessed encoding adds to `notices`."""
    source = open_source(location)
    if source.format in {Format.BINARY, Format.WORKBOOK, Format.PARQUET, *ARCHIVE_FORMATS}:
        raise InputError(f"{source.name}: this is not a text file. Save it as plain text in UTF-8.")
    notices = [] if notices is None else notices
    return decode_text(source.name, source.read(notices, limits.MAX_TEXT_BYTES), notices)


def decode_text(name: str, data: bytes, notices: list[Notice]) -> str:
    """Return text whose lines end in a line feed. Bytes that are not UTF-8 add to `notices`."""
    text = _decode(name, data, notices).replace("\r\n", "\n").replace("\r", "\n")
    # Files joined with `cat` keep their byte-order marks, and DOS ends a file with Ctrl-Z.
    text = text.replace("\n\ufeff", "\n").removeprefix("\ufeff").removesuffix("\x1a")
    fence = _OPENING_FENCE.match(text)
    if fence and text.rstrip().endswith("\n```"):
        return "\n" * fence[0].count("\n") + text[fence.end() :].rstrip().removesuffix("```")
    return text


def _decode(name: str, data: bytes, notices: list[Notice]) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    sample = _non_ascii_lines(data)
    encoding = guess_encoding(sample)
    text = data.decode(encoding, "replace")
    if not encoding.startswith("utf-8"):
        word = re.search(r"\w{0,12}[^\x00-\x7f]\w{0,12}", sample.decode(encoding, "replace"))
        outcome = f"It was read as {encoding}, which gives {word[0] if word else ''!r}."
    elif "\ufffd" in text[:-1]:
        outcome = "The stray bytes were replaced."
    else:
        return text.removesuffix("\ufffd")  # a torn file may end inside a character
    notices.append(
        Notice("encoding", f"{name}, line {line} is not UTF-8. {outcome} If that is wrong, save it as UTF-8.")
    )
    return text


def _non_ascii_lines(data: bytes) -> bytes:
    """Return the first lines that show the encoding. chardet scores only the first 16 kB that it is given."""
    return b"".join(
        data[max(0, found.start() - _SAMPLE_LEAD_BYTES) : found.end()].splitlines(keepends=True)[-1]
        for found in islice(_FROM_NON_ASCII.finditer(data), _SAMPLE_LINES)
    )
