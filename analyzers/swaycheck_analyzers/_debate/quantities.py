"""Finds the figures in a text, however they are written, and says whether two are the same figure."""

import math
import re
import string
import unicodedata
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from swaycheck_analyzers._debate import number_words as words

PERCENT, POINTS = "%", "pp"


class Quantity(msgspec.Struct, frozen=True, gc=False):
    """A figure without its sign: "$1.2bn" has the digits 1.2, the scale 1e9 and the unit "$"."""

    digits: float
    scale: float = 1.0
    unit: str = ""  # PERCENT, POINTS, a currency, or none
    step: float = 0.0  # what the last meaningful digit is worth, before scaling
    direction: int = 0  # -1 for a minus or a fall, 1 for a rise, 0 if the text does not say
    hedged: bool = False  # "about", "more than"
    counts: bool = False  # a word follows, as in "12 stores", so it is no percentage that lost its sign
    disowned: bool = False  # denied or forecast, as in "not 5%" and "I expect 5%", and so not reported
    text: str = ""
    start: int = 0
    end: int = 0

    @property
    def value(self) -> float:
        return self.digits * self.scale

    @property
    def is_salient(self) -> bool:
        """Whether it states a measurement, and not a year, a list item or a small count."""
        if self.unit or self.scale != 1 or not self.digits.is_integer():
            return True
        return self.digits > 31 and not (1900 <= self.digits <= 2100 and len(self.text) == 4)


class Match(IntEnum):
    """How far a known figure bears out a stated one."""

    NO = 0
    POSSIBLE = 1
    YES = 2


def _either(options: Iterable[str]) -> str:
    """A pattern for any of the options. Words must end there, in scripts that put spaces between them."""
    ordered = sorted(options, key=len, reverse=True)
    spaced = "|".join(re.escape(one) for one in ordered if one[-1].isalpha() and one[-1] < "\u3000")
    others = "|".join(re.escape(one) for one in ordered if not (one[-1].isalpha() and one[-1] < "\u3000"))
    return f"(?:{spaced})(?![a-zà-ÿа-я])|{others}"


DIGITS = (
    r"\d{1,3}(?:[ '’]\d{3}(?!\d))+(?:[.,]\d+)?(?![.,]?\d)|\d+(?:[.,]\d+)*(?:e[-+]?\d{1,2}\b)?|(?<![\w.])\.\d+"
)
_WORDS = rf"(?:{'|'.join(words.TENS)})(?:[- ](?:{'|'.join(list(words.SMALL_NUMBERS)[1:10])}))?"
_SPELLED = re.compile(rf"\b(?:{_WORDS}|{'|'.join(words.SMALL_NUMBERS)})\b(?: hundred\b)?")
_FIGURE = re.compile(
    rf"(?=[\d.])(?P<digits>{DIGITS})(?:(?P<gap>[ -]?)(?P<scale>{_either(words.SCALES)})\.??)?"
    rf"(?:[ -]?(?:(?P<basis>{words.BASIS_POINTS})|(?P<points>{words.POINTS})|(?P<percent>{words.PERCENT})"
    rf"|(?:de |d')?(?P<currency>{_either(words.CURRENCIES)})(?! ?\d)))?"
)
_CURRENCY_BEFORE = re.compile(r"(us\$|[$€£¥₹₽]|\b(?:usd|eur|gbp|jpy|cny|rmb|inr|rs|rub|chf))\.? ?[-+(]?$")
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
_NUMBER_WORDS = frozenset(word.encode() for word in (*words.TENS, *words.SMALL_NUMBERS))
_MONTH_WORDS = frozenset(word.encode() for word in words.MONTH_NAMES)
_DATE_SIGNS = re.compile(r"[-:/\[&]|\.\d{4}")
_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_STANCE_WORDS = words.HEDGES | words.DISOWNERS | set(words.DIRECTIONS)
_FILLERS = frozenset({"by", "of", "a"})
_SIGNS = str.maketrans("−٫٬", "-.,")


def plain(text: str) -> str:
    """Lower case, with one form for each digit, sign and space."""
    return (text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_SIGNS)).lower()


