"""JSON and JSON Lines as programs really write them: with NaN, half a surrogate pair, or a torn end."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from swaycheck_analyzers._base.errors import InputError, Notice
from swaycheck_analyzers._read import limits

_BETWEEN_VALUES = re.compile(r"(?:[\s,\x1e]+|(?://|#)[^\n]*)*+")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder(strict=False)


def torn_line(place: str) -> Notice:
    """The warning for a last line or message that its writer never finished."""
    return Notice("torn_line", f"{place} is cut short, as when its writer is killed. It was left out.")


class InvalidJsonError(ValueError):
    """A value that does not parse."""

    def __init__(self, cause: str, line: int, rest: str, *, follows_a_value: bool) -> None:
        super().__init__(cause)
        self.line = line
        self.rest = rest  # from the start of the value
        self.follows_a_value = follows_a_value


def json_values(
    name: str, text: str, notices: list[Notice], *, lines_before: int = 0
) -> Iterator[tuple[int, Any]]:
    """Yield each JSON value in a file's text with the line that it starts on."""
    try:
        yield from ((lines_before + line, value) for line, value in parse_values(text))
    except RecursionError:
        raise limits.too_deep(name) from None
    except InvalidJsonError as error:
        place = f"{name}, line {lines_before + error.line}"
        if not ((error.follows_a_value or lines_before) and is_torn(error.rest)):
            raise InputError(f"{place}: this is not valid JSON ({error}). Correct it there.") from None
        notices.append(torn_line(place))


def parse_values(text: str) -> Iterator[tuple[int, Any]]:
    """Yield each value with its line. Raises InvalidJsonError, or RecursionError if one is too deep."""
    line, counted, position, any_read = 1, 0, 0, False
    while (position := _skip(text, position)) < len(text):
        line += text.count("\n", counted, position)
        counted = position
        try:
            value, position = parse_value(text, position)
        except ValueError as error:
            # In JSON Lines the parser notices a cut only on the next line.
            in_lines = any_read and not text.startswith(("{\n", "[\n"), position)
            where = error.lineno if isinstance(error, json.JSONDecodeError) and not in_lines else line
            raise InvalidJsonError(_reason(error), where, text[position:], follows_a_value=any_read) from None
        any_read = True
        yield line, value


def parse_value(text: str, position: int = 0) -> tuple[Any, int]:
    """Return the value at `position`, and where it ends. Raises ValueError, or RecursionError if too deep."""
    value, end = _DECODER.raw_decode(text, position)
    check_depth(value)
    if _SURROGATE_ESCAPE.search(text, position, end):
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
    """Whether the invalid JSON that ends a file is one line that stops early, and not a typo."""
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
