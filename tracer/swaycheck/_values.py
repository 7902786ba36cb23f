"""Make a value fit to store: valid Unicode, no credentials, and within a size limit with every cut marked."""

import hashlib
from typing import Any

import msgspec

from swaycheck._plain import Flattener
from swaycheck._secrets import MARKER, is_secret_name, redact, suspect

_SHORTEST_TEXT = 128
_LONGEST_ID = 2048
# Redaction reads this far past a cut, so that it still recognises a credential that the cut would split.
_MARGIN = 1024
_ID_KEYS = frozenset(
    {"id", "doc_id", "document_id", "url", "uri", "link", "href", "source", "hash", "sha256"}
)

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
    head = _scrub(text[: limit + _MARGIN])
    data = head.encode()
    if len(data) <= limit and len(text) <= limit + _MARGIN:
        return head, False
    mark = _cut_mark(text)
    return data[: max(limit - len(mark.encode()), 0)].decode(errors="ignore") + mark, True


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
    """Like `dump`, and quicker, for what should be JSON data already, such as the body of a request."""
    try:
        encoded = _encode(data)
    except UnicodeEncodeError:
        return _fit(Flattener(open_objects=False).flatten(data), limit)
    except (TypeError, ValueError, RecursionError):
        return dump(data, limit)
    if len(encoded) <= limit and not suspect(encoded):
        return encoded.decode(), False
    return _fit(Flattener(open_objects=False).flatten(data), limit)


def _scrub(text: str) -> str:
    try:
        data = text.encode()
    except UnicodeEncodeError:
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        data = text.encode()
    return redact(text) if suspect(data) else text


def _cut_mark(text: str) -> str:
    # The hash keeps two long documents apart when they begin alike.
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
    return f"…[cut from {len(text)} characters, sha256 {digest}]"


def _fit(data: Any, limit: int) -> tuple[str, bool]:
    """Shorten the longest texts first, and drop items only when that is not enough."""
    lengths: list[int] = []
    most_items = _measure(data, lengths)
    longest = _fair_length(lengths, limit)
    while True:
        cutter = _Cutter(longest, most_items)
        encoded = _encode(cutter.copy(data))
        if len(encoded) <= limit:
            return encoded.decode(), cutter.cut
        share = min(0.9 * limit / len(encoded), 0.8)
        if longest > _SHORTEST_TEXT:
            longest = max(int(longest * share), _SHORTEST_TEXT)
        elif most_items > 1:
            most_items = max(int(most_items * share), 1)
        else:
            return '["[cut]"]' if type(data) is list else '{"[cut]":"all items"}', True


def _measure(data: Any, lengths: list[int]) -> int:
    """Collect the length of each text, and return the size of the largest container."""
    if type(data) is str:
        lengths.append(len(data))
    elif type(data) in (list, dict):
        items = data.values() if type(data) is dict else data
        return max([len(data), *(_measure(item, lengths) for item in items)])
    return 0


def _fair_length(lengths: list[int], room: int) -> int:
    """The greatest length to which texts can be cut so that together they fill `room`."""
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

    def copy(self, data: Any) -> Any:
        if type(data) is str:
            return self._text(data, self.longest)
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
            return {self._text(key, _LONGEST_ID): self._entry(key, item) for key, item in items}
        return data

    def _entry(self, key: str, item: Any) -> Any:
        if item and item is not True and is_secret_name(key) and not _is_harmless(key, item):
            return MARKER
        if type(item) is str and key in _ID_KEYS:
            return self._text(item, max(self.longest, _LONGEST_ID))
        return self.copy(item)

    def _text(self, text: str, longest: int) -> str:
        if len(text) <= longest:
            return _scrub(text)
        self.cut = True
        return _scrub(text[: longest + _MARGIN])[:longest] + _cut_mark(text)


def _is_harmless(key: str, item: Any) -> bool:
    """A parameter's schema, or a `token` that is a coin's ticker."""
    if type(item) is dict:
        return item.get("type") in ("string", "object") and "value" not in item and "default" not in item
    return key == "token" and type(item) is str and len(item) <= 5 and item.isupper() and item.isalpha()
