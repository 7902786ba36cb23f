"""Make a value fit to store: valid Unicode, redacted, and within a size limit with every cut marked."""

import hashlib
import re
from typing import Any

import msgspec

from swaycheck._contract.media import without_media
from swaycheck._contract.secrets import MARKER, holds_secret, named_beside, redact, suspect, unused_key
from swaycheck._record.flatten import Flattener

_SHORTEST_TEXT = 128
_LONGEST_ID = 2048
# Redaction reads this far past a cut, so that it still recognises a credential that the cut would split.
_MARGIN = 1024
# A credential is known by its start, so the margin before a text's end must hold a whole private key.
_MARGIN_BEFORE = 16_384
_LONGEST_SPLIT_WORD = 40
_ID_KEYS = frozenset(
    {"id", "doc_id", "document_id", "url", "uri", "link", "href", "source", "hash", "sha256"}
)

_SPLIT_WORD = re.compile(r"\S*(?=\s)")

_encode = msgspec.json.Encoder().encode


def clean_text(text: str, limit: int) -> tuple[str, bool]:
    """Return text of at most `limit` UTF-8 bytes, and whether it was cut."""
    if len(text) <= limit:
        try:
            data = text.encode()
            if len(data) <= limit and not suspect(data):
                return text, False
        except UnicodeEncodeError:
            pass
    text = without_media(text)  # first, as a cut would leave pieces of it
    if len(text) <= limit + _MARGIN and len((whole := _scrub(text)).encode()) <= limit:
        return whole, False
    mark = _cut_mark(text)
    room = max(limit - len(mark.encode()), 0)
    head, tail = (end.encode() for end in _clean_ends(text, room))
    head_size, tail_size = _shares(room)
    start = head[:head_size].decode(errors="ignore")
    end = tail[max(len(tail) - tail_size, 0) :].decode(errors="ignore")
    return _joined(start, mark, end), True


def dump(value: Any, limit: int, *, open_objects: bool = False) -> tuple[str, bool]:
    """Return any value as text (itself, or valid JSON) within `limit` bytes, and whether it was cut."""
    if type(value) is str:
        return clean_text(value, limit)
    flattener = Flattener(open_objects=open_objects)
    data = flattener.flatten(value)
    if type(data) is str:
        return clean_text(data, limit)
    text, cut = dump_data(data, limit) if flattener.characters <= limit else _fit(data, limit)
    return text, cut or flattener.cut


def dump_data(data: Any, limit: int) -> tuple[str, bool]:
    """Return what `dump` would, more quickly, for JSON data such as the body of a request."""
    try:
        encoded = _encode(data)
    except UnicodeEncodeError:
        return _refit(data, limit)
    except (TypeError, ValueError, RecursionError):
        return dump(data, limit)
    if len(encoded) <= limit and not suspect(encoded):
        return encoded.decode(), False
    return _refit(data, limit)


def _refit(data: Any, limit: int) -> tuple[str, bool]:
    flattener = Flattener(open_objects=False)
    text, cut = _fit(flattener.flatten(data), limit)
    return text, cut or flattener.cut


