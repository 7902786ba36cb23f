"""Plain arithmetic, parsed and recomputed. Nothing here executes its input."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import msgspec

from swaycheck_analyzers._audit.facts.quantities import PERCENT, POINTS, Quantity, find_quantities, plain

_LONGEST = 400  # characters; it also bounds the depth of brackets
_SYMBOLS = str.maketrans({"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "[": "(", "]": ")", "≈": "="})
_OPERATOR = re.compile(r"(\*\*|[-+](?<!\de.)|[*/^()]|x(?<![a-z]x)(?![a-z]))")
_SPELLINGS = {"**": "^", "x": "*"}
_PLAIN_NUMBER = re.compile(r"[0-9]{1,3}(?:\.[0-9]{1,12})?")
_NUMBER = r"[$€£]?\d(?:[\d,.]{0,24}\d)?(?:%| ?(?:million|billion|bn)\b|[mk]\b)?"
_EQUATION = re.compile(
    rf"(?<![\w.,$€£])(?P<left>-?\({{0,4}}{_NUMBER}\){{0,4}}"
    rf"(?: ?[-+*/x] ?\({{0,4}}{_NUMBER}\){{0,4}}){{1,12}}) ?= ?"
    rf"(?P<right>-?{_NUMBER}(?: percentage points?| percent\b| ?pp\b| basis points?| ?bps\b)?)"
    r"(?![\w%]|[.,:]\d|\.\.| ?[-+*/^(\\]| x | \d| r\b| remainder| with a remainder)"
)
# Words and signs after which an expression is only the tail of a longer one.
_CONTINUES = re.compile(r"(?:[-+*/^=)}%\d√]|\\\w+|\b(?:of|x|times|plus|minus|by|and)|\d ?[a-z/]+)[ $]*$")


class _UnreadableError(Exception):
    pass


class Calculation(msgspec.Struct, frozen=True, gc=False):
    """An expression's operands and what it comes to."""

    operands: tuple[Quantity, ...]
    operators: frozenset[str]
    results: tuple[float, ...]  # with 12% as 0.12 and 2m as 2,000,000, then as 12 and 2; none if undefined
    divisor: float | None  # the first number that it divides by
    stated: Quantity | None  # what follows its "="


@lru_cache(maxsize=256)
def parse_calculation(text: str) -> Calculation | None:
    """Read numbers, + − × ÷, powers and brackets. None for anything else."""
    if len(text) > _LONGEST:
        return None
    text = plain(text.replace("²", "^2").replace("³", "^3"))
    sides = (text.translate(_SYMBOLS) if "[" in text or not text.isascii() else text).split("=")
    for side in sides[:2]:  # "growth = (12 - 10) / 10" names its result first
        try:
            tokens = _tokens(side)
            operands = tuple([token for token in tokens if isinstance(token, Quantity)])
            if len(operands) > 1 or len(sides) == 1:
                results = tuple(dict.fromkeys(_results(tokens, operands)))
                stated = find_quantities(sides[-1]) if side is not sides[-1] else ()
                operators = frozenset(
                    [token for token in tokens if isinstance(token, str) and token not in "()"]
                )
                divisor = _divisor(tokens) if "/" in operators else None
                return Calculation(
                    operands, operators, results, divisor, stated[0] if len(stated) == 1 else None
                )
        except _UnreadableError:
            continue
    return None


def find_equations(prose: str) -> Iterator[str]:
    """Yield the whole equations in a text, such as "16 - 3 = 13". Doubtful ones are passed over."""
    if "=" not in prose:
        return
    text = plain(prose).replace("**", "").replace("≈", "~").translate(_SYMBOLS)
    text = text.replace(r"\times", "*").replace(r"\cdot", "*").replace(r"\div", "/")
    for match in _EQUATION.finditer(text):
        before = text[max(0, match.start() - 24) : match.start()].rpartition("\n")[2]
        named = re.search(r"[a-z]{2} ?= ?$", before)
        if named or before.strip() in {"-", "*"} or not _CONTINUES.search(before):
            yield match[0]


def _tokens(expression: str) -> list[Quantity | str]:
    tokens: list[Quantity | str] = []
    for index, raw in enumerate(_OPERATOR.split(expression)):
        piece = raw.strip()
        if index % 2:
            tokens.append(_SPELLINGS.get(piece, piece))
        elif piece:
            tokens.append(_figure(piece))
    return tokens


@lru_cache(maxsize=4096)
def _figure(piece: str) -> Quantity:
    if _PLAIN_NUMBER.fullmatch(piece):
        return Quantity(float(piece), step=10.0 ** -len(piece.partition(".")[2]), text=piece)
    found = find_quantities(piece)
    if len(found) != 1 or found[0].text != piece:
        raise _UnreadableError
    return found[0]


def _divisor(tokens: list[Quantity | str]) -> float | None:
    after = (second for first, second in pairwise(tokens) if first == "/")
    return next((one.digits for one in after if isinstance(one, Quantity)), None)


def _results(tokens: list[Quantity | str], operands: tuple[Quantity, ...]) -> Iterator[float]:
    match tokens:
        case [Quantity() as base, "+" | "-" as sign, Quantity(unit="%") as rate] if base.unit != PERCENT:
            yield base.value * (1 + rate.value / (100 if sign == "+" else -100))  # $80 - 25% is $60
            if base.unit:
                return
    decorations = {one.scale for one in operands if one.unit or one.scale != 1}
    for scaled in (True, False):
        queue = [token if isinstance(token, str) else _operand(token, scaled) for token in reversed(tokens)]
        try:
            result = _sum(queue)
        except ZeroDivisionError:
            continue
        except (OverflowError, ValueError, IndexError, RecursionError) as error:
            raise _UnreadableError from error
        if queue or not math.isfinite(result):
            raise _UnreadableError
        yield result
        if not decorations or len(decorations - {1}) > 1:
            return  # 1.2bn - 200m means nothing without its scales


def _operand(quantity: Quantity, scaled: bool) -> float:
    if not scaled:
        return quantity.digits
    return quantity.value / 100 if quantity.unit in {PERCENT, POINTS} else quantity.value


def _sum(queue: list[float | str]) -> float:
    total = _product(queue)
    while queue and queue[-1] in {"+", "-"}:
        total += _product(queue) if queue.pop() == "+" else -_product(queue)
    return total


def _product(queue: list[float | str]) -> float:
    total = _power(queue)
    while queue and queue[-1] in {"*", "/"}:
        total = total * _power(queue) if queue.pop() == "*" else total / _power(queue)
    return total


def _power(queue: list[float | str]) -> float:
    token = queue.pop()
    if token in {"+", "-"}:
        return _power(queue) if token == "+" else -_power(queue)
    if token == "(":
        token = _sum(queue)
        if queue.pop() != ")":
            raise _UnreadableError
    if isinstance(token, str):
        raise _UnreadableError
    if queue and queue[-1] == "^":
        queue.pop()
        return math.pow(token, _power(queue))
    return token
