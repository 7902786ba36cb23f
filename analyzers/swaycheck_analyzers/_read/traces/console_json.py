"""What the Python SDK's console exporter prints."""

from datetime import datetime
from typing import Any

import msgspec

from swaycheck_analyzers._read.span import (
    SPAN_ID_DIGITS,
    TRACE_ID_DIGITS,
    Span,
    hex_id,
    kind_number,
    nanoseconds,
    parent_id,
)


class _ConsoleContext(msgspec.Struct, gc=False):
    trace_id: str
    span_id: str


class _ConsoleStatus(msgspec.Struct, gc=False):
    status_code: str = ""
    description: str | None = None


class _ConsoleEvent(msgspec.Struct, gc=False):
    name: str = ""
    timestamp: datetime | None = None
    attributes: dict[str, Any] | None = None


class ConsoleSpan(msgspec.Struct, gc=False):
    """A printed span. It has neither a scope nor a count of dropped attributes."""

    context: _ConsoleContext
    start_time: datetime | None
    end_time: datetime | None = None
    name: str = ""
    kind: str = ""
    parent_id: str | None = None
    status: _ConsoleStatus | None = None
    attributes: dict[str, Any] | None = None
    events: list[_ConsoleEvent] | None = None
    resource: dict[str, Any] | None = None


def console_span(span: ConsoleSpan) -> Span:
    """Convert a printed span."""
    status, events, resource = span.status or _ConsoleStatus(), span.events or [], span.resource or {}
    failed = status.status_code == "ERROR"
    return Span(
        hex_id(span.context.trace_id, TRACE_ID_DIGITS),
        hex_id(span.context.span_id, SPAN_ID_DIGITS),
        parent_id(span.parent_id),
        span.name,
        nanoseconds(span.start_time),
        nanoseconds(span.end_time),
        span.attributes or {},
        failed=failed,
        status_message=(status.description or "") if failed else "",
        events=tuple((event.name, event.attributes or {}) for event in events),
        # Older releases print the resource's attributes bare.
        resource=resource["attributes"] if isinstance(resource.get("attributes"), dict) else resource,
        kind=kind_number(span.kind),
        event_times_ns=tuple(nanoseconds(event.timestamp) for event in events),
    )
