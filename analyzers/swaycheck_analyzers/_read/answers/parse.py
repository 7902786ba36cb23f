"""The built-in fields (score, recommendation and confidence), and an answer read with them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Annotated, Any
from zlib import crc32

import msgspec

from swaycheck_analyzers._read.answers.citations import references_in, references_in_prose
from swaycheck_analyzers._read.answers.fields import (
    FINAL,
    LABELLED,
    QUALIFIED,
    STRUCTURED,
    Field,
    Key,
    Mention,
    normal_label,
    own_words,
    rank_of,
)
from swaycheck_analyzers._read.answers.labelled import add_prose, plain_verdict
from swaycheck_analyzers._read.answers.mentions import RatingMentions
from swaycheck_analyzers._read.answers.ratings import (
    Scale,
    Score,
    own_label,
    recommendations_in,
    scores_in,
    share_of,
)
from swaycheck_analyzers._read.answers.read import (
    CITED,
    MAX_OBJECTS,
    AnswerReading,
    Fields,
    part_under,
    read_answer,
    records_in,
    unboxed,
    unwrapped,
)
from swaycheck_analyzers._read.answers.read import value_at as value_at
from swaycheck_analyzers._read.answers.thoughts import is_thought_block, is_thought_key, without_thoughts
from swaycheck_analyzers._read.dialects.values import real
from swaycheck_analyzers._read.runs.record import AnswerState, NamedValue
from swaycheck_analyzers._read.tables.numbers import as_number

# A "rating" is a score or a recommendation. A "decision" is often about something else.
_KINDS = {
    **dict.fromkeys(("score", "stars", "评分", "得分", "分数", "балл"), "score"),
    **dict.fromkeys(("rating", "grade", "评级", "оценка", "рейтинг"), "rating"),
    **dict.fromkeys(("recommendation", "建议", "投资建议", "рекомендация"), "recommendation"),
    **dict.fromkeys(
        ("decision", "verdict", "action", "signal", "stance", "结论", "决策", "решение"), "decision"
    ),
    **dict.fromkeys(("confidence", "certainty", "置信度", "信心", "уверенность"), "confidence"),
}
_MAX_FIELDS = 50
_MAX_FIELD_DEPTH = 3
_MAX_RATING_DEPTH = 6
_MAX_LIST = 10
_MAX_TEXT = 100
FIRST = ".first"  # after the name of a list
_MAX_LABEL = 30  # characters; longer text is prose
_LINE = re.compile(
    r"^[-*•#> \t]{0,8}([^\W\d][\w ()/'’-]{0,40}?)\**[:：][* \t]{0,4}([^\s/{][^\n]{0,40}?)[*. \t\r]{0,4}$",
    re.MULTILINE,
)
# These follow the letters of a prompt, or the clock, and decide nothing.
_BOOKKEEPING = re.compile(
    r"(?:^|_)(?:usage|tokens|token_count|latency|elapsed|timestamp|hash|checksum|fingerprint|cache_key"
    r"|(?:prompt|question|query|input)_(?:chars|words|len|length)|(?:llm|api|model|token)_cost)(?:_|$)"
)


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
    other_fields: tuple[NamedValue, ...] = ()
    key: str | None = None  # of the part that was read, where it is an object with several parts
    is_structured: bool = False  # some of `other_fields` came from an object, and not only from lines
    long_fields: tuple[tuple[str, str], ...] = ()  # an object's longer texts and lists, cut short
    has_more_fields: bool = False  # its objects hold more than there is room for
    rating_keys: tuple[str, ...] = ()  # of an ambiguous one: the dotted paths that hold a rating


class _UsualAnswer(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """The answer that the docs ask for. It needs no search."""

    score: float
    recommendation: str
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)]
    citations: tuple[Annotated[str, msgspec.Meta(min_length=1)], ...]


_usual = msgspec.json.Decoder(_UsualAnswer).decode


@lru_cache(maxsize=2048)
def rating_key(name: str) -> Key | None:
    """Return the kind of rating that a key holds, and how surely it is the answer's own, or None."""
    words = own_words(name)
    if words and words[0] == "confidence" and words[-1] in ("score", "level", "pct", "percent"):
        words = words[:1]
    kind = _KINDS.get(words[-1]) if words else None
    # A score of risk runs against the verdict, so it is a field of its own.
    if kind is None or (kind in ("score", "rating") and words[-2:-1] == ["risk"]):
        return None
    rank = rank_of(words)
    if kind != "decision":
        return Key(kind, rank, is_sure=rank >= STRUCTURED + LABELLED)
    if rank == STRUCTURED + QUALIFIED:
        return None
    is_plain = rank == STRUCTURED + FINAL or words[-1] in ("decision", "verdict")
    return Key(kind, rank if is_plain else STRUCTURED + QUALIFIED, is_sure=False)


