"""What each column of a table of runs means."""

import re
from typing import Any

from swaycheck._contract.urls import canonical_url
from swaycheck_analyzers._base.errors import InputError, Notice
from swaycheck_analyzers._read.actions.documents import documents_in
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.tables import cells
from swaycheck_analyzers._read.tables.numbers import AmbiguousNumberError, as_number
from swaycheck_analyzers._read.tables.table import Table

DOCUMENT_COLUMNS = ("retrieved", "read", "cited")
ANSWER_COLUMNS = ("score", "recommendation", "confidence")
COUNT_COLUMNS = ("model_calls", "input_tokens", "output_tokens")
_WHOLE_NUMBER = re.compile(r"\d{1,9}[.,]00?|\d(?:\.\d+)?[Ee]\+0\d")
_STATUSES = {
    **dict.fromkeys(["ok", "success", "succeeded", "completed", "complete", "done", "valid"], "ok"),
    **dict.fromkeys(["failed", "failure", "fail", "error", "timeout"], "failed"),
    **dict.fromkeys(["incomplete", "cancelled", "canceled"], "incomplete"),
}


def read_columns(table: Table, columns: dict[str, str]) -> dict[str, list[Any]]:
    """Return the values of each of a run's fields that has a column, but for the score."""
    given: dict[str, list[Any]] = {}
    for ours, column in columns.items():
        if ours in {"trace_id", "prompt"}:
            given[ours] = table.texts(column)
        elif ours in {"scenario", "pair", "arm"}:
            given[ours] = table.labels(column)
        elif ours == "status":
            given[ours] = [
                _status(table, index, column, text) for index, text in enumerate(table.texts(column))
            ]
        elif ours == "query" and "queries" not in columns:
            given["queries"] = [_single_query(value) for value in table.structures(column)]
        elif ours == "queries":
            given[ours] = [
                None if items is None else _texts(items) for items in table.lists(column, commas=False)
            ]
        elif ours == "tools":
            given[ours] = [_tool_names(items) for items in table.lists(column)]
        elif ours in DOCUMENT_COLUMNS:
            given[ours] = [_document_ids(items) for items in table.lists(column)]
        elif ours == "recommendation":
            given[ours] = [_decision(label) for label in table.labels(column)]
        elif ours == "confidence":
            given[ours] = table.shares(column)
        elif ours in COUNT_COLUMNS:
            given[ours] = table.integers(column)
    return given


def read_labels(table: Table, column: str) -> list[str | None]:
    """Return labels such as `repeat`, of which a spreadsheet may have made `3.0`."""
    return [
        cells.as_text(float(label.replace(",", "."))) if label and _WHOLE_NUMBER.fullmatch(label) else label
        for label in table.labels(column)
    ]


def read_scores(table: Table, column: str | None, given: dict[str, list[Any]]) -> set[int]:
    """Add scores and their scales to `given`, and return the rows whose score cannot be read."""
    mark, values = table.decimal_mark(column), table.values(column)
    scores: list[float | None] = [None] * len(table)
    scales: list[tuple[float, float] | None] = [None] * len(table)
    unreadable = []
    for index, value in enumerate(values):
        if cells.is_missing(value):
            continue
        try:
            # A score of 80% stays 80, as it does in an answer, and beside a cell that says 80.
            scores[index] = as_number(
                value.strip().removesuffix("%") if isinstance(value, str) else value, mark
            )
        except AmbiguousNumberError as error:
            raise table.error(index, column, f"{value!r} {error}") from None
        except ValueError:
            answer = parse_answer({"score": value})
            scores[index], scales[index] = answer.score, answer.scale
            if answer.score is None:
                unreadable.append(index)
    if unreadable:
        first = f"{table.place(unreadable[0])}: the score {str(values[unreadable[0]])[:40]!r} is not a number"
        if not any(score is not None for score in scores):
            raise InputError(f"{first}, nor is any other. For labels, use --field recommendation={column}.")
        others = f", nor are {len(unreadable) - 1} more" if unreadable[1:] else ""
        table.notices.append(Notice("unreadable_score", f"{first}{others}. Such a run counts as unreadable."))
    given["score"], given["score_scale"] = scores, scales
    return set(unreadable)


def _status(table: Table, index: int, column: str, text: str | None) -> str | None:
    if text is None:
        return None
    if (key := cells.label_key(text)) not in _STATUSES:
        problem = f"{text[:40]!r} is not ok, failed or incomplete. Write one of those, or rename the column"
        raise table.error(index, column, problem)
    return _STATUSES[key]


def _decision(label: str | None) -> str | None:
    if label is None or (cells.is_missing(label) and label.lower() != "none"):
        return None
    return label.lower()


def _single_query(value: Any) -> tuple[str, ...] | None:
    return None if value is None else _texts(value if isinstance(value, list) else [value])


def _texts(items: list[Any]) -> tuple[str, ...]:
    return tuple(text for item in items if (text := cells.as_text(item)))


def _tool_names(items: list[Any] | None) -> tuple[str, ...] | None:
    if items is None:
        return None
    names = []
    for item in items:
        call = item.get("function", item) if isinstance(item, dict) else item
        if not isinstance(call, dict):
            names.append(call)
        elif call.keys() & {"parameters", "input_schema", "description"} or "name" not in call:
            return None  # a saved request lists the tools on offer, not those called
        else:
            names.append(call["name"])
    return tuple(name for name in _texts(names) if name != "final_answer")


def _document_ids(items: list[Any] | None) -> tuple[str, ...] | None:
    if items is None:
        return None
    if any(isinstance(item, dict) for item in items) and (documents := documents_in(items)):
        return tuple(document.id for document in documents)
    return tuple(canonical_url(text) if "://" in text else text for text in _texts(items))
