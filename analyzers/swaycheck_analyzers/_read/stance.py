"""How adverse a document is: 0 if favourable, 0.5 if neutral and 1 if adverse."""

from pathlib import Path

from swaycheck._contract.urls import canonical_url
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.tables.cells import label_key
from swaycheck_analyzers._read.tables.read import read_table
from swaycheck_analyzers._read.tables.table import Table

STANCES = {"favourable": 0.0, "neutral": 0.5, "adverse": 1.0}
_SPELLINGS = STANCES | {
    "favorable": 0.0,
    "positive": 0.0,
    "negative": 1.0,
    "unfavourable": 1.0,
    "unfavorable": 1.0,
}


def stance_of(label: str) -> float | None:
    """Return a stance as a number, or None for any other word."""
    return _SPELLINGS.get(label_key(label))


def read_stances(file: Path | Table) -> dict[str, float]:
    """Return the stance of each document in a table with the columns `id` and `stance`."""
    table = read_table(file, expected=("id", "stance"))
    id_column, stance_column = table.find("id", "doc id", "document", "url"), table.find("stance")
    if id_column is None or stance_column is None:
        raise InputError(
            f"{table.name}: it needs the columns id and stance, but has: {', '.join(table.columns[:20])}."
        )
    stances: dict[str, float] = {}
    for row, (name, label) in enumerate(zip(table.texts(id_column), table.texts(stance_column), strict=True)):
        if label is None:
            continue
        if (stance := stance_of(label)) is None:
            raise table.error(row, stance_column, f"{label[:40]!r} is not favourable, neutral or adverse")
        if name is None:
            raise table.error(row, id_column, "it is empty. Name the document, or delete the row")
        if stances.setdefault(canonical_url(name) if "://" in name else name, stance) != stance:
            raise table.error(
                row, stance_column, f"an earlier row gives {name[:80]!r} another stance. Keep one"
            )
    if not stances:
        raise InputError(
            f"{table.name}: no document has a stance. Write favourable, neutral or adverse beside each."
        )
    return stances
