"""Gathers one journal from tables, chats, traces, TradingAgents logs and earlier audits."""

import dataclasses
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import msgspec

from swaycheck_analyzers._audit.journal import Journal
from swaycheck_analyzers._audit.reading.answers import DeclaredAnswer
from swaycheck_analyzers._audit.reading.chats import read_chats
from swaycheck_analyzers._audit.reading.rows import (
    OPTIONAL,
    REQUIRED,
    add_outcomes,
    holds_only_outcomes,
    read_rows,
)
from swaycheck_analyzers._audit.reading.settling import settle
from swaycheck_analyzers._audit.reading.traces import read_traces
from swaycheck_analyzers._audit.reading.tradingagents import read_state, states_in
from swaycheck_analyzers._audit.result import AUDIT_FORMAT
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.memory import collector_paused
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import nearest
from swaycheck_analyzers._base.stored import refuse_newer
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files.detect import Format, is_json_lines
from swaycheck_analyzers._read.files.json_text import json_values
from swaycheck_analyzers._read.files.measure import check_json_table
from swaycheck_analyzers._read.files.sources import InputSource, archives_as_folders, as_inputs, find_sources
from swaycheck_analyzers._read.files.text import decode_text
from swaycheck_analyzers._read.runs.selection import EVERY_RUN, Selection
from swaycheck_analyzers._read.tables.read import TableInput, read_table, table_from_lines
from swaycheck_analyzers._read.tables.table import Table
from swaycheck_analyzers._read.traces.split import streamed_lines

_FIELDS = (*REQUIRED, *OPTIONAL, "search", "read")
_NOT_A_TABLE = re.compile(rb'"(?:company_of_interest|flag_counts)"\s*:')
_TABLE_SUFFIX = re.compile(r"\.(jsonl|csv|tsv|xlsx|parquet)(\.gz|\.zst)?$")
_STREAMED_FROM_BYTES = 2**22


@collector_paused()
def load_journal(
    inputs: "TableInput | Iterable[TableInput]",
    fields: Mapping[str, str] | None = None,
    selection: Selection = EVERY_RUN,
    declared: DeclaredAnswer | None = None,
) -> Journal:
    """Return one journal of the statements in all the inputs.

    Args:
        inputs: Files, folders, globs, Jaeger URLs, DataFrames, or `-` for standard input.
        fields: For each of our fields, the column or attribute that holds it, if its name differs.
        selection: The traced debates to keep.
        declared: How to read a debater's answer, in place of the built-in reading.
    """
    fields = dict(fields or {})
    for name in sorted(fields.keys() - set(_FIELDS)):
        similar = f" Did you mean {close}?" if (close := nearest(name, _FIELDS)) else ""
        raise InputError(f"--field {name}: a journal's fields are {', '.join(_FIELDS)}.{similar}")
    journal = Journal()
    with archives_as_folders(as_inputs(inputs), journal.notices) as opened:
        _read_all(opened, fields, journal, selection, declared)
    settle(journal, declared)
    return journal


def _read_all(
    given: list[Any],
    fields: Mapping[str, str],
    journal: Journal,
    selection: Selection,
    declared: DeclaredAnswer | None,
) -> None:
    files = find_sources([one for one in given if isinstance(one, str | os.PathLike)], journal.notices)
    one_arm = _one_arm(files, selection)
    outcomes = []
    frames = ((read_table(one), True, False) for one in given if not isinstance(one, str | os.PathLike))
    tables = (
        (table, file.format is Format.JSON, file.listed)
        for file in files
        if not file.holds_traces
        and not _read_other_json(file, journal, declared)
        and (table := _journal_table(file, fields, journal)) is not None
    )
    for table, typed, is_listed in chain(frames, tables):
        if read_chats(table, fields, journal, declared):
            continue
        if is_listed and not table.find(*(fields.get(name, name) for name in REQUIRED[:3])):
            _pass_over(table.name, journal)
        elif holds_only_outcomes(table, fields):
            outcomes.append(table)
        else:
            read_rows(table, fields, journal, declared, typed=typed)
    if selection and journal.statements:
        raise InputError(f"{selection} selects traced runs, and a journal has none. Filter its rows instead.")
    if traces := [file for file in files if file.holds_traces]:
        read_traces(traces, fields, journal, one_arm, declared)
    for table in outcomes:
        if journal.statements:
            add_outcomes(table, fields, journal)
        else:  # alone, it is a journal that lacks columns
            read_rows(table, fields, journal, declared)
    if not journal.statements:
        names = ", ".join(file.name for file in files[:3]) or "The input"
        hint = "An earlier audit only freezes first answers: name the journal too." if journal.frozen else ""
        raise InputError(
            f"{names}: there are no statements. {hint or 'Give a journal, traces or a TradingAgents log.'}"
        )


