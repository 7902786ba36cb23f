"""Where a table in a text, such as CSV or Markdown, has the values of one column. It may be inside JSON."""

import functools
import re
from collections.abc import Iterator

_WIDEST_HEADER = 640
_LINE_END = re.compile(rb"\r?\n|(?:\\+r)?(?P<escape>\\+)n")
_LAST_LINE = re.compile(rb"(?s).*(?:\n|\\n)")
_HEADING = r"[\w.#*-]+(?: [\w.#*-]+){0,2}"


def values_below(data: bytes, heading_end: int) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each value below a heading, or nothing if its line heads no table."""
    line_end = _LINE_END.search(data, heading_end, heading_end + _WIDEST_HEADER)
    if line_end is None:
        return
    escape, start = len(line_end["escape"] or b""), max(heading_end - _WIDEST_HEADER, 0)
    string_start = re.compile(rb'(?s).*(?<!\\)\\{%d}"' % max(escape - 1, 0))
    for opening in (_LAST_LINE, string_start) if escape else (_LAST_LINE,):
        if before := opening.match(data, start, heading_end):
            start = before.end()
    for delimiter in (",", ";", "|", "\\" * escape + "t" if escape else "\t"):
        column = data.count(delimiter.encode(), start, heading_end)
        header, row = _patterns(delimiter, escape, column)
        if header.fullmatch(data, start, line_end.start()):
            at = line_end.start()
            while found := row.match(data, at):
                yield found.span("quoted" if found["quoted"] is not None else "bare")
                at = found.end()


@functools.lru_cache(maxsize=64)
def _patterns(delimiter: str, escape: int, column: int) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    """Return those of a header and of a row. `escape` counts the backslashes of an escaped line break."""
    between, quote = re.escape(delimiter), r"\\" * (2 * escape - 1) + '"'
    line_break = rf"(?:\\{{{escape}}}r)?\\{{{escape}}}n" if escape else r"\r?\n"
    character = rf'(?:\\{{{2 * escape}}}|{quote}|\\*[^"\\])' if escape else "."
    bare = rf"(?:(?!{between}|{line_break}){character})*+"
    quoted = rf"(?:{quote}{quote}|(?!{quote}){character})*+"
    cell = f"(?:{quote}{quoted}{quote}|{bare})"
    # Prose has a space after its commas, and only Markdown pads its cells.
    pad, edge = (" *", r"\|?") if delimiter == "|" else ("", "")
    heading = f"{pad}(?:{quote}{_HEADING}{quote}|{_HEADING}){pad}"
    header = f"(?:{between})?{heading}(?:{between}{heading})+{edge}"
    value = f"{pad}(?:{quote}(?P<quoted>{quoted}){quote}|(?P<bare>{bare}))"
    row = f"{line_break}(?:{cell}{between}){{{column}}}{value}(?:{between}{cell}){'*' if column else '+'}"
    return re.compile(header.encode()), re.compile(row.encode())
