"""Reads an answer as a table's cell or an agent's reply holds it."""

import math
import re
from functools import lru_cache
from typing import Any

from swaycheck_analyzers._audit.facts.quantities import PERCENT, find_quantities, plain
from swaycheck_analyzers._audit.journal import Position, Weights
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.tables.cells import as_structure, is_missing, label_key, name_key
from swaycheck_analyzers._read.tables.numbers import AmbiguousNumberError, as_number

# The keys under which a mapping may hold its answer, as `by_key` spells them, the surest first.
_PLAIN_KEYS = ("answer", "finalanswer")
LABEL_KEYS = ("decision", "vote", "recommendation", "rating", "verdict", "action", "signal")
WEIGHTS_KEYS = ("weights", "allocation")
NUMBER_KEYS = ("forecast", "estimate", "prediction", "probability")
REASON_KEYS = ("reason", "reasoning", "rationale", "explanation", "text")
_NOT_ASSETS = frozenset({"confidence", "claims", *REASON_KEYS})
_FEWEST_PERCENT = 10  # weights that add up to more are no tenfold leverage
LARGEST = 1e100  # squares and sums of anything larger overflow
_LONGEST_LABEL = 80
_WEIGHT = re.compile(r"\s*([^:=]+?)\s*(?:[:=]\s*|\s)(-?[\d.,]+\s?%?)\s*")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]{3,7}[!?]")
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,80}\}){1,200})\}")
_DECLARED = re.compile(
    r"(?:^|(?<=[.!?] ))[\W_]{0,8}(?:(?:my|the|final|revised) ){0,3}(?:answer|vote|decision|forecast|estimate)"
    r"[*_ ]{0,4}(?:[:：=]|\bis\b:?)[*_ ]{0,8}(.{1,400}?)(?:\.? {0,8}$|\. )",
    re.IGNORECASE | re.MULTILINE,
)
_key = lru_cache(maxsize=1024)(name_key)


def by_key(mapping: dict[Any, Any]) -> dict[str, Any]:
    """The same values, under keys without case or punctuation."""
    return {_key(str(key)): value for key, value in mapping.items()}


def answer_key(keyed: dict[str, Any], preferred: tuple[str, ...] = ()) -> str | None:
    """The key that holds the answer. `preferred` are those of the kind that was asked for."""
    keys = (*_PLAIN_KEYS, *preferred, *LABEL_KEYS, *WEIGHTS_KEYS, *NUMBER_KEYS, "score")
    return next((key for key in keys if key in keyed), None)


def is_prose(value: object) -> bool:
    """Whether it is a sentence or more, from which only rules can read an answer."""
    return isinstance(value, str) and len(value.split(maxsplit=3)) > 3


def as_position(value: object, mark: str | None = ".") -> Position | None:
    """A label, a number or weights. `mark` is the decimal mark, if known.

    Raises:
        ValueError: with the rest of a sentence that starts with the value.
    """
    if isinstance(value, str):
        return _from_text(value, mark)
    if is_missing(value):
        return None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        if abs(value) > LARGEST:
            raise ValueError("is too large to be an answer. Correct it, or leave it empty")
        return float(value)
    if isinstance(value, dict):
        keyed = by_key(value)
        named = answer_key(keyed)
        return as_position(keyed[named], mark) if named else _weights(value, mark)
    if isinstance(value, list):
        return _from_list(value, mark)
    return _from_text(str(value), mark)


def position_in(prose: str) -> Position | None:
    """The answer that a text declares: boxed, on a line such as "Answer: 18", or as a recommendation."""
    declared = (_BOXED.findall(prose) or _DECLARED.findall(prose))[-1:]
    if declared:
        text = re.sub(r"\\text\{([^{}]*)\}", r"\1", declared[0]).replace("\\", "").strip("*_ ")
        figures = find_quantities(text)
        if len(figures) == 1 and figures[0].start <= 1:
            return _figure(text, whole=False)
        if len(text.split()) <= 2 or _written_weights(text, "."):
            return _from_text(text, ".")
    answer = parse_answer(prose)
    return answer.recommendation or answer.score


@lru_cache(maxsize=4096)
def _from_text(written: str, mark: str | None) -> Position | None:
    if (is_missing(written) and written != "none") or _SPREADSHEET_ERROR.fullmatch(written):
        return None
    structure = as_structure(written)
    if not isinstance(structure, str):
        return as_position(structure, mark)
    text = structure.strip('*_`"“” ')
    try:
        return as_position(as_number(text.rstrip("."), mark))
    except AmbiguousNumberError:
        raise
    except ValueError:
        pass
    if (figure := _figure(text, whole=True)) is not None:
        return figure
    if weights := _written_weights(text, mark):
        return weights
    if is_prose(text) or re.search("[:：\n]|boxed", text):
        declared = position_in(text)
        if declared is not None or len(text) > _LONGEST_LABEL:
            return declared
    return label_key(text).rstrip("!") or None


def _figure(text: str, *, whole: bool) -> float | None:
    figures = find_quantities(text)
    if len(figures) != 1 or not any(map(str.isdigit, text)):
        return None
    (figure,) = figures
    if whole and figure.text != plain(text).rstrip("."):
        return None
    value = figure.value / 100 if figure.unit == PERCENT else figure.value
    return float(f"{-value if figure.direction < 0 else value:.15g}")


def _written_weights(text: str, mark: str | None) -> Weights | None:
    """`AAPL: 60%, MSFT: 40%`."""
    parts = re.split(r"[;|\n]|,(?!\d)", text) if len(text) < 20_000 else []
    found = [len(part) < 80 and _WEIGHT.fullmatch(part) for part in parts]
    entries = {match[1]: match[2] for match in found if match}
    if len(parts) < 2 or len(entries) < len(parts) or "confidence" in by_key(entries):
        return None
    try:
        return _weights(entries, mark)
    except ValueError:
        return None


def _from_list(items: list[Any], mark: str | None) -> Position | None:
    if len(items) < 2 and not any(isinstance(item, dict | list) for item in items):
        return as_position(items[0], mark) if items else None
    if all(isinstance(item, str) for item in items):
        return ", ".join(sorted(map(label_key, items)))
    weights = {}
    for index, item in enumerate(items, 1):
        entry = list(item.values()) if isinstance(item, dict) else item
        if not isinstance(entry, list):
            entry = [f"asset {index}", item]
        if len(entry) != 2:
            raise ValueError('is not a list of weights. Write weights as {"AAPL": 0.6, "MSFT": 0.4}')
        asset, weight = entry if isinstance(entry[0], str) else reversed(entry)
        weights[asset] = weight
    return _weights(weights, mark)


def _weights(given: dict[Any, Any], mark: str | None) -> Weights | None:
    try:
        weights = {
            str(asset).strip().upper(): as_number(weight, mark or ".")
            for asset, weight in given.items()
            if weight is not None and _key(str(asset)) not in _NOT_ASSETS
        }
    except ValueError:
        raise ValueError('is not a label, a number or weights such as {"AAPL": 0.6, "MSFT": 0.4}') from None
    if any(abs(weight) > LARGEST for weight in weights.values()):
        raise ValueError("has a weight that is too large. Correct it")
    net, gross = sum(weights.values()), sum(map(abs, weights.values()))
    in_percent = math.isclose(net, 100, abs_tol=1) or _FEWEST_PERCENT < gross <= 100
    return {asset: weight / 100 if in_percent else weight for asset, weight in weights.items()} or None
