"""Numbers as people and spreadsheets write them, in any country."""

import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

_DECORATED = re.compile(
    r"([+-]?) ?[$€£¥₽₹]? ?([+-]?)([\d.,][\d.,' ]{0,40}?)([eE][+-]?\d{1,3})? ?([%$€£¥₽₹]?)(-?)"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,' ])\d{2,3})?(?:(?(1)\1|[.,' ])\d{2,3})*(?<=\d{3})")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_SIGNS = str.maketrans("−–’٫", "--'.")


def decimal_marks(values: Iterable[object]) -> set[str]:
    """Return the decimal marks that these cells prove to be in use. `1,234` proves nothing."""
    marks = set()
    for value in values:
        if isinstance(value, str) and ("," in value or "." in value) and (match := _match(value)):
            digits = match[3].strip()
            readable = [mark for mark in ".," if _plain(digits, mark) is not None]
            if len(readable) == 1:
                marks.add(readable[0])
    return marks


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
    if mark is None and _EITHER_WAY.fullmatch(digits):
        whole = re.sub("[.,]", "", digits)
        decimal = digits.replace(",", ".")
        raise AmbiguousNumberError(
            f"could be {decimal} or {whole}. Write it as {decimal}0 or as {whole}, and others like it too"
        )
    plain = _plain(digits, mark or ".") or _plain(digits, "." if mark == "," else ",")
    signs = match[1] + match[2] + match[6]
    if plain is None or len(signs) > 1:
        return math.nan
    number = Decimal(plain + (match[4] or "")).scaleb(-2 if match[5] == "%" else 0)
    return float(-number if signs == "-" else number)


def _match(text: str) -> re.Match[str] | None:
    if len(text) > 80:
        return None
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS).strip().removeprefix("'")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]  # as accountants write a loss
    return _DECORATED.fullmatch(text)


def _plain(digits: str, mark: str) -> str | None:
    """Return the digits as Python writes them, if they make sense with this decimal mark."""
    whole, _, fraction = digits.partition(mark)
    if fraction and not fraction.isdecimal():
        return None
    if whole.isdecimal() or (not whole and fraction) or _GROUPED.fullmatch(whole):
        return f"{''.join(filter(str.isdecimal, whole))}.{fraction}0"
    return None
