"""How snapshots and evidence tapes store tools' results.

Plain data and HTTP replies are JSON, which every later release can read. Only an object of the user's own
classes, or their libraries', is pickled.
"""

import json
import pickle
from base64 import b64decode, b64encode
from pathlib import Path
from typing import Any

from swaycheck._contract.hooks import HttpReply
from swaycheck_analyzers._base.errors import InputError

_FORMAT = "1"
_FORMAT_FILE = "FORMAT"
ABSENT: Any = object()  # since None is a result like any other


def check_format(folder: Path) -> None:
    """Refuse a folder of results that a newer release wrote."""
    marker = folder / _FORMAT_FILE
    if marker.is_file() and marker.read_bytes().strip() not in {b"", _FORMAT.encode()}:
        raise InputError(f"{folder}: a newer swaycheck recorded these results. Upgrade swaycheck.")


def make_store(folder: Path) -> None:
    """Make a folder for results, if there is none. They are unredacted, so only its owner may open it."""
    if (folder / _FORMAT_FILE).exists():
        return
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / _FORMAT_FILE).write_text(f"{_FORMAT}\n")
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror}). Use another folder.") from error


def encode_result(result: Any, **about: str) -> str | None:
    """One line of JSON, or None for what cannot be stored, such as a stream or a connection."""
    try:
        if isinstance(result, HttpReply):
            reply = {"status": result.status, "headers": dict(result.headers), "body": _text(result.body)}
            return json.dumps(about | {"http": reply})
        if _is_plain(result):
            return json.dumps(about | {"json": result})
        pickled = pickle.dumps(result, protocol=5)
        pickle.loads(pickled)
    except Exception:  # pickling runs the object's own code
        return None
    return json.dumps(about | {"pickle": _text(pickled)})


def decode_result(stored: str | bytes) -> Any:
    """The result, or ABSENT if it is damaged or its class has since gone."""
    try:
        entry = json.loads(stored)
        if reply := entry.get("http"):
            return HttpReply(reply["status"], reply["headers"], b64decode(reply["body"]))
        return entry["json"] if "json" in entry else pickle.loads(b64decode(entry["pickle"]))
    except Exception:  # unpickling runs the object's own code
        return ABSENT


def _is_plain(value: Any) -> bool:
    """Whether JSON gives it back with the very same types."""
    if type(value) is dict:
        return all(type(key) is str and _is_plain(item) for key, item in value.items())
    if type(value) is list:
        return all(map(_is_plain, value))
    return value is None or type(value) in {str, int, float, bool}


def _text(data: bytes) -> str:
    return b64encode(data).decode()
