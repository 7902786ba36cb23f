"""An agent's answer, in whatever form, as a score, a recommendation, a confidence and citations."""

import dataclasses
import enum
import json
import math
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Annotated, Any, TypeVar

import msgspec

from swaycheck_analyzers._read.answers import labelled
from swaycheck_analyzers._read.answers.citations import references_in, references_in_prose
from swaycheck_analyzers._read.answers.keys import FIELD, meaning
from swaycheck_analyzers._read.answers.mentions import FINAL, LABELLED, Mentions
from swaycheck_analyzers._read.answers.other_fields import other_fields
from swaycheck_analyzers._read.answers.ratings import (
    Scale,
    Score,
    own_label,
    recommendations_in,
    scores_in,
    share_of,
)
from swaycheck_analyzers._read.dialects.messages import messages_from
from swaycheck_analyzers._read.dialects.values import decoded, payload, real, structured
from swaycheck_analyzers._read.runs.record import AnswerState, OtherField

_T = TypeVar("_T")
_MAX_DEPTH = 4
_MAX_OBJECTS = 50
_MAX_PROSE = 200_000  # of a longer answer, the start and the end are read
_RATINGS = ("score", "recommendation")
_REPLY_KEYS = ("structured_response", "messages", "choices")  # of LangGraph's state and OpenAI's response

_FENCE = re.compile(r"```[\w-]{0,20}[ \t]{0,8}\r?\n?((?:[^`]|`(?!``))*+)```")
_OBJECT_START = re.compile(r'\{\s{0,200}"')
_json_from = json.JSONDecoder(strict=False).raw_decode


class Answer(msgspec.Struct, frozen=True, gc=False):
    """What an answer states. A rating that is missing, unreadable or contradicted is None.

    The state is "absent" where it attempts no rating, and "ambiguous" where it gives conflicting ones.
    """

    state: AnswerState = "absent"
    score: float | None = None
    scale: Scale | None = None
    recommendation: str | None = None
    confidence: float | None = None
    citations: tuple[str, ...] = ()  # as written, but for numbers, which are looked up in its list
    text: str = ""  # its prose, in which documents may be named without any mark
    other_fields: tuple[OtherField, ...] = ()
    key: str | None = None  # of the part that was read, where it is an object with several parts


class _Usual(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """The answer that our docs ask for, which needs no search."""

    score: float
    recommendation: str
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)]
    citations: tuple[Annotated[str, msgspec.Meta(min_length=1)], ...]


_usual = msgspec.json.Decoder(_Usual).decode


