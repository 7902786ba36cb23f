"""OTLP's JSON encoding, with the older names that Tempo still writes."""

from collections.abc import Sequence
from typing import Any

import msgspec

from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.dialects.values import mapping
from swaycheck_analyzers._read.span import (
    SPAN_ID_DIGITS,
    TRACE_ID_DIGITS,
    Span,
    hex_id,
    kind_number,
    parent_id,
)
from swaycheck_analyzers._read.traces.log_records import log_record

_ERROR_CODES = frozenset({2, "2", "STATUS_CODE_ERROR", "ERROR", "Error", "error"})
_NO_PARENT = "0" * SPAN_ID_DIGITS


class _Value(msgspec.Struct, rename="camel", gc=False):
    string_value: str | None = None
    int_value: int | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    array_value: "_Array | None" = None
    kvlist_value: "_Mapping | None" = None
    bytes_value: str | None = None


class _Attribute(msgspec.Struct, gc=False):
    key: str = ""
    value: _Value | None = None


class _Array(msgspec.Struct, gc=False):
    values: list[_Value] | None = None


class _Mapping(msgspec.Struct, gc=False):
    values: list[_Attribute] | None = None


class _OtlpEvent(msgspec.Struct, rename="camel", gc=False):
    name: str = ""
    time_unix_nano: int = 0
    attributes: list[_Attribute] | None = None


class _OtlpStatus(msgspec.Struct, gc=False):
    code: int | str | None = None
    message: str | None = None


class _OtlpSpan(msgspec.Struct, rename="camel", gc=False):
    trace_id: str
    span_id: str
    parent_span_id: str | None = None
    name: str = ""
    kind: int | str = 0
    start_time_unix_nano: int = 0
    end_time_unix_nano: int = 0
    attributes: list[_Attribute] | None = None
    dropped_attributes_count: int = 0
    events: list[_OtlpEvent] | None = None
    status: _OtlpStatus | None = None


class _Scope(msgspec.Struct, gc=False):
    name: str = ""


class _ScopeSpans(msgspec.Struct, rename="camel", gc=False):
    scope: _Scope | None = None
    instrumentation_library: _Scope | None = None
    spans: list[_OtlpSpan] | None = None


class _Resource(msgspec.Struct, gc=False):
    attributes: list[_Attribute] | None = None


class ResourceSpans(msgspec.Struct, rename="camel", gc=False):
    """The spans of one process."""

    resource: _Resource | None = None
    scope_spans: list[_ScopeSpans] | None = None
    instrumentation_library_spans: list[_ScopeSpans] | None = None


class _LogRecord(msgspec.Struct, rename="camel", gc=False):
    trace_id: str | None = None
    span_id: str | None = None
    event_name: str | None = None
    time_unix_nano: int = 0
    observed_time_unix_nano: int = 0
    attributes: list[_Attribute] | None = None
    body: _Value | None = None


class _ScopeLogs(msgspec.Struct, rename="camel", gc=False):
    log_records: list[_LogRecord] | None = None


class ResourceLogs(msgspec.Struct, rename="camel", gc=False):
    """The log records of one process."""

    scope_logs: list[_ScopeLogs] | None = None


def otlp_log_records(batch: ResourceLogs) -> list[Span]:
    """Return a batch's GenAI records that belong to a span."""
    found = []
    for record in (record for group in batch.scope_logs or () for record in group.log_records or ()):
        fields = _attributes(record.attributes or ())
        name = str(record.event_name or fields.get("event.name"))
        if name.startswith("gen_ai.") and record.trace_id and record.span_id:
            fields |= mapping(record.body and _plain(record.body, 0))
            ids = hex_id(record.trace_id, TRACE_ID_DIGITS), hex_id(record.span_id, SPAN_ID_DIGITS)
            found.append(
                log_record(*ids, name, record.time_unix_nano or record.observed_time_unix_nano, fields)
            )
    return found


def otlp_spans(batch: ResourceSpans) -> list[Span]:
    """Return a batch's spans."""
    resource = _attributes(batch.resource.attributes or ()) if batch.resource else {}
    spans = []
    for group in batch.scope_spans or batch.instrumentation_library_spans or ():
        scope = group.scope or group.instrumentation_library
        spans += [_span(span, scope.name if scope else "", resource) for span in group.spans or ()]
    return spans


def _span(written: _OtlpSpan, scope: str, resource: dict[str, Any]) -> Span:
    # This runs for every span of an archive, so ids of the usual length are not looked at any closer.
    trace_id, span_id, parent = written.trace_id, written.span_id, written.parent_span_id
    if len(trace_id) != TRACE_ID_DIGITS or len(span_id) != SPAN_ID_DIGITS:
        trace_id, span_id = hex_id(trace_id, TRACE_ID_DIGITS), hex_id(span_id, SPAN_ID_DIGITS)
    is_usual_parent = parent and len(parent) == SPAN_ID_DIGITS and parent != _NO_PARENT
    span = Span(
        trace_id.lower(),
        span_id.lower(),
        parent.lower() if parent and is_usual_parent else parent_id(parent),
        written.name,
        written.start_time_unix_nano,
        written.end_time_unix_nano,
        _attributes(written.attributes or ()),
        scope=scope,
        dropped_attributes=written.dropped_attributes_count,
        resource=resource,
        kind=written.kind if isinstance(written.kind, int) else kind_number(written.kind),
    )
    if written.status and written.status.code in _ERROR_CODES:
        span.failed, span.status_message = True, written.status.message or ""
    if written.events:
        span.events = tuple((event.name, _attributes(event.attributes or ())) for event in written.events)
        span.event_times_ns = tuple(event.time_unix_nano for event in written.events)
    return span


def _attributes(attributes: Sequence[_Attribute], depth: int = 0) -> dict[str, Any]:
    found = {}
    for attribute in attributes:
        if value := attribute.value:
            found[attribute.key] = value.string_value or value.int_value or _plain(value, depth)
    return found


def _plain(value: _Value, depth: int) -> Any:
    if depth > limits.MAX_NESTING:
        raise RecursionError
    if value.array_value:
        return [item.string_value or _plain(item, depth + 1) for item in value.array_value.values or ()]
    if value.kvlist_value:
        return _attributes(value.kvlist_value.values or (), depth + 1)
    for scalar in (value.string_value, value.int_value, value.double_value, value.bool_value):
        if scalar is not None:
            return scalar
    return value.bytes_value
