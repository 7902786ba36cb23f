"""Text as people save it: in any encoding, with any line ends, perhaps still inside a code fence."""

import codecs
import re

from swaycheck_analyzers._base.errors import InputError, Notice
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files.detect import ARCHIVE_FORMATS, Format
from swaycheck_analyzers._read.files.sources import Location, open_source

_EVERYDAY_LETTERS = {
    "cp1251": rb"[\x85\x96\x97\xa0\xa8\xab\xb8\xb9\xbb\xc0-\xff]",
    "cp949": rb"[\xa1\xb0-\xc8][\xa1-\xfe]",
    "gb18030": rb"[\xa1-\xa3\xb0-\xf7][\xa1-\xfe]",
    "cp932": rb"[\x81-\x9f\xe0-\xea][\x40-\xfc]",
    "cp950": rb"[\xa1-\xc6][\x40-\x7e\xa1-\xfe]",
}
_FOREIGN_WORD = re.compile(rb"[A-Za-z]{0,20}+[\x80-\xff][\x40-\xff]*+")
_OPENING_FENCE = re.compile(r"\s*+```[\w+-]*[ \t]*(?=\n)")


def read_text(location: Location, notices: list[Notice] | None = None) -> str:
    """Return a small file's text, with its line numbers kept. A guessed encoding adds to `notices`."""
    source = open_source(location)
    if source.format in {Format.BINARY, Format.WORKBOOK, Format.PARQUET, *ARCHIVE_FORMATS}:
        raise InputError(f"{source.name}: this is not a text file. Save it as plain text in UTF-8.")
    notices = [] if notices is None else notices
    return decode_text(source.name, source.read(notices, limits.MAX_TEXT_BYTES), notices)


def decode_text(name: str, data: bytes, notices: list[Notice]) -> str:
    """Return UTF-8 or a Windows code page as text whose lines end in a line feed."""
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
    # Not being final, this decoder lets a character be cut in two by the end of a torn file.
    text = codecs.getincrementaldecoder("utf-8")(errors="replace").decode(data)
    damaged = text.count("\ufffd")
    non_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
    if not damaged and non_ascii:
        return text
    if non_ascii > 5 * damaged:
        outcome = "The stray bytes were replaced."
    else:
        code_page = _guess_code_page(data)
        text = data.decode(code_page, errors="replace")
        sample = re.search(r"\w{0,12}[^\x00-\x7f]\w{0,12}", text)
        outcome = f"It was read as {code_page}, which gives {sample[0] if sample else ''!r}."
    notices.append(
        Notice("encoding", f"{name}, line {line} is not UTF-8. {outcome} If that is wrong, save it as UTF-8.")
    )
    return text


def _guess_code_page(data: bytes) -> str:
    first = re.search(rb"[\x80-\xff]", data)
    start = max(0, first.start() - 20) if first else 0
    sample = b" ".join(_FOREIGN_WORD.findall(data, start, start + limits.MB))
    # Western text has an accent here and there. Other scripts have long runs of such bytes.
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample)))
    if 3 * in_runs < len(re.findall(rb"[\x80-\xff]", sample)):
        return "cp1252"
    # A statistical detector errs on a few words, so first ask which script's everyday letters fit.
    for code_page, letters in _EVERYDAY_LETTERS.items():
        if re.fullmatch(rb"(?:[\x00-\x7f]|%b)*+" % letters, sample):
            return code_page

    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=[*_EVERYDAY_LETTERS, "cp1252"]).best()
    return best.encoding if best else "cp1252"
