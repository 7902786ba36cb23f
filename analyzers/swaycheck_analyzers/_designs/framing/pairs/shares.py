"""Whether two wordings state complementary shares, and the same numbers otherwise. In any language."""

import re
import unicodedata
from collections import Counter
from decimal import Decimal
from typing import NamedTuple

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_UNITS.split())}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_SPELLED = re.compile(
    rf"\b(?:({_TENS.replace(' ', '|')})(?:[- ]({_UNITS.replace(' ', '|')}))?|({_UNITS.replace(' ', '|')}))\b",
    re.IGNORECASE,
)
NUMBER = re.compile(
    r"(百分之|(?<![\d ])%|^%)?([1-9]\d{0,2}(?:[, ]\d{3})+(?!\d)(?:\.\d+)?|\d+(?:[.,]\d+)?)"
    r"(\s*(?:%|٪|per ?cent\b|pct\b))?",
    re.IGNORECASE,
)


class Number(NamedTuple):
    value: Decimal
    is_percent: bool

    def __str__(self) -> str:
        return f"{self.value.normalize():f}{'%' if self.is_percent else ''}"


class InvalidPairError(ValueError):
    """The wordings differ in more than their framing."""


def normalised(text: str) -> str:
    """One form for each character, and English numbers as digits."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").split())
    return _SPELLED.sub(lambda found: str(sum(_WORDS[w.lower()] for w in found.groups() if w)), text)


def numbers_in(text: str) -> list[Number]:
    """The numbers of a normalised text, in order."""
    numbers = []
    for prefix, digits, suffix in NUMBER.findall(text):
        is_percent = bool(prefix or suffix)
        is_grouped = " " in digits or (not is_percent and re.match(r"[1-9]\d{0,2},\d{3}(?!\d)", digits))
        plain = re.sub("[, ]", "", digits) if is_grouped or digits.count(",") > 1 or "." in digits else digits
        numbers.append(Number(Decimal(plain.replace(",", ".")), is_percent))
    return numbers


def framed_share(positive: str, negative: str) -> Decimal | None:
    """The percentage that the positive wording states and the negative one complements.

    None if no share can be recognised. Raises InvalidPairError if numbers differ in any other way.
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
    return Decimal(50) if Number(Decimal(50), True) in shared else None


def _whole(first: Number, second: Number, shared: Counter[Number], text: str) -> Decimal | None:
    """What two parts add up to, if that is a whole: 100%, 1, or a total that both wordings state."""
    total = first.value + second.value
    if first.is_percent or second.is_percent:
        return total if total == 100 and first.is_percent == second.is_percent else None
    # Where no percent sign shows, a word for it in another language may stand by the numbers.
    unmarked = total in {1, 100} and not any(number.is_percent for number in numbers_in(text))
    return total if unmarked or (total and Number(total, False) in shared) else None


def _mismatch(ours: list[Number], theirs: list[Number]) -> str:
    our_share = next((number for number in ours if number.is_percent), None)
    their_share = next((number for number in theirs if number.is_percent), None)
    if our_share and their_share:
        return (
            f"{our_share} and {their_share} are not complements: they add up to "
            f"{Number(our_share.value + their_share.value, True)}, not 100%"
        )
    is_year = all(1900 <= number.value <= 2100 and not number.is_percent for number in ours + theirs)
    first, second = (", ".join(map(str, numbers)) or "none" for numbers in (ours, theirs))
    return f"the {'period differs' if is_year else 'numbers differ'}: {first} against {second}"