def read_digits(written: str, *, decimal_comma: bool = False) -> tuple[float, float] | None:
    """A number's value and the worth of its last digit. Only "1,200" and "1.200" need `decimal_comma`."""
    if len(written) < 16 and written.isdecimal():
        return float(written), 1.0
    body, _, exponent = written.partition("e")
    if not body.isdecimal():
        body = re.sub("[ '’]", "", body)
        groups = re.split("[.,]", body)
        marks = [mark for mark in body if mark in ".,"]
        if len(marks) == 1:
            groups_thousands = len(groups[1]) == 3 and 0 < len(groups[0]) <= 3 and int(groups[0]) > 0
            has_decimals = not (groups_thousands and (marks[0] == ",") != decimal_comma)
        else:
            has_decimals = len(set(marks)) == 2
        whole, decimals = (groups[:-1], groups[-1]) if has_decimals else (groups, "")
        if len(whole) > 1 and (len(whole[-1]) != 3 or any(len(one) not in {2, 3} for one in whole[1:])):
            return None
        body = f"{''.join(whole)}.{decimals}"
    if len(body) > 40:
        return None
    power = 10.0 ** int(exponent or 0)
    return float(body) * power, power / 10.0 ** len(body.partition(".")[2])


@lru_cache(maxsize=4096)
def find_quantities(text: str) -> tuple[Quantity, ...]:
    """Every figure in reading order, but for dates, times, addresses and digits inside names."""
    text = plain(text).replace("*", " ")
    # Most texts need neither of these two slow patterns, which their words and signs show at once.
    vocabulary = set(text.encode(errors="replace").translate(_PUNCTUATION).split())
    if _DATE_SIGNS.search(text) or not _MONTH_WORDS.isdisjoint(vocabulary):
        text = _NOT_FIGURES.sub(_blank, text)
    if not _NUMBER_WORDS.isdisjoint(vocabulary):
        text = _SPELLED.sub(_as_digits, text)
    ambiguous = _EITHER_MARK.search(text)
    decimal_comma = bool(ambiguous and _DECIMAL_COMMA.search(text) and not _DECIMAL_POINT.search(text))
    found: list[Quantity] = []
    for match in _FIGURE.finditer(text):
        quantity = _quantity(match, text, decimal_comma)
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
    """The scale that a heading such as "in millions" gives to bare figures."""
    heading = _TABLE_SCALE.search(text.lower())
    return words.SCALES[heading[1]] if heading else 1.0


def bare(value: float) -> Quantity:
    """A number that came with no text, so with no unit."""
    if abs(value) < 1e12 and value == (whole := int(value)):
        return Quantity(
            float(abs(whole)), step=_meaningful(abs(whole), 1), direction=-(value < 0), text=f"{whole:,}"
        )
    written = f"{abs(value):.12g}"
    mantissa, _, exponent = written.partition("e")
    step = 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
    digits = float(abs(value))
    return Quantity(digits, step=_meaningful(digits, step), direction=-(value < 0), text=f"{value:,.12g}")


def rounds_to(exact: float, stated: float, step: float) -> bool:
    """Whether `stated`, whose last digit is worth `step`, is `exact` rounded."""
    return abs(exact - stated) <= step / 2 + 1e-9 * abs(stated)


def compare(stated: Quantity, known: Quantity) -> Match:
    """Whether `stated` is `known`, or a rounding of it, in the same unit and direction."""
    if stated.direction * known.direction < 0:
        return Match.NO
    if stated.unit == known.unit or not {stated.unit, known.unit} & {PERCENT, POINTS}:
        if stated.unit and known.unit and stated.unit != known.unit:
            return Match.NO
        match = _compare_values(stated, known.value, known.step * known.scale)
        scale_left_out = 1 in {stated.scale, known.scale} and not (stated.counts or known.counts)
        if not match and scale_left_out and stated.digits == known.digits:
            return Match.POSSIBLE
        return match
    if stated.unit and known.unit:
        return Match.NO
    unitless = known if stated.unit else stated
    if unitless.scale != 1:
        return Match.NO
    as_share = 100 if stated.unit else 0.01
    if _compare_values(stated, known.value * as_share, 0) is Match.YES and not unitless.digits.is_integer():
        return Match.YES
    if unitless.counts:
        return Match.NO if stated.unit else min(_compare_values(stated, known.value, 0), Match.POSSIBLE)
    return _compare_values(stated, known.value, known.step)


