"""GenAI log records, in which an instrumentor sends a span's messages. They become that span's events."""

from typing import Any

from msgspec.structs import replace

from swaycheck_analyzers._read.span import Span


def log_record(trace_id: str, span_id: str, name: str, time_ns: int, fields: dict[str, Any]) -> Span:
    """Return a record as a child of its span that has no id, so that it travels with its trace."""
    events = ((name, fields),)
    return Span(trace_id, "", span_id, name, time_ns, time_ns, {}, events=events)


def is_log_record(span: Span) -> bool:
    """Return whether this stands for a log record, and is no span."""
    return not span.span_id


def add_records(by_id: dict[str, Span], trace: list[Span]) -> None:
    """Give the spans in `by_id` the log records in their trace, each once."""
    records: dict[str, list[Span]] = {}
    for record in filter(is_log_record, trace):
        records.setdefault(record.parent_id or "", []).append(record)
    for span_id in records.keys() & by_id.keys():
        by_id[span_id] = _with_records(by_id[span_id], records[span_id])


def _with_records(span: Span, records: list[Span]) -> Span:
    unique = {(record.start_ns, repr(record.events)): record for record in records}
    ordered = sorted(unique.values(), key=lambda record: record.start_ns)
    events = tuple(record.events[0] for record in ordered)
    # With content off, a record is still sent for each message. It must not read as an empty one.
    if not any("content" in fields or "gen_ai.input.messages" in fields for _, fields in events):
        return span
    times = tuple(record.start_ns for record in ordered)
    return replace(span, events=span.events + events, event_times_ns=span.event_times_ns + times)
