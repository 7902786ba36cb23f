"""Dates and times as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

from swaycheck_analyzers._read.tables.cells import as_text

_NUMERIC_DATE = re.compile(r"(\d{1,4})([./-]) ?(\d{1,2})\2 ?(\d{1,4})(?:[T, ]+(.*))?")
_NAMED_MONTH = re.compile(
    r"(?:[^\W\d]+,? )??(?:(\d{1,2})(?:st|nd|rd|th|er)?[ .-]+(?:de )?([^\W\d]{3,9})"
    r"|([a-z]{3,9})\.? (\d{1,2})(?:st|nd|rd|th)?)[ ,.-]+(?:de )?(\d{4}|\d\d)(?: ?г\.?| года)?(?:[, ]+(.*))?"
)
_IN_CHARACTERS = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일] ?")
_CLOCK = re.compile(r"(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([ap]m)? ?(z|utc|gmt)? ?([+-]\d\d(?::?\d\d)?)?")
# How each month begins in English, German, French, Spanish, Italian, Portuguese and Russian.
_MONTHS = re.compile(
    "(jan|ene|gen|янв)|(f[eé][bv]|фев)|(m[aä]r(?!r)|мар)|(a[pbv]r|апр)|(ma[yig]|ма[йя])|(jun|juin|giu|июн)"
    "|(jul|juil|lug|июл)|(aug|ago|ao[uû]|авг)|(se[pt]|сен)|(o[cktu]t|окт)|(nov|ноя)|(d[eéi][cz]|дек)"
)
_EXCEL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 (a spreadsheet has no time zone)
_UNREADABLE = "is not a date. Write it as 2024-05-31 or 2024-05-31T16:00:00+00:00"


def is_day_first(values: Iterable[object]) -> bool | None:
    """Return whether a column's dates put the day before the month, or None if none shows it."""
    orders = set()
    for value in values:
        match = _NUMERIC_DATE.fullmatch(value.strip()) if isinstance(value, str) else None
        if match and len(match[1]) < 4:
            if int(match[1]) > 12 or match[2] == ".":
                orders.add(True)
            elif int(match[3]) > 12:
                orders.add(False)
    return orders.pop() if len(orders) == 1 else None


def as_time(value: object, day_first: bool | None = None) -> datetime:
    """Return a cell's moment, which has a time zone only if the cell gives one.

    Raises:
        ValueError: with the rest of a sentence that starts with the cell.
    """
    if isinstance(value, datetime):
        return value
    text = (value.isoformat() if isinstance(value, date) else as_text(value) or "")[:80].lower()
    text = _IN_CHARACTERS.sub(r"\1-\2-\3 ", text).rstrip()
    match = _NUMERIC_DATE.fullmatch(text.replace("t", " ", 1) if re.search(r"\dt\d", text) else text)
    if match and len(match[1]) < 4 and day_first is None and int(match[1]) != int(match[3]):
        raise ValueError("could have the day or the month first. Write dates as 2024-05-31")
    try:
        if match:
            first, _, second, third, clock = match.groups()
            if len(first) == 4:
                return _assemble(first, int(second), int(third), clock)
            day, month = (first, second) if day_first else (second, first)
            return _assemble(third, int(month), int(day), clock)
        if (match := _NAMED_MONTH.fullmatch(text)) and (named := _MONTHS.match(match[2] or match[3])):
            return _assemble(match[5], named.lastindex or 0, int(match[1] or match[4]), match[6])
        return _from_count(text)
    except (ValueError, OverflowError):
        raise ValueError(_UNREADABLE) from None


def _assemble(year: str, month: int, day: int, clock: str | None) -> datetime:
    if len(year) == 2:
        year = ("20" if int(year) < 69 else "19") + year  # as POSIX has it
    text = f"{year}-{month:02}-{day:02}"
    if not clock:
        return datetime.fromisoformat(text)
    match = _CLOCK.fullmatch(clock)
    if match is None:
        raise ValueError
    hour = int(match[1]) % 12 + (12 if match[3] == "pm" else 0) if match[3] else int(match[1])
    return datetime.fromisoformat(f"{text}T{hour:02}{match[2]}{match[5] or ('Z' if match[4] else '')}")


def _from_count(text: str) -> datetime:
    """Read a spreadsheet's day number or Unix time. For dates since 1973 their ranges do not meet."""
    if re.fullmatch(r"\d{8}(?:t.+)?", text):
        return datetime.fromisoformat(text.upper())
    count = float(text.replace(",", "."))
    if 20_000 < count < 80_000:
        return _EXCEL_EPOCH + timedelta(seconds=round(count * 86400))
    for per_second in (1, 10**3, 10**6, 10**9):
        if 1e8 < count / per_second < 1e10:
            return datetime.fromtimestamp(count / per_second, UTC)
    raise ValueError
