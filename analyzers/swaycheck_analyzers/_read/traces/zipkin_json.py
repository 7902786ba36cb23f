"""Zipkin's second JSON format, as its API answers and as exporters send it."""

import msgspec

from swaycheck_analyzers._read.dialects.values import count, mapping
from swaycheck_analyzers._read.span import (
    SPAN_ID_DIGITS,
    TRACE_ID_DIGITS,
    Span,
    hex_id,
    kind_number,
    parent_id,
)


class _Annotation(msgspec.Struct, gc=False):
    timestamp: int = 0
    value: str = ""


class _Endpoint(msgspec.Struct, rename="camel", gc=False):
    service_name: str | None = None


class ZipkinSpan(msgspec.Struct, rename="camel", gc=False):
    """Times are in microseconds, and every tag is text."""

    trace_id: str
    id: str
    parent_id: str | None = None
    name: str = ""
    kind: str | None = None
    timestamp: int = 0
    duration: int = 0
    local_endpoint: _Endpoint | None = None
    annotations: list[_Annotation] = []
    tags: dict[str, str | None] = {}


def zipkin_span(span: ZipkinSpan) -> Span:
    """Convert a span. OpenTelemetry's exporters put its status, scope and resource among the tags."""
    tags, service = span.tags, span.local_endpoint and span.local_endpoint.service_name
    return Span(
        hex_id(span.trace_id, TRACE_ID_DIGITS),
        hex_id(span.id, SPAN_ID_DIGITS),
        parent_id(span.parent_id),
        span.name,
        1000 * span.timestamp,
        1000 * (span.timestamp + span.duration),
        tags,
        failed=tags.get("error", "false") != "false" or tags.get("otel.status_code") == "ERROR",
        status_message=tags.get("otel.status_description") or tags.get("error") or "",
        scope=tags.get("otel.scope.name") or tags.get("otel.library.name") or "",
        dropped_attributes=count(tags.get("otel.dropped_attributes_count")) or 0,
        events=tuple(_event(annotation.value) for annotation in span.annotations),
        resource={"service.name": service} if service else {},
        kind=kind_number(span.kind),
        event_times_ns=tuple(1000 * annotation.timestamp for annotation in span.annotations),
    )


def _event(text: str) -> tuple[str, dict[str, object]]:
    """Return an event from `{"name": {…}}`, the same without braces, or the Collector's `name|{…}|0`."""
    for name, fields in (mapping(text) or mapping(f"{{{text}}}")).items():
        return name, mapping(fields)
    name, _, rest = text.partition("|")
    return name, mapping(rest.rpartition("|")[0])
