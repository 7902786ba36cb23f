"""One JSON value of a trace file, in whichever format it turns out to be."""

import functools
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from swaycheck_analyzers._read.files.json_text import parse_values
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.traces import rows
from swaycheck_analyzers._read.traces.console_json import ConsoleSpan, console_span
from swaycheck_analyzers._read.traces.inspect_log import sample_spans
from swaycheck_analyzers._read.traces.jaeger_json import JaegerProcess, JaegerSpan, jaeger_spans
from swaycheck_analyzers._read.traces.otlp_json import (
    ResourceLogs,
    ResourceSpans,
    otlp_log_records,
    otlp_spans,
)
from swaycheck_analyzers._read.traces.zipkin_json import ZipkinSpan, zipkin_span


class _Envelope(msgspec.Struct, rename="camel", gc=False):
    """The outer keys of every format."""

    resource_spans: list[ResourceSpans] | None = None
    resource_logs: list[ResourceLogs] | None = None
    batches: list[ResourceSpans] | None = None  # Tempo
    trace: "_Envelope | None" = None  # Tempo's second API
    result: "_Envelope | None" = None  # Jaeger's third API
    data: "list[_Envelope] | None" = None
    spans: list[JaegerSpan] | None = None
    processes: dict[str, JaegerProcess] | None = None


class _Parts(msgspec.Struct, rename="camel"):
    resource_spans: list[msgspec.Raw] = []
    batches: list[msgspec.Raw] = []
    data: list[msgspec.Raw] = []


@functools.cache
def _otlp_spellings() -> dict[str, str]:
    """Map the keys of OTLP, without case or underscores, to their usual spelling."""
    _, components = msgspec.json.schema_components([ResourceSpans])
    return {key.lower(): key for component in components.values() for key in component["properties"]}


# Not strict, because 64-bit numbers are written as text.
_ENVELOPES = msgspec.json.Decoder(_Envelope | list[_Envelope], strict=False)
_PARTS = msgspec.json.Decoder(_Parts | list[msgspec.Raw])
_OTLP_KEY = re.compile("resource_?spans|batches", re.IGNORECASE)


def json_spans(data: bytes | memoryview) -> list[Span]:
    """Return the spans in JSON, with its GenAI log records. Raises ValueError if it is damaged."""
    spans = _spans_in([value for _, value in parse_values(data, _ENVELOPES)])
    # Other formats, and OTLP with other spellings of its keys, decode as an empty envelope.
    return spans or _spans_in([value for _, value in parse_values(data)])


def _spans_in(value: Any) -> list[Span]:
    if isinstance(value, _Envelope):
        return _spans(value)
    if isinstance(value, list):
        return [span for item in value for span in _spans_in(item)]
    if not isinstance(value, dict):
        return []
    try:
        if "context" in value and "start_time" in value:
            return [console_span(msgspec.convert(value, ConsoleSpan, strict=False))]
        for key, inner in value.items():
            if _OTLP_KEY.fullmatch(key):
                batches = _respelt(inner, _otlp_spellings())
                return _spans(msgspec.convert({"batches": batches}, _Envelope, strict=False))
        if (spans := _exported(value)) is not None:
            return spans
        if isinstance(value.get("spans"), list) or "resourceLogs" in value:
            return _spans(msgspec.convert(value, _Envelope, strict=False))
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
    return _spans_in([value.get(key) for key in ("data", "trace", "result")])


def _exported(value: dict[str, Any]) -> list[Span] | None:
    """Return the spans in an object of another tool's export, or None if it is no such object."""
    match value:
        case {"trace": dict(trace), "observations": list(observations)}:
            spans = rows.langfuse_trace(trace, observations)
        case {"id": _, "observations": list(observations)}:
            spans = rows.langfuse_trace(value, observations)
        case {"type": _, "traceId": _, "startTime": _} | {"type": _, "parent_observation_id": _}:
            spans = [rows.langfuse_span(value)]
        case {"run_type": _, "trace_id": _}:
            spans = [rows.langsmith_span(value), *_spans_in(value.get("child_runs"))]
        case {"span_id": _, "parent_span_id": _, "attributes": _}:
            spans = [rows.plain_span(value)]
        case {"traceId": _, "id": _}:
            spans = [zipkin_span(msgspec.convert(value, ZipkinSpan, strict=False))]
        case {"epoch": _, "messages": _}:
            spans = sample_spans(value)
        case {"eval": _, "samples": list(inner)} | {"spans": [{"parent_span_id": _}, *_] as inner}:
            spans = _spans_in(inner)
        case _:
            return None
    return spans


def split_value(data: bytes) -> Iterator[bytes]:
    """Cut a value that holds many batches or traces into values that hold one. Others stay whole."""
    try:
        parts = _PARTS.decode(data)
    except (ValueError, msgspec.DecodeError, RecursionError):
        parts = _Parts()
    if isinstance(parts, list):
        yield from map(bytes, parts)
    elif parts.data:
        yield from map(bytes, parts.data)
    elif batches := parts.resource_spans or parts.batches:
        yield from (b'{"resourceSpans":[%b]}' % batch for batch in batches)
    else:
        yield data


def _spans(envelope: _Envelope | list[_Envelope] | None) -> list[Span]:
    if envelope is None:
        return []
    if isinstance(envelope, list):
        return [span for item in envelope for span in _spans(item)]
    if batches := envelope.resource_spans or envelope.batches:
        return [span for batch in batches for span in otlp_spans(batch)]
    if envelope.resource_logs:
        return [record for batch in envelope.resource_logs for record in otlp_log_records(batch)]
    if envelope.spans:
        return jaeger_spans(envelope.spans, envelope.processes or {})
    return _spans(envelope.data or envelope.trace or envelope.result)


def _respelt(value: Any, spellings: dict[str, str]) -> Any:
    """Give keys such as `start_time_unix_nano` their usual spelling. A null is a key left out."""
    if isinstance(value, list):
        return [_respelt(item, spellings) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        spellings.get(key.replace("_", "").lower(), key): _respelt(inner, spellings)
        for key, inner in value.items()
        if inner is not None
    }
