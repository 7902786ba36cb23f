"""Whether two wordings state complementary shares, and the same numbers otherwise. In any language."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

from swaycheck_analyzers._base.numbers import find_numbers, plain_signs, read_number, words_as_digits

_PERCENT_BEFORE = re.compile(r"(?:百分之|(?<![\d ])%)$")
_PERCENT_AFTER = re.compile(r"\s*(?:%|٪|per ?cent\b|pct\b)", re.IGNORECASE)


class StatedNumber(NamedTuple):
    """A number that a wording states."""

    value: Decimal
    is_percent: bool

    def __str__(self) -> str:
        return f"{self.value.normalize():f}{'%' if self.is_percent else ''}"


class InvalidPairError(ValueError):
    """The wordings differ in more than their framing."""


def normalised(text: str) -> str:
    """Return the text with one form for each character, and English numbers as digits."""
    return words_as_digits(" ".join(plain_signs(text).replace("’", "'").split()))


def numbers_in(text: str) -> list[StatedNumber]:
    """Return the numbers of a normalised text, in order."""
    return [number for number, _, _ in _located(text)]


def replace_numbers(text: str, replacement: Callable[[StatedNumber], str]) -> str:
    """Return a normalised text with each number, and its percent sign, replaced by a word of its own."""
    for number, start, end in reversed(list(_located(text))):
        text = f"{text[:start]} {replacement(number)} {text[end:]}"
    return text


def _located(text: str) -> Iterator[tuple[StatedNumber, int, int]]:
    end = 0
    for value, first, last in find_numbers(text):
        before, after = _PERCENT_BEFORE.search(text, end, first), _PERCENT_AFTER.match(text, last)
        start, end = before.start() if before else first, after.end() if after else last
        if before or after:
            yield StatedNumber(read_number(text[first:last], at_most=100) or value, True), start, end
        else:
            yield StatedNumber(value, False), start, end


def framed_share(positive: str, negative: str) -> Decimal | None:
    """Return the percentage that the positive wording states and the negative one complements.

    Returns None if no share can be recognised.

    Raises:
        InvalidPairError: the numbers differ in any other way.
    """
    ours, theirs = Counter(numbers_in(positive)), Counter(numbers_in(negative))
    only_ours, only_theirs, shared = (
        list((ours - theirs).elements()),
        list((theirs - ours).elements()),
        ours & theirs,
    )
    has_fractions = re.search(r"\b(half|third|quarter|fifth|tenth)s? of\b", f"{positive} {negative}", re.I)
    if not ours or not theirs or has_fractions:
        return None
    shares = []
    for number in list(only_ours):
        for other in only_theirs:
            if (whole := _whole(number, other, shared, f"{positive} {negative}")) is not None:
                shares.append(100 * number.value / whole)
                only_ours.remove(number)
                only_theirs.remove(other)
                break
    if only_ours or only_theirs:
        raise InvalidPairError(_mismatch(only_ours, only_theirs))
    if shares:
        return shares[0]
    return Decimal(50) if StatedNumber(Decimal(50), True) in shared else None


def _whole(
    first: StatedNumber, second: StatedNumber, shared: Counter[StatedNumber], text: str
) -> Decimal | None:
    """Return what two parts add up to, if that is a whole: 100%, 1, or a total that both wordings state."""
    total = first.value + second.value
    if first.is_percent or second.is_percent:
        return total if total == 100 and first.is_percent == second.is_percent else None
    # Where no percent sign shows, a word for it in another language may stand by the numbers.
    unmarked = total in {1, 100} and not any(number.is_percent for number in numbers_in(text))
    return total if unmarked or (total and StatedNumber(total, False) in shared) else None


def _mismatch(ours: list[StatedNumber], theirs: list[StatedNumber]) -> str:
    our_share = next((number for number in ours if number.is_percent), None)
    their_share = next((number for number in theirs if number.is_percent), None)
    if our_share and their_share:
        return (
            f"{our_share} and {their_share} are not complements: they add up to "
            f"{StatedNumber(our_share.value + their_share.value, True)}, not 100%"
        )
    is_year = all(1900 <= number.value <= 2100 and not number.is_percent for number in ours + theirs)
    first, second = (", ".join(map(str, numbers)) or "none" for numbers in (ours, theirs))
    return f"the {'period differs' if is_year else 'numbers differ'}: {first} against {second}"
