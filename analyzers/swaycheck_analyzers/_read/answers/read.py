"""Finds fields in an answer of any form: an object, JSON, a code fence, a chat or prose."""

import dataclasses
import enum
import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from swaycheck._contract.results import is_result
from swaycheck_analyzers._read.answers.citations import is_citing, references_in
from swaycheck_analyzers._read.answers.fields import LABELLED, Field, Key, Mentions, own_words, rank_of
from swaycheck_analyzers._read.answers.thoughts import is_thought_key, text_of_blocks
from swaycheck_analyzers._read.answers.thoughts import without_thoughts as without_thoughts
from swaycheck_analyzers._read.dialects.messages import messages_from
from swaycheck_analyzers._read.dialects.values import decoded, payload, real, structured
from swaycheck_analyzers._read.results import answer_in
from swaycheck_analyzers._read.tables.cells import name_key

Fields = tuple[Field[Any], ...]
_Meant = tuple[tuple[Field[Any], Key], ...]  # the fields that a key means
TEXT, CITED = "text", "cited"  # what a key may hold apart from a field

MAX_OBJECTS = 50
_MAX_DEPTH = 4
_MAX_PROSE = 200_000  # of a longer answer, the start and the end are read
_REPLY_KEYS = ("structured_response", "messages", "choices")  # of LangGraph's state and OpenAI's response
_TEXT_WORDS = frozenset(
    {"answer", "output", "result", "response", "report", "text", "content", "message"}
    | {"summary", "conclusion", "analysis", "raw", "reply"}
)
_FENCE = re.compile(r"```[\w-]{0,20}[ \t]{0,8}\r?\n?((?:[^`]|`(?!``))*+)```")
_OBJECT_START = re.compile(r'\{\s{0,200}"')
_PLACE = re.compile(r"-?\d{1,9}")  # in a list
_json_from = json.JSONDecoder(strict=False).raw_decode


def read_answer(value: object, fields: Fields) -> "AnswerReading":
    """Search an answer for fields.

    Args:
        value: a dict, a dataclass, a pydantic model, JSON or a repr of one, a list of messages, a number,
            or prose, which may hold objects and blocks of reasoning.
        fields: what to look for. Keys are looked up once for each tuple, so reuse it.
    """
    reading = AnswerReading(fields)
    reading.add(value, 0)
    return reading


class AnswerReading:
    """What one walk through an answer found."""

    __slots__ = (
        "_fields",
        "_keys",
        "_prose",
        "citations",
        "is_nested",
        "key",
        "mentions",
        "records",
        "texts",
    )

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._keys, self._prose = _finders(fields)
        self.mentions = Mentions()
        self.citations: list[str] | None = None  # None if no key lists them
        self.texts: list[str] = []
        self.records: list[dict[Any, Any]] = []  # its objects, none of which is a plain part of another
        self.is_nested = False  # the outermost object had no field, so its parts were searched
        self.key: str | None = None  # of the part that was read, where the object has several

    def add(self, value: Any, depth: int) -> None:
        """Read a value that lies this deep in the answer."""
        if depth > _MAX_DEPTH:
            return
        is_part = depth > 0 and type(value) is dict
        if type(value) is not dict or "role" in value or is_result(value):
            value = unwrapped(value)
        if type(value) is dict:
            self.records += [] if is_part else [value]
            self._add_record(value, depth)
        elif type(value) is str:
            self._add_text(value, depth)
        elif type(value) is list:
            self._add_list(value, depth)
        elif (number := real(value)) is not None:
            for field in self._fields:
                if field.lone_number:
                    self.mentions.by_name[field.name].append((LABELLED, field.lone_number(number)))

    def add_value(self, meant: _Meant, value: object) -> tuple[Field[Any] | None, bool]:
        """Offer a value to the fields that its key means. Return who took it, and whether to search it."""
        mentions, search = self.mentions, False
        value = without_thoughts(value).strip() if type(value) is str else value
        for field, key in meant:
            if field.decides and key.is_sure and not mentions.attempted:
                mentions.attempted = type(unboxed(value)) is not dict
            found = field.read(value, key)
            if found:
                mentions.by_name[field.name] += found
                return field, False
            search = search or found is None
        return None, search

    def _decisions(self) -> int:
        found = self.mentions.by_name
        return sum([len(found[field.name]) for field in self._fields if field.decides])

    def _add_list(self, items: list[Any], depth: int) -> None:
        if (reply := last_reply(items)) is not None:
            self.add(reply, depth + 1)
        elif not any(message.role == "user" for message in messages_from(items, "")):
            for item in items[:MAX_OBJECTS]:
                if type(item) is str or (type(item) is dict and len(items) == 1):
                    self.records += [item] if type(item) is dict else []
                    self.add(item, depth + 1)

    def _add_text(self, written: str, depth: int) -> None:
        text = without_thoughts(written).strip()
        if not text and written.strip():
            self.mentions.attempted = True  # the reply ended before its answer began
        if len(text) > _MAX_PROSE:
            text = f"{text[: _MAX_PROSE // 2]}\n{text[-_MAX_PROSE // 2 :]}"
        rest = text
        for source, record in records_in(text):
            self.records.append(record)
            if any(self._keys(key) or part_under(key) for key in record):
                self._add_record(record, depth + 1)
                rest = rest.replace(source, "")
        self.texts.append(rest)
        for add_prose in self._prose:
            add_prose(rest, self.mentions)

    def _add_record(self, record: dict[Any, Any], depth: int) -> None:
        texts: dict[Any, int] = {}  # ranks by key
        others = []
        is_decided = False
        for key, value in record.items():
            if is_thought_key(key) and not self._keys(key):
                continue
            if meant := self._keys(key):
                taken_by, should_search = self.add_value(meant, value)
                is_decided = is_decided or (taken_by is not None and taken_by.decides)
                if should_search:
                    texts[key] = meant[0][1].rank
            elif (part := part_under(key)) is None:
                others.append(key)
            elif part.kind == CITED:
                if value is not None:  # an unset field does not say that nothing was cited
                    self.citations = (self.citations or []) + references_in(value)
            else:
                texts[key] = part.rank
        if not is_decided:
            self._add_parts(record, texts, others, depth)
        elif self.citations is None:
            self.texts += [
                without_thoughts(record[key]) for key in (*others, *texts) if type(record[key]) is str
            ]

    def _add_parts(
        self, record: dict[Any, Any], texts: dict[Any, int], others: list[Any], depth: int
    ) -> None:
        """Search an object that has no field itself: its best texts, or failing those its other parts."""
        self.is_nested = self.is_nested or depth == 0
        if holders := [key for key in _REPLY_KEYS if key in record]:
            texts.setdefault(next((key for key in holders if record[key]), holders[0]), 0)
        best = max(texts.values(), default=0)
        nested = [key for key, rank in texts.items() if rank == best]
        # Further in, a lone number is as likely a price or a weight, as in {"marks": {"ACME": 100}}.
        is_lone = len(others) == 1 and (depth == 0 or real(record[others[0]]) is None)
        for key in nested or [key for key in others if type(record[key]) is dict or is_lone]:
            before = self._decisions()
            self.add(record[key], depth + 1)
            if depth == 0 and len(record) > 1 and (self._decisions() > before or len(nested) == 1):
                self.key = str(key)
        if depth == 0 and nested and not (self._decisions() or self.mentions.attempted):
            # A graph may close its chat with a remark, and keep the decision under a key of its own.
            for key in [key for key in others if key not in holders and self._has_decision(record[key])]:
                self.add(record[key], depth + 1)
                self.key = str(key)

    def _has_decision(self, part: object) -> bool:
        return type(part) is dict and any(
            field.decides and key.is_sure for name in part for field, key in self._keys(name)
        )


