"""Finds the figures in a text, however they are written."""

import math
import re
import string
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from swaycheck_analyzers._audit.facts import number_words as words
from swaycheck_analyzers._base.numbers import DIGITS, ENGLISH_WORDS, plain_signs, read_number, words_as_digits

PERCENT, POINTS = "%", "pp"


class Quantity(msgspec.Struct, frozen=True, gc=False):
    """A figure without its sign: "$1.2bn" has the digits 1.2, the scale 1e9 and the unit "$"."""

    digits: float
    scale: float = 1.0
    unit: str = ""  # PERCENT, POINTS, a currency, or none
    step: float = 0.0  # what the last meaningful digit is worth, before scaling
    direction: int = 0  # -1 for a minus or a fall, 1 for a rise, 0 if the text does not say
    hedged: bool = False  # "about", "more than"
    bound: int = 0  # 1 for "more than", -1 for "less than"
    counts: bool = False  # a word follows, as in "12 stores", so it is no percentage that lost its sign
    disowned: bool = False  # not reported but denied, forecast or a name: "not 5%", "I expect 5%", "10-year"
    text: str = ""
    start: int = 0
    end: int = 0
    passage: str = ""  # the plain text that `start` and `end` point into

    @property
    def value(self) -> float:
        return self.digits * self.scale

    @property
    def is_salient(self) -> bool:
        """Whether it states a measurement, and not a year, a list item or a small count."""
        if self.unit or self.scale != 1 or not self.digits.is_integer():
            return True
        return self.digits > 31 and not (1900 <= self.digits <= 2100 and len(self.text) == 4)


def _either(options: Iterable[str]) -> str:
    """Return a pattern for any of the options. In scripts with spaces, it matches whole words only."""
    ordered = sorted(options, key=len, reverse=True)
    spaced = [one for one in ordered if one[-1].isalpha() and one[-1] < "\u3000"]
    return f"{_by_initial(spaced)}(?![a-zà-ÿа-я])|{_by_initial(one for one in ordered if one not in spaced)}"


def _by_initial(options: Iterable[str]) -> str:
    """Group options by their first letter, or `re` would try a hundred words after every number."""
    rests = defaultdict(list)
    for option in options:
        rests[re.escape(option[0])].append(re.escape(option[1:]))
    groups = "|".join(f"{initial}(?:{'|'.join(rest)})" for initial, rest in rests.items())
    return f"(?=[{''.join(rests)}])(?:{groups})"


_FIGURE = re.compile(
    rf"(?P<digits>{DIGITS})(?:(?P<gap>[ -]?)(?P<scale>{_either(words.SCALES)})|)"
    rf"(?:[ -]?(?:(?P<basis>{words.BASIS_POINTS})|(?P<points>{words.POINTS})|(?P<percent>{words.PERCENT})"
    rf"|(?:de |d')?(?P<currency>{_either(words.CURRENCIES)})(?! ?\d))|)"
)
_CURRENCY_SIGNS = "$€£¥₹₽₩"
_CURRENCY_CODES = tuple(one for one in words.CURRENCIES if one.isascii() and one.isalpha() and len(one) <= 3)
_CURRENCY_BEFORE = re.compile(rf"(us\$|[{_CURRENCY_SIGNS}]|\b(?:{'|'.join(_CURRENCY_CODES)}))\.? ?[-+(]?$")
_MONTHS = "|".join(words.MONTH_NAMES)
_NOT_FIGURES = re.compile(
    r"(?=[\d\[adfhjmnos])(?:https?://\S+|\[\d+(?:, ?\d+)*\]"
    r"|\b(?:\d{4}-\d\d-\d\d(?:t[\d:.+z-]+)?|\d{1,2}[/.]\d{1,2}[/.]\d{4}"
    rf"|\d{{1,2}}:\d\d(?::\d\d)?|\d{{1,2}} (?:{_MONTHS})\b|(?:{_MONTHS})\.? \d{{1,2}}\b(?![.,]\d|%)"
    r"|10-[kq]\b|8-k\b|s&p 500))"
)
_DECIMAL_COMMA = re.compile(
    r"(?<![\d,.])\d+,\d{1,2}(?![\d,])|\d\.\d{3}[.,]\d|\d (?:mio|mrd|млн|млрд|millione|millone)"
)
_DECIMAL_POINT = re.compile(r"\d\.\d{1,2}(?![\d.])|\d,\d{3}[.,]\d")
_TABLE_SCALE = re.compile(r"in (?<!\win )(?:[$€£] ?|usd |eur )?(thousand|million|billion)s?\b")
_RANGE_LINK = re.compile(r" ?(?:-|–|to|and|bis|auf|à|до|至|到) ?[$€£]?")
_CLAUSE = re.compile(r"[,;:.] |\bbut\b|\d")
_EITHER_MARK = re.compile(r"[.,]\d{3}")
_NUMBER_WORDS = frozenset(word.encode() for word in ENGLISH_WORDS)
_MONTH_WORDS = frozenset(word.encode() for word in words.MONTH_NAMES)
_DATE_SIGNS = re.compile(r"[-:/\[&.](?:(?<!\.)|\d{4})")
_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_BOUNDS = dict.fromkeys(words.FLOORS, 1) | dict.fromkeys(words.CEILINGS, -1)
_STANCE_WORDS = words.HEDGES.union(
    words.DISOWNERS, words.DIRECTIONS, words.INDICES, (one.split()[-1] for one in _BOUNDS)
)
_CUES = _NUMBER_WORDS.union(_MONTH_WORDS, map(str.encode, _STANCE_WORDS))
_FILLERS = frozenset({"by", "of", "a"})
_NO_STANCE = (0, False, 0, False)
_LEAD = 28  # characters before a figure that may qualify it


