"""What one cell of a table holds, however it was typed."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from datetime import date
from typing import Any

import msgspec

from swaycheck_analyzers._read.files.json_text import check_depth, value_at
from swaycheck_analyzers._read.literals import python_literal

# Spreadsheets run a cell that starts so. An apostrophe before it, which we add and remove, makes it text.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_INVISIBLE = {0xA0: " ", 0x202F: " ", 0x2007: " ", 0: None, 0x200B: None, 0xFEFF: None}
_MISSING = frozenset(
    {"", "-", "--", "–", "—", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "none", "null", "nil"}
)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMPY_LIST = re.compile(rf"\[(?:\s*+(?:{_QUOTED}))++\s*\]")
_MAX_LITERAL_CHARACTERS = 2**22  # Python's parser needs about 100 bytes for each


def guard_formula(text: str) -> str:
    """Return text that a spreadsheet will not run."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard_formula(value: object) -> object:
    """Undo `guard_formula`."""
    is_guarded = isinstance(value, str) and value.startswith("'") and _FORMULA.match(value, 1)
    return str(value)[1:] if is_guarded else value


def is_missing(value: object) -> bool:
    """Return whether a cell is empty or says that it has no value, as `n/a` does."""
    if isinstance(value, str):
        return len(value) < 20 and value.strip().lower() in _MISSING
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_text(value: object) -> str | None:
    """Return a cell as trimmed text, or None if it is empty. A whole number has no decimal point."""
    if isinstance(value, str):
        if not value.isascii() or "\0" in value:
            value = unicodedata.normalize("NFC", value.translate(_INVISIBLE))
        return value.strip() or None
    if is_missing(value):
        return None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, dict | list):
        return msgspec.json.encode(value, enc_hook=str).decode()
    return str(value)


def name_key(name: str) -> str:
    """Return a key that is the same for `Trace ID`, `trace_id` and `traceId`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def label_key(label: str) -> str:
    """Return a key that is the same for `Buy`, `BUY.` and `ｂｕｙ`."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".。")
    return re.sub(r"^(\d+)\.0+$", r"\1", re.sub("[‐–—]", "-", key))


def common_spellings(labels: Iterable[str | None]) -> dict[str | None, str | None]:
    """Map each spelling of a label to its commonest one; between equals, to the plainest."""
    counts = Counter(label for label in labels if label is not None)
    keys = {label: label_key(label) for label in counts}
    chosen: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label != keys[label], label)):
        chosen.setdefault(keys[label], label)
    return {None: None} | {label: chosen[key] for label, key in keys.items()}


def as_structure(value: object) -> Any:
    """Return the list or mapping that a cell holds, as JSON or as Python prints it. Other text stays.

    Raises:
        RecursionError: it is nested past the limit.
    """
    if not isinstance(value, str):
        return None if is_missing(value) else value
    text = as_text(unguard_formula(value))
    if text is None or text[0] + text[-1] not in {"[]", "{}", "()"}:
        return text
    try:
        parsed, end = value_at(text)
    except ValueError:
        return _printed_structure(text)
    return parsed if end == len(text) else text


def _printed_structure(text: str) -> Any:
    if len(text) > _MAX_LITERAL_CHARACTERS:
        return text
    # NumPy prints no commas, and Python would join such strings into one.
    source = f"[{','.join(re.findall(_QUOTED, text))}]" if _NUMPY_LIST.fullmatch(text) else text
    try:
        parsed = python_literal(source, objects=False)
    except ValueError:
        return text
    check_depth(parsed)
    return parsed if isinstance(parsed, dict | list) else text


def as_list(value: object, *, commas: bool) -> list[Any] | None:
    """Return a cell's items: a written list, or text cut at line ends, `;`, `|` and perhaps commas."""
    parsed = as_structure(value)
    if is_missing(parsed):
        return [] if isinstance(parsed, str) and parsed.lower() == "none" else None
    if not isinstance(parsed, str):
        return parsed if isinstance(parsed, list) else [parsed]
    if parsed.startswith("[") and parsed.endswith("]") and parsed.count("]") == 1:
        parsed, commas = parsed[1:-1], True
    separators = "\n;|," if commas else "\n;|"
    for separator in separators:
        # A URL may hold a comma or a semicolon, but not before a space or another URL.
        inside_url = separator != "\n" and "://" in parsed
        items = re.split(re.escape(separator) + (r"(?=\s|https?://|$)" if inside_url else ""), parsed)
        if len(items) > 1:
            return [item.strip() for item in items if item.strip()]
    return [parsed]
