"""A table from any source, read a column at a time, since a column decides what its cells mean."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import nearest
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.tables import cells
from swaycheck_analyzers._read.tables.numbers import as_number, decimal_marks
from swaycheck_analyzers._read.tables.times import as_time, is_day_first

T = TypeVar("T")
_UNIT = re.compile(r"[(\[][^(\[]*[)\]]\s*$")
_SHOWN_COLUMNS = 30
_SHOWN_WIDTH = 40


def header_key(name: str) -> str:
    """Return a column's `name_key`, leaving out a unit such as `(1-5)`."""
    return cells.name_key(_UNIT.sub("", name) or name)


class Table:
    """Rows, and where each came from. A method that takes a column gives all None for the column None."""

    def __init__(
        self,
        name: str,
        columns: list[str],
        rows: list[dict[str, Any]],
        lines: list[int],
        *,
        unit: str = "line",
        notices: list[Notice] | None = None,
        separator: str | None = None,
    ) -> None:
        self.name = name
        self.columns = columns
        self.rows = rows
        self.lines = lines
        self.notices = notices or []
        self.sheet: str | None = None  # its title, if it is a workbook's
        self._unit = unit
        self._separator = separator
        if len(columns) > limits.MAX_COLUMNS:
            raise InputError(
                f"{name}: it has more columns than the limit of {limits.MAX_COLUMNS:,}. Remove some."
            )
        self._spellings: dict[str, list[str]] = {}
        self._without_units: dict[str, list[str]] = {}
        self._merged: dict[tuple[str, int], list[Any]] = {}  # columns of one name, by their first and number
        for column in columns:
            self._without_units.setdefault(header_key(column), []).append(column)
            self._spellings.setdefault(cells.name_key(column), []).append(column)

    def __len__(self) -> int:
        return len(self.rows)

    def add_column(self, name: str, values: list[Any]) -> None:
        """Add a column that the table lacks, with a value for each row."""
        self.columns.append(name)
        self._spellings[cells.name_key(name)] = [name]
        for row, value in zip(self.rows, values, strict=True):
            row[name] = value

    def place(self, index: int) -> str:
        """Return a row's file and line, for a message."""
        return f"{self.name}, {self._unit} {self.lines[index]}"

    def error(self, index: int, column: str | None, problem: str) -> InputError:
        """Return the error for one cell, or one row. `problem` gives the cause and the fix."""
        where = f", column {column.strip()}" if column else ""
        return InputError(f"{self.place(index)}{where}: {problem.rstrip('.')}.")

    def find(self, *names: str) -> str | None:
        """Return the first of these columns that exists, however it is spelt. `a.b` looks inside `a`."""
        for name in names:
            if name in self.columns:
                return name
            key = cells.name_key(name)
            if key in self._spellings:
                return self._spellings[key][0]
            with_unit = self._without_units.get(key, [])
            if len(with_unit) == 1:
                return with_unit[0]
            if "." in name and any(_inside(row, name) is not None for row in self.rows):
                return name
        return None

    def locate(self, ours: str, fields: Mapping[str, str] | None, *, required: bool = False) -> str | None:
        """Return the column of one of our fields: the one that `fields` names, or the one of its name."""
        theirs = (fields or {}).get(ours)
        column = self.find(theirs or ours)
        if column is not None or not (required or theirs):
            return column
        names = [name.strip() for name in self.columns]
        shown = ", ".join(
            name[:_SHOWN_WIDTH] + "…" * (len(name) > _SHOWN_WIDTH) for name in names[:_SHOWN_COLUMNS]
        )
        shown += ", …" * (len(names) > _SHOWN_COLUMNS)
        taken = {self.find(name) for name in (fields or {}).values()}
        similar = nearest(theirs or ours, [name.strip() for name in self.columns if name not in taken])
        raise InputError(
            f"{self.name}: there is no column {theirs or ours}. The columns are: {shown}. "
            f"Name the right one with --field {ours}={similar or 'COLUMN'}."
        )

    def values(self, column: str | None) -> list[Any]:
        """Return the cells as they are."""
        if column is None:
            return [None] * len(self.rows)
        spellings = self._spellings.get(cells.name_key(column), [])
        if not spellings:
            return [_inside(row, column) for row in self.rows]
        if len(spellings) == 1:
            return [row.get(spellings[0]) for row in self.rows]
        if (key := (spellings[0], len(spellings))) not in self._merged:
            self._merged[key] = [self._agreed(index, spellings) for index in range(len(self.rows))]
        return list(self._merged[key])

    def texts(self, column: str | None) -> list[str | None]:
        """Return trimmed text, and None for an empty cell."""
        return [cells.as_text(cells.unguard_formula(value)) for value in self.values(column)]

    def labels(self, column: str | None) -> list[str | None]:
        """Return text in which spellings that differ only in case, width or spacing are made one."""
        texts = self.texts(column)
        spelling = cells.common_spellings(texts)
        return [spelling[text] for text in texts]

    def decimal_mark(self, column: str | None) -> str | None:
        """Return the decimal mark that the column uses, or else the table; None if that is unclear."""
        marks = decimal_marks(self.values(column)) or self._table_marks
        if marks:
            return next(iter(marks)) if len(marks) == 1 else None
        has_comma = any(isinstance(value, str) and "," in value for value in self.values(column))
        # Semicolons suggest a country with decimal commas, but do not prove one.
        return None if has_comma or self._separator == ";" else "."

    def numbers(self, column: str | None) -> list[float | None]:
        """Return numbers, with `80%` as 0.8. Anything else but an empty cell or `n/a` is refused."""
        mark = self.decimal_mark(column)
        return self.convert(column, lambda value: as_number(value, mark))

    def integers(self, column: str | None) -> list[int | None]:
        """Return whole numbers. `1,234` can then only be thousands."""
        mark = self.decimal_mark(column)

        def whole(value: object) -> int:
            if isinstance(value, str) and re.fullmatch(r"[0-9]{1,18}", value):
                return int(value)
            grouped = re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}", str(value).strip())
            if isinstance(value, str) and grouped and (grouped[1] != mark or not value.endswith("000")):
                value = value.replace(grouped[1], "")
            number = as_number(value, mark)
            if not number.is_integer():
                raise ValueError("is not a whole number. Correct it, or leave the cell empty")
            return int(number)

        return self.convert(column, whole)

    def shares(self, column: str | None) -> list[float | None]:
        """Return numbers from 0 to 1, written as `0.8` or `80%`, or as `80` throughout the column."""
        numbers = self.convert(column, _as_share)
        bare = [isinstance(value, int | float) or "%" not in str(value) for value in self.values(column)]
        plain = [number for number, is_bare in zip(numbers, bare, strict=True) if is_bare and number]
        # Up to 10 could as well be points on a scale.
        in_percent = max(plain, default=0) > (1 if "%" in (column or "") else 10) and min(plain) >= 1
        for index, number in enumerate(numbers):
            if number is None:
                continue
            numbers[index] = share = number / 100 if in_percent and bare[index] else number
            if not 0 <= share <= 1:
                problem = f"{number:g} is not between 0 and 1, and its scale is unclear. Write 0.8 or 80%"
                raise self.error(index, column, problem)
        return numbers

    def times(self, column: str | None) -> list[datetime | None]:
        """Return moments, which have a time zone only where the cell gives one."""
        day_first = is_day_first(self.values(column))
        return self.convert(column, lambda value: as_time(value, day_first))

    def structures(self, column: str | None) -> list[Any]:
        """Return cells with any JSON in them parsed."""
        return self.convert(column, cells.as_structure, skip_missing=False)

    def lists(self, column: str | None, *, commas: bool = True) -> list[list[Any] | None]:
        """Return each cell's items: `[]` and `none` have none, and an empty cell is None."""
        return self.convert(column, lambda value: cells.as_list(value, commas=commas), skip_missing=False)

    def convert(
        self, column: str | None, read: Callable[[Any], T], *, skip_missing: bool = True
    ) -> list[T | None]:
        """Return what `read` makes of each cell. Its ValueError ends a sentence that the cell starts."""
        converted: list[T | None] = []
        for index, value in enumerate(self.values(column)):
            try:
                skip = value is None or (skip_missing and cells.is_missing(value))
                converted.append(None if skip else read(value))
            except RecursionError:
                raise limits.too_deep(f"{self.place(index)}, column {column}") from None
            except ValueError as error:
                raise self.error(index, column, f"{str(value)[:60]!r} {error}") from None
        return converted

    @cached_property
    def _table_marks(self) -> set[str]:
        return decimal_marks(value for row in self.rows[:1000] for value in row.values())

    def _agreed(self, index: int, spellings: list[str]) -> Any:
        row = self.rows[index]
        given = [row[name] for name in spellings if cells.as_text(row.get(name)) is not None]
        if any(value != given[0] for value in given[1:]):
            raise self.error(index, spellings[0], "two columns have this name, and they differ. Rename one")
        return given[0] if given else None


class JoinedTable(Table):
    """The rows of several sheets as one table, in which each row still knows its own place."""

    def __init__(self, tables: list[Table]) -> None:
        self.origins = [(table, index) for table in tables for index in range(len(table))]
        super().__init__(
            tables[0].name.removesuffix(f", sheet {tables[0].sheet}"),
            list(dict.fromkeys(column for table in tables for column in table.columns)),
            [row for table in tables for row in table.rows],
            [line for table in tables for line in table.lines],
            notices=[notice for table in tables for notice in table.notices],
        )

    def place(self, index: int) -> str:
        """Return a row's file, sheet and number, for a message."""
        table, own_index = self.origins[index]
        return table.place(own_index)


def _as_share(value: object) -> float:
    # No share reaches a thousand, so either mark is a decimal one.
    return as_number(value, "," if "," in str(value) else ".")


def _inside(value: Any, path: str) -> Any:
    """Follow a dotted path through nested mappings, whose own keys may hold dots."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = cells.as_structure(value)
        except RecursionError:
            return None
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    for key, inner in value.items():
        if path.startswith(f"{key}.") and (found := _inside(inner, path[len(str(key)) + 1 :])) is not None:
            return found
    return None