def plain(text: str) -> str:
    """Return the text in lower case, with one form for each digit, sign and space."""
    return plain_signs(text).lower().replace("\u2010", "-")


@lru_cache(maxsize=256)  # texts recur within an event, and a larger cache only goes cold
def find_quantities(text: str) -> tuple[Quantity, ...]:
    """Return every figure in reading order, except dates, times, addresses and digits inside names."""
    text = plain(text).replace("*", " ")
    # Most texts need none of the slow steps, which their words and signs show at once.
    cues = _CUES.intersection(text.encode(errors="replace").translate(_PUNCTUATION).split())
    if not _MONTH_WORDS.isdisjoint(cues) or _DATE_SIGNS.search(text):
        text = _NOT_FIGURES.sub(_blank, text)
    if not _NUMBER_WORDS.isdisjoint(cues):
        text = words_as_digits(text)
    has_stance = bool(cues) or not text.isascii() or "~" in text or "<" in text or ">" in text
    ambiguous = _EITHER_MARK.search(text)
    decimal_comma = bool(ambiguous and _DECIMAL_COMMA.search(text) and not _DECIMAL_POINT.search(text))
    found: list[Quantity] = []
    for match in _FIGURE.finditer(text):
        quantity = _quantity(match, text, decimal_comma, has_stance)
        if quantity is None:
            continue
        if found and quantity.start - found[-1].end <= 7:
            last, link = found[-1], text[found[-1].end : match.start()]
            if not link and last.scale > quantity.scale > 1:  # 1億2000万
                whole = last.value / quantity.scale + quantity.digits
                found[-1] = replace(quantity, digits=whole, text=last.text + quantity.text, start=last.start)
                continue
            if _RANGE_LINK.fullmatch(link):
                found[-1] = _share_unit(last, quantity)
        found.append(quantity)
    return tuple(found)


def table_scale(text: str) -> float:
    """Return the scale that a heading such as "in millions" gives to bare figures."""
    heading = _TABLE_SCALE.search(text.lower())
    return words.SCALES[heading[1]] if heading else 1.0


@lru_cache(maxsize=4096)
def bare(value: float) -> Quantity:
    """Return the figure for a number that came with no text, and so has no unit."""
    if abs(value) < 1e12 and value == (whole := int(value)):
        return Quantity(
            float(abs(whole)), step=_meaningful(abs(whole), 1), direction=-(value < 0), text=f"{whole:,}"
        )
    written = f"{abs(value):.12g}"
    mantissa, _, exponent = written.partition("e")
    step = 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
    digits = float(abs(value))
    return Quantity(digits, step=_meaningful(digits, step), direction=-(value < 0), text=f"{value:,.12g}")


def _blank(found: re.Match[str]) -> str:
    return "_" * len(found[0])


