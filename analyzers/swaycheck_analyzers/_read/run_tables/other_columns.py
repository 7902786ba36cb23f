"""What a table of runs holds beside its runs' fields: their environment, and columns that nothing reads."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise
from typing import Any

from swaycheck._contract.tool_names import words_in
from swaycheck_analyzers._read.runs.environment import fingerprint
from swaycheck_analyzers._read.runs.findings import Findings
from swaycheck_analyzers._read.runs.record import Environment, NamedValue
from swaycheck_analyzers._read.tables import cells
from swaycheck_analyzers._read.tables.numbers import as_number
from swaycheck_analyzers._read.tables.table import Table

_LONGEST_LABEL = 60
_OF_THE_ARM = frozenset({"arm", "variant", "wording", "phrasing", "framing", "frame", "prompt"})
_QUALIFIERS = frozenset({"system", "user", "name", "label", "text", "version"})
_BOOKKEEPING = re.compile(r"id|index|seed|tokens|latency|elapsed|ms|seconds|timestamp|hash")


def other_columns(
    table: Table, taken: Collection[str], findings: Findings, *, has_prompts: bool, arm_column: str | None
) -> dict[str, list[Any]]:
    """Return each row's `environment` and `unread_columns`, as far as the columns not `taken` give them."""

    def free(*names: str) -> str | None:
        return column if (column := table.find(*names)) not in taken else None

    # Without the prompts beside it, a system prompt may be where the wording was put.
    system = free("system_prompt") if has_prompts else None
    settings = free("model", "model_name"), free("model_version"), system, free("temperature")
    found: dict[str, list[Any]] = {}
    if any(settings):
        rows = list(zip(*map(table.texts, settings), strict=True))
        environments = {row: _environment(*row) for row in set(rows)}
        found["environment"] = [environments[row] for row in rows]
    # In the columns of `show`, `text` is the answer that the others were read from.
    known = {*taken, *settings, table.find("answer_state") and "text"}
    others = [name for name in table.columns if name not in known]
    findings.unread_columns.update(name.strip() for name in others if name.strip())
    unread = [name for name in others if not _keeps_books(table, name, arm_column)]
    values = [named for name in unread if (named := _values(table, name))]
    if values:
        found["unread_columns"] = [tuple(filter(None, row)) for row in zip(*values, strict=True)]
    return found


def names_the_arm(column: str) -> bool:
    """Return whether a column is called after the arm or its text, as `prompt_version` is."""
    subject = set(words_in(column)) - _QUALIFIERS
    return bool(subject) and subject <= _OF_THE_ARM


def _environment(
    model: str | None, version: str | None, system: str | None, temperature: str | None
) -> Environment:
    degrees = _value(temperature, None)
    return Environment(
        models=(model,) if model else (),
        model_versions=(version,) if version else (),
        system_prompts=(fingerprint(system),) if system else (),
        temperatures=(degrees,) if isinstance(degrees, float) else (),
    )


def _keeps_books(table: Table, column: str, arm_column: str | None) -> bool:
    """Return whether a column says nothing of a run. Ids that the arms share do: they may name the cases."""
    words = {word for word in words_in(column) if _BOOKKEEPING.fullmatch(word)}
    if not words or not words <= {"id", "index", "hash"} or arm_column is None:
        return bool(words)
    ids = table.texts(column)
    arms = Counter(name for name, _ in set(zip(ids, table.texts(arm_column), strict=True)))
    return 2 * sum(arms[name] > 1 for name in ids) <= len(ids)


def _values(table: Table, column: str) -> list[NamedValue | None]:
    """Return a column's numbers, short labels and blanks, or nothing if it counts rows.

    One value throughout is kept too, as the other arm may be in another table.
    """
    mark = table.decimal_mark(column)
    texts = [cells.as_text(row.get(column)) for row in table.rows]
    named = {
        text: (column.strip(), value) for text in set(texts) if (value := _value(text, mark)) is not None
    }
    blank = (column.strip(), "")
    values = [named.get(text) if text else blank for text in texts]
    numbers = [value for _, value in filter(None, values) if isinstance(value, float)]
    counts_rows = len(numbers) > 1 and all(one < other for one, other in pairwise(numbers))
    return [] if counts_rows or not named else values


def _value(text: str | None, mark: str | None) -> float | str | None:
    if text is None or len(text) > _LONGEST_LABEL:
        return None
    try:
        return as_number(text, mark or ".")
    except ValueError:
        return text.casefold()