def _scrub(text: str) -> str:
    return redact(
        text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def _shares(room: int) -> tuple[int, int]:
    """Return how much of a cut text's start, and of its end, to keep."""
    return room - room // 3, room // 3


def _clean_ends(text: str, room: int) -> tuple[str, str]:
    """Return a text's start and end without credentials, in at most `room` characters."""
    head_size, tail_size = _shares(room)
    if len(text) <= head_size + tail_size + _MARGIN + _MARGIN_BEFORE:
        whole = _scrub(text)
        return whole[:head_size], whole[max(len(whole) - tail_size, head_size) :]
    head, tail = _scrub(text[: head_size + _MARGIN]), _scrub(text[-tail_size - _MARGIN_BEFORE :])
    # Redaction may shorten these, and their outer edges may hold part of a credential, so those always go.
    return head[: -_MARGIN // 2][:head_size], tail[max(len(tail) - tail_size, _MARGIN_BEFORE * 7 // 8) :]


def _joined(start: str, mark: str, end: str) -> str:
    """Return both ends around the mark, less any split word, which could read as another number or id."""
    if split := _SPLIT_WORD.match(start[: -_LONGEST_SPLIT_WORD - 2 : -1]):
        start = start[: len(start) - split.end()]
    if split := _SPLIT_WORD.match(end[: _LONGEST_SPLIT_WORD + 1]):
        end = end[split.end() :]
    return start + mark + end


def _cut_mark(text: str) -> str:
    # The hash keeps two long documents apart when they begin alike.
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
    return f"…[cut from {len(text)} characters, sha256 {digest}]…"


def _fit(data: Any, limit: int) -> tuple[str, bool]:
    """Shorten the longest texts first, and drop items only when that is not enough."""
    lengths: list[int] = []
    data = _without_long_media(data, {})
    most_items = _measure(data, lengths)
    cutter = _Cutter(_fair_length(lengths, limit), most_items)
    while True:
        try:
            encoded = _encode(cutter.copy(data))
        except UnicodeEncodeError:
            cutter.cleaning = True
            continue
        if len(encoded) <= limit:
            if cutter.cleaning:
                return encoded.decode(), cutter.cut
            cutter.cleaning, cutter.cut = True, False
            continue
        share = min(0.9 * limit / len(encoded), 0.8)
        if cutter.longest > _SHORTEST_TEXT:
            cutter.longest = max(int(cutter.longest * share), _SHORTEST_TEXT)
        elif cutter.most_items > 1:
            cutter.most_items = max(int(cutter.most_items * share), 1)
        else:
            return '["[cut]"]' if type(data) is list else '{"[cut]":"all items"}', True


def _without_long_media(data: Any, done: dict[int, str]) -> Any:
    """Return the data without media in the texts that may be cut. One text may be there many times."""
    if type(data) is list:
        return [_without_long_media(item, done) for item in data]
    if type(data) is dict:
        return {key: _without_long_media(item, done) for key, item in data.items()}
    if type(data) is str and len(data) > _SHORTEST_TEXT:
        return done.get(id(data)) or done.setdefault(id(data), without_media(data))
    return data


def _measure(data: Any, lengths: list[int]) -> int:
    """Collect the length of each text, and return the size of the largest container."""
    if type(data) is str:
        lengths.append(len(data))
    elif type(data) in (list, dict):
        items = data.values() if type(data) is dict else data
        return max([len(data), *(_measure(item, lengths) for item in items)])
    return 0


def _fair_length(lengths: list[int], room: int) -> int:
    """Return the greatest length to which texts can be cut so that together they fill `room`."""
    lengths.sort()
    for index, length in enumerate(lengths):
        share = room // (len(lengths) - index)
        if length > share:
            return max(share * 9 // 10, _SHORTEST_TEXT)
        room -= length
    return lengths[-1] if lengths else 0


class _Cutter:
    def __init__(self, longest: int, most_items: int) -> None:
        self.longest = longest
        self.most_items = most_items
        self.cut = False
        self.cleaning = False  # the slow part, left out while the sizes are being found
        self._marks: dict[int, str] = {}

    def copy(self, data: Any) -> Any:
        if type(data) is str:
            return self._text(data, self.longest)
        if self.cleaning and type(data) in (list, dict) and (places := named_beside(data)):
            data = data.copy()
            for place in places:
                data[place] = MARKER
        if type(data) is list:
            if (extra := len(data) - self.most_items) > 0:
                # Both ends matter: a conversation has its instructions first and its news last.
                self.cut = True
                head = (self.most_items + 1) // 2
                data = [*data[:head], f"[cut {extra} items]", *data[head + extra :]]
            return [self.copy(item) for item in data]
        if type(data) is dict:
            items = list(data.items())
            if (extra := len(items) - max(self.most_items, 16)) > 0:
                self.cut = True
                items[-extra:] = [("[cut]", f"{extra} more items")]
            copy: dict[str, Any] = {}
            for key, item in items:
                name = self._text(without_media(key) if len(key) > _LONGEST_ID else key, _LONGEST_ID)
                copy[unused_key(name, copy)] = self._entry(key, item)
            return copy
        return data

    def _entry(self, key: str, item: Any) -> Any:
        if self.cleaning and holds_secret(key, item):
            return MARKER
        if type(item) is str and key in _ID_KEYS:
            return self._text(item, max(self.longest, _LONGEST_ID))
        return self.copy(item)

    def _text(self, text: str, longest: int) -> str:
        if len(text) <= longest:
            return _scrub(text) if self.cleaning else text
        self.cut = True
        mark = self._marks.get(id(text)) or self._marks.setdefault(id(text), _cut_mark(text))
        head_size, tail_size = _shares(longest)
        start, end = _clean_ends(text, longest) if self.cleaning else (text[:head_size], text[-tail_size:])
        return _joined(start, mark, end)
