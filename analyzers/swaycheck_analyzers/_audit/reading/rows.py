"""A journal from a table with one row per statement."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from swaycheck._contract.endings import shortfall_of
from swaycheck_analyzers._audit.journal import JOURNAL_FORMAT, Journal, Position, Statement, TimeOrDay
from swaycheck_analyzers._audit.reading.answers import DeclaredAnswer, as_position, is_prose, positions_of
from swaycheck_analyzers._audit.reading.citations import SourceReader, as_claims, is_passage
from swaycheck_analyzers._audit.times import as_time_or_day
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._base.stored import refuse_newer
from swaycheck_analyzers._read.steps import Usage
from swaycheck_analyzers._read.tables.cells import as_list, as_structure, as_text, is_missing, label_key
from swaycheck_analyzers._read.tables.numbers import as_number
from swaycheck_analyzers._read.tables.table import Table
from swaycheck_analyzers._read.tables.times import is_day_first

T = TypeVar("T")
REQUIRED = ("event", "agent", "round", "answer")
OPTIONAL = (
    *("confidence", "outcome", "time", "entity", "sources", "claims", "text", "heard", "planned_rounds"),
    *("model", "input_tokens", "output_tokens", "latency_ms", "finish_reason"),
)
_OTHER_NAMES = {
    "agent": ("speaker", "debater", "name"),
    "text": ("rationale", "reasoning", "reason"),
    "input_tokens": ("prompt_tokens",),
    "output_tokens": ("completion_tokens",),
}
_PROSE_WORDS = 8
# Text around it must not get JSON split at its commas, into sources that do not exist.
_HOLDS_JSON = re.compile(r"""^\s*(?:\[\s*)?\{\s*["']|["'](?:id|text|url)["'] ?:""")


def read_rows(
    table: Table,
    fields: Mapping[str, str],
    journal: Journal,
    declared: DeclaredAnswer | None,
    *,
    typed: bool = False,
) -> None:
    """Add a table's statements to the journal. `typed` is for JSON, where a decimal comma is unheard of."""
    if not len(table):
        raise InputError(f"{table.name}: it has no rows. Give one for each statement.")
    _check_format(table)
    fields = with_found_columns(table, fields)
    events, event_columns = _events(table, fields)
    _add_first_round(table, fields, events)
    column = {name: _column(table, name, fields) for name in (*REQUIRED[1:], *OPTIONAL)}
    agents = _required(table, column["agent"], table.labels(column["agent"]))
    rounds = _required(table, column["round"], _convert(table, column["round"], as_round))
    cells, outcomes = table.values(column["answer"]), _positions(table, column["outcome"], typed)
    built_in = positions_of(cells, None) if declared else _positions(table, column["answer"], typed)
    answers = [
        None if shortfall_of(ending) else answer
        for answer, ending in zip(
            declared.read(cells) if declared else built_in, table.texts(column["finish_reason"]), strict=True
        )
    ]
    day_first = is_day_first(table.values(column["time"]))
    times = _times(table, column["time"], day_first)
    reader = SourceReader(day_first)
    sources = _convert(table, column["sources"], lambda cell: reader.read(_sources(cell)))
    claims = _convert(table, column["claims"], lambda cell: as_claims(_listed(cell, commas=False)))
    written = [cell if is_prose(cell) and cell[0] not in "[{" else None for cell in cells]
    texts = table.texts(column["text"]) if column["text"] else map(_long_prose, written)
    tokens = (_counts(table, column[name]) for name in ("input_tokens", "output_tokens"))
    usage = [
        None if inputs is None and outputs is None else (Usage(model, None, inputs, outputs),)
        for model, inputs, outputs in zip(table.texts(column["model"]), *tokens, strict=True)
    ]
    confidences, entities = _confidences(table, column["confidence"], journal), table.texts(column["entity"])
    planned, latencies = _counts(table, column["planned_rounds"]), table.numbers(column["latency_ms"])
    speakers = {name.casefold(): name for name in agents}
    heard = _convert(table, column["heard"], lambda cell: _peers(cell, speakers))
    journal.statements.extend(
        Statement(
            event=events[row],
            agent=agents[row],
            round=rounds[row],
            answer=answers[row],
            confidence=confidences[row],
            outcome=outcomes[row],
            time=times[row],
            entity=None if is_missing(entities[row]) else entities[row],
            sources=sources[row],
            claims=claims[row] or (),
            text=text,
            read=heard[row],
            planned_rounds=planned[row],
            usage=usage[row],
            latency_ms=latencies[row],
            written=[" ".join(prose.split()) if (prose := written[row]) else built_in[row], confidences[row]]
            if written[row] or answers[row] != built_in[row]
            else None,
        )
        for row, text in enumerate(texts)
    )
    journal.simulated |= "true" in map(str.lower, filter(None, table.texts(table.find("simulated"))))
    journal.states_format |= table.find("format") is not None
    used = {*event_columns, *column.values(), table.find("format"), table.find("simulated")}
    if unused := [name.strip() for name in table.columns if name not in used and name.strip()]:
        journal.assumptions.append(
            f"{table.name}: the columns {some(unused)} were not read. To read one, name it, as in "
            "--field text=COLUMN."
        )
    journal.notices.extend([*table.notices, *reader.notices(table.name)])


def holds_only_outcomes(table: Table, fields: Mapping[str, str]) -> bool:
    """Return whether a table gives only each event's outcome, as it does for traces made earlier."""
    found = {name for name in (*REQUIRED[1:], "outcome") if table.find(fields.get(name, name))}
    return found == {"outcome"}


def add_outcomes(table: Table, fields: Mapping[str, str], journal: Journal) -> None:
    """Give each statement its event's outcome."""
    column = table.locate("outcome", fields)
    outcomes = {label_key(one.event): one.outcome for one in journal.statements if one.outcome is not None}
    events = _events(table, fields)[0]
    for row, (event, outcome) in enumerate(zip(events, read_outcomes(table, fields), strict=True)):
        if outcome is not None and outcomes.setdefault(label_key(event), outcome) != outcome:
            raise table.error(row, column, f"{event} already has another outcome. Correct one of them")
    if {label_key(one.event) for one in journal.statements}.isdisjoint(map(label_key, events)):
        raise InputError(
            f"{table.name}: none of its events is in the debates, whose first is "
            f"{journal.statements[0].event}. Name them alike; in traces, with swaycheck.labels(event=...)."
        )
    journal.statements = [
        replace(one, outcome=outcomes.get(label_key(one.event))) for one in journal.statements
    ]
    journal.notices += table.notices


def read_outcomes(table: Table, fields: Mapping[str, str]) -> list[Position | None]:
    """Return each row's outcome."""
    return _positions(table, table.locate("outcome", fields), typed=False)


def _add_first_round(table: Table, fields: Mapping[str, str], events: list[str]) -> None:
    """Give round 0 to a table with no rounds, if each agent answers once: a panel that does not talk."""
    if "round" not in fields and not table.find("round"):
        agents = table.labels(_column(table, "agent", fields))
        if len(set(zip(events, agents, strict=True))) == len(table):
            table.add_column("round", [0] * len(table))


def with_found_columns(table: Table, fields: Mapping[str, str]) -> dict[str, str]:
    """Return `fields`, and the column of each other field that has its name or a usual synonym."""
    named = {table.find(part.strip()) for theirs in fields.values() for part in (theirs, *theirs.split("+"))}
    found = {}
    for name in (*REQUIRED, *OPTIONAL):
        synonyms = (one for one in _OTHER_NAMES.get(name, ()) if table.find(one) not in named)
        if column := table.find(name, *synonyms):
            found[name] = column
    return {**found, **fields}


def _column(table: Table, name: str, fields: Mapping[str, str]) -> str | None:
    return table.locate(name, fields, required=name in REQUIRED)


def _events(table: Table, fields: Mapping[str, str]) -> tuple[list[str], list[str | None]]:
    """Return each row's event, and the columns that it is made of: `date+ticker` names two."""
    named = fields.get("event", "")
    parts = [named] if not named or named in table.columns else named.split("+")
    columns = [table.locate("event", {**fields, "event": part.strip()}, required=True) for part in parts]
    cells = [_required(table, column, table.texts(column)) for column in columns]
    return [" ".join(row) for row in zip(*cells, strict=True)], columns


def _check_format(table: Table) -> None:
    for row, version in enumerate(table.values(table.find("format"))):
        if (text := as_text(version)) and text.isdecimal() and int(text) > JOURNAL_FORMAT:
            refuse_newer(table.place(row), float(text), JOURNAL_FORMAT)


def _convert(table: Table, column: str | None, read: Callable[[Any], T]) -> list[T | None]:
    """Convert a column as `Table.convert` does, but keep "none", which may be an answer or an empty list."""
    return table.convert(
        column, lambda cell: None if is_missing(cell) and cell != "none" else read(cell), skip_missing=False
    )


def _sources(cell: object) -> object:
    listed = _listed(cell, commas=True)
    text = as_structure(cell) if isinstance(cell, str) else None
    # Commas, semicolons and line breaks are a part of a pasted document.
    return re.split(r"(?<=[.!?。])\s*\|", text) if isinstance(text, str) and is_passage(text) else listed


def _listed(cell: object, *, commas: bool) -> object:
    if type(cell) is list:
        return cell
    if isinstance(cell, str) and _HOLDS_JSON.search(cell) and isinstance(as_structure(cell), str):
        raise ValueError(
            "is broken JSON. Check its quotes, brackets and line breaks, that no text stands around it, "
            "and that the cell was not cut short"
        )
    return as_list(cell, commas=commas)


def _peers(cell: object, speakers: Mapping[str, str]) -> tuple[str, ...] | None:
    if isinstance(cell, str) and cell.strip().casefold() in {"all", "everyone"} - speakers.keys():
        return None  # as for an empty cell
    try:
        return tuple(speakers[str(name).casefold()] for name in as_list(cell, commas=True) or ())
    except KeyError as error:
        raise ValueError(f"names {error}, which is no agent. List the peers heard, or write none") from None


def _confidences(table: Table, column: str | None, journal: Journal) -> list[float | None]:
    """Return the confidences, or warn and return none if any is unreadable: no figure rests on them."""
    try:
        return table.shares(column)
    except InputError as error:
        journal.notices.append(Notice("unreadable_confidence", f"{error} The column was left out."))
        return [None] * len(table)


def _required(table: Table, column: str | None, values: list[T | None]) -> list[T]:
    if None in values:
        problem = "it is empty. Every row needs its event, agent and round: fill it in, or remove the row"
        raise table.error(values.index(None), column, problem)
    return [value for value in values if value is not None]


def as_round(cell: object) -> int:
    """Return the number in a cell such as `2` or `Round 2`. Raise ValueError for anything else."""
    if type(cell) is int and cell >= 0:
        return cell
    try:
        number = as_number(re.sub(r"(?i)^(?:round|r)[ _#]*", "", as_text(cell) or ""), ".")
    except ValueError:
        number = -1
    if number < 0 or not float(number).is_integer():
        raise ValueError("is not a round. Write 0 for the first answer, then 1, 2 and so on")
    return int(number)


def _positions(table: Table, column: str | None, typed: bool) -> list[Position | None]:
    # Finding the decimal mark may take a walk over the whole table, which plain words do not need.
    if all(cell is None or (type(cell) is str and cell.isalpha()) for cell in table.values(column)):
        return _convert(table, column, as_position)
    mark = table.decimal_mark(column) or ("." if typed else None)
    return _convert(table, column, lambda cell: as_position(cell, mark))


def _times(table: Table, column: str | None, day_first: bool | None) -> list[TimeOrDay | None]:
    known: dict[str, TimeOrDay] = {}

    def read(cell: object) -> TimeOrDay:
        if repr(cell) not in known:
            known[repr(cell)] = as_time_or_day(cell, day_first)
        return known[repr(cell)]

    return _convert(table, column, read)


def _counts(table: Table, column: str | None) -> list[int | None]:
    counts = table.values(column)
    if not set(map(type, counts)) <= {int, type(None)}:
        counts = table.integers(column)
    for row, count in enumerate(counts):
        if count is not None and not 0 <= count < 10**12:
            raise table.error(row, column, f"{count:.3g} cannot be a count. Correct it, or leave it empty")
    return counts


def _long_prose(answer: str | None) -> str | None:
    """Return an answer that is long enough to hold reasons, to stand in for a missing `text`."""
    return as_text(answer) if answer and len(answer.split()) >= _PROSE_WORDS else None