def _one_arm(files: Sequence[InputSource], selection: Selection) -> Selection:
    """Return the runs to audit. An experiment's arms share their events, agents and rounds, so never mix."""
    for folder, count in Counter(file.path.resolve().parent for file in files).items():
        if count < 2 or folder.name not in {"journals", "traces"}:
            continue
        if (plan := _plan_of_experiment(folder.parent)) is None:
            continue
        if not plan.get("system"):
            raise InputError(
                f"{folder.parent} holds an experiment, whose arms would be mixed. Audit one file of "
                f"{folder.parent / 'journals'}."
            )
        # A user's own debate leaves no journals, so its traces are all that there is to audit.
        selection = dataclasses.replace(
            selection, where={"arm": ("debate",), "repeat": ("0",), **selection.where}
        )
    return selection


def _plan_of_experiment(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(manifest, dict) or manifest.get("kind") != "debate":
        return None
    return plan if isinstance(plan := manifest.get("plan"), dict) else {}


def _read_other_json(file: InputSource, journal: Journal, declared: DeclaredAnswer | None) -> bool:
    """Take in an earlier audit or a TradingAgents log. Return False if it is neither."""
    if file.format is not Format.JSON or not _NOT_A_TABLE.search(next(file.chunks([]), b"")[: 2**18]):
        return False
    file.check_size()
    check_json_table(file.name, file.chunks([]))
    text = decode_text(file.name, file.read(journal.notices), journal.notices)
    documents = [document for _, document in json_values(file.name, text, journal.notices)]
    if isinstance(documents[0], dict) and documents[0].keys() >= {"format", "flag_counts", "events"}:
        if not file.listed:  # a report that merely lies in the folder freezes nothing
            _read_frozen(file.name, documents[0], journal)
        return True
    states = [state for document in documents for state in states_in(document)]
    for state in states:
        read_state(state, file.name, journal, declared)
    return bool(states)


def _journal_table(file: InputSource, fields: Mapping[str, str], journal: Journal) -> Table | None:
    """Return a file's table, or None if the file merely lies in a given folder and holds none."""
    expected = [fields.get(name, name) for name in REQUIRED]
    try:
        return _stream_lines(file, expected) or read_table(file, expected=expected)
    except InputError:
        if not file.listed or _TABLE_SUFFIX.search(file.name):
            raise
    _pass_over(file.name, journal)
    return None


def _pass_over(name: str, journal: Journal) -> None:
    journal.assumptions.append(f"{name} is no journal, and was passed over.")


def _stream_lines(file: InputSource, expected: list[str]) -> Table | None:
    """Read large JSON Lines piece by piece, keeping once each source that its rows repeat.

    Return None for any other file, and for one with a flaw, which only a read of the whole can judge.
    """
    is_large = file.format is Format.JSON and file.size >= _STREAMED_FROM_BYTES
    if not is_large or not is_json_lines(next(file.chunks([]), b"")):
        return None
    for count in accumulate(part.count(b"\n") for part in file.chunks([])):
        limits.check_table(file.name, count, 0)
    shared: dict[tuple[Any, ...], dict[str, Any]] = {}
    flaws: list[Notice] = []
    rows: list[dict[str, Any]] = []
    lines: list[int] = []
    try:
        for piece in streamed_lines(file, flaws):
            table = table_from_lines(piece, expected=expected)
            if flaws or table.notices:
                return None
            if piece.is_last and not rows:
                return table
            _share_sources(table.rows, shared)
            rows += table.rows
            lines += table.lines
    except InputError:
        return None
    return Table(file.name, list(dict.fromkeys(column for row in rows for column in row)), rows, lines)


def _share_sources(rows: list[dict[str, Any]], shared: dict[tuple[Any, ...], dict[str, Any]]) -> None:
    for row in rows:
        for value in row.values():
            # Claims are short and seldom repeat, so sharing them costs more than it saves.
            if isinstance(value, list) and value is not row.get("claims"):
                value[:] = [_once(item, shared) for item in value]


def _once(item: Any, shared: dict[tuple[Any, ...], dict[str, Any]]) -> Any:
    try:
        return shared.setdefault(tuple(item.items()), item)
    except (AttributeError, TypeError):
        return item


class _FrozenEvent(msgspec.Struct):
    event: str
    first_answers: dict[str, str]


def _read_frozen(name: str, audit: dict[str, Any], journal: Journal) -> None:
    refuse_newer(name, audit["format"], AUDIT_FORMAT)
    try:
        events = msgspec.convert(audit["events"], list[_FrozenEvent])
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: this audit was altered ({error}). Use it as it was written.") from None
    for event in events:
        journal.frozen.setdefault(event.event, event.first_answers)