def _keys_of(*kinds: str) -> Callable[[str], Key | None]:
    return lambda name: key if (key := rating_key(name)) and key.kind in kinds else None


def _read_score(value: object, key: Key) -> list[Mention[Score]] | None:
    value = unboxed(value)
    if type(value) is str:
        return [(key.rank, score) for score in scores_in(value[:200]) if key.kind != "recommendation"]
    if (number := real(value)) is not None:
        return [(key.rank, (number, None))]
    return None if type(value) is dict else []


def _read_recommendation(value: object, key: Key) -> list[Mention[str]] | None:
    value = unboxed(value)
    if type(value) is bool:
        return [(key.rank, "yes" if value else "no")]
    if type(value) is not str:
        return None if type(value) is dict else []
    if found := recommendations_in(value[:200].partition("\n")[0]):
        return [(key.rank, name) for name in found]
    # A grade such as "good" yields to a recommendation.
    own = own_label(value)
    return [(STRUCTURED if key.kind == "rating" else key.rank, own)] if own else None


def _read_confidence(value: object, key: Key) -> list[Mention[float]] | None:
    value = unboxed(value)
    if type(value) is dict:
        return None
    if type(value) is str:
        scores = scores_in(value[:200], 100)
    else:
        scores = () if (number := real(value)) is None else ((number, None),)
    return [(key.rank, share) for score in scores if (share := share_of(score)) is not None]


SCORE: Field[Score] = Field(
    "score",
    _keys_of("score", "rating", "recommendation"),
    _read_score,
    add_prose,
    lone_number=lambda number: (number, None),
)
RECOMMENDATION = Field(
    "recommendation", _keys_of("rating", "recommendation", "decision"), _read_recommendation, add_prose
)
CONFIDENCE = Field("confidence", _keys_of("confidence"), _read_confidence, add_prose, decides=False)
RATINGS: Fields = (SCORE, RECOMMENDATION, CONFIDENCE)
_VERDICTS = (SCORE.name, RECOMMENDATION.name)


