"""Reads an answer, a time, a source or a claim, as a table's cell or an agent's reply holds it."""

import hashlib
import math
import re
from datetime import time
from functools import lru_cache
from typing import Any

import msgspec

from swaycheck_analyzers._debate.journal import Claim, Moment, Position, Source, Weights
from swaycheck_analyzers._debate.quantities import PERCENT, find_quantities, plain
from swaycheck_analyzers._readers.tables.cells import as_structure, as_text, is_missing, label_key, name_key
from swaycheck_analyzers._readers.tables.numbers import AmbiguousNumberError, as_number
from swaycheck_analyzers._readers.tables.times import as_time
from swaycheck_analyzers._runs.answers.parse import parse_answer

_ANSWER_KEYS = (
    "answer",
    "finalanswer",
    "decision",
    "vote",
    "recommendation",
    "rating",
    "weights",
    "forecast",
)
_CLAIM_KEYS = frozenset(Claim.__struct_fields__)
_LARGEST = 1e100  # squares and sums of anything larger overflow
_LONGEST_LABEL = 80
_WEIGHT = re.compile(r"\s*([^:=]+?)\s*(?:[:=]\s*|\s)(-?[\d.,]+\s?%?)\s*")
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
        if abs(value) > _LARGEST:
            raise ValueError("is too large to be an answer. Correct it, or leave it empty")
        return float(value)
    if isinstance(value, dict):
        keyed = by_key(value)
        named = next((key for key in _ANSWER_KEYS if key in keyed), None)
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
    if is_missing(written) and written != "none":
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
    if len(text.split()) > 3 or re.search("[:：\n]|boxed", text):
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
        entry = (
            list(item.values())
            if isinstance(item, dict)
            else item
            if isinstance(item, list)
            else [f"asset {index}", item]
        )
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
            if weight is not None
        }
    except ValueError:
        raise ValueError('is not a label, a number or weights such as {"AAPL": 0.6, "MSFT": 0.4}') from None
    if any(abs(weight) > _LARGEST for weight in weights.values()):
        raise ValueError("has a weight that is too large. Correct it")
    in_percent = math.isclose(sum(weights.values()), 100, abs_tol=1)
    return {asset: weight / 100 if in_percent else weight for asset, weight in weights.items()} or None


def as_moment(value: object, day_first: bool | None = None) -> Moment:
    """A time, or a whole day where no hour is written. Raises ValueError for anything else."""
    moment = as_time(value, day_first)
    has_clock = moment.tzinfo or moment.time() != time() or (isinstance(value, str) and ":" in value)
    return moment if has_clock else moment.date()


class Documents:
    """Reads sources, keeping one record for each however often it is listed."""

    def __init__(self, day_first: bool | None = None) -> None:
        self._day_first = day_first
        self._known: dict[tuple[Any, ...], Source] = {}
        self.undated: dict[str, object] = {}  # by id, a `published` that is no date

    def read(self, listed: object) -> tuple[Source, ...]:
        """A list of sources, each an id or a mapping; or one mapping from ids to sources or texts."""
        sources = []
        for item in listed if isinstance(listed, list) else [listed]:
            if not isinstance(item, dict):
                sources.append(self.one({"id": item}) if as_text(item) else None)
            elif (source := self.one(item)) is not None:
                sources.append(source)
            else:
                sources += [
                    self.one({"id": name} | (inner if isinstance(inner, dict) else {"text": inner}))
                    for name, inner in item.items()
                    if inner is not None
                ]
        return tuple(source for source in sources if source)

    def one(self, item: dict[str, Any]) -> Source | None:
        try:
            key = tuple(item.items())
            source = self._known.get(key)
        except TypeError:  # it holds a list or a mapping, which cannot be a key
            return self._parse(item)
        if source is None and (source := self._parse(item)):
            self._known[key] = source
        return source

    def _parse(self, item: dict[str, Any]) -> Source | None:
        keyed = by_key(item)
        if isinstance(keyed.get("metadata"), dict):
            keyed = by_key(keyed["metadata"]) | keyed
        text = as_text(_pick(keyed, "text", "content", "pagecontent", "body", "snippet"))
        url = as_text(_pick(keyed, "url", "link"))
        name = as_text(_pick(keyed, "id", "sourceid", "docid")) or url or as_text(keyed.get("title"))
        if name is None and text is None:
            return None
        name = name or "text-" + hashlib.sha256(str(text).encode(errors="replace")).hexdigest()[:10]
        entity = _pick(keyed, "entity", "company", "ticker")
        written, published = _pick(keyed, "published", "publishedat", "publisheddate", "date"), None
        try:
            published = None if written is None else as_moment(written, self._day_first)
        except ValueError:
            self.undated[name] = written
        about = ", ".join(map(str, entity)) if isinstance(entity, list) else as_text(entity)
        return Source(name, text, url, published, about or None)


def as_claims(listed: object) -> tuple[Claim, ...]:
    """A list of claims, each a sentence or a mapping."""
    claims = []
    for item in listed if isinstance(listed, list) else [listed]:
        if (claim := _as_written(item)) is not None:
            claims.append(claim)
            continue
        keyed = by_key(item) if isinstance(item, dict) else {"text": item}
        source, value = _pick(keyed, "source", "sourceid", "sources"), _pick(keyed, "value")
        names = source if isinstance(source, list) else [source]
        names = [one.get("id") or one.get("url") if isinstance(one, dict) else one for one in names]
        is_number = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < _LARGEST
        claim = Claim(
            as_text(_pick(keyed, "text", "claim")) or "",
            ", ".join(filter(None, map(as_text, names))) or None,
            float(value) if is_number else as_text(value),
            as_text(_pick(keyed, "calculation", "formula")),
        )
        if claim != Claim():
            claims.append(claim)
    return tuple(claims)


def _as_written(item: object) -> Claim | None:
    """A claim that needs no tolerance, as nearly all do in a journal that a program wrote."""
    if type(item) is not dict or not item.keys() <= _CLAIM_KEYS:
        return None
    try:
        claim = msgspec.convert(item, Claim)
    except msgspec.ValidationError:
        return None
    for text in (claim.text, claim.source, claim.calculation):
        if text is not None and (not text.isascii() or text != text.strip() or is_missing(text)):
            return None
    value = claim.value
    return claim if value is None or (type(value) is float and abs(value) < _LARGEST) else None


def _pick(keyed: dict[str, Any], *names: str) -> Any:
    for name in names:
        if name in keyed and not is_missing(keyed[name]):
            return keyed[name]
    return None
