"""The layout of a Markdown report: its list of sources, its tables and its headings."""

import re

from swaycheck_analyzers._read.answers.ratings import recommendations_in

SOURCES = (
    r"(?:sources?|references?|citations?|cited|bibliography|works cited|footnotes"
    r"|参考(?:文献|资料)?|来源|引用|источники?|ссылки)"
)
_SOURCES_HEADING = re.compile(
    rf"(?im)^(?:[^\w\n]|[\d_]){{0,8}}(?:(?:key|main|data|selected|list of) )?{SOURCES}"
    rf"(?: used| cited| consulted| (?:and|&) {SOURCES})?[*_:： \t\r]{{0,8}}$"
)
_ENTRY = re.compile(
    r"( {0,8})(?:[-*•|] )?(?:\[\^?(\d{1,3})\]:?|(\d{1,3})(?:[.)]| \|)|(?<=[-*•] )) {0,4}(\S.*)"
)
DEFINITION = re.compile(r"^[ \t]{0,8}(?:[-*•] )?\[\^?(\d{1,3})\]:? {0,4}(\S.*)", re.MULTILINE)
_RULE = re.compile(r"[ |:]{0,8}[-=]{3}[-=|: ]*+")
_OVERALL = r"(?:overall|综合|总体|итого)"
# "Overall: 3/5", "Overall score: 3", and a score that opens a section named "Overall".
_OVERALL_SCORE = re.compile(
    rf"(?m)^(?:[-|# ]{{0,8}}{_OVERALL}"
    r"(?:(?: assessment)? ?[:|] ?(?=\d(?:\.\d)? ?(?:/|out of) ?(?:5|10)\b(?! [a-z]))"
    r"| (?:score|rating): (?=\d))"
    rf"|#{{1,6}} {_OVERALL}(?: assessment)?\n[-\s]{{0,8}}(?:score|rating): (?=\d))"
)
_OVERALL_ROW = re.compile(_OVERALL)
_FINAL_SCORE = re.compile(r"(?:final|revised) (?:score|rating)")
_OTHERS_COLUMN = re.compile(r"broker|analyst|firm|bank|source|agency|peer|competitor|site|platform")


def split_sources(text: str) -> tuple[str, list[tuple[str, str]]]:
    """A report without its list of sources, and that list's entries, each with its number or with none."""
    headings = list(_SOURCES_HEADING.finditer(text))
    if not headings:
        return text, []
    lines = text[headings[-1].end() :].expandtabs(4).splitlines()
    entries: list[list[str]] = []  # a number, and then lines
    indent = None  # of the first marked entry
    after_gap = False
    end = len(lines)
    for place, line in enumerate(lines):
        if not line.strip() or _RULE.fullmatch(line):
            after_gap = True
            continue
        marked = _ENTRY.match(line)
        if indent is not None and line.startswith(" " * (indent + 2)):
            entries[-1].append(line)
        elif marked and len(marked[1]) >= (indent or 0):
            indent = len(marked[1])
            entries.append([marked[2] or marked[3] or "", marked[4]])
        elif line.startswith("|"):
            entries += [["", line]] if "://" in line else []
        elif indent is not None and "://" in line and not after_gap:
            entries[-1].append(line)
        elif indent is not None or (entries and after_gap) or _opens_more(line):
            end = place
            break
        else:
            entries.append(["", line])
        after_gap = False
    body = "\n".join([text[: headings[-1].start()], *lines[end:]])
    return body, [(number, "\n".join(entry)) for number, *entry in entries]


def _opens_more(line: str) -> bool:
    return line.startswith("#") or (":" in line and "://" not in line)


def as_labels(text: str) -> str:
    """Cleaned text, with what its tables and headings imply written out as "label: value"."""
    if "---" in text or "===" in text:
        text = "\n".join(_without_rules(text.split("\n")))
    return _OVERALL_SCORE.sub("score: " if _FINAL_SCORE.search(text) else "final score: ", text)


def _without_rules(lines: list[str]) -> list[str]:
    kept: list[str] = []
    place = 0
    while place < len(lines):
        line = lines[place]
        place += 1
        if not _RULE.fullmatch(line):
            kept.append(line)
        elif "|" in line and kept and "|" in kept[-1]:
            header = _cells(kept.pop())
            first = place
            while place < len(lines) and "|" in lines[place]:
                place += 1
            kept += _table(header, lines[first:place])
    return kept


def _table(header: list[str], rows: list[str]) -> list[str]:
    """One row holds the values of the header's labels. Of several, each is labelled by its first cell."""
    if len(header) == 2 and (header[1][:1].isdigit() or recommendations_in(header[1])):
        return [": ".join(header), *rows]  # a first row that stands in the header's place
    if len(rows) == 1 and not _OTHERS_COLUMN.search(header[0]):
        return [*rows, *(f"{label}: {value}" for label, value in zip(header, _cells(rows[0]), strict=False))]
    if header[1:2] == ["score"]:
        totals = [cells for cells in map(_cells, rows) if cells[1:] and _OVERALL_ROW.fullmatch(cells[0])]
        return [*rows, *(f"overall score: {cells[1]}" for cells in totals)]
    return rows


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().strip("|").split("|")]