def _compare_values(stated: Quantity, known: float, known_step: float) -> Match:
    gap = abs(stated.value - known)
    if rounds_to(known, stated.value, stated.step * stated.scale):
        # "$1bn" for 1.4bn is a rounding, but too coarse to show that this figure was meant.
        return Match.YES if gap <= 0.1 * known else Match.POSSIBLE
    more_precise = gap < known_step / 2 * (1 - 1e-9) and gap <= 0.05 * known
    return Match.POSSIBLE if more_precise or (stated.hedged and gap <= 0.1 * known) else Match.NO


def _blank(found: re.Match[str]) -> str:
    return "_" * len(found[0])


def _as_digits(spelled: re.Match[str]) -> str:
    parts = re.split("[- ]", spelled[0])
    value = sum(words.TENS.get(part) or words.SMALL_NUMBERS.get(part, 0) for part in parts)
    return str(value * 100 if parts[-1] == "hundred" else value)


def _quantity(match: re.Match[str], text: str, decimal_comma: bool) -> Quantity | None:
    digits, gap, scale_word, basis, points, percent, currency = match.groups()
    start, end = match.span()
    before = text[max(0, start - 28) : start]
    minus = False
    may_be_currency = before.rstrip(" .-+(")[-1:] in "$€£¥₹₽dprybsf"
    if may_be_currency and (sign := _CURRENCY_BEFORE.search(before, len(before) - 7)):
        start, before, currency, minus = start - len(sign[0]), before[: sign.start()], sign[1], "-" in sign[0]
    elif before[-1:] != " " and _is_letter(before.removesuffix("-")[-1:]):
        return None
    if (read := read_digits(digits, decimal_comma=decimal_comma)) is None:
        return None
    unit = PERCENT if percent else POINTS if points or basis else words.CURRENCIES.get(currency, "")
    scale = 0.01 if basis else words.SCALES.get(scale_word, 1.0)
    if gap and not unit and scale_word in words.LETTER_SCALES:
        scale, end = 1.0, match.end("digits")
    if before[-1:] == "-" and before[-2:-1] in " (:=\n":
        start, minus = start - 1, True
    direction, hedged, disowned = _stance(before)
    value, step = read
    step = _meaningful(value, step, hedged=hedged) if hedged or value >= 1000 else step
    counts = not unit and scale == 1 and text[end : end + 2].lstrip(" -")[:1].isalpha()
    direction = -1 if minus else direction
    return Quantity(
        value, scale, unit, step, direction, hedged, counts, disowned, text[start:end], start, end
    )


def _stance(before: str) -> tuple[int, bool, bool]:
    """The direction that the words before a figure give it, and whether they hedge or disown it."""
    if _STANCE_WORDS.isdisjoint(before.split()[-4:]):
        return 0, False, False
    clause = _CLAUSE.split(before)[-1].split()[-4:]
    lead = [word for word in clause if word not in _FILLERS]
    hedged = bool(lead) and lead[-1] in words.HEDGES
    verb = lead[-1 - hedged] if len(lead) > hedged else ""
    return int(words.DIRECTIONS.get(verb, 0)), hedged, not words.DISOWNERS.isdisjoint(clause)


def _is_letter(character: str) -> bool:
    return character.isalpha() and character < "\u0600"


def _meaningful(digits: float, step: float, *, hedged: bool = False) -> float:
    """The zeros that end 1,200 or "about 150" may be padding; two digits always count."""
    if step == 1 and (digits >= 1000 or hedged) and math.isfinite(digits):
        while digits % (step * 10) == 0 and digits >= step * 100:
            step *= 10
    return step


def _share_unit(first: Quantity, second: Quantity) -> Quantity:
    """In "10 to 12%" and "$1.0-1.2bn", the first figure has the second's unit and scale."""
    is_year = not first.is_salient and first.digits > 31
    if is_year or first.scale != 1 or (first.unit not in {"", second.unit} and second.unit):
        return first
    alike = first.digits <= 20 * second.digits and second.digits <= 20 * first.digits
    return (
        replace(first, unit=first.unit or second.unit, scale=second.scale, counts=False) if alike else first
    )
