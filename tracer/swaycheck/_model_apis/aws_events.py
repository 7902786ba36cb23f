"""Split AWS's binary event stream, in which Bedrock streams its replies."""

import base64
import json
import re
import struct
from collections.abc import Iterator

from swaycheck._model_apis.api import decode

CONTENT_TYPE = "application/vnd.amazon.eventstream"
_PRELUDE = struct.Struct(">II4x")  # the frame's length, its headers' length, and a checksum
_CHECKSUM_BYTES = 4
_EVENT_TYPE = re.compile(rb":event-type\x07..(\w+)", re.DOTALL)


def events_of(body: bytes) -> Iterator[str]:
    """Yield each whole frame as JSON: a model's own chunk, `{event's type: payload}`, or an error."""
    start = 0
    while start + _PRELUDE.size <= len(body):
        length, header_bytes = _PRELUDE.unpack_from(body, start)
        if length < _PRELUDE.size or start + length > len(body):
            return
        frame = body[start + _PRELUDE.size : start + length - _CHECKSUM_BYTES]
        start += length
        kind, payload = _EVENT_TYPE.search(frame, 0, header_bytes), decode(frame[header_bytes:])
        if kind is None:
            yield json.dumps({"type": "error", "error": payload or "The stream ended in an error"})
        elif kind[1] == b"chunk":
            yield base64.b64decode(payload["bytes"]).decode(errors="replace")
        else:
            yield json.dumps({kind[1].decode(): payload})