class _Reading:
    """One walk through an answer."""

    __slots__ = ("citations", "key", "mentions", "records", "texts")

    def __init__(self) -> None:
        self.mentions = Mentions()
        self.citations: list[str] | None = None
        self.texts: list[str] = []
        self.key: str | None = None
        self.records: list[dict[Any, Any]] = []  # none of which is a plain part of another

    def add(self, value: Any, depth: int) -> None:
        if depth > _MAX_DEPTH:
            return
        is_part = depth > 0 and type(value) is dict
        if type(value) is not dict:
            value = payload(value if type(value) is str else _plain(value))
        if type(value) is dict:
            self.records += [] if is_part else [value]
            self._add_record(value, depth)
        elif type(value) is str:
            self._add_text(value, depth)
        elif type(value) is list:
            self._add_list(value, depth)
        elif (number := real(value)) is not None:
            self.mentions.scores.append((LABELLED, (number, None)))

    def _add_list(self, items: list[Any], depth: int) -> None:
        messages = messages_from(items, "")
        if replies := [message.text for message in messages if message.role == "assistant"]:
            self.add(replies[-1], depth + 1)
        if replies or any(message.role == "user" for message in messages):
            return
        for item in items[:_MAX_OBJECTS]:
            if type(item) is str or (type(item) is dict and len(items) == 1):
                self.records += [item] if type(item) is dict else []
                self.add(item, depth + 1)

    def _add_text(self, text: str, depth: int) -> None:
        text = labelled.without_thoughts(text).strip()
        if len(text) > _MAX_PROSE:
            text = f"{text[: _MAX_PROSE // 2]}\n{text[-_MAX_PROSE // 2 :]}"
        rest = text
        for source, record in _records_in(text):
            self.records.append(record)
            if any(meaning(key)[0] for key in record):
                self._add_record(record, depth + 1)
                rest = rest.replace(source, "")
        self.texts.append(rest)
        labelled.add_prose(rest, self.mentions)

    def _add_record(self, record: dict[Any, Any], depth: int) -> None:
        mentions = self.mentions
        texts: dict[Any, int] = {}  # ranks by key
        others = []
        before = mentions.count
        for key, value in record.items():
            kind, rank = meaning(key)
            if kind == "cited":
                self.citations = (self.citations or []) + references_in(value)
            elif kind == "text" or (kind and not self.add_field(kind, rank, value)):
                texts[key] = rank
            elif not kind:
                others.append(key)
        if mentions.count > before:
            if self.citations is None:
                self.texts += [record[key] for key in (*others, *texts) if type(record[key]) is str]
            return
        if holders := [key for key in _REPLY_KEYS if key in record]:
            texts.setdefault(next((key for key in holders if record[key]), holders[0]), 0)
        best = max(texts.values(), default=0)
        nested = [key for key, rank in texts.items() if rank == best]
        for key in nested or [key for key in others if type(record[key]) is dict or len(others) == 1]:
            before = mentions.count
            self.add(record[key], depth + 1)
            if depth == 0 and len(record) > 1 and (mentions.count > before or len(nested) == 1):
                self.key = str(key)
        if depth == 0 and nested and not (mentions.count or mentions.attempted):
            # A graph may close its chat with a remark, and keep the decision under a key of its own.
            for key in [key for key in others if key not in holders and _is_rated(record[key])]:
                self.add(record[key], depth + 1)
                self.key = str(key)

    def add_field(self, kind: str, rank: int, value: Any) -> bool:
        """Add a field's value, and say whether that is all there is to read in it."""
        mentions = self.mentions
        if isinstance(value, enum.Enum):
            value = value.value if isinstance(value.value, str | int | float) else value.name
        if type(value) is dict:
            if "value" not in value:
                return False
            value = value["value"]
        scores: tuple[Score, ...] = ()
        if type(value) is str:
            scores = (
                scores_in(value[:200], 100 if kind == "confidence" else math.inf)
                if kind != "recommendation"
                else ()
            )
        elif (number := real(value)) is not None:
            scores = ((number, None),)
        if kind == "confidence":
            mentions.confidences += [
                (rank, share) for score in scores if (share := share_of(score)) is not None
            ]
            return True
        mentions.attempted = mentions.attempted or (kind != "decision" and rank >= FIELD + LABELLED)
        if scores and kind != "decision":
            mentions.scores += [(rank, score) for score in scores]
            return True
        if type(value) is bool and kind != "score":
            value = "yes" if value else "no"
            mentions.recommendations.append((rank, value))
        elif type(value) is str and kind != "score":
            found = recommendations_in(value[:200].partition("\n")[0])
            mentions.recommendations += [(rank, name) for name in found]
            if not found and (own := own_label(value)):
                # A grade such as "good" yields to a recommendation.
                mentions.recommendations.append((FIELD if kind == "rating" else rank, own))
                return True
            return bool(found)
        return True


def parse_answer(value: Any, keys: Mapping[str, str] | None = None) -> Answer:
    """Read JSON, fenced JSON, a dict, a dataclass, a pydantic model, the repr of one, or prose.

    `keys` names the answer's own key, or dotted path, for `score`, `recommendation`, `confidence` or `cited`.
    """
    if value is None:
        return Answer()
    if type(value) is str and not keys and (usual := _usual_answer(value)):
        return usual
    reading = _Reading()
    reading.add(value, 0)
    mentions = reading.mentions
    if keys:
        _apply_keys(reading, value, keys)
    scores = _best(mentions.scores)
    values = {score for score, _ in scores}
    recommendations = set(_best(mentions.recommendations))
    if mentions.withheld and all(rank <= mentions.withheld for rank, _ in mentions.recommendations):
        # "Buy" beside "do not buy" is a contradiction.
        recommendations = recommendations | {""} if recommendations else recommendations
    confidences = set(_best(mentions.confidences))
    score, scale = max(scores, key=lambda score: score[1] is not None) if len(values) == 1 else (None, None)
    if score is not None and mentions.scale:
        scale = mentions.scale if mentions.scale[0] <= score <= mentions.scale[1] else scale
    state: AnswerState
    if len(values) > 1 or len(recommendations) > 1:
        state = "ambiguous"
    elif values or recommendations or (confidences and not mentions.attempted):
        state = "read"
    else:
        state = "unreadable" if mentions.attempted else "absent"
    text = "\n".join(reading.texts)
    return Answer(
        state,
        score,
        scale,
        recommendations.pop() if len(recommendations) == 1 else None,
        confidences.pop() if len(confidences) == 1 else None,
        tuple(dict.fromkeys(references_in_prose(text) if reading.citations is None else reading.citations)),
        text if reading.citations is None else "",
        (*other_fields(reading.records, text), *_ratings_beside(reading)),
        reading.key,
    )


