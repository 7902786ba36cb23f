"""Jaeger's own JSON, which keeps in tags much that OTLP has fields for."""

from contextlib import suppress
from typing import Any

import msgspec

from swaycheck._contract import names
from swaycheck_analyzers._read.span import (
    SPAN_ID_DIGITS,
    TRACE_ID_DIGITS,
    Span,
    hex_id,
    kind_number,
    parent_id,
)

_BOOKKEEPING = ("otel.library.name", "otel.library.version", "otel.scope.version", "internal.span.format")


class _Tag(msgspec.Struct, gc=False):
    key: str
    value: str | bool | int | float | None = None
    type: str = "string"


class _Reference(msgspec.Struct, gc=False, rename={"span": "spanID", "trace": "traceID", "kind": "refType"}):
    span: str
    trace: str = ""
    kind: str = "CHILD_OF"


class _Log(msgspec.Struct, gc=False):
    timestamp: int = 0
    fields: list[_Tag] | None = None


class JaegerProcess(msgspec.Struct, rename="camel", gc=False):
    """What OTLP calls a resource."""

    service_name: str = ""
    tags: list[_Tag] | None = None


class JaegerSpan(msgspec.Struct, rename="camel", gc=False):
    """A span as Jaeger writes it, with times in microseconds."""

    trace_id: str = msgspec.field(name="traceID")
    span_id: str = msgspec.field(name="spanID")
    parent_span_id: str | None = msgspec.field(name="parentSpanID", default=None)
    process_id: str = msgspec.field(name="processID", default="")
    process: JaegerProcess | None = None
    operation_name: str = ""
    references: list[_Reference] | None = None
    start_time: int = 0
    duration: int = 0
    tags: list[_Tag] | None = None
    logs: list[_Log] | None = None


def jaeger_spans(spans: list[JaegerSpan], processes: dict[str, JaegerProcess]) -> list[Span]:
    """Return one trace's spans."""
    resources = {key: _resource(process) for key, process in processes.items()}
    return [
        _span(span, _resource(span.process) if span.process else resources.get(span.process_id, {}))
        for span in spans
    ]


def _span(span: JaegerSpan, resource: dict[str, Any]) -> Span:
    tags = _values(span.tags)
    scope = tags.pop("otel.scope.name", None) or tags.get("otel.library.name") or ""
    for key in _BOOKKEEPING:
        tags.pop(key, None)
    signs = (tags.pop("otel.status_code", None), tags.pop("error", None))
    failed = signs[0] == "ERROR" or signs[1] in (True, "true")
    message = tags.pop("otel.status_description", "")
    dropped = tags.pop("otel.dropped_attributes_count", 0)
    kind = kind_number(tags.pop("span.kind", "internal"))
    if isinstance(tags.get(names.CITED), str):  # Jaeger keeps an array as JSON text
        with suppress(msgspec.DecodeError):
            tags[names.CITED] = msgspec.json.decode(tags[names.CITED], type=list[str])
    logs = [_values(log.fields) for log in span.logs or ()]
    return Span(
        hex_id(span.trace_id, TRACE_ID_DIGITS),
        hex_id(span.span_id, SPAN_ID_DIGITS),
        parent_id(_parent(span)),
        span.operation_name,
        span.start_time * 1000,
        (span.start_time + span.duration) * 1000,
        tags,
        failed=failed,
        status_message=str(message) if failed else "",
        scope=str(scope),
        dropped_attributes=dropped if isinstance(dropped, int) else 0,
        events=tuple((str(fields.pop("event", "")), fields) for fields in logs),
        resource=resource,
        kind=kind,
        event_times_ns=tuple(log.timestamp * 1000 for log in span.logs or ()),
    )


def _parent(span: JaegerSpan) -> str | None:
    # FOLLOWS_FROM is what a link becomes, and a link is no parent.
    for reference in span.references or ():
        if reference.kind == "CHILD_OF" and reference.trace.lstrip("0") in {"", span.trace_id.lstrip("0")}:
            return reference.span
    return span.parent_span_id


def _resource(process: JaegerProcess) -> dict[str, Any]:
    return {"service.name": process.service_name, **_values(process.tags)}


def _values(tags: list[_Tag] | None) -> dict[str, Any]:
    # An integer too large for JavaScript is written as text.
    return {
        tag.key: int(tag.value) if tag.type == "int64" and isinstance(tag.value, str) else tag.value
        for tag in tags or ()
    }
