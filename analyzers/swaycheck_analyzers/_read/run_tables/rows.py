"""Runs from a table that has one row for each."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.run_tables.columns import (
    ANSWER_COLUMNS,
    COUNT_COLUMNS,
    DOCUMENT_COLUMNS,
    read_columns,
    read_labels,
    read_scores,
)
from swaycheck_analyzers._read.runs.calls import KeepCalls
from swaycheck_analyzers._read.runs.extract import Extractor
from swaycheck_analyzers._read.runs.findings import Findings
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._read.steps import Step
from swaycheck_analyzers._read.tables import cells
from swaycheck_analyzers._read.tables.read import check_version
from swaycheck_analyzers._read.tables.table import Table
from swaycheck_analyzers._read.transcripts import is_transcript

Inspect = Callable[[list[Step]], object] | None

DETAILS = "swaycheck_details"  # in a table that we wrote: the rest of each run, as JSON
_BLANK = Run()
_FROM_AN_ANSWER = (*ANSWER_COLUMNS, "score_scale", "cited", "answer_state", "answer_excerpt", "other_fields")
_STUDY_LABELS = ("study", "run", "repeat", "level", "paraphrase", "variant")
# The columns of `show --json`.
RUN_COLUMNS = (
    *("trace_id", "scenario", "pair", "arm", "status", "queries", "tools"),
    *(*DOCUMENT_COLUMNS, *ANSWER_COLUMNS, *COUNT_COLUMNS),
)
BEHAVIOUR_COLUMNS = ("queries", "query", "tools", *DOCUMENT_COLUMNS, *ANSWER_COLUMNS, "answer", "messages")
TABLE_FIELDS = (*RUN_COLUMNS, "query", "answer", "messages", "system", "prompt", *_STUDY_LABELS)


def runs_from_table(
    table: Table, fields: Mapping[str, str], inspect: Inspect = None, *, with_calls: KeepCalls = False
) -> tuple[list[Run], Findings]:
    """Return a run for each row. A column overrides what the row's transcript shows."""
    table = _with_transcript_as_one_row(table)
    # Beside transcripts, a field that is no column names a tool or a key of the answer.
    has_transcripts = table.locate("messages", fields) is not None
    inner = {
        ours: theirs
        for ours, theirs in fields.items()
        if ours == "search"
        or (has_transcripts and ours in {"read", *ANSWER_COLUMNS} and not table.find(theirs))
    }
    outer = {ours: theirs for ours, theirs in fields.items() if ours not in inner}
    columns = {ours: found for ours in (*TABLE_FIELDS, *outer) if (found := table.locate(ours, outer))}
    _check_usable(table, columns)

    extractor = Extractor(inner, inspect, with_calls=with_calls)
    bases = _base_runs(table, columns, extractor)
    given = read_columns(table, columns)
    unreadable = read_scores(table, columns.get("score"), given)
    answered = any(value is not None for ours in ANSWER_COLUMNS for value in given.get(ours, ()))
    labels = {ours: read_labels(table, column) for ours, column in columns.items() if _is_label(ours)}
    is_export = table.find(DETAILS) is not None
    runs = []
    for index, base in enumerate(bases):
        changes = {ours: values[index] for ours, values in given.items() if values[index] is not None}
        if index in unreadable:
            changes["answer_state"] = "unreadable"
        elif any(ours in changes for ours in ANSWER_COLUMNS):
            changes["answer_state"] = (
                base.answer_state if is_export and base.answer_state != "absent" else "read"
            )
        elif answered and base is _BLANK and changes.get("status", "ok") == "ok":
            changes["answer_state"] = "unreadable"  # other rows have an answer, so this one's is missing
        own = {ours: label for ours, values in labels.items() if (label := values[index]) is not None}
        runs.append(msgspec.structs.replace(base, labels=base.labels | own, **changes))
    return runs, extractor.findings


