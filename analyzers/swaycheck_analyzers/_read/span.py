"""A span as every trace format gives it, before any dialect is understood."""

import base64
import re
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

TRACE_ID_DIGITS = 32
SPAN_ID_DIGITS = 16
_KINDS = {"internal": 1, "server": 2, "client": 3, "producer": 4, "consumer": 5}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_HEX = re.compile("(?:0x)?([0-9a-f]+)")


class Span(msgspec.Struct, gc=False):
    """Ids are lower-case hex. Attributes are plain Python values; JSON inside a string stays a string."""

    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    start_ns: int
    end_ns: int
    attributes: dict[str, Any]
    failed: bool = False
    status_message: str = ""
    scope: str = ""
    dropped_attributes: int = 0
    events: tuple[tuple[str, dict[str, Any]], ...] = ()  # name and attributes
    resource: dict[str, Any] = {}  # shared between spans: never change it
    kind: int = 0  # as OTLP numbers it
    event_times_ns: tuple[int, ...] = ()  # one for each event


def hex_id(written: str, digits: int) -> str:
    """Return an id as lower-case hex, also if it was written in base64 or without leading zeros."""
    if written.endswith("="):
        return base64.urlsafe_b64decode(written).hex().zfill(digits)
    if not written:
        raise ValueError("a span has no id")
    match = _HEX.fullmatch(written.lower().replace("-", ""))
    return match[1].zfill(digits) if match else written


def parent_id(written: str | None) -> str | None:
    """Return a parent's id, or None for each of the ways to write that there is no parent."""
    found = hex_id(written, SPAN_ID_DIGITS) if written else ""
    return found if found.strip("0") else None


def kind_number(written: object) -> int:
    """Return the number for `3`, `SPAN_KIND_CLIENT`, `SpanKind.CLIENT` or `client`."""
    if isinstance(written, int):
        return written
    return _KINDS.get(str(written).lower().rpartition("_")[2].rpartition(".")[2], 0)


def nanoseconds(moment: datetime | None) -> int:
    """Return Unix time, or 0 for None. A time without a zone is in UTC."""
    if moment is None:
        return 0
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000
