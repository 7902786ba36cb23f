"""Turn any Python value into JSON data of bounded depth and size, without consuming or changing it."""

import dataclasses
import datetime
import io
import re
import sys
from collections import deque
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from itertools import islice
from pathlib import PurePath
from types import ModuleType
from typing import Any
from uuid import UUID

from swaycheck._contract.media import media_marker, text_or_marker
from swaycheck._contract.results import HISTORY_FIELDS, is_result
from swaycheck._contract.secrets import MARKER, is_secret_name

MAX_DEPTH = 24
MAX_ITEMS = 20_000
_FEWEST_SAMPLES = 1024
_PRINTABLE = (Decimal, Fraction, PurePath, UUID, complex, datetime.timedelta, range)
_CLIENT_NAME = re.compile(r"(?:Client|Session|Connection|Engine|Credentials?|Auth|Api|API|Wrapper)$")
_CLIENT_FIELDS = {"base_url", "endpoint", "host", "timeout"}
_URL_TYPES = {"URL", "Url", "AnyUrl", "HttpUrl", "AnyHttpUrl"}


class Flattener:
    """Copies one value. Unknown objects appear by type alone: a `repr` may leak a key, stall or raise."""

    __slots__ = ("characters", "cut", "open_objects", "path", "room")

    def __init__(self, *, open_objects: bool) -> None:
        self.open_objects = open_objects  # also show the public attributes of ordinary objects
        self.room = MAX_ITEMS
        self.characters = 0
        self.cut = False
        self.path: list[int] = []

    def flatten(self, value: Any) -> Any:
        kind = type(value)
        if kind is str:
            self.characters += len(value)
            return value
        if value is None or kind is float or kind is bool:
            return value
        if kind is int:
            return value if value.bit_length() < 4096 else "<int>"
        path = self.path
        if id(value) in path:
            return "[cycle]"
        if len(path) >= MAX_DEPTH or self.room <= 0:
            self.cut = True
            return "[cut]"
        path.append(id(value))
        try:
            if kind is dict:
                return self._mapping(value)
            return self._sequence(value) if kind is list else self._other(value)
        except Exception:  # the value's own code failed, or another thread changed it
            return f"<{kind.__name__}>"
        finally:
            path.pop()

    def _mapping(self, value: Mapping[Any, Any]) -> dict[str, Any]:
        size, room = len(value), self.room
        self.room -= size
        copy = {}
        characters = 0
        for key, item in value.items() if size <= room else islice(value.items(), max(room, 0)):
            name = key if type(key) is str else str(self.flatten(key))
            if type(item) is str:
                characters += len(item)
                copy[name] = item
            else:
                copy[name] = self.flatten(item)
        self.characters += characters
        if size > room:
            self.cut = True
            copy["[cut]"] = f"{size - len(copy)} more items"
        return copy

    def _sequence(self, value: Any) -> list[Any]:
        self.room -= 1
        copy: list[Any] = []
        for item in value:
            if self.room <= 0:
                self.cut = True
                copy.append(f"[cut {len(value) - len(copy)} items]")
                break
            self.room -= 1
            copy.append(self.flatten(item))
        return copy

    def _other(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return self.flatten(value.value)
        for base in (str, int, float):
            if isinstance(value, base):
                return self.flatten(str.__str__(value)[:] if base is str else base(value))
        if isinstance(value, bytes | bytearray | memoryview | io.BytesIO):
            return self.flatten(
                text_or_marker(value.getvalue() if isinstance(value, io.BytesIO) else bytes(value))
            )
        if isinstance(value, Mapping):
            return self._mapping(value)
        # A named tuple, or a database's row.
        if isinstance(value, Sequence) and (hasattr(value, "_fields") or hasattr(value, "keys")):
            names = getattr(value, "_fields", None) or value.keys()  # type: ignore[attr-defined]
            return self._mapping(dict(zip(names, value, strict=False)))
        if isinstance(value, list | tuple | deque):
            return self._sequence(value)
        if isinstance(value, set | frozenset):
            return sorted(self._sequence(value), key=str)
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat()
        if isinstance(value, _PRINTABLE) or type(value).__name__ in _URL_TYPES:
            return self.flatten(str(value))
        return self._object(value)

    def _object(self, value: Any) -> Any:
        kind = type(value)
        if (table := _table(value)) is not None:
            self.cut |= value.size > MAX_ITEMS and type(table) is not str
            return self.flatten(table)
        if hasattr(kind, "__array_interface__") and hasattr(kind, "getpixel"):  # a picture
            # Reading one that is still in its file would change what the agent can do with it.
            return f"<{kind.__name__}>" if getattr(value, "fp", None) else media_marker(value.tobytes())
        if isinstance(value, BaseException):
            return self.flatten(f"{kind.__name__}: {value}")
        if callable(value) or isinstance(value, ModuleType) or _CLIENT_NAME.search(kind.__name__):
            return f"<{kind.__name__}>"
        fields = _declared_fields(value)
        # The attributes of a stream are its plumbing, and not its content.
        if fields is None and self.open_objects and not isinstance(value, Iterator | AsyncIterator):
            attributes = getattr(value, "__dict__", {})
            if hasattr(kind, "keys") and type(attributes.get("_store")) is dict:  # a dict in all but type
                fields = dict(attributes["_store"])
            elif not any(is_secret_name(name) or name.lstrip("_") == "key" for name in attributes):
                fields = {name: item for name, item in attributes.items() if not name.startswith("_")}
        if not fields:
            return f"<{kind.__name__}>"
        if self.open_objects and is_result(fields):
            fields = {
                name: f"<{type(item).__name__}>" if name in HISTORY_FIELDS else item
                for name, item in fields.items()
                if not name.startswith("_")
            }
        # In a result, `key` may well be a document's id; in what holds credentials, it is one more.
        if isinstance(fields.get("key"), str) and (
            not self.open_objects or any(is_secret_name(name) or name in _CLIENT_FIELDS for name in fields)
        ):
            fields["key"] = MARKER
        return self._mapping(fields)


def _declared_fields(value: Any) -> dict[str, Any] | None:
    """Return the fields that a dataclass, or a pydantic, msgspec or attrs record, shows in its repr."""
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind) if field.repr]
    elif hasattr(kind, "__pydantic_fields__"):
        names = [name for name, field in kind.__pydantic_fields__.items() if field.repr]
        names += value.__pydantic_extra__ or ()
    elif hasattr(kind, "__attrs_attrs__"):
        names = [field.name for field in kind.__attrs_attrs__ if field.repr]
    else:
        names = getattr(kind, "__struct_fields__", None) or list(getattr(kind, "__fields__", ()))
    return {name: getattr(value, name, None) for name in names} if names else None


def _table(value: Any) -> Any:
    """Return the first items of a numpy or pandas value, or None for others. Neither library is imported."""
    numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
    if numpy and isinstance(value, numpy.ndarray | numpy.generic):
        if value.size >= _FEWEST_SAMPLES and value.dtype.name in {"uint8", "int16"}:  # pixels or sound
            return media_marker(value.tobytes())
        return value.tolist() if value.size <= MAX_ITEMS else value.flat[:MAX_ITEMS].tolist()
    if pandas and isinstance(value, pandas.Series):
        return value.head(MAX_ITEMS).to_dict()
    if pandas and isinstance(value, pandas.DataFrame):
        head = value.head(MAX_ITEMS // max(len(value.columns), 1))
        return (head if isinstance(head.index, pandas.RangeIndex) else head.reset_index()).to_dict("records")
    return None
