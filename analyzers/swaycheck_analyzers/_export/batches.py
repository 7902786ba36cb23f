"""Spans as redacted OTLP requests of a bounded size.

The SDK's encoder is not used: it cannot write a span of unspecified kind, and drops an attribute that holds
a very large integer or half a surrogate pair.
"""

import base64
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import msgspec
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue, KeyValueList
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from swaycheck._contract.secrets import redact, redact_data
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.span import Span

# gRPC servers refuse more than 4 MiB by default.
MAX_BATCH_BYTES = 3_500_000
# Tags and lengths around a span, its scope and its resource.
_FRAMING_BYTES = 32

Batch = Sequence[tuple[Span, trace_pb2.Span]]


def batches(spans: Iterable[Span]) -> Iterator[Batch]:
    """Group spans so that each request is within `MAX_BATCH_BYTES`, unless one span alone is larger."""
    batch: list[tuple[Span, trace_pb2.Span]] = []
    batch_bytes = resource_bytes = 0
    resource = None
    for span in spans:
        if span.resource != resource:
            resource = span.resource
            resource_bytes = Resource(attributes=_attributes(resource)).ByteSize()
        message = _span(span)
        # An upper bound, since neighbours share their resource and scope.
        size = message.ByteSize() + resource_bytes + len(_text(span.scope).encode()) + _FRAMING_BYTES
        if batch and batch_bytes + size > MAX_BATCH_BYTES:
            yield batch
            batch, batch_bytes = [], 0
        batch.append((span, message))
        batch_bytes += size
    if batch:
        yield batch


def request(batch: Batch) -> ExportTraceServiceRequest:
    """Return the request that holds a batch's spans under their resources and scopes."""
    result = ExportTraceServiceRequest()
    for resource, of_resource in groupby(batch, lambda item: item[0].resource):
        resource_spans = result.resource_spans.add(resource=Resource(attributes=_attributes(resource)))
        for scope, of_scope in groupby(of_resource, lambda item: item[0].scope):
            scope_spans = resource_spans.scope_spans.add(spans=[message for _, message in of_scope])
            scope_spans.scope.name = _text(scope)
    return result


def json_line(spans: Iterable[Span]) -> bytes:
    """Return the spans as one line of OTLP JSON, which unlike protobuf's own JSON has its ids in hex."""
    content = MessageToDict(request([(span, _span(span)) for span in spans]), use_integers_for_enums=True)
    for scope in (scope for resource in content["resourceSpans"] for scope in resource["scopeSpans"]):
        for span in scope["spans"]:
            for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                span[key] = base64.b64decode(span[key]).hex()
    return msgspec.json.encode(content) + b"\n"


def _span(span: Span) -> trace_pb2.Span:
    times = span.event_times_ns or [span.end_ns] * len(span.events)
    try:
        message = trace_pb2.Span(
            trace_id=_id(span.trace_id, 16),
            span_id=_id(span.span_id, 8),
            parent_span_id=_id(span.parent_id, 8) if span.parent_id else b"",
            name=_text(redact(span.name)),
            kind=trace_pb2.Span.SpanKind.ValueType(span.kind),
            start_time_unix_nano=span.start_ns,
            # A span that never ended has no end, which viewers would draw as lasting for centuries.
            end_time_unix_nano=max(span.start_ns, span.end_ns),
            attributes=_attributes(span.attributes),
            dropped_attributes_count=span.dropped_attributes,
            events=[
                trace_pb2.Span.Event(
                    time_unix_nano=moment, name=_text(redact(name)), attributes=_attributes(values)
                )
                for moment, (name, values) in zip(times, span.events, strict=True)
            ],
        )
    except ValueError as error:
        raise InputError(
            f"Span {span.span_id!r} of trace {span.trace_id!r} does not fit OTLP: {error}. "
            "Correct it, or leave its file out."
        ) from error
    if span.dropped_attributes:
        # Jaeger's API leaves out the field, and a run that lost evidence would then read as whole.
        message.attributes.extend(_attributes({"otel.dropped_attributes_count": span.dropped_attributes}))
    if span.failed:
        message.status.code = trace_pb2.Status.STATUS_CODE_ERROR
        message.status.message = _text(redact(span.status_message))
    return message


def _id(digits: str, size: int) -> bytes:
    if len(digits) > 2 * size:
        raise ValueError(f"an id is longer than {size} bytes")
    return bytes.fromhex(digits.zfill(2 * size))


def _attributes(values: Mapping[str, Any]) -> list[KeyValue]:
    return _key_values(redact_data(values))


def _key_values(values: Mapping[str, Any]) -> list[KeyValue]:
    return [KeyValue(key=_text(key), value=_value(value)) for key, value in values.items()]


def _value(value: object) -> AnyValue:
    match value:
        case None:
            return AnyValue()
        case bool():
            return AnyValue(bool_value=value)
        case int() if -(2**63) <= value < 2**63:
            return AnyValue(int_value=value)
        case float():
            return AnyValue(double_value=value)
        case list() | tuple():
            return AnyValue(array_value=ArrayValue(values=map(_value, value)))
        case dict():
            return AnyValue(kvlist_value=KeyValueList(values=_key_values(value)))
    return AnyValue(string_value=_text(str(value)))


def _text(text: str) -> str:
    """Replace lone surrogates, which JSON can hold and protobuf cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
