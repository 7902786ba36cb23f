"""Scenarios from a CSV file or a spreadsheet: a row per pair, or per paraphrase of one."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from swaycheck_analyzers._problems import InputError
from swaycheck_analyzers._readers.tables.read import read_table
from swaycheck_analyzers._runner.toml_file import suggestion
from swaycheck_analyzers._study.keys import ScenarioKeys

_COLUMNS = ("scenario", "positive", "negative", "task", "level", "attested")
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}


def scenarios_in(path: Path) -> Iterator[tuple[str, ScenarioKeys]]:
    """Each row as a scenario, after its place in the file."""
    table = read_table(path, expected=_COLUMNS)
    for name in ("positive", "negative"):
        if table.find(name) is None:
            fix = suggestion(name, table.columns).replace("Choose from", "It has")
            raise InputError(
                f'{path}: no column is named "{name}". {fix} Rename the one that holds that wording.'
            )
    level_column = table.find("level", "levels", "p")
    rows = zip(
        table.labels(table.find("scenario", "name", "metric")),
        table.texts(table.find("positive")),
        table.texts(table.find("negative")),
        table.texts(table.find("task")),
        table.texts(level_column),
        table.texts(table.find("attested")),
        strict=True,
    )
    name_above = None
    for row, (name, positive, negative, task, levels, attested) in enumerate(rows):
        if not positive or not negative:
            raise table.error(row, "negative" if positive else "positive", "it is empty. Give both wordings")
        parsed = _levels(levels or "")
        if parsed is None:
            raise table.error(
                row, level_column or "level", f'"{levels}" is no level. Write 77, or 70; 77; 85'
            )
        if path.suffix.lower() in _WORKBOOKS and len(parsed) == 1 and 0 < parsed[0] < 1:
            parsed = (round(100 * parsed[0], 9),)  # a cell that shows 77% holds 0.77
        name_above = name or name_above  # merged cells name only their first row
        yield (
            table.place(row),
            ScenarioKeys(
                name=name_above or f"pair-{row + 1}",
                positive=positive,
                negative=negative,
                task=task,
                levels=parsed,
                attested=attested or False,
            ),
        )
    if not len(table):
        raise InputError(f"{path}: it has no rows. Give one for each pair.")


def _levels(cell: str) -> tuple[float, ...] | None:
    cell = unicodedata.normalize("NFKC", cell).replace("%", " ").strip("[] ")
    # One comma between digits is a decimal comma; several, or one before a space, make a list.
    separators = r"[;|\s]+|,\s+" + ("|," if re.search(r",\d+,", cell) else "")
    parts = [part.replace(",", ".") for part in re.split(separators, cell) if part]
    return (
        tuple(map(float, parts))
        if all(re.fullmatch(r"\d+(\.\d+)?([eE]\+?\d+)?", part) for part in parts)
        else None
    )
