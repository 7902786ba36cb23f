"""Attribute values of any type or layering, read without trusting their shape."""

import math
import re
from typing import Any

import msgspec

from swaycheck_analyzers._read.literals import python_literal

_MAX_REPR = 200_000
_MAX_LAYERS = 8
_JSON_STARTS = frozenset('{["')
_decode = msgspec.json.Decoder().decode
_REPR_START = re.compile(r"""[\[{(]\s*['"\[{(\]})]|\[?[A-Za-z_][\w.]{0,200}\((?:\w{1,200}=|\))""")
# What `str` makes of a pydantic model: `score=4 why='...'`.
_FIELDS_START = re.compile(r"[a-z_]\w{0,80}=\S")
_FIELD_GAP = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)|(?<!,) (?=\w{1,80}=)""")
_ENUM = re.compile(r"<\w{1,80}\.(\w{1,80}): ('[^'<>]{0,200}'|[^<>]{1,40})>")
_OBJECT = re.compile(r"<[\w.]{1,200} object at 0x[0-9a-f]+>")


def decoded(value: Any) -> Any:
    """Return the JSON object, array or string that a string holds, and anything else as it is."""
    if type(value) is str and value.lstrip()[:1] in _JSON_STARTS:
        try:
            return _decode(value)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            pass
    return value


def structured(value: Any) -> Any:
    """Return the value that JSON or a Python repr holds: `Rating(score=4)` gives a dict."""
    value = decoded(value)
    if type(value) is not str or len(value) > _MAX_REPR:
        return value
    if _REPR_START.match(value):
        source = value
    elif _FIELDS_START.match(value):
        source = f"dict({_FIELD_GAP.sub(lambda gap: gap[1] or ', ', value)})"
    else:
        return value
    source = _ENUM.sub(lambda enum: enum[2] if enum[2][0] == "'" else repr(enum[1]), source)
    source = _OBJECT.sub("None", source)
    try:
        return python_literal(source, objects=True)
    except (ValueError, RecursionError):
        return value


def payload(value: Any) -> Any:
    """Return what a tool or an agent gave, without the envelopes that frameworks put around it."""
    for _ in range(_MAX_LAYERS):
        if type(value) is str:
            value = decoded(value)
        if type(value) is str:
            value = structured(value)
        inner = _opened(value) if type(value) is dict else _block_text(value)
        if inner is None:
            break
        value = inner
    return value


def _opened(value: dict[str, Any]) -> Any:
    if len(value) == 1:
        ((key, inner),) = value.items()
        if key in {"output", "outputs", "result", "response"}:
            return inner
    if "kwargs" in value:  # a LangChain object, or OpenLLMetry's record of a tool's callback
        if "lc" in value:
            return value["kwargs"]
        if len(value) == 2 and "output" in value:
            return value["output"]
    if "type" in value and value["type"] in ("tool", "ai"):
        return value.get("data", value.get("content"))
    if "tool_call_id" in value and "content" in value:  # a ToolMessage as text, whose own id is random
        return value["content"]
    if "raw_output" in value:
        return value["raw_output"]
    if "content" in value and (not value.get("isError") and not value.get("is_error")):
        return _block_text(value["content"])
    return None


def _block_text(value: Any) -> Any:
    """Return the text of Anthropic's or MCP's content blocks. MCP sends a list as a block per item."""
    if type(value) is not list or not value:
        return None
    texts = []
    for block in value:
        if type(block) is not dict or block.get("type") != "text" or "id" in block:
            return None
        texts.append(block.get("text"))
    return texts[0] if len(texts) == 1 else [decoded(text) for text in texts]


def mapping(value: Any) -> dict[str, Any]:
    """Return a dict, which may be held as JSON text, or an empty one for anything else."""
    if type(value) is not dict:
        value = decoded(value)
    return value if type(value) is dict else {}


def sequence(value: Any) -> list[Any]:
    """Return a list, which may be held as JSON text, or an empty one for anything else."""
    value = decoded(value)
    return value if type(value) is list else list(value) if type(value) is tuple else []


def word(value: Any) -> str | None:
    """Return a name or an id as text, or None if it is empty or is not a scalar."""
    if type(value) is str:
        return value or None
    if value is None:
        return None
    if type(value) is bool:
        return str(value).lower()
    if type(value) is float:
        return f"{value:.15g}"
    return str(value) if type(value) is int and value.bit_length() < 256 else None


def as_text(value: Any) -> str:
    """Return text as it is, None as empty text, and other values as JSON."""
    if type(value) is str:
        return value
    try:
        return "" if value is None else msgspec.json.encode(value, enc_hook=str).decode()
    except (TypeError, ValueError, RecursionError, OverflowError):
        return ""


def real(value: Any) -> float | None:
    """Return a finite number, which may be held as text, or None."""
    if type(value) is bool or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def count(value: Any) -> int | None:
    """Return a number of tokens or spans, which may be held as text, or None."""
    if value is None or (type(value) is int and 0 <= value < 2**53):
        return value
    number = real(value)
    return int(number) if number is not None and 0 <= number < 2**53 else None


def numbered(attributes: dict[str, Any], prefix: str) -> list[dict[str, Any]]:
    """Return the items of a list that was flattened into `PREFIX0.key` attributes, each as a dict."""
    items: dict[str, dict[str, Any]] = {}
    start = len(prefix)
    for key, value in attributes.items():
        if key.startswith(prefix):
            index, _, rest = key[start:].partition(".")
            if index in items:
                items[index][rest] = value
            else:
                items[index] = {rest: value}
    return [items[index] for index in sorted(items, key=lambda index: (len(index), index))]