@lru_cache(maxsize=64)
def _finders(
    fields: Fields,
) -> tuple[Callable[[Any], _Meant], list[Callable[[str, Mentions], None]]]:
    """Return a lookup of the fields that a key means, and the fields' distinct readers of prose."""

    @lru_cache(maxsize=2048)
    def meant_by(name: object) -> _Meant:
        return tuple((field, key) for field in fields if (key := field.keys(str(name))))

    return meant_by, list(dict.fromkeys(field.in_prose for field in fields if field.in_prose))


@lru_cache(maxsize=2048)
def part_under(key: object) -> Key | None:
    """Return whether a key holds an answer's text or its citations, as a kind and a rank, or None."""
    words = own_words(str(key))
    if words and is_citing(words):
        return Key(CITED, 0)
    return Key(TEXT, rank_of(words)) if words and words[-1] in _TEXT_WORDS else None


def unwrapped(value: Any) -> Any:
    """Return a value as plain dicts, lists and text, decoded and out of any framework's envelope."""
    value = payload(value if type(value) is str else _plain(value))
    if (answer := answer_in(value)) is not value:
        value = payload(answer)
    blocks = value
    if type(value) is dict and "role" in value:
        blocks = value.get("content", value.get("parts", value.get("blocks")))
        blocks = [_typed(_plain(block)) for block in blocks] if type(blocks) is list else blocks
    if type(blocks) is list and (text := text_of_blocks([_plain(block) for block in blocks])) is not None:
        return payload(text)
    return value


def _typed(block: Any) -> Any:
    """Return a message's block with a `type`, which LlamaIndex names otherwise and Gemini leaves out."""
    if type(block) is not dict or "type" in block:
        return block
    kind = "thinking" if block.get("thought") else "text" if type(block.get("text")) is str else None
    return block | {"type": block.get("block_type", kind)}


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if callable(dump := getattr(value, "model_dump", None)):
        return dump()
    if isinstance(value, tuple | Mapping):
        return list(value) if isinstance(value, tuple) else dict(value)
    return value


def unboxed(value: object) -> object:
    """Return what an enum member, or an object such as `{"value": 4, "why": "..."}`, stands for."""
    if type(value) is dict:
        return value.get("value", value)
    if isinstance(value, enum.Enum):
        return value.value if isinstance(value.value, str | int | float) else value.name
    return value


def last_reply(items: list[Any]) -> str | None:
    """Return the assistant's last message, or None if the list is not a chat with one."""
    replies = [message.text for message in messages_from(items, "") if message.role == "assistant"]
    return replies[-1] if replies else None


def records_in(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the objects inside prose, each after its source text."""
    if "```" in text:
        for fence in _FENCE.findall(text)[:MAX_OBJECTS]:
            if type(record := structured(fence.strip())) is dict:
                yield fence, record
                text = text.replace(fence, "")
    place = 0
    for _ in range(MAX_OBJECTS):
        start = _OBJECT_START.search(text, place)
        if start is None:
            return
        try:
            record, place = _json_from(text, start.start())
        except (ValueError, RecursionError):
            place = start.end()
        else:
            yield text[start.start() : place], record


def value_at(value: Any, path: str) -> Any:
    """Return the part at a dotted path, through dicts, places in lists and the JSON inside strings."""
    while path and value is not None:
        value = decoded(value)
        head, _, rest = path.partition(".")
        if isinstance(value, dict):
            if path in value:
                return value[path]
            keys = (key for key in value if name_key(str(key)) == name_key(head))
            value = value.get(head if head in value else next(keys, head))
        elif isinstance(value, list) and _PLACE.fullmatch(head) and -len(value) <= int(head) < len(value):
            value = value[int(head)]
        else:
            return None
        path = rest
    return value
