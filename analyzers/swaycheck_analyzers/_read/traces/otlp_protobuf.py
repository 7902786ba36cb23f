"""OTLP's protobuf encoding."""

import base64
from collections.abc import Iterable
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from swaycheck_analyzers._read.span import SPAN_ID_DIGITS, TRACE_ID_DIGITS, Span, hex_id, parent_id


def protobuf_spans(data: bytes) -> list[Span]:
    """Return the spans of one export request. Raises ValueError if it is damaged."""
    try:
        request = trace_pb2.TracesData.FromString(data)  # the same on the wire, and needs no gRPC
    except DecodeError:
        raise ValueError("the protobuf is damaged, or nested too deeply") from None
    spans = []
    for batch in request.resource_spans:
        resource = _attributes(batch.resource.attributes)
        for group in batch.scope_spans:
            spans += [_span(span, group.scope.name, resource) for span in group.spans]
    return spans


def _span(span: trace_pb2.Span, scope: str, resource: dict[str, Any]) -> Span:
    failed = span.status.code == trace_pb2.Status.STATUS_CODE_ERROR
    return Span(
        hex_id(span.trace_id.hex(), TRACE_ID_DIGITS),
        hex_id(span.span_id.hex(), SPAN_ID_DIGITS),
        parent_id(span.parent_span_id.hex()),
        span.name,
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        _attributes(span.attributes),
        failed=failed,
        status_message=span.status.message if failed else "",
        scope=scope,
        dropped_attributes=span.dropped_attributes_count,
        events=tuple((event.name, _attributes(event.attributes)) for event in span.events),
        resource=resource,
        kind=span.kind,
        event_times_ns=tuple(event.time_unix_nano for event in span.events),
    )


def _attributes(attributes: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: pair.value.string_value or _plain(pair.value) for pair in attributes}


def _plain(value: AnyValue) -> Any:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_plain(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case scalar:
            return getattr(value, scalar)
