"""A span as every trace format gives it, before any dialect is understood."""

from typing import Any

import msgspec


class Span(msgspec.Struct, gc=False):
    """Ids are lower-case hex. Attribute values are plain Python values; JSON inside a string stays a string."""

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