def has_runs(table: Table, fields: Mapping[str, str]) -> bool:
    """Whether a table says anything about what runs did."""
    named = any(table.find(fields.get(ours, ours)) for ours in BEHAVIOUR_COLUMNS)
    return bool(table) and (named or is_transcript(table.rows))


def arm_candidates(table: Table) -> str:
    """Describe the columns that have few values, of which the arm would be one."""
    found = []
    for column in table.columns[:200]:
        if cells.name_key(column) not in map(cells.name_key, (*BEHAVIOUR_COLUMNS, "status", *COUNT_COLUMNS)):
            found += _few_valued(column.strip(), [row.get(column) for row in table.rows])
    return "; ".join(text for _, text in sorted(found, key=lambda pair: pair[0])[:8])


def _few_valued(name: str, values: list[Any], depth: int = 0) -> list[tuple[int, str]]:
    if depth < 2 and all(isinstance(value, dict) for value in values):
        inner = (_few_valued(f"{name}.{key}", [v.get(key) for v in values], depth + 1) for key in values[0])
        return [pair for pairs in inner for pair in pairs]
    if any(isinstance(value, dict | list) for value in values):
        return []
    distinct = sorted({text[:30] for value in values if (text := cells.as_text(value))})
    return [(len(distinct), f"{name} ({', '.join(distinct)})")] if 2 <= len(distinct) <= 6 else []


def _with_transcript_as_one_row(table: Table) -> Table:
    if table.find("messages") or not table or not is_transcript(table.rows):
        return table
    return Table(table.name, ["messages"], [{"messages": table.rows}], [1], notices=table.notices)


def _is_label(ours: str) -> bool:
    return ours in _STUDY_LABELS or ours not in TABLE_FIELDS


def _check_usable(table: Table, columns: dict[str, str]) -> None:
    if not table:
        raise InputError(f"{table.name}: it has no rows. Give one row for each run, under a header.")
    if columns.keys() & {*BEHAVIOUR_COLUMNS, *COUNT_COLUMNS, "status", "trace_id"}:
        return
    if table.find("positive") and table.find("negative"):
        raise InputError(f"{table.name}: it holds pairs, not runs. Give it to diff as --pairs {table.name}.")
    chats = [column for column in table.columns[:200] if is_transcript(table.rows[0].get(column))]
    fix = f"--field messages={chats[0]}" if chats else "--field, as in --field score=COLUMN"
    names = ", ".join(name.strip()[:40] for name in table.columns[:20])
    raise InputError(
        f"{table.name}: it holds neither traces nor runs. A table of runs has at least one of the columns "
        f"{', '.join(BEHAVIOUR_COLUMNS)}; this one has: {names}. Name a column with {fix}."
    )


def _base_runs(table: Table, columns: dict[str, str], extractor: Extractor) -> list[Run]:
    """Return what each row's details, transcript or answer say."""
    runs = []
    # Beside columns of ratings, an answer is only the text that they were taken from.
    answer_column = None if columns.keys() & {"score", "recommendation"} else columns.get("answer")
    sources = (table.find(DETAILS), columns.get("messages"), columns.get("system"), answer_column)
    for index, parts in enumerate(zip(*map(table.structures, sources), strict=True)):
        details, messages, system, answer = parts
        if details is not None:
            check_version(table.place(index), details.get("format") if isinstance(details, dict) else None)
            try:
                runs.append(msgspec.convert(details, Run))
            except msgspec.ValidationError:
                raise table.error(index, DETAILS, "it has been changed or cut. Delete this column") from None
        elif is_transcript(messages):
            runs.append(extractor.transcript_run(messages, system=system))
        elif messages:
            problem = "this is not a list of chat messages. Give it as JSON, each message with its role"
            raise table.error(index, sources[1], problem)
        elif answer is not None:
            reply = {"role": "assistant", "content": cells.as_text(answer)}
            run = extractor.transcript_run([reply])
            runs.append(Run(**{name: getattr(run, name) for name in _FROM_AN_ANSWER}))
        else:
            runs.append(Run(status="incomplete", error="no messages") if sources[1] else _BLANK)
    return runs