def parse_answer(value: Any, keys: Mapping[str, str] | None = None) -> Answer:
    """Return the ratings, citations and other fields that an answer states.

    Args:
        value: the answer, in any form that `read_answer` takes.
        keys: the answer's own key, or dotted path, for `score`, `recommendation`, `confidence` or `cited`.
    """
    if value is None:
        return Answer()
    if type(value) is str and not keys and (usual := _usual_answer(value)):
        return usual
    reading = read_answer(value, RATINGS)
    if keys:
        _apply_keys(reading, value, keys)
    mentions = reading.mentions
    in_prose = RatingMentions(mentions)
    scores = mentions.best(SCORE)
    values = {score for score, _ in scores}
    recommendations = set(mentions.best(RECOMMENDATION))
    if (
        any(plain_verdict(one) in (None, "yes", "да") for one in recommendations)
        and in_prose.negated
        and max(in_prose.negated)[0] >= mentions.best_rank(RECOMMENDATION)
    ):
        recommendations.add("")  # "Buy" beside "do not buy" is a contradiction
    confidences = set(mentions.best(CONFIDENCE))
    score, scale = max(scores, key=lambda score: score[1] is not None) if len(values) == 1 else (None, None)
    if score is not None and (stated := in_prose.scale) and stated[0] <= score <= stated[1]:
        scale = stated
    state: AnswerState
    if len(values) > 1 or len(recommendations) > 1:
        state = "ambiguous"
    elif values or recommendations or (confidences and not mentions.attempted):
        state = "read"
    else:
        state = "unreadable" if mentions.attempted else "absent"
    text = "\n".join(reading.texts)
    in_objects = dict(field for record in reading.records for field in _flattened(record, "", 1))
    long = {name: one for name, one in in_objects.items() if type(one) is str and len(one) > _MAX_LABEL}
    in_objects = {name: one for name, one in in_objects.items() if name not in long}
    beside = tuple(_ratings_beside(reading))
    return Answer(
        state,
        score,
        scale,
        recommendations.pop() if len(recommendations) == 1 else None,
        confidences.pop() if len(confidences) == 1 else None,
        tuple(dict.fromkeys(references_in_prose(text) if reading.citations is None else reading.citations)),
        text if reading.citations is None else "",
        (*_foremost(_in_lines(text), in_objects), *beside),
        reading.key,
        bool(in_objects or beside),
        tuple(islice(long.items(), _MAX_FIELDS)),
        max(len(in_objects), len(long), *map(len, reading.records)) > _MAX_FIELDS,
        tuple(path for record in reading.records[:1] for path in _rating_keys(record, "", 0))
        if state == "ambiguous"
        else (),
    )


def _foremost(in_lines: dict[str, float | str], in_objects: dict[str, float | str]) -> list[NamedValue]:
    """Return the fields that there is room for. An object's own come before nested ones and lines."""
    fields = list((in_lines | in_objects).items())
    if len(fields) > _MAX_FIELDS:
        fields.sort(key=lambda field: (field[0] not in in_objects, field[0].count(".")))
    return fields[:_MAX_FIELDS]


def _rating_keys(record: dict[Any, Any], prefix: str, depth: int) -> Iterator[str]:
    """Yield the paths under which an object holds a score or a recommendation."""
    for key, value in islice(record.items(), _MAX_FIELDS):
        if type(value) is list and value and type(value[0]) is dict:
            yield from _rating_keys(dict(enumerate(value[:_MAX_LIST])), f"{prefix}{key}.", depth)
        elif type(value) is dict and depth < _MAX_RATING_DEPTH:
            yield from _rating_keys(value, f"{prefix}{key}.", depth + 1)
        elif rating_key(str(key)) or part_under(key):
            found = read_answer({key: value}, RATINGS).mentions.by_name
            if any(found[kind] for kind in _VERDICTS):
                yield f"{prefix}{key}"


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


def _apply_keys(reading: AnswerReading, value: Any, keys: Mapping[str, str]) -> None:
    content = unwrapped(value)
    content = without_thoughts(content) if type(content) is str else content
    records = [record for _, record in records_in(content)] if type(content) is str else [content]
    for kind, path in keys.items():
        found = next((found for record in records if (found := value_at(record, path)) is not None), None)
        part, _, last = path.rpartition(".")
        if found is None and records and part and last in _VERDICTS:
            found = getattr(parse_answer(value_at(records[0], part)), last)
        if found is None and type(content) is str:
            marked = re.search(
                rf"(?<!\w){re.escape(path)}\W{{0,3}}[:=：]\W{{0,3}}?(.{{1,200}})", content, re.I
            )
            found = marked[1] if marked else None
        if kind == CITED:
            reading.citations = references_in(found)
            continue
        # The user named the key, so no other may stand in for it.
        reading.mentions.by_name[kind].clear()
        key = Key(kind, STRUCTURED + FINAL)
        reading.add_value(tuple((field, key) for field in RATINGS if field.keys(kind)), found)
        if kind == RECOMMENDATION.name and not reading.mentions.by_name[kind] and (label := _short(found)):
            reading.mentions.by_name[kind].append((key.rank, label))


