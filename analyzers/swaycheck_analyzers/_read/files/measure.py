"""Refuses text that holds too many rows or values, before parsing would turn each into an object."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read import limits

_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"[]{}")
_FEW_HOLDERS = 10


def whole_reply(parts: Iterable[bytes]) -> bytes:
    """Return a server's reply in JSON, or raise InputError as soon as it is past a limit."""
    kept, size = [], 0
    for part in parts:
        kept.append(part)
        if (size := size + len(part)) > limits.MAX_REPLY_BYTES:
            raise InputError(
                f"its reply is larger than the limit of {limits.MAX_REPLY_BYTES // limits.MB} MB. "
                "Narrow the search, or read the Collector's files."
            )
    check_json("its reply", reply := b"".join(kept))
    return reply


def check_json(place: str, data: bytes | memoryview) -> None:
    """Raise InputError if one piece of JSON holds too many values."""
    if len(data) > limits.MAX_VALUES:
        parts = (bytes(data[at : at + limits.MB]) for at in range(0, len(data), limits.MB))
        for commas in accumulate(bare.count(b",") for bare in _unquoted(parts, is_json=True)):
            limits.check_table(place, 0, commas)


def check_delimited(name: str, parts: Iterable[bytes]) -> None:
    """Raise InputError if a table in CSV or the like has too many rows or cells."""
    counts: Counter[int] = Counter()
    for bare in _unquoted(parts, is_json=False):
        counts.update({mark: bare.count(mark) for mark in b"\r\n,;\t|"})
        rows = max(counts[mark] for mark in b"\r\n")
        limits.check_table(name, rows, rows + max(counts[mark] for mark in b",;\t|"))


def check_json_table(name: str, parts: Iterable[bytes]) -> None:
    """Raise InputError if a table in JSON or JSON Lines has too many rows or values."""
    import numpy as np

    steps = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)])
    opened = np.zeros(5, dtype=np.intp)  # lists and objects, by depth; the last is any deeper
    depth = commas = 0
    for bare in _unquoted(parts, is_json=True):
        moves = steps[np.frombuffer(bare.translate(None, _NOT_BRACKETS), dtype=np.uint8)]
        opened += np.bincount((depth + moves.cumsum())[moves > 0].clip(0, 4), minlength=5)
        depth, commas = depth + int(moves.sum()), commas + bare.count(b",")
        # Rows are lines, or the items of one list, which may lie in an object with a few other keys.
        rows = next((int(count) for count in opened[1:4] if count > _FEW_HOLDERS), 0)
        limits.check_table(name, rows, rows + commas)


def _unquoted(parts: Iterable[bytes], *, is_json: bool) -> Iterator[bytes]:
    """Yield what lies outside quotes."""
    inside, escape = 0, b""
    for part in parts:
        text = part
        if is_json and (escape or b"\\" in part):
            text = (escape + part).replace(b"\\\\", b"").replace(b'\\"', b"")
            escape = b"\\" if text.endswith(b"\\") else b""
        stretches = text.replace(b'""', b"").split(b'"')
        yield b"".join(stretches[inside::2])
        inside = (inside + len(stretches) - 1) % 2
