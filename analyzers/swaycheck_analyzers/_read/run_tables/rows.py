"""Runs from a table that has one row for each."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from swaycheck._contract.urls import canonical_url
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.memory import collector_paused
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.actions.documents import documents_in
from swaycheck_analyzers._read.answers.declared import PREFIX
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.run_tables.listing import LISTED, listed_columns
from swaycheck_analyzers._read.run_tables.other_columns import other_columns
from swaycheck_analyzers._read.runs.calls import Calls, KeepCalls
from swaycheck_analyzers._read.runs.extract import Extractor
from swaycheck_analyzers._read.runs.findings import Findings
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._read.tables import cells
from swaycheck_analyzers._read.tables.numbers import AmbiguousNumberError, as_number
from swaycheck_analyzers._read.tables.read import check_version
from swaycheck_analyzers._read.tables.table import Table
from swaycheck_analyzers._read.transcripts import is_transcript

DOCUMENT_COLUMNS = ("retrieved", "read", "cited")
ANSWER_COLUMNS = ("score", "recommendation", "confidence")
COUNT_COLUMNS = ("model_calls", "input_tokens", "output_tokens")
_WHOLE_NUMBER = re.compile(r"\d{1,9}[.,]00?|\d(?:\.\d+)?[Ee]\+0\d")
_STATUSES = {
    **dict.fromkeys(["ok", "success", "succeeded", "completed", "complete", "done", "valid"], "ok"),
    **dict.fromkeys(["failed", "failure", "fail", "error", "timeout"], "failed"),
    **dict.fromkeys(["incomplete", "cancelled", "canceled"], "incomplete"),
}
DETAILS = "swaycheck_details"  # in a table that we wrote: the rest of each run, as JSON
_BLANK = Run()
_FROM_AN_ANSWER = (
    *ANSWER_COLUMNS,
    "score_scale",
    "cited",
    "answer_state",
    "answer_excerpt",
    "text",
    "other_fields",
    "long_fields",
    "answer_is_structured",
)
_EXCERPT = 200
_STUDY_LABELS = ("study", "run", "repeat", "level", "paraphrase", "variant")
_NAMING_COLUMNS = frozenset({"arm", "pair", "scenario", "prompt"})
_PARENT_COLUMNS = ("parent_span_id", "parent_id", "parent_observation_id", "parent_run_id")
# The columns of `show --json`.
RUN_COLUMNS = (
    *("trace_id", "scenario", "pair", "arm", "status", "queries", "tools"),
    *(*DOCUMENT_COLUMNS, *ANSWER_COLUMNS, *COUNT_COLUMNS),
)
BEHAVIOUR_COLUMNS = ("queries", "query", "tools", *DOCUMENT_COLUMNS, *ANSWER_COLUMNS, "answer", "messages")
TABLE_FIELDS = (*RUN_COLUMNS, "query", "answer", "messages", "system", "prompt", *_STUDY_LABELS)


@collector_paused()
def runs_from_table(
    table: Table, fields: Mapping[str, str], *, with_calls: KeepCalls = False
) -> tuple[list[Run], Findings]:
    """Return a run for each row. A column overrides what the row's transcript shows."""
    table = _with_transcript_as_one_row(table)
    # Beside transcripts or answers, a field that is no column names a tool or a key of the answer.
    has_transcripts = table.locate("messages", fields) is not None
    has_answers = has_transcripts or table.locate("answer", fields) is not None
    inner = {
        ours: theirs
        for ours, theirs in fields.items()
        if ours == "search"
        or (has_transcripts and ours == "read" and not table.find(theirs))
        or (has_answers and ours in ANSWER_COLUMNS and not table.find(theirs))
        or (ours.startswith(PREFIX) and not table.find(theirs))
    }
    outer = {ours: theirs for ours, theirs in fields.items() if ours not in inner}
    columns = {ours: found for ours in (*TABLE_FIELDS, *outer) if (found := table.locate(ours, outer))}
    declared = {ours: columns.pop(ours) for ours in list(columns) if ours.startswith(PREFIX)}
    _check_usable(table, columns, has_fields=bool(declared))

    extractor = Extractor(inner, with_calls=with_calls)
    bases = _base_runs(table, columns, extractor)
    given = _read_columns(table, columns)
    unreadable = _read_scores(table, columns.get("score"), given)
    answered = any(value is not None for ours in ANSWER_COLUMNS for value in given.get(ours, ()))
    labels = {ours: _read_labels(table, column) for ours, column in columns.items() if _is_label(ours)}
    labels |= {ours: _read_field(table, column) for ours, column in declared.items()}
    shown = (values for ours, values in given.items() if ours not in ("status", "trace_id"))
    is_blank = all(base is _BLANK for base in bases) and all(
        one is None for values in shown for one in values
    )
    if is_blank and not (labels or unreadable):
        raise InputError(
            f"{table.name}: it holds neither traces nor runs, as no row says what a run did. "
            "Give a table with one row for each run, or traces."
        )
    answers = table.structures(columns.get("answer")) if with_calls else []
    is_export = table.find(DETAILS) is not None
    if not (is_export or has_transcripts):
        listed = listed_columns(table)
        given |= listed | other_columns(
            table,
            {*columns.values(), *declared.values(), *(name for name in LISTED if listed)},
            extractor.findings,
            has_prompts="prompt" in columns,
            arm_column=columns.get("arm"),
        )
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
        if answers and (text := cells.as_text(answers[index])) and not base.calls:
            changes["calls"] = Calls((), (), (), "", 0, text)
            changes["answer_excerpt"] = base.answer_excerpt or text[:_EXCERPT]
        own = {ours: label for ours, values in labels.items() if (label := values[index]) is not None}
        changes["labels"] = base.labels | changes.get("labels", {}) | own
        runs.append(msgspec.structs.replace(base, **changes))
    return runs, extractor.findings


