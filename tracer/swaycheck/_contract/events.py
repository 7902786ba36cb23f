"""The answer in a stream of server-sent events, for the tracer and the readers alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec

_OPENING = re.compile(r"\ufeff?\s*(?:(?:event|id|retry|):.*\s+)*+data:")
_FIELD = r"(?:data|event|id|retry|):"
# The last blank line before a field, so that a token's own line breaks stay with it.
_FRAME_END = re.compile(rf"\n\n(?={_FIELD}|\Z)")
_LINE = re.compile(rf"^({_FIELD}) ?", re.MULTILINE)
_KIND_KEYS = ("type", "event", "kind")
# Where a piece of text is kept, or the record that holds it.
_TEXT_KEYS = (
    *("choices", "candidates", "delta", "textDelta", "text", "token", "content", "parts", "chunk", "answer"),
    *("response", "output", "message", "data"),
)
_OF_THE_WIRE = frozenset({"choices", "candidates", "content_block", "delta", "index", "item_id", "response"})
_BOOKKEEPING = frozenset({*_KIND_KEYS, "id", "done", "usage"})
_ASIDE = re.compile(
    r"think|thought|reason|tool|function|status|progress|step|ping|heartbeat|start|meta|debug|error"
    r"|(?<![a-z])log",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"(?<![a-z])(?:done|end|stop|close|finish|complete)|source|citation", re.IGNORECASE)
_MAX_DEPTH = 6
_LEAST_PIECES = 3  # for a key that we do not know to be taken for the text


class Streamed(NamedTuple):
    """What a stream of events said."""

    text: str  # its pieces, joined
    stated: dict[str, Any]  # what came beside them, such as a score or sources
    failed: bool  # it reported an error

    @property
    def answer(self) -> object:
        """The text, or an object if more was stated. None if there is neither."""
        return (
            {"text": self.text} | self.stated
            if self.text and self.stated
            else self.text or self.stated or None
        )


def is_event_stream(text: str) -> bool:
    """Return whether a text begins as server-sent events do, and ends a frame."""
    return _OPENING.match(text) is not None and ("\n\n" in text or "\r\n\r\n" in text)


def read_event_stream(text: str) -> Streamed:
    """Return what the frames of a `text/event-stream` body say."""
    return _read(_frames(text))


def _frames(text: str) -> Iterator[tuple[str, str]]:
    for frame in _FRAME_END.split(text.lstrip("\ufeff").replace("\r\n", "\n")):
        parts = _LINE.split(frame + "\n")
        fields = list(zip(parts[1::2], parts[2::2], strict=True))
        name = "".join([value.strip() for field, value in fields if field == "event:"])
        yield name, "".join([value for field, value in fields if field == "data:"])[:-1]


def _read(events: Iterable[tuple[str, str]]) -> Streamed:
    """Return what events say, given each one's name and data. Progress, reasoning and tools are left out."""
    pieces: dict[tuple[str, str], list[str]] = defaultdict(list)  # by kind of event, and key
    unknown: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)  # likewise, under other keys
    stated: dict[str, Any] = {}
    with_pieces: Counter[str] = Counter()
    failed = False
    for name, data in events:
        value = _decoded(data)
        record = value if type(value) is dict else {}
        kind = " ".join([name, *(one for key in _KIND_KEYS if type(one := record.get(key)) is str)]).strip()
        is_aside = _ASIDE.search(kind) is not None
        failed |= "error" in kind.lower().split() or (not is_aside and bool(record.get("error")))
        if is_aside or data.strip() == "[DONE]":
            continue
        if not record:
            if not _CLOSING.search(kind):
                pieces[kind, ""].append(data)
            elif type(value) is list:
                stated[name] = value
            continue
        rest = {key: one for key, one in record.items() if key not in _BOOKKEEPING and one is not None}
        if len(rest) == 1 and _ASIDE.search(*rest):
            continue
        if key := _piece_key(rest):
            pieces[kind, key].append(_text_in(rest[key]) or "")
            with_pieces.update(rest.keys())
        elif _OF_THE_WIRE.isdisjoint(rest):
            for path, piece in _texts_in(rest):
                unknown[kind, path].append(piece)
        if _OF_THE_WIRE.isdisjoint(rest):
            stated |= {other: one for other, one in rest.items() if other != key or key not in _TEXT_KEYS}
    texts = [
        _joined(found, may_be_quoted=not key)
        for (_, key), found in pieces.items()
        if not key or key in _TEXT_KEYS or len(found) >= _LEAST_PIECES
    ]
    for (kind, _), found in () if any(texts) else unknown.items():
        # Ids and names of kinds come with every piece too, but they make no sentence.
        if len(set(found)) >= _LEAST_PIECES and " " in (text := _joined(found, may_be_quoted=False)):
            texts.append(text)
            with_pieces.update({other[0]: len(some) for (one, other), some in unknown.items() if one == kind})
    # What comes with every piece, such as its number, states nothing.
    stated = {key: one for key, one in stated.items() if with_pieces[key] < _LEAST_PIECES}
    return Streamed(max(texts, key=len, default=""), stated, failed)


def _piece_key(record: dict[str, Any]) -> str | None:
    """Return the key that may hold a piece of the text: a usual one, or the record's only one."""
    own = [key for key, one in record.items() if len(record) == 1 and type(one) is str]
    keys = (key for key in (*_TEXT_KEYS, *own) if key in record)
    return next((key for key in keys if _text_in(record[key]) is not None), None)


def _texts_in(record: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    for key, value in record.items():
        if type(value) is str:
            yield (*path, key), value
        elif type(value) is dict and len(path) < _MAX_DEPTH and not _ASIDE.search(key):
            yield from _texts_in(value, (*path, key))


def _decoded(data: str) -> Any:
    try:
        return msgspec.json.decode(data) if data.startswith(("{", "[", '"')) else None
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None


def _text_in(value: Any, depth: int = _MAX_DEPTH) -> str | None:
    if type(value) is list and value and depth:
        return _text_in(value[0], depth - 1)
    if type(value) is dict and depth and not value.get("thought"):
        found = (_text_in(value[key], depth - 1) for key in _TEXT_KEYS if key in value)
        return next((text for text in found if text is not None), None)
    return value if type(value) is str else None


def _joined(pieces: list[str], *, may_be_quoted: bool) -> str:
    pieces = list(filter(None, pieces))
    if may_be_quoted and all(type(_decoded(piece)) is str for piece in pieces):
        pieces = list(map(_decoded, pieces))
    # Some services send all the text so far in each event.
    grows = len(pieces) >= _LEAST_PIECES and all(new.startswith(old) for old, new in pairwise(pieces))
    return pieces[-1] if grows and pieces[0] != pieces[-1] else "".join(pieces)
