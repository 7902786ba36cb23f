"""How large and how deep an input may be."""

from swaycheck_analyzers._base.errors import InputError

MB = 2**20
MAX_LINE_BYTES = 256 * MB  # also one protobuf message
MAX_WHOLE_BYTES = 1024 * MB  # what cannot be streamed: a table, or one indented JSON document
MAX_REPLY_BYTES = 512 * MB  # of a server
MAX_TEXT_BYTES = 16 * MB  # a study file
MAX_DECOMPRESSED_BYTES = 256 * 1024 * MB
# Traces shrink 10 to 100 times. Only filler shrinks 1,000 times, though a small file may be all filler.
MAX_EXPANSION = 1000
FREE_EXPANSION_BYTES = 64 * MB
MAX_ARCHIVE_MEMBERS = 250_000
MAX_NESTING = 100
MAX_COLUMNS = 16_384  # as in Excel
MAX_ROWS = 2_000_000
MAX_VALUES = 30_000_000  # the cells of a table, or the values in one piece of JSON
MAX_CELL_CHARACTERS = 32_000_000


def line_too_long(place: str) -> InputError:
    """Return the error for a line or message past its limit."""
    return InputError(
        f"{place}: this is longer than the limit of {MAX_LINE_BYTES // MB} MB for one line or message. "
        "Write one batch, trace or run per line."
    )


def check_whole(name: str, size: int, limit: int | None = None) -> None:
    """Refuse a file that is too large to hold whole."""
    if size > (limit := limit or MAX_WHOLE_BYTES):
        raise InputError(
            f"{name}: this is larger than the limit of {limit // MB:,} MB for a file that is read whole. "
            "Split it into several files. Traces and transcripts in JSON Lines have no such limit."
        )


def check_table(place: str, rows: int, values: int) -> None:
    """Refuse a table, or a piece of JSON, with too many rows or values."""
    if rows > MAX_ROWS or values > MAX_VALUES:
        limit = f"{MAX_ROWS:,} rows" if rows > MAX_ROWS else f"{MAX_VALUES:,} cells or values"
        raise InputError(f"{place}: it has more than the limit of {limit}. Split it into several files.")


def too_deep(place: str) -> InputError:
    """Return the error for values nested past the limit."""
    return InputError(
        f"{place}: values are nested deeper than the limit of {MAX_NESTING} levels. Flatten or remove them."
    )


def check_expansion(name: str, stored: int, expanded: int) -> None:
    """Refuse a file of which `stored` bytes have grown into implausibly many."""
    if expanded > min(max(FREE_EXPANSION_BYTES, stored * MAX_EXPANSION), MAX_DECOMPRESSED_BYTES):
        raise InputError(
            f"{name}: it decompresses past the limit of {MAX_EXPANSION:,} times its size, or "
            f"{MAX_DECOMPRESSED_BYTES // MB // 1024} GB. If it is what you meant, decompress it first."
        )
