"""Numbers as people write them: digit groups, decimal marks, signs, any script's digits, and words.

Units and percent signs are left to the caller. So is `1,200` or `1.200`, the one spelling that can be read
in two ways: the caller says which decimal mark it has evidence for, or how large the number can be.
"""

import math
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

# A pattern for the digits of one number in running text, without its sign. It has no groups.
# Written for speed: `re` skips ahead to a plain set of characters, and `(?:x|)` costs less than `(?:x)?`.
DIGITS = (
    r"[\d.](?:(?<=\d)(?:\d*+(?![.,'’e]| \d)"  # 12
    r"|(?<!0)\d{0,2}(?:[ '’]\d{3}(?!\d)){1,12}(?:[.,]\d+)?(?![.,]?\d)"  # 1 200 000
    r"|\d*(?:[.,]\d+)*(?:e[-+]?\d{1,2}\b|))"  # 1,200.5
    r"|(?<![\w.]\.)\d+)"  # .5
)
_IN_TEXT = re.compile(DIGITS)
_ITEM = re.compile(r"\d+(?:[.,]\d+)?")
_PARTS = re.compile(r"([-+]?)([\d.,' ]{1,41})([eE][-+]?\d{1,3})?")
# Groups of two digits are Indian: 12,00,000.
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' ])(?:\d{2,3}\1)*\d{3}")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DIGIT = re.compile(r"\d")

_UP_TO_NINETEEN = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_SMALL = _UP_TO_NINETEEN.split()
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
ENGLISH_WORDS = {word: value for value, word in enumerate(_SMALL)} | {
    word: 10 * value for value, word in enumerate(_TENS, start=2)
}
_OTHER_WORDS = {
    word: value
    for words in (
        "ноль один два три четыре пять шесть семь восемь девять десять",
        "零 一 二 三 四 五 六 七 八 九 十",
    )
    for value, word in enumerate(words.split())
} | {"пяти": 5, "десяти": 10, "两": 2}
_WORD_VALUES = ENGLISH_WORDS | _OTHER_WORDS
_ENGLISH = (
    rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_SMALL[1:10])})\b)?|{'|'.join(reversed(_SMALL))})"
    r"(?: hundred\b)?"
)
# A pattern for a number in lower-case words: English ones, or Russian and Chinese ones up to ten.
WORDS = rf"(?=[{''.join(sorted({word[0] for word in _WORD_VALUES}))}])(?:{_ENGLISH}|{'|'.join(_OTHER_WORDS)})"
_SPELLED = re.compile(WORDS)
_ENGLISH_IN_TEXT = re.compile(rf"\b(?a:{_ENGLISH})\b", re.IGNORECASE)


class WrittenNumber(NamedTuple):
    """A number in a text, without its sign. `text[start:end]` is how it is written."""

    value: Decimal
    start: int
    end: int


def plain_signs(text: str) -> str:
    """Return the text with one form for each space, minus sign and mark, and no full-width digits."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).replace("−", "-").replace("٫", ".").replace("٬", ",")


def read_number(written: str, *, mark: str = ".", at_most: float = math.inf) -> Decimal | None:
    """Return the number that a text consists of, or None. Its exponent tells how precisely it was written.

    Args:
        written: digits with any sign, group marks, decimal mark and exponent; or lower-case number words.
        mark: the decimal mark to assume in `1,200` and `1.200`. Other spellings show their own.
        at_most: a limit that the number is known to keep. `3,125` out of 5 is not 3125.
    """
    parts = _PARTS.fullmatch(_in_ascii(written))
    if parts is None:
        return Decimal(_value_of_words(written)) if _SPELLED.fullmatch(written) else None
    sign, digits, exponent = parts.groups("")
    plain = _without_groups(digits, mark) or _without_groups(digits, "." if mark == "," else ",")
    if plain is None:
        return None
    if at_most < float(plain) and _EITHER_WAY.fullmatch(digits):
        plain = digits.replace(",", ".")
    return Decimal(f"{sign}{plain}{exponent}")


def is_ambiguous(digits: str) -> bool:
    """Return whether the one mark in these digits could be a decimal mark or a group mark."""
    return _EITHER_WAY.fullmatch(_in_ascii(digits)) is not None


def proven_mark(digits: str) -> str | None:
    """Return the only decimal mark with which these digits make sense, or None."""
    possible = [mark for mark in ".," if _without_groups(_in_ascii(digits), mark)]
    return possible[0] if len(possible) == 1 else None


def find_numbers(text: str, *, at_most: float = math.inf) -> Iterator[WrittenNumber]:
    """Yield each number that a text writes in digits. A list or a date, such as `1.2.2024`, gives several.

    Args:
        text: any text.
        at_most: as for `read_number`.
    """
    for run in _IN_TEXT.finditer(text):
        is_one = read_number(run[0]) is not None
        for found in [run] if is_one else _ITEM.finditer(text, *run.span()):
            if (value := read_number(found[0], at_most=at_most)) is not None:
                yield WrittenNumber(value, *found.span())


def words_as_digits(text: str) -> str:
    """Return the text with its English number words replaced by digits."""
    return _ENGLISH_IN_TEXT.sub(lambda found: str(_value_of_words(found[0].lower())), text)


def _value_of_words(spelled: str) -> int:
    words = spelled.replace("-", " ").split()
    value = sum(_WORD_VALUES.get(word, 0) for word in words)
    return 100 * value if words[-1] == "hundred" else value


def _in_ascii(written: str) -> str:
    if written.isascii():
        return written
    return _DIGIT.sub(lambda digit: str(int(digit[0])), plain_signs(written)).replace("’", "'")


def _without_groups(digits: str, mark: str) -> str | None:
    """Return the digits as Python writes them, or None if they make no sense with this decimal mark."""
    whole, _, fraction = digits.partition(mark)
    if fraction and not fraction.isdecimal():
        return None
    if whole.isdecimal() or (not whole and fraction):
        return f"{whole}.{fraction}"
    grouped = _GROUPED.fullmatch(whole)
    return f"{whole.replace(grouped[1], '')}.{fraction}" if grouped else None
