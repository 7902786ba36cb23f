"""A tool's result as snapshots and the evidence swap store it: without its secrets and media.

Each of those leaves a labelled gap, which a run fills from the result of its own call. A secret's label is
the place where it stood, so a fresh token fits. Media's is its hash, so only the same media fits.

Plain data and HTTP replies are stored as JSON. Any other result, and one with gaps, is pickled.
"""

import hashlib
import io
import json
import pickle
import re
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from swaycheck._contract.hooks import HttpReply
from swaycheck._contract.secrets import MARKER, is_secret_name, redact, suspect
from swaycheck_analyzers._engine.unpickling import FIELD_LISTS, unpickled

ABSENT: Any = object()  # since None is a result like any other
_MARK = re.compile(r"\[[^\[\]]{1,200}\]|~[0-9a-f]{6}")  # what redaction may have put in
_LAST_WORDS = re.compile(r"[^\s,{]*\s?[^\s,{]*\Z")
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a]|\A%PDF")
_SHORTEST_MEDIA = 17  # bytes; a date's or an id's are fewer
_SHORTEST_TOKEN = 12  # a shorter one is a coin's name, or a count


def encode_result(result: Any, **about: str) -> str | None:
    """Return one line of JSON, or None for what cannot be stored, such as a stream or a connection."""
    try:
        pickler = _WithholdingPickler(result)
        if not pickler.withheld and isinstance(result, HttpReply):
            reply = {"status": result.status, "headers": dict(result.headers), "body": _text(result.body)}
            return json.dumps(about | {"http": reply})
        if not pickler.withheld and _is_plain(result):
            return json.dumps(about | {"json": result})
        entry: dict[str, Any] = about | {"pickle": _text(pickler.data)}
        flags = {"gaps": bool(pickler.withheld), "is_http": isinstance(result, HttpReply)}
        stored = json.dumps(entry | {name: True for name, is_set in flags.items() if is_set})
        pickle.dumps(_decoded(stored, pickler.withheld))  # fails unless it comes back as data
    except Exception:  # pickling runs the object's own code
        return None
    return stored


def has_gaps(stored: str) -> bool:
    """Return whether a stored result had secrets or media."""
    return stored.endswith(('"gaps": true}', '"gaps": true, "is_http": true}'))


def decode_result(stored: str, own: Any = ABSENT) -> Any:
    """Return the result, with its gaps filled from the run's `own` result, or marked if none is given.

    It is ABSENT if it is damaged, is more than data, or has a gap that `own` cannot fill.
    """
    try:
        fills = own is not ABSENT and has_gaps(stored)
        return _decoded(stored, _WithholdingPickler(own).withheld if fills else None)
    except Exception:  # anything may be in the file
        return ABSENT


def _decoded(stored: str, fillings: Mapping[str, list[Any]] | None) -> Any:
    entry = json.loads(stored)
    if reply := entry.get("http"):
        return HttpReply(reply["status"], reply["headers"], b64decode(reply["body"]))
    if "json" in entry:
        return entry["json"]
    used: Counter[str] = Counter()

    def fill(label: str, mark: str) -> Any:
        if fillings is None:
            return mark
        used[label] += 1
        return fillings[label][: used[label]][-1]

    def withheld(pid: str) -> Any:
        is_bytes, parts = json.loads(pid)
        pieces = [part if isinstance(part, str) else fill(*part) for part in parts]
        value = pieces[0] if len(pieces) == 1 else "".join(pieces)
        return value.encode("latin-1") if is_bytes and isinstance(value, str) else value

    value = unpickled(b64decode(entry["pickle"]), withheld)
    return HttpReply(*value) if entry.get("is_http") else value


