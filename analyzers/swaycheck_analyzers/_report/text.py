"""Words and numbers as every report writes them."""

import json
import re

from swaycheck._contract.secrets import redact, redact_data, remember_environment

# Controls, lone surrogates and direction overrides could move the cursor or reorder a verdict.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
UNKNOWN = "–"

remember_environment()  # others' traces and tables may hold the keys of whoever reads them


def printable(text: str, *, keep_lines: bool = False) -> str:
    """Make users' text safe for a terminal or a page: redacted, and without control characters."""
    text = redact(text)
    return _UNSAFE.sub("\ufffd", text if keep_lines else " ".join(text.split()))


def json_text(content: object) -> str:
    """Return indented, redacted JSON, with text in any script left as it is."""
    return json.dumps(redact_data(content), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def shorten(text: str, limit: int) -> str:
    """Return the text as one printable line of at most `limit` characters."""
    line = printable(text)
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def number(value: float | None, digits: int = 2, *, signed: bool = False) -> str:
    """Format a number, never as `-0.00` or `+0.00`."""
    if value is None:
        return UNKNOWN
    signed = signed and round(value, digits) != 0
    return f"{value:{'+' if signed else ''}z,.{digits}f}"


def percent(share: float | None) -> str:
    """Format a share as a whole percentage."""
    return UNKNOWN if share is None else f"{share:z.0%}"


def interval(bounds: tuple[float, float] | None, digits: int = 2, *, signed: bool = False) -> str:
    """Format an interval, as in `0.31 to 0.47`."""
    if bounds is None:
        return UNKNOWN
    return " to ".join(number(bound, digits, signed=signed) for bound in bounds)


def p_value(p: float | None) -> str:
    """Format a p-value with enough digits to tell on which side of 0.05 it lies."""
    if p is None:
        return UNKNOWN
    if p < 0.001:
        return "<0.001"
    return f"{p:.4f}" if 0.0495 <= p < 0.0505 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"