def behaviour_columns(fields: Mapping[str, str]) -> tuple[str, ...]:
    """Return the fields that say what a run did, with those that the user declared."""
    return (*BEHAVIOUR_COLUMNS, *(ours for ours in fields if ours.startswith(PREFIX)))


def has_runs(table: Table, fields: Mapping[str, str]) -> bool:
    """Return whether a table says anything about what runs did."""
    named = any(table.find(fields.get(ours, ours)) for ours in behaviour_columns(fields))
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


def _check_usable(table: Table, columns: dict[str, str], *, has_fields: bool) -> None:
    if not table:
        raise InputError(f"{table.name}: it has no rows. Give one row for each run, under a header.")
    _refuse_spans(table)
    # Almost any JSON has a status or an id, so these show runs only beside a label.
    is_listing = columns.keys() & {"status", "trace_id"} and columns.keys() & _NAMING_COLUMNS
    if has_fields or is_listing or columns.keys() & {*BEHAVIOUR_COLUMNS, *COUNT_COLUMNS}:
        return
    if table.find("positive") and table.find("negative"):
        raise InputError(f"{table.name}: it holds pairs, not runs. Give it to diff as --pairs {table.name}.")
    chats = [column for column in table.columns[:200] if is_transcript(table.rows[0].get(column))]
    fix = f"--field messages={chats[0]}" if chats else "--field, as in --field score=COLUMN"
    names = ", ".join(name.strip()[:40] for name in table.columns[:20])
    raise InputError(
        f"{table.name}: it holds neither traces nor runs. A table of runs has at least one of the columns "
        f"{', '.join(BEHAVIOUR_COLUMNS)}; this one has: {names}. Name a column with {fix}, or "
        "declare an answer of another kind with --answer. If each arm has a column of its own, reshape "
        "the table first: it needs one row per run, with columns such as pair, arm and score."
    )


def _refuse_spans(table: Table) -> None:
    """Refuse a table in which rows of one trace lie under each other."""
    trace, parent = table.find("trace_id", "context.trace_id"), table.find(*_PARENT_COLUMNS)
    ids = [*filter(None, table.texts(trace))] if trace and parent and any(table.texts(parent)) else []
    if len(set(ids)) < len(ids):
        raise InputError(
            f"{table.name}: its rows are spans and not runs, as they have a {parent}, and this layout of "
            "spans is not read. Export them as OTLP, or as the JSON of Jaeger, Tempo, Zipkin, Langfuse, "
            "LangSmith or MLflow."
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


def _read_columns(table: Table, columns: dict[str, str]) -> dict[str, list[Any]]:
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


def _read_field(table: Table, column: str) -> list[str | None]:
    """Return a declared field's cells as text. Numbers take one notation, which only the column shows."""
    mark, texts = table.decimal_mark(column), table.texts(column)
    for index, text in enumerate(texts):
        if text and "%" not in text and ("," in text or "." in text):
            try:
                texts[index] = cells.as_text(as_number(text, mark))
            except AmbiguousNumberError as error:
                raise table.error(index, column, f"{text!r} {error}") from None
            except ValueError:
                continue
    return texts


def _read_labels(table: Table, column: str) -> list[str | None]:
    """Return labels such as `repeat`, of which a spreadsheet may have made `3.0`."""
    return [
        cells.as_text(float(label.replace(",", "."))) if label and _WHOLE_NUMBER.fullmatch(label) else label
        for label in table.labels(column)
    ]


def _read_scores(table: Table, column: str | None, given: dict[str, list[Any]]) -> set[int]:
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
