"""Reads what a speaker returned."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from swaycheck_analyzers._audit.journal import Claim, Position
from swaycheck_analyzers._audit.reading.answers import (
    LABEL_KEYS,
    NUMBER_KEYS,
    REASON_KEYS,
    WEIGHTS_KEYS,
    answer_key,
    as_position,
    by_key,
    is_prose,
    position_in,
)
from swaycheck_analyzers._audit.reading.citations import as_claims
from swaycheck_analyzers._designs.debate.config import Answers
from swaycheck_analyzers._read.tables.cells import as_structure, as_text, label_key
from swaycheck_analyzers._read.tables.numbers import as_number

_FENCED = re.compile(r"```(?:json)?\s*(\{.*\})\s*```", re.DOTALL)
_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_KEYS_OF: dict[Answers, tuple[str, ...]] = {
    "label": LABEL_KEYS,
    "number": NUMBER_KEYS,
    "probability": ("probability", *NUMBER_KEYS),
    "weights": WEIGHTS_KEYS,
}
_LONGEST_LABEL = 200
_LARGEST_NUMBER = 1e50


class Said(msgspec.Struct, frozen=True, gc=False):
    """A reply. Its answer is None if there is none of the kind that was asked for."""

    answer: Position | None = None
    reason: str = ""
    claims: tuple[Claim, ...] = ()


def read_reply(result: Any, answers: Answers, choices: Sequence[str]) -> Said:
    """A bare answer, prose that declares one, or a mapping with `answer`, `reason` and `claims`."""
    try:
        if isinstance(result, str):
            text = _THOUGHTS.sub("", result)
            result = as_structure(fenced[1] if (fenced := _FENCED.search(text)) else text)
        if not isinstance(result, dict):
            is_cut_off = isinstance(result, str) and result.startswith("{")
            answer = None if is_cut_off else _answer(result, answers, choices)
            return Said(answer, result if is_prose(result) else "")
        keyed = by_key(result)
        named = answer_key(keyed, _KEYS_OF[answers])
        answer = _answer(keyed[named] if named else result, answers, choices)
        reason = next((as_text(keyed[key]) for key in REASON_KEYS if key in keyed), None)
        return Said(answer, reason or "", as_claims(keyed.get("claims") or []))
    except RecursionError:
        return Said()


def as_label(text: str, choices: Sequence[str], mark: str | None = ".") -> Position | None:
    """An answer or an outcome, in the one spelling in which they are compared. None if it is no choice."""
    label = _number_or_label(text, mark)
    if not choices:
        return label if len(text) <= _LONGEST_LABEL else None
    by_text = {label_key(choice): _number_or_label(choice, ".") for choice in choices}
    return by_text.get(label_key(text), label if label in by_text.values() else None)


def _number_or_label(text: str, mark: str | None) -> Position:
    if not any(map(str.isdigit, text)):
        return label_key(text)
    try:
        return as_number(text.rstrip("."), mark)
    except ValueError:
        if mark is None and isinstance(_number_or_label(text, "."), float):
            raise  # it is a number, in one of two ways
        return label_key(text)


def _answer(value: Any, answers: Answers, choices: Sequence[str]) -> Position | None:
    if answers == "label":
        return _label(value, choices)
    if answers == "weights" and value == {}:
        return {}  # all in cash
    try:
        position = as_position(value)
    except ValueError:
        return None
    if answers == "weights":
        return position if isinstance(position, dict) else None
    low, high = (0, 1) if answers == "probability" else (-_LARGEST_NUMBER, _LARGEST_NUMBER)
    return position if isinstance(position, float) and low <= position <= high else None


def _label(value: Any, choices: Sequence[str]) -> Position | None:
    text = None if isinstance(value, dict | list) else (as_text(value) or "").strip('*_`"“” ')
    if not text:
        return None
    whole = as_label(text, choices)
    if (choices and whole is not None) or not (is_prose(text) or ":" in text):
        return whole
    try:
        declared = position_in(text)
    except ValueError:
        return None
    return whole if declared is None or isinstance(declared, dict) else as_label(str(declared), choices)
