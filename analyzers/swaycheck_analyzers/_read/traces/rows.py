"""Exports with one JSON object for each span: Langfuse's, LangSmith's, MLflow's, and plain rows of spans."""

import hashlib
import re
from datetime import datetime
from typing import Any

from swaycheck_analyzers._read.dialects.platforms import LANGFUSE, LANGFUSE_USAGE, LANGSMITH
from swaycheck_analyzers._read.dialects.values import as_text, count, mapping, real, sequence, word
from swaycheck_analyzers._read.span import (
    SPAN_ID_DIGITS,
    TRACE_ID_DIGITS,
    Span,
    hex_id,
    kind_number,
    nanoseconds,
    parent_id,
)

Row = dict[str, Any]
_CAPITAL = re.compile("(?=[A-Z])")
_OTEL_SPAN_ID = re.compile("[0-9a-f]{16}")
_YEAR_1973_NS = 10**17


def plain_span(row: Row) -> Span:
    """Convert a span that has OTLP's names, and its attributes as one object."""
    status, events = mapping(row.get("status")), [*map(mapping, sequence(row.get("events")))]
    code = status.get("code") or status.get("status_code") or row.get("status_code") or row.get("status")
    return Span(
        hex_id(word(row.get("trace_id")) or "", TRACE_ID_DIGITS),
        hex_id(word(row["span_id"]) or "", SPAN_ID_DIGITS),
        parent_id(word(row["parent_span_id"])),
        word(row.get("name")) or "",
        time_ns(row.get("start_time_unix_nano", row.get("start_time"))),
        time_ns(row.get("end_time_unix_nano", row.get("end_time"))),
        mapping(row["attributes"]),
        failed=code == 2 or str(code).upper().endswith("ERROR"),
        status_message=word(status.get("message") or row.get("status_message")) or "",
        dropped_attributes=count(row.get("dropped_attributes_count")) or 0,
        events=tuple((str(event.get("name")), mapping(event.get("attributes"))) for event in events),
        kind=kind_number(row.get("kind")),
        event_times_ns=tuple(time_ns(one.get("time_unix_nano", one.get("timestamp"))) for one in events),
    )


def langsmith_span(run: Row) -> Span:
    """Convert a LangSmith run into the span that its OpenTelemetry export would have sent."""
    extra = mapping(run.get("extra"))
    metadata = mapping(extra.get("metadata"))
    attributes = {
        LANGSMITH.kind: run["run_type"],
        LANGSMITH.input: run.get("inputs"),
        LANGSMITH.output: run.get("outputs"),
        LANGSMITH.model: metadata.get("ls_model_name"),
        LANGSMITH.tools: mapping(extra.get("invocation_params")).get("tools"),
        # Both are 0 where nothing was counted.
        "gen_ai.usage.input_tokens": run.get("prompt_tokens") or None,
        "gen_ai.usage.output_tokens": run.get("completion_tokens") or None,
        **{f"langsmith.metadata.{key}": value for key, value in metadata.items()},
    }
    unended = None if run.get("end_time") else "It had not ended when it was exported"
    return _span(run, run.get("parent_run_id"), attributes, word(run.get("error")) or unended)


def langfuse_trace(trace: Row, observations: list[Any]) -> list[Span]:
    """Convert a Langfuse trace. Its older SDKs made no span around a run, so the trace stands in for one."""
    rows = [{"traceId": trace.get("id")} | row for row in observations if type(row) is dict]
    tops = [row for row in rows if not row.get("parentObservationId") or row.get("isRootObservation")]
    if len(tops) == 1 and _OTEL_SPAN_ID.fullmatch(str(tops[0].get("id"))):
        tops[0]["metadata"] = mapping(trace.get("metadata")) | mapping(tops[0].get("metadata"))
        return [langfuse_span(row) for row in rows]
    spans = [langfuse_span(row) for row in rows]
    if not spans:
        return []
    own = {
        "id": f"t-{trace.get('id')}",
        "traceId": trace.get("id"),
        "type": "span",
        "isRootObservation": True,
    }
    root = langfuse_span(trace | own)
    root.start_ns, root.end_ns = min(span.start_ns for span in spans), max(span.end_ns for span in spans)
    for span in spans:
        span.parent_id = span.parent_id or root.span_id
    return [root, *spans]


def langfuse_span(observation: Row) -> Span:
    """Convert a Langfuse observation, from its API or its blob storage, into the span that its SDK sends."""
    row = {_CAPITAL.sub("_", key).lower(): value for key, value in observation.items()}
    attributes = {
        LANGFUSE.kind: row.get("type"),
        LANGFUSE.input: row.get("input"),
        LANGFUSE.output: row.get("output"),
        LANGFUSE.model: row.get("model") or row.get("provided_model_name"),
        LANGFUSE.settings: row.get("model_parameters"),
        LANGFUSE_USAGE: row.get("usage_details"),
        "metadata": row.get("metadata"),
    }
    parent = row.get("parent_observation_id")
    if row.get("is_root_observation") or row.get("id") == f"t-{row.get('trace_id')}":
        parent = None
    elif not parent and not _OTEL_SPAN_ID.fullmatch(str(row.get("id"))):
        parent = f"t-{row.get('trace_id')}"  # one of several steps of an older SDK's trace, and no whole run
    error = (word(row.get("status_message")) or "ERROR") if row.get("level") == "ERROR" else None
    return _span(row, parent, attributes, error)


def _span(row: Row, parent: Any, attributes: Row, error: str | None) -> Span:
    start = time_ns(row.get("start_time"))
    return Span(
        made_id(row.get("trace_id"), TRACE_ID_DIGITS),
        made_id(row.get("id")),
        made_id(parent) if parent else None,
        word(row.get("name")) or "",
        start,
        time_ns(row.get("end_time")) or start,
        {name: text for name, value in attributes.items() if (text := as_text(value))},
        failed=error is not None,
        status_message=error or "",
    )


def made_id(written: Any, digits: int = SPAN_ID_DIGITS) -> str:
    """Return an id of any form as so many hex digits: itself if it has that many, and else its hash."""
    if not (text := word(written)):
        raise ValueError("a span has no id")
    if re.fullmatch(f"[0-9a-f]{{{digits}}}", bare := text.replace("-", "")):
        return bare
    return hashlib.sha256(text.encode()).hexdigest()[:digits]


def time_ns(written: Any) -> int:
    """Return a time in ISO 8601, or Unix time in any unit from seconds to nanoseconds. None gives 0."""
    number = int(written) if type(written) in (int, str) and str(written).isdecimal() else real(written)
    if number is None:
        return nanoseconds(datetime.fromisoformat(str(written)) if written else None)
    while 1 <= number < _YEAR_1973_NS:
        number *= 1000
    return int(number)
