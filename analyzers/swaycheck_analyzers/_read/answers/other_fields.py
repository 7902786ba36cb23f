"""The parts of an answer that no channel compares, such as a credit limit beside a score."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from swaycheck_analyzers._read.answers.keys import FIELD, meaning
from swaycheck_analyzers._read.answers.mentions import LABELLED
from swaycheck_analyzers._read.runs.record import OtherField
from swaycheck_analyzers._read.tables.numbers import as_number

_MAX_FIELDS = 50
_MAX_DEPTH = 3
_MAX_LABEL = 30  # characters; longer text is prose
_LINE = re.compile(
    r"^[-*•#> \t]{0,8}([^\W\d][\w ()/'’-]{0,40}?)\**[:：][* \t]{0,4}([^\s/][^\n]{0,40}?)[*. \t\r]{0,4}$",
    re.MULTILINE,
)
# These follow the letters of a prompt, or the clock, and decide nothing.
_BOOKKEEPING = re.compile(
    r"(?:^|_)(?:usage|tokens|token_count|latency|elapsed|timestamp|hash|checksum|fingerprint|cache_key"
    r"|(?:prompt|question|query|input)_(?:chars|words|len|length)|(?:llm|api|model|token)_cost)(?:_|$)"
)


def other_fields(records: list[dict[Any, Any]], text: str) -> tuple[OtherField, ...]:
    """The numbers and short labels in an answer's objects, and on its `Label: value` lines."""
    lines = {label.casefold(): _value(value) for label, value in _LINE.findall(text)}
    fields = dict(field for record in (lines, *records) for field in _fields(record, "", 1))
    return tuple(islice(fields.items(), _MAX_FIELDS))


def _value(written: str) -> float | str:
    try:
        return as_number(written, ".")
    except ValueError:
        return written


def _fields(record: dict[Any, Any], prefix: str, depth: int) -> Iterator[OtherField]:
    for key, value in islice(record.items(), _MAX_FIELDS):
        if _is_passed_over(str(key), is_nested=depth > 1):
            continue
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key}.", depth + 1) if depth < _MAX_DEPTH else ()
        elif value is None or isinstance(value, bool | str):
            if len(label := str(value).strip().casefold()) <= _MAX_LABEL:
                yield f"{prefix}{key}", label
        elif isinstance(value, int | float) and abs(value) < 1e300:
            yield f"{prefix}{key}", float(value)


@lru_cache(maxsize=2048)
def _is_passed_over(key: str, *, is_nested: bool) -> bool:
    kind, rank = meaning(key)
    is_the_rating = kind in {"score", "recommendation"} and rank >= FIELD + LABELLED and not is_nested
    return is_the_rating or kind in {"cited", "confidence"} or _BOOKKEEPING.search(key) is not None
