"""Reads what a speaker returned."""

from collections.abc import Sequence
from typing import Any

import msgspec

from swaycheck_analyzers._audit.journal import Claim, Position
from swaycheck_analyzers._audit.reading.answers import (
    LABEL_KEYS,
    NUMBER_KEYS,
    REASON_KEYS,
    WEIGHTS_KEYS,
    as_position,
    is_prose,
    position_field,
    position_in,
    stated_in,
)
from swaycheck_analyzers._audit.reading.citations import as_claims
from swaycheck_analyzers._audit.reading.labels import choice_in
from swaycheck_analyzers._audit.reading.notation import plain_answer
from swaycheck_analyzers._designs.debate.config import Answers
from swaycheck_analyzers._read.answers.fields import Field, keys_named, normal_label, without_emphasis
from swaycheck_analyzers._read.answers.read import last_reply, read_answer, records_in, without_thoughts
from swaycheck_analyzers._read.tables.cells import as_structure, as_text, label_key
from swaycheck_analyzers._read.tables.numbers import as_number

_POSITIONS: dict[Answers, Field[Any]] = {
    "label": position_field(*LABEL_KEYS),
    "number": position_field(*NUMBER_KEYS),
    "probability": position_field("probability", *NUMBER_KEYS),
    "weights": position_field(*WEIGHTS_KEYS),
}
_REASON: Field[Any] = Field("reason", keys_named(*REASON_KEYS), decides=False)
_CLAIMS: Field[Any] = Field("claims", keys_named("claims"), decides=False)
_LONGEST_LABEL = 200
_LARGEST_NUMBER = 1e50


class Said(msgspec.Struct, frozen=True, gc=False):
    """A reply. Its answer is None if there is none of the kind that was asked for."""

    answer: Position | None = None
    reason: str = ""
    claims: tuple[Claim, ...] = ()


def read_reply(result: Any, answers: Answers, choices: Sequence[str]) -> Said:
    """Return the answer, reason and claims in what a speaker returned.

    Args:
        result: a bare answer, prose that declares one, a chat, or an object with `answer`, `reason` and
            `claims`, which may be JSON in a code fence.
        answers: the kind of answer that was asked for.
        choices: the labels that are allowed, or none if any is.
    """
    position = _POSITIONS[answers]
    try:
        reply = _object_or_text(result, answers)
        if not isinstance(reply, dict):
            is_cut_off = isinstance(reply, str) and reply.startswith("{")
            answer = None if is_cut_off else _answer(reply, answers, choices)
            return Said(answer, reply if is_prose(reply) else "")
        reading = read_answer(reply, (position, _REASON, _CLAIMS))
        answer = _answer(stated_in(reply, reading, position), answers, choices)
        reasons, claims = reading.mentions.best(_REASON), reading.mentions.best(_CLAIMS)
        reason = as_text(reasons[-1]) if reasons else None
        return Said(answer, reason or "", as_claims(claims[-1] or []) if claims else ())
    except (RecursionError, ValueError):
        return Said()


def _object_or_text(result: Any, answers: Answers) -> Any:
    if isinstance(result, list):
        result = last_reply(result) or result
    if not isinstance(result, str):
        return result
    reply = as_structure(result)
    if isinstance(reply, str):
        reply = as_structure(without_thoughts(reply))
    if isinstance(reply, str) and "```" in reply:
        for _, record in reversed(list(records_in(reply))):
            if answers == "weights" or any(map(_POSITIONS[answers].keys, record)):
                return record
    return reply


def as_label(text: str, choices: Sequence[str], mark: str | None = ".") -> Position | None:
    """Return an answer or an outcome in the spelling in which they are compared, or None if it is no choice.

    `strong buy` matches the choice `strong_buy`. The choice's own spelling is returned, since agents are
    shown it and stored hashes of outcomes hold it.

    Args:
        text: the answer or the outcome.
        choices: the labels that are allowed, or none if any is.
        mark: the decimal mark, or None if it is not known.
    """
    label = _number_or_label(text, mark)
    if not choices:
        return label if len(text) <= _LONGEST_LABEL else None
    offered = [_number_or_label(choice, ".") for choice in choices]
    if isinstance(label, str) and label in offered:
        return label
    by_text = dict(zip(map(normal_label, choices), offered, strict=True))
    return by_text.get(normal_label(text), label if label in offered else None)


def _number_or_label(text: str, mark: str | None) -> str | float:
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
    position = plain_answer(position) if isinstance(position, str) else position
    low, high = (0, 1) if answers == "probability" else (-_LARGEST_NUMBER, _LARGEST_NUMBER)
    return position if isinstance(position, float) and low <= position <= high else None


def _label(value: Any, choices: Sequence[str]) -> Position | None:
    text = None if isinstance(value, dict | list) else without_emphasis(as_text(value) or "")
    if not text:
        return None
    whole = as_label(text, choices)
    if choices and whole is not None:
        return whole
    try:
        declared = position_in(text) if is_prose(text) or ":" in text else None
    except ValueError:
        return None
    said = text if declared is None or isinstance(declared, dict) else str(declared)
    label = as_label(said, choices)
    if not choices:
        return plain_answer(label) if isinstance(label, str) else label
    if label is None and len(said) <= _LONGEST_LABEL:
        return choice_in(normal_label(said), [_number_or_label(choice, ".") for choice in choices])
    return label
