"""Tell a file's format and encoding from its content. Its name is never used."""

import re
from enum import Enum, auto

from swaycheck_analyzers._read.files.streams import ZSTD_MAGIC

HEAD_BYTES = 2**19


class Format(Enum):
    """How a file is laid out."""

    TRACE_LINES = auto()
    TRACE_DOCUMENT = auto()
    CONSOLE = auto()
    PROTOBUF = auto()
    LENGTH_PREFIXED = auto()
    PARQUET = auto()
    WORKBOOK = auto()
    ZIP = auto()
    TAR = auto()
    JSON = auto()
    TEXT = auto()
    EMPTY = auto()
    OTHER_ARCHIVE = auto()  # 7z, RAR or LZ4, which are not read
    BINARY = auto()


TRACE_FORMATS = frozenset(
    {Format.TRACE_LINES, Format.TRACE_DOCUMENT, Format.CONSOLE, Format.PROTOBUF, Format.LENGTH_PREFIXED}
)
ARCHIVE_FORMATS = frozenset({Format.ZIP, Format.TAR, Format.OTHER_ARCHIVE})

# An office document is a zip archive too. The name of its first member, at byte 30, gives it away.
_OFFICE_PART = re.compile(rb"\[Content_Types\]|\[trash\]|mimetype|(?:_rels|docProps|customXml|xl|word|ppt)/")
# A quote inside a JSON string has a backslash before it, and one in CSV is doubled: neither matches.
_TRACE_KEY = re.compile(
    rb'"(?:(?i:(?:resource|scope|instrumentation_?library)_?spans)|resourceLogs|resourceMetrics)"\s*:'
)
# Keys that a file has all of, if it is in one of the other formats of spans.
_EXPORT_KEYS = (
    (b"spanID", b"operationName"),  # Jaeger
    (b"localEndpoint", b"traceId"),  # Zipkin
    (b"parentObservationId", b"startTime", b"type"),  # Langfuse
    (b"parent_observation_id", b"start_time", b"type"),
    (b"run_type", b"trace_id", b"start_time", b"inputs"),  # LangSmith
    (b"parent_span_id", b"span_id", b"attributes", b"start_time(?:_unix_nano)?"),  # MLflow, and plain rows
)
# A whole log, or one of the samples that an .eval file holds.
_INSPECT_START = re.compile(
    rb'\{\s*(?:"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":'
    rb'|"id":\s*(?:-?\d+|"(?:[^"\\]|\\.)*+"),\s*"epoch":\s*\d+,\s*"input":(?=.*?"target":))',
    re.DOTALL,
)
_TORN_START = re.compile(rb'[^\n]*+\n\{"resourceSpans":')  # as `tail -c` leaves a file
_CONSOLE_CONTEXT = re.compile(rb'"context"\s*:\s*\{\s*"(?:trace|span)_id"\s*:\s*"(?:0x)?[0-9a-f]{16}')
# Fields 1 and 2 of a span, with their lengths: the trace's id and its own.
_PROTOBUF_IDS = re.compile(rb"\n\x10.{16}\x12\x08", re.DOTALL)
_PREAMBLE = re.compile(rb"(?:\s+|(?:```|//|#)[^\r\n]*)*+")
_JSON_START = re.compile(rb'\{\s*["}]|\[\s*[\[{\]]|\[\s*"[^\n]*\][ \r]*(?:\n|$)')
_WHOLE_LINE = re.compile(rb"[^\r\n]*+(?:\Z|(?<=[}\]])\s++(?![,\]}]))")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def detect(head: bytes) -> Format:
    """Return the format of content that starts with `head`."""
    if not head.strip():
        return Format.EMPTY
    if head.startswith(b"PAR1"):
        return Format.PARQUET
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return Format.WORKBOOK if _OFFICE_PART.match(head, 30) else Format.ZIP
    if head.startswith((b"ustar\0", b"ustar  \0"), 257):
        return Format.TAR
    if head.startswith((b"7z\xbc\xaf", b"Rar!\x1a", b"\x04\x22\x4d\x18")):
        return Format.OTHER_ARCHIVE
    if head[0] < ord("\t") and head[4:].startswith((b"\n", b'{"', ZSTD_MAGIC)):
        return Format.LENGTH_PREFIXED
    if head.startswith(b"\n") and _PROTOBUF_IDS.search(head):
        return Format.PROTOBUF
    return _detect_text(head)


def guess_encoding(sample: bytes) -> str:
    """Return the name of the codec that chardet finds likeliest, or UTF-8 if it sees no text."""
    import chardet  # slow to import, and UTF-8 files do not need it

    guess = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
        exclude_encodings=["cp1257"],  # in short Western text, the Baltic page wins with "Zoė" for "Zoë"
    )
    return guess["encoding"] or "utf-8"


def is_json_lines(head: bytes) -> bool:
    """Return whether JSON that starts with `head` has a whole value on its first line."""
    return _JSON_START.match(head) is not None and _WHOLE_LINE.match(head) is not None


def _is_export(head: bytes, start: int) -> bool:
    return _INSPECT_START.match(head, start) is not None or any(
        all(re.search(rb'"%b"\s*:' % key, head) for key in keys) for keys in _EXPORT_KEYS
    )


def _detect_text(head: bytes) -> Format:
    preamble = _PREAMBLE.match(head)
    start = preamble.end() if preamble else 0
    is_json = _JSON_START.match(head, start) is not None
    is_console = _CONSOLE_CONTEXT.search(head) is not None and b'"start_time"' in head
    if is_json and (is_console or _TRACE_KEY.search(head) or _is_export(head, start)):
        if _WHOLE_LINE.match(head, start):
            return Format.TRACE_LINES
        return Format.CONSOLE if is_console and head.startswith(b"{", start) else Format.TRACE_DOCUMENT
    if is_console:
        return Format.CONSOLE  # after whatever else the program printed
    if _TORN_START.match(head):
        return Format.TRACE_LINES
    if is_json:
        return Format.JSON
    sample = head[:4096]
    return Format.BINARY if len(_CONTROL.findall(sample)) > 2 + len(sample) // 20 else Format.TEXT
