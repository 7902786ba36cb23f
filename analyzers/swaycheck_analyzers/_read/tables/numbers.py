"""The number in a table's cell, with its currency sign, percent sign or accountant's brackets."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

from swaycheck_analyzers._base.numbers import is_ambiguous, plain_signs, proven_mark, read_number

_DECORATED = re.compile(
    r"([+-]?) ?[$€£¥₽₹]? ?([+-]?)([\d.,][\d.,' ]{0,40}?)([eE][+-]?\d{1,3})? ?([%$€£¥₽₹]?)(-?)"
)


def decimal_marks(values: Iterable[object]) -> set[str]:
    """Return the decimal marks that these cells prove to be in use. `1,234` proves nothing."""
    marks = set()
    for value in values:
        if isinstance(value, str) and ("," in value or "." in value) and (match := _match(value)):
            marks.add(proven_mark(match[3].strip()))
    return {mark for mark in marks if mark}


def as_number(value: object, mark: str | None = None) -> float:
    """Return a cell's number; `80%` is 0.8.

    Args:
        value: the cell.
        mark: the decimal mark, which settles `1,234` and `1.234`. None if it is not known.

    Raises:
        ValueError: with the rest of a sentence that starts with the cell.
    """
    number = math.nan
    if isinstance(value, str):
        number = _parse(value, mark)
    elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        number = float(Decimal(value))
    if not math.isfinite(number):
        raise ValueError("is not a number. Write a plain number, or leave the cell empty")
    return number


class AmbiguousNumberError(ValueError):
    """A number that could be read in two ways."""


def _parse(text: str, mark: str | None) -> float:
    match = _match(text)
    if match is None:
        return math.nan
    digits = match[3].strip()
    if mark is None and "," in digits and is_ambiguous(digits) and re.search("[$£¥]", text):
        mark = "."  # where these are spent, a comma groups thousands
    if mark is None and is_ambiguous(digits):
        whole = re.sub("[.,]", "", digits)
        decimal = digits.replace(",", ".")
        raise AmbiguousNumberError(
            f"could be {decimal} or {whole}. Write it as {decimal}0 or as {whole}, and others like it too"
        )
    number = read_number(digits + (match[4] or ""), mark=mark or ".")
    signs = match[1] + match[2] + match[6]
    if number is None or len(signs) > 1:
        return math.nan
    number = number.scaleb(-2 if match[5] == "%" else 0)
    return float(-number if signs == "-" else number)


def _match(text: str) -> re.Match[str] | None:
    if len(text) > 80:
        return None
    text = plain_signs(text).replace("–", "-").replace("’", "'").strip().removeprefix("'")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]  # as accountants write a loss
    return _DECORATED.fullmatch(text)