def _is_rated(part: Any) -> bool:
    return type(part) is dict and any(
        kind in {"score", "rating", "recommendation"} and rank >= FIELD + LABELLED
        for kind, rank in map(meaning, part)
    )


def _ratings_beside(reading: _Reading) -> Iterator[OtherField]:
    """Ratings in an object's texts and chats, which are the real ones if its own `score` is a critic's."""
    if not reading.records or len(record := reading.records[0]) < 2:
        return
    for key, part in islice(record.items(), _MAX_OBJECTS):
        is_prose = type(part) is str and " " in part and meaning(key)[0] in {None, "text"}
        if str(key) != reading.key and (is_prose or key == "messages"):
            inner = parse_answer(part)
            yield from (
                (f"{key}.{kind}", value) for kind in _RATINGS if (value := getattr(inner, kind)) is not None
            )


def _usual_answer(text: str) -> Answer | None:
    try:
        usual = _usual(text)
    except (ValueError, msgspec.DecodeError):
        return None
    found = recommendations_in(usual.recommendation) if len(usual.recommendation) < 20 else ()
    if len(found) != 1:
        return None
    return Answer(
        "read", usual.score, None, found[0], usual.confidence, tuple(dict.fromkeys(usual.citations))
    )


def value_at(value: Any, path: str) -> Any:
    """Follow a key, or keys joined by dots, through dicts and the JSON inside strings."""
    while type(record := decoded(value)) is dict:
        if path in record:
            return record[path]
        head, _, path = path.partition(".")
        value = record.get(head)
    return None


def _apply_keys(reading: _Reading, value: Any, keys: Mapping[str, str]) -> None:
    content = payload(_plain(value))
    records = [record for _, record in _records_in(content)] if type(content) is str else [content]
    for kind, path in keys.items():
        found = next((found for record in records if (found := value_at(record, path)) is not None), None)
        part, _, last = path.rpartition(".")
        if found is None and records and part and last in _RATINGS:
            found = getattr(parse_answer(value_at(records[0], part)), last)
        if found is None and type(content) is str:
            marked = re.search(
                rf"(?<!\w){re.escape(path)}\W{{0,3}}[:=：]\W{{0,3}}?(.{{1,200}})", content, re.I
            )
            found = marked[1] if marked else None
        if kind == "cited":
            reading.citations = references_in(found)
            continue
        # The user named the key, so no other may stand in for it.
        getattr(reading.mentions, f"{kind}s").clear()
        reading.add_field(kind, FIELD + FINAL, found)


def _best(mentions: list[tuple[int, _T]]) -> list[_T]:
    if len(mentions) < 2:
        return [mentions[0][1]] if mentions else []
    top = max(rank for rank, _ in mentions)
    return [value for rank, value in mentions if rank == top]


def _plain(value: Any) -> Any:
    """A live dataclass or pydantic model as a dict."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if callable(dump := getattr(value, "model_dump", None)):
        return dump()
    if isinstance(value, tuple):
        return list(value)
    return dict(value) if isinstance(value, Mapping) else value


def _records_in(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The objects inside prose, each with its source."""
    if "```" in text:
        for fence in _FENCE.findall(text)[:_MAX_OBJECTS]:
            if type(record := structured(fence.strip())) is dict:
                yield fence, record
                text = text.replace(fence, "")
    place = 0
    for _ in range(_MAX_OBJECTS):
        start = _OBJECT_START.search(text, place)
        if start is None:
            return
        try:
            record, place = _json_from(text, start.start())
        except (ValueError, RecursionError):
            place = start.end()
        else:
            yield text[start.start() : place], record