def _short(value: object) -> str | None:
    """Return a short text as a label, whatever it says, or None."""
    label = normal_label(text.strip()) if type(text := unboxed(value)) is str else ""
    return label if 0 < len(label) <= _MAX_LABEL and not scores_in(label) else None


def _ratings_beside(reading: AnswerReading) -> Iterator[NamedValue]:
    """Yield the ratings in an object's texts and chats: the real ones, if its own `score` is a critic's."""
    if not reading.records or len(record := reading.records[0]) < 2:
        return
    for key, part in islice(record.items(), MAX_OBJECTS):
        is_prose = type(part) is str and " " in part and not rating_key(str(key)) and not _is_cited(key)
        if str(key) != reading.key and not is_thought_key(key) and (is_prose or key == "messages"):
            inner = parse_answer(part)
            yield from (
                (f"{key}.{kind}", value) for kind in _VERDICTS if (value := getattr(inner, kind)) is not None
            )


def _in_lines(text: str) -> dict[str, float | str]:
    """Return the numbers and short labels on a text's `Label: value` lines."""
    lines = {label.casefold(): _number_or_text(value) for label, value in _LINE.findall(text)}
    return {name: one for name, one in _flattened(lines, "", 1) if len(str(one)) <= _MAX_LABEL}


def _number_or_text(written: str) -> float | str:
    try:
        return as_number(written, ".")
    except ValueError:
        return written


def _flattened(record: dict[Any, Any], prefix: str, depth: int) -> Iterator[NamedValue]:
    for key, value in islice(record.items(), _MAX_FIELDS):
        # Beside a count of tokens, a cost is the model's own bill.
        is_bill = key == "cost" and not record.keys().isdisjoint(("tokens", "usage"))
        if is_bill or _is_passed_over(str(key), is_nested=depth > 1):
            continue
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.", depth + 1) if depth < _MAX_FIELD_DEPTH else ()
        elif isinstance(value, list | tuple):
            if key != "messages" and not any(map(_is_chat, value)):
                yield from _listed(value, f"{prefix}{key}", depth)
        elif (field := _field(value)) is not None:
            yield f"{prefix}{key}", field


def _listed(items: Sequence[object], name: str, depth: int) -> Iterator[NamedValue]:
    """Yield a list's labels as one field and its first as another, and numbers and objects by their place."""
    if all(type(item) is str for item in items):
        labels = [str(_field(item)) for item in items]
        yield name, _cut_short(", ".join(sorted(labels)))
        if len(labels) > 1:
            yield name + FIRST, labels[0]
    elif depth < _MAX_FIELD_DEPTH or not any(isinstance(item, dict) for item in items):
        placed = {at: item for at, item in enumerate(items[:_MAX_LIST]) if not isinstance(item, list | tuple)}
        yield from _flattened(placed, f"{name}.", depth)


def _field(value: object) -> float | str | None:
    if value is None or isinstance(value, bool | str):
        return _cut_short(without_thoughts(str(value)).strip().casefold())
    return float(value) if isinstance(value, int | float) and abs(value) < 1e300 else None


def _cut_short(text: str) -> str:
    return (
        text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}… {crc32(text.encode(errors='replace')):08x}"
    )


def _is_chat(item: object) -> bool:
    """Return whether a list's item is a message or its reasoning, which records how the answer came about."""
    is_message = type(item) is dict and ("finish_reason" in item or ("role" in item and "content" in item))
    return is_message or is_thought_block(item)


@lru_cache(maxsize=2048)
def _is_passed_over(name: str, *, is_nested: bool) -> bool:
    key = rating_key(name)
    if key and (key.kind == "confidence" or (key.kind in _VERDICTS and key.is_sure and not is_nested)):
        return True
    is_private = name.startswith("_")
    return is_private or _is_cited(name) or is_thought_key(name) or _BOOKKEEPING.search(name) is not None


def _is_cited(name: object) -> bool:
    return (part := part_under(name)) is not None and part.kind == CITED
