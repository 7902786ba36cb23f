"""Encode a span as one line of OTLP JSON."""

import functools
from collections.abc import Iterable
from typing import Any

import msgspec

from swaycheck._contract import names
from swaycheck._contract.secrets import redact_data
from swaycheck._record.values import clean_text

SCOPE = "swaycheck"
INTERNAL, CLIENT = 1, 3
_ERROR = 2
_encode = msgspec.json.Encoder().encode
# The attributes that hold what an agent was given, said or read.
_CONTENT = frozenset(
    {
        "gen_ai.input.messages",
        "gen_ai.output.messages",
        "gen_ai.retrieval.documents",
        "gen_ai.retrieval.query.text",
        "gen_ai.system_instructions",
        "gen_ai.tool.call.arguments",
        "gen_ai.tool.call.result",
        "gen_ai.tool.definitions",
        "url.full",
        names.CITED,
    }
)


class FinishedSpan(msgspec.Struct, gc=False):
    """A finished span, whose texts are already clean."""

    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    kind: int
    start_ns: int
    end_ns: int
    attributes: dict[str, Any]
    error: tuple[str, str] | None = None  # type and message


def encode_line(record: FinishedSpan, resource: tuple[tuple[str, str], ...]) -> bytes:
    span: dict[str, Any] = {
        "traceId": record.trace_id,
        "spanId": record.span_id,
        "name": record.name,
        "kind": record.kind,
        "startTimeUnixNano": str(record.start_ns),
        "endTimeUnixNano": str(record.end_ns),
        "attributes": _key_values(record.attributes.items()),
    }
    if record.parent_id:
        span["parentSpanId"] = record.parent_id
    if record.error:
        span["status"] = {"code": _ERROR, "message": status_message(record.error)}
        details = _key_values(exception_attributes(record.error).items())
        span["events"] = [{"timeUnixNano": str(record.end_ns), "name": "exception", "attributes": details}]
    return b"%b%b]}]}]}\n" % (_opening(resource), _encode(span))


def without_content(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return a span's attributes but for prompts, arguments and results. A root says that they are gone."""
    kept = {key: value for key, value in attributes.items() if key not in _CONTENT}
    if names.ROOT in kept:
        kept[names.NO_CONTENT] = True
    return kept


def bare(record: FinishedSpan) -> FinishedSpan:
    """Return a span as it may leave the machine unasked: no content, error text or detail in its name."""
    return msgspec.structs.replace(
        record,
        name=record.name.partition(": ")[0],
        attributes=without_content(record.attributes),
        error=record.error and (record.error[0], ""),
    )


def status_message(error: tuple[str, str]) -> str:
    return ": ".join(filter(None, error))


def exception_attributes(error: tuple[str, str]) -> dict[str, str]:
    return {"exception.type": error[0], "exception.message": error[1]}


def resource_attributes(resource: tuple[tuple[str, str], ...]) -> dict[str, str]:
    pairs = redact_data(dict(resource)).items()
    return {clean_text(key, 256)[0]: clean_text(value, 1024)[0] for key, value in pairs}


@functools.lru_cache(maxsize=8)
def _opening(resource: tuple[tuple[str, str], ...]) -> bytes:
    attributes = _encode(_key_values(resource_attributes(resource).items()))
    template = (
        b'{"resourceSpans":[{"resource":{"attributes":%b},"scopeSpans":[{"scope":{"name":"%b"},"spans":['
    )
    return template % (attributes, SCOPE.encode())


class _Text(msgspec.Struct, gc=False, rename="camel"):
    string_value: str


class _KeyValue(msgspec.Struct, gc=False):
    key: str
    value: Any


def _key_values(items: Iterable[tuple[str, Any]]) -> list[_KeyValue]:
    return [_KeyValue(key, _Text(value) if type(value) is str else _any_value(value)) for key, value in items]


def _any_value(value: Any) -> dict[str, Any]:
    kind = type(value)
    if kind is int:
        return {"intValue": str(value)}
    if kind is bool:
        return {"boolValue": value}
    if kind is float:
        return {"doubleValue": value}
    return {"arrayValue": {"values": [_Text(item) for item in value]}}
