"""JSON and JSON Lines as programs really write them: with NaN, half a surrogate pair, or a torn end."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files.text import decode_text

_BETWEEN_VALUES = re.compile(r"(?:[\s,\x1e]+|(?://|#|```)[^\n]*)*+")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_ANY_VALUE = msgspec.json.Decoder()
_LENIENT = json.JSONDecoder(strict=False)


def torn_line(place: str) -> Notice:
    """Return the warning for a last line or message that its writer never finished."""
    return Notice(
        "torn_line", f"{place} is cut short, as when its writer is killed. It was left out.", tolerated=True
    )


def torn_row(place: str) -> Notice:
    """Return the warning for a table that stops inside a row, so that any number of rows may be lost."""
    return replace(torn_line(place), tolerated=False)


class InvalidJsonError(ValueError):
    """A value that does not parse."""

    def __init__(self, cause: str, line: int, rest: str, *, follows_a_value: bool) -> None:
        super().__init__(cause)
        self.line = line
        self.rest = rest  # from the start of the value
        self.follows_a_value = follows_a_value


def json_values(name: str, text: str, notices: list[Notice]) -> Iterator[tuple[int, Any]]:
    """Yield each JSON value in a file's text with its line. A torn last line adds to `notices`."""
    try:
        yield from parse_values(text)
    except RecursionError:
        raise limits.too_deep(name) from None
    except InvalidJsonError as error:
        place = f"{name}, line {error.line}"
        if not (error.follows_a_value and is_torn(error.rest)):
            raise InputError(f"{place}: this is not valid JSON ({error}). Correct it there.") from None
        notices.append(torn_row(place))


def parse_values(
    data: bytes | memoryview | str, shape: "msgspec.json.Decoder[Any]" = _ANY_VALUE
) -> Iterator[tuple[int, Any]]:
    """Yield each JSON value with the line that it starts on.

    msgspec decodes spans more than twice as fast as the standard library, but refuses NaN, half a surrogate
    pair and a second value. This is the one place that falls back from it.

    Args:
        data: One value or several.
        shape: Decodes a well-formed value into records. What it refuses comes as dicts and lists.

    Raises:
        InvalidJsonError: A value does not parse.
        RecursionError: A value is nested past the limit.
    """
    try:
        value = shape.decode(data)
    except (ValueError, msgspec.DecodeError):
        yield from _lenient_values(data if isinstance(data, str) else decode_text("", bytes(data), []))
        return
    if shape is _ANY_VALUE and _may_be_deep(data):
        check_depth(value)
    yield 1, value


def _may_be_deep(data: bytes | memoryview | str) -> bool:
    """Return whether there are enough brackets to pass the limit. Counting is cheaper than a walk."""
    raw = data.encode() if isinstance(data, str) else bytes(data)
    # `replace` searches for one byte twice as fast as `count` does.
    return len(raw) - len(raw.replace(b"[", b"").replace(b"{", b"")) > limits.MAX_NESTING


def _lenient_values(text: str) -> Iterator[tuple[int, Any]]:
    line, counted, position, any_read = 1, 0, 0, False
    while (start := _skip(text, position)) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, position = value_at(text, start)
        except ValueError as error:
            # In JSON Lines the parser notices a cut only on the next line.
            in_lines = any_read and not text.startswith(("{\n", "[\n"), start)
            where = error.lineno if isinstance(error, json.JSONDecodeError) and not in_lines else line
            raise InvalidJsonError(_reason(error), where, text[start:], follows_a_value=any_read) from None
        any_read = True
        yield line, value


def value_at(text: str, start: int = 0) -> tuple[Any, int]:
    """Return the JSON value at `start` and where it ends. Raises ValueError, or RecursionError."""
    value, end = _LENIENT.raw_decode(text, start)
    check_depth(value)
    if _SURROGATE_ESCAPE.search(text, start, end):
        # A lone surrogate can be neither printed nor saved.
        whole = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
        value = json.loads(whole.decode("utf-16", "replace"))
    return value, end


def check_depth(value: object) -> None:
    """Raise RecursionError if `value` is nested past the limit."""
    level = [value]
    for _ in range(limits.MAX_NESTING + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return
        level = [inner for item in level for inner in (item.values() if isinstance(item, dict) else item)]  # type: ignore[attr-defined]
    raise RecursionError


def is_torn(rest: str) -> bool:
    """Return whether the invalid JSON that ends a file is one line that stops early, and not a typo."""
    line = rest.rstrip("\n\0 ")
    if "\n" in line:
        return False
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError) as error:
        return "truncated" in str(error) or not line.endswith(("}", "]"))
    return False


def _skip(text: str, position: int) -> int:
    match = _BETWEEN_VALUES.match(text, position)
    return match.end() if match else position


def _reason(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at')} at column {error.colno}"
    return "a number has too many digits"
