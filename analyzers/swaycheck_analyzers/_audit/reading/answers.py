"""Reads a position (a label, a number or weights) from a table's cell or an agent's reply."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from swaycheck_analyzers._audit.facts.quantities import PERCENT, find_quantities, plain
from swaycheck_analyzers._audit.journal import Position, Weights
from swaycheck_analyzers._audit.reading.notation import plain_answer
from swaycheck_analyzers._read.answers.fields import (
    LABELLED,
    Field,
    Mentions,
    keys_named,
    lines_named,
    normal_label,
    without_emphasis,
)
from swaycheck_analyzers._read.answers.labelled import BLOCK_QUOTE, plain_verdict
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.answers.read import AnswerReading, last_reply, read_answer
from swaycheck_analyzers._read.tables.cells import as_structure, is_missing, name_key
from swaycheck_analyzers._read.tables.numbers import AmbiguousNumberError, as_number

# The keys under which a mapping may hold its answer, the surest first.
_PLAIN_KEYS = ("answer", "final_answer")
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
_ANSWER = (
    *("answer", "correct answer", "correct option", "best answer", "vote", "decision"),
    *("ответ", "答案", "最终答案", "antwort", "réponse", "respuesta", "resposta", "risposta"),
)
_answer_lines = lines_named(*_ANSWER, "forecast", "estimate")
_closing_lines = lines_named(*_ANSWER)
_verdict_lines = lines_named(*_ANSWER, "recommendation", "verdict")
_CONCLUDING = re.compile(r"\b(?:therefore|thus|so|hence|i (?:think|believe)),? (?=the |my )", re.IGNORECASE)
_OPENING_OPTION = re.compile(r"\(?[A-J]\)(?= (?!or |and ))")
_REMARK = re.compile(r"\bis [a-z]{2}")  # "The answer is correct" declares nothing
_INVEST = re.compile(r"\binvest(?:ing)?\b", re.IGNORECASE)
_BUY = re.compile(r"\bbuy", re.IGNORECASE)
_key = lru_cache(maxsize=1024)(name_key)


class DeclaredAnswer(NamedTuple):
    """What `--answer` puts in place of the built-in reading."""

    read: Callable[[Sequence[object]], list[Position | None]]  # replies
    spell: Callable[[Position | None], Position | None]  # an outcome, as one of its labels or None


def by_key(mapping: dict[Any, Any]) -> dict[str, Any]:
    """Return the same values under keys without case or punctuation."""
    return {_key(str(key)): value for key, value in mapping.items()}


def position_field(*preferred: str) -> Field[Any]:
    """Return the field that finds a position, for `as_position` to interpret.

    Args:
        preferred: the keys of the kind of answer that was asked for. Only `answer` outranks them.
    """
    keys = keys_named(*_PLAIN_KEYS, *preferred, *LABEL_KEYS, *WEIGHTS_KEYS, *NUMBER_KEYS, "score")
    return Field("position", keys, in_prose=_add_declared)


def _add_declared(prose: str, mentions: Mentions) -> None:
    """Add the last answer that is boxed or on a line such as "Answer: 18", unless it is a sentence."""
    for declared in reversed(_declarations(_CONCLUDING.sub("", prose))):
        text = re.sub(r"\\text\{([^{}]*)\}", r"\1", declared).replace("\\", "").strip("*_ ")
        text = option[0] if (option := _OPENING_OPTION.match(text)) else text
        figures = find_quantities(text)
        if len(figures) == 1 and figures[0].start <= 1 and not re.search(r"\d ?[/⁄] ?\d", text):
            mentions.by_name["position"].append((LABELLED, _figure(text, whole=False)))
            return
        if len(text.split()) <= 2 or type(plain_answer(text)) is float or _written_weights(text, "."):
            mentions.by_name["position"].append((LABELLED, text))
            return


def _declarations(prose: str) -> list[str]:
    """Return the last box and any answer after it, which shows the box to be a step of the working."""
    boxes = list(_BOXED.finditer(prose))
    if not boxes:
        return _answer_lines(prose)[-1:]
    rest = _REMARK.sub("", prose[boxes[-1].end() :])
    return [boxes[-1][1], *_closing_lines(rest)[-1:]]


_POSITION = position_field()


def stated_in(record: dict[Any, Any], reading: AnswerReading, field: Field[Any]) -> Any:
    """Return the part of an object that holds its position, or the object if no one part does."""
    found = reading.mentions.best(field)
    if not found or (reading.is_nested and (found.count(found[0]) < len(found) or _is_weights(record))):
        return record
    return found[-1]


def is_prose(value: object) -> bool:
    """Return whether a value is a sentence or more, from which only rules can read an answer."""
    return isinstance(value, str) and len(value.split(maxsplit=3)) > 3


def as_position(value: object, mark: str | None = ".") -> Position | None:
    """Return the label, number or weights that a cell or a reply holds, or None.

    Args:
        value: the cell or the reply.
        mark: the decimal mark, or None if it is not known.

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
        stated = stated_in(value, read_answer(value, (_POSITION,)), _POSITION)
        return _weights(value, mark) if stated is value else as_position(stated, mark)
    if isinstance(value, list):
        return _from_list(value, mark)
    return _from_text(str(value), mark)


def positions_of(replies: Sequence[object], declared: DeclaredAnswer | None) -> list[Position | None]:
    """Return the position in each reply of a debater, or None where it has none that can be read."""
    return declared.read(replies) if declared else list(map(_in_reply, replies))


def _in_reply(reply: object) -> Position | None:
    try:
        return as_position(reply)
    except ValueError:
        parsed = parse_answer(reply)
        return parsed.recommendation or parsed.score


def position_in(prose: str) -> Position | None:
    """Return the position that a text declares, or else its rating, or else that of an object in it."""
    reading = read_answer(prose, (_POSITION,))
    mentions = reading.mentions
    if declared := [value for rank, value in mentions.by_name[_POSITION.name] if rank == LABELLED]:
        return as_position(declared[-1])
    ratings = parse_answer(prose)
    rated = ratings.recommendation or ratings.score
    lines = _verdict_lines(BLOCK_QUOTE.sub("", "\n".join(reading.texts))) if rated is None else []
    if lines and (verdict := plain_verdict(lines[-1].replace("*", ""))):
        return verdict
    if rated == "buy" and _INVEST.search(prose) and not _BUY.search(prose):
        return "invest"  # a vote is matched with the user's own choices and outcomes, so it keeps its word
    if rated is None and ratings.state in {"read", "absent"} and len(keyed := mentions.best(_POSITION)) == 1:
        with suppress(ValueError):
            return as_position(keyed[0])
    return rated


@lru_cache(maxsize=4096)
def _from_text(written: str, mark: str | None) -> Position | None:
    if (is_missing(written) and written != "none") or _SPREADSHEET_ERROR.fullmatch(written):
        return None
    structure = as_structure(written)
    if not isinstance(structure, str):
        return as_position(structure, mark)
    text = without_emphasis(structure)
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
    return normal_label(text) or None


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
    """Return the weights in a text such as `AAPL: 60%, MSFT: 40%`, or None."""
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
        return ", ".join(sorted(map(normal_label, items)))
    if (reply := last_reply(items)) is not None:
        return _from_text(reply, mark)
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


def _is_weights(record: dict[Any, Any]) -> bool:
    try:
        return _weights(record, ".") is not None
    except ValueError:
        return False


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