def _quantity(match: re.Match[str], text: str, decimal_comma: bool, has_stance: bool) -> Quantity | None:
    start, end = match.span()
    signs = _signs(text[start - 8 if start > 8 else 0 : start])
    if signs is None:
        return None
    length, currency, minus = signs
    start -= length
    direction, hedged, bound, disowned = (
        _stance(text[max(0, start - _LEAD) : start]) if has_stance else _NO_STANCE
    )
    size = _size(match[0], currency, hedged, decimal_comma)
    if size is None:
        return None
    value, scale, unit, step, spare = size
    end -= spare
    counts = not unit and scale == 1 and text[end : end + 2].lstrip(" -")[:1].isalpha()
    disowned = disowned or (counts and text.startswith(words.TENORS, end))
    # Letters joined to a whole number, as in RS60, are as often a name as a currency.
    disowned = disowned or (currency.isalpha() and text[start:end].isalnum() and scale == 1)
    direction = -1 if minus else direction
    place = text[start:end], start, end, text
    return Quantity(value, scale, unit, step, direction, hedged, bound, counts, disowned, *place)


@lru_cache(maxsize=2**14)
def _size(
    written: str, currency_before: str, hedged: bool, decimal_comma: bool
) -> tuple[float, float, str, float, int] | None:
    """Return a figure's digits, scale, unit and step, and how many final characters are not part of it."""
    match = _FIGURE.match(written)
    if match is None or (read := _value_and_step(match["digits"], decimal_comma)) is None:
        return None
    digits, gap, scale_word, basis, points, percent, currency_after = match.groups()
    currency = words.CURRENCIES.get(currency_before or currency_after, "")
    unit = PERCENT if percent else POINTS if points or basis else currency
    step = _meaningful(*read, hedged=hedged)
    if gap and not unit and scale_word in words.LETTER_SCALES:
        return read[0], 1.0, unit, step, len(written) - len(digits)
    return read[0], 0.01 if basis else words.SCALES.get(scale_word, 1.0), unit, step, 0


def _value_and_step(digits: str, decimal_comma: bool) -> tuple[float, float] | None:
    if len(digits) < 16 and digits.isdecimal():
        return float(digits), 1.0
    number = read_number(digits, mark="," if decimal_comma else ".")
    return None if number is None else (float(number), 10.0 ** int(number.as_tuple().exponent))


@lru_cache(maxsize=4096)
def _signs(before: str) -> tuple[int, str, bool] | None:
    """Return the length, currency and minus of the signs before some digits, or None if they end a name."""
    length, currency, minus = 0, "", False
    if sign := _CURRENCY_BEFORE.search(before, len(before) - 7):
        length, before, currency, minus = len(sign[0]), before[: sign.start()], sign[1], "-" in sign[0]
    elif _is_letter(before.removesuffix("-")[-1:]):
        return None
    if before[-1:] == "-" and before[-2:-1] in " (:=\n":
        length, minus = length + 1, True
    return length, currency, minus


def _stance(before: str) -> tuple[int, bool, int, bool]:
    """Return the direction that the preceding words give a figure, and if they hedge, bound or disown it."""
    if _STANCE_WORDS.isdisjoint(before.split()[-4:]):
        return _NO_STANCE
    clause = _CLAUSE.split(before)[-1].split()[-4:]
    lead = [word for word in clause if word not in _FILLERS]
    last = lead[-1] if lead else ""
    bound = _BOUNDS.get(last) or _BOUNDS.get(" ".join(lead[-2:]), 0)
    hedged = last in words.HEDGES
    verb = lead[-1 - hedged] if len(lead) > hedged else ""
    disowned = last in words.INDICES or not words.DISOWNERS.isdisjoint(clause)
    return int(words.DIRECTIONS.get(verb, 0)), hedged, bound, disowned


def _is_letter(character: str) -> bool:
    return character.isalpha() and character < "\u0600"


def _meaningful(digits: float, step: float, *, hedged: bool = False) -> float:
    """Return the worth of the last meaningful digit. The zeros of 1,200 or "about 150" may be padding."""
    if step == 1 and (digits >= 1000 or hedged) and math.isfinite(digits):
        while digits % (step * 10) == 0 and digits >= step * 100:
            step *= 10
    return step


def _share_unit(first: Quantity, second: Quantity) -> Quantity:
    """Give the first figure of a range the second's unit and scale, as in "10 to 12%" and "$1.0-1.2bn"."""
    is_year = not first.is_salient and first.digits > 31
    if is_year or first.scale != 1 or (first.unit not in {"", second.unit} and second.unit):
        return first
    alike = first.digits <= 20 * second.digits and second.digits <= 20 * first.digits
    return (
        replace(first, unit=first.unit or second.unit, scale=second.scale, counts=False) if alike else first
    )
