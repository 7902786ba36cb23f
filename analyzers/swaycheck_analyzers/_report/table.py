"""The table that every report builds. `console.print_table` and the `table` macro of parts.html draw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["good", "bad", "unsure", "neutral"]


@dataclass(frozen=True, slots=True)
class Strip:
    """An estimate and its interval, drawn on one line. `band` shades a tolerance."""

    value: float | None
    bounds: tuple[float, float] | None
    axis: tuple[float, float]
    band: tuple[float, float] | None = None
    tone: Tone = "neutral"


@dataclass(frozen=True, slots=True)
class TableCell:
    """Text with a note in small print. A tone makes it a badge on a page, and colours it in a terminal."""

    text: str
    note: str = ""
    tone: Tone | None = None


@dataclass(frozen=True, slots=True)
class Column:
    """Numbers are aligned to the right. A `plot` column holds strips, and a terminal leaves it out."""

    heading: str
    kind: Literal["text", "number", "plot"] = "number"


@dataclass(frozen=True, slots=True)
class Row:
    """One cell for each column. The first cell names the row.

    A `heading` row names the rows below it, a `strong` row stands out, and an `aside` row recedes.
    """

    cells: Sequence[str | TableCell | Strip]
    style: Literal["plain", "heading", "strong", "aside"] = "plain"


@dataclass(frozen=True, slots=True)
class ReportTable:
    """Formatted values. All text is plain: whatever draws the table escapes it."""

    name: str  # read out by screen readers
    columns: Sequence[Column]
    rows: Sequence[Row]