class _WithholdingPickler(pickle.Pickler):
    """Pickles a result into `data`. Pickling visits every part of any object, so none is overlooked."""

    def __init__(self, result: Any) -> None:
        file = io.BytesIO()
        super().__init__(file, protocol=5)
        self.withheld: defaultdict[str, list[Any]] = defaultdict(list)  # by label
        # By id, and each with its value, which keeps the id from being used again.
        self._secrets: dict[int, tuple[str, Any]] = {}
        self._numbers: dict[int, bytes] = {}
        self.dump((result.status, dict(result.headers), result.body) if type(result) is HttpReply else result)
        self.data = file.getvalue()

    def persistent_id(self, value: Any) -> str | None:
        """Return what is stored in place of a value that holds a secret or media."""
        is_bytes = type(value) in {bytes, bytearray}
        if id(value) in self._secrets:
            parts = [self._gap(self._secrets[id(value)][0], value)]
        elif type(value) is str:
            parts = self._parts_of(value)
        elif not is_bytes or id(value) in self._numbers:
            self._look_into(value)
            return None
        elif len(value) >= _SHORTEST_MEDIA and _BINARY.search(value):
            parts = [self._gap(_hash(value), value)]
        else:
            parts = self._parts_of(value.decode("latin-1"))
        return json.dumps([is_bytes, parts]) if parts else None

    def _look_into(self, value: Any) -> None:
        for name, item in _named_parts(value):
            if isinstance(name, str) and is_secret_name(name) and item:
                is_small = isinstance(item, int) and item < 1000  # or True: one object wherever it appears
                if not is_small and not (name.lower().endswith("token") and len(str(item)) < _SHORTEST_TOKEN):
                    self._secrets[id(item)] = (name, item)
        if type(value) is tuple and len(value) == 5 and getattr(value[2], "kind", None) in tuple("biufcmM"):
            self._numbers[id(value[4])] = value[4]  # the state of an array of numbers or times
        if _is_private_array(value):
            raise pickle.PicklingError("an array has no room for gaps")

    def _parts_of(self, text: str) -> list[Any]:
        """Return a text as its pieces that may be stored, and the gaps between; nothing if it has none."""
        if (clean := _redacted(text)) == text:
            return []
        marks = [mark for mark in _MARK.finditer(clean) if mark[0] == MARKER or mark[0] not in text]
        edges = [0, *(edge for mark in marks for edge in mark.span()), len(clean)]
        kept = [clean[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        parts: list[Any] = [kept[0]]
        at, fits = len(kept[0]), bool(marks) and text.startswith(kept[0]) and text.endswith(kept[-1])
        for mark, after in zip(marks, kept[1:], strict=True):
            end = len(text) - len(after) if mark is marks[-1] else text.find(after, at)
            fits = fits and end >= at
            piece, place = text[at:end], _LAST_WORDS.findall(parts[-1][-200:])[0]
            is_secret = mark[0] == MARKER or mark[0].startswith("~")
            label = place + mark[0] if is_secret else _hash(piece.encode(errors="replace"))
            parts += self._gap(label, piece, mark[0]), after
            at = end + len(after)
        return parts if fits else [self._gap(_hash(clean.encode()), text, clean)]

    def _gap(self, label: str, value: Any, mark: str = MARKER) -> Any:
        self.withheld[label].append(value)
        return label, mark


def _named_parts(value: Any) -> Iterable[tuple[Any, Any]]:
    """Return the parts that have a name. An ordinary object's come later, as the dict that is its state."""
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, type):
        return []
    if names := next(filter(None, (getattr(type(value), one, None) for one in FIELD_LISTS)), None):
        return [(name, getattr(value, name, None)) for name in names]
    return [(value[0], value[1])] if type(value) in {tuple, list} and len(value) == 2 else []


def _is_private_array(value: Any) -> bool:
    """Return whether an array holds pixels or a secret, or a table has a column of secrets."""
    if hasattr(type(value), "iterrows"):
        return any(is_secret_name(str(name)) and name != "token" for name in value.columns)
    if not hasattr(type(value), "tolist") or not hasattr(value, "dtype"):
        return False
    if value.dtype.kind in "OSTU":
        return _redacted(text := repr(value.tolist())) != text
    return bool(value.ndim > 1 and value.dtype.name == "uint8")


def _redacted(text: str) -> str:
    data = text.encode(errors="replace")
    return redact(data.decode()) if suspect(data) else text


def _is_plain(value: Any) -> bool:
    """Return whether JSON gives a value back with the very same types."""
    if type(value) is dict:
        return all(type(key) is str and _is_plain(item) for key, item in value.items())
    if type(value) is list:
        return all(map(_is_plain, value))
    return value is None or type(value) in {str, int, float, bool}


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _text(data: bytes) -> str:
    return b64encode(data).decode()
