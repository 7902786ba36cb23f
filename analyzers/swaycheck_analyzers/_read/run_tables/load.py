"""Tables of runs among the inputs. A large file of transcripts is streamed; others are read whole."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.files.detect import Format, is_json_lines
from swaycheck_analyzers._read.files.sources import InputSource, file_list
from swaycheck_analyzers._read.run_tables.likeness import may_hold_runs
from swaycheck_analyzers._read.run_tables.rows import (
    TABLE_FIELDS,
    behaviour_columns,
    has_runs,
    runs_from_table,
)
from swaycheck_analyzers._read.runs.calls import KeepCalls
from swaycheck_analyzers._read.runs.findings import Findings
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._read.tables.cells import label_key
from swaycheck_analyzers._read.tables.fingerprint import fingerprint
from swaycheck_analyzers._read.tables.read import read_table, read_tables, table_from_lines
from swaycheck_analyzers._read.tables.sheets import SheetRule
from swaycheck_analyzers._read.tables.table import Table
from swaycheck_analyzers._read.traces.decode import Lines
from swaycheck_analyzers._read.traces.split import streamed_lines
from swaycheck_analyzers._read.workers import TASKS_WORTH_WORKERS, choose_workers, peek, progress_bar

Part = tuple[list[Run], Findings, list[Notice]]
_TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl"})
_LARGEST_STRAY_BYTES = 2**24  # a larger text is read only if its start names a column of runs
# Our own JSON starts with its format. Of it, only what `show` writes goes on to a list of runs.
_REPORT = re.compile(rb'\s*\{\s*"format":\s*\d+,(?!.*"runs":\s*\[\s*\{\s*"trace_id")', re.DOTALL)


@dataclass(frozen=True, slots=True)
class OpenTable:
    """A table, or the first rows of one that is streamed."""

    table: Table
    source: InputSource | None = None  # None for a DataFrame
    is_streamed: bool = False

    def parts(
        self,
        fields: Mapping[str, str],
        *,
        with_calls: KeepCalls,
        cluster: str | None,
        progress: bool,
    ) -> Iterator[Part]:
        """Yield the runs in the order of their rows."""
        if not (self.source and self.is_streamed):
            yield *runs_from_table(self.table, fields, with_calls=with_calls), self.table.notices
            return
        notices: list[Notice] = []
        first, pieces = peek(streamed_lines(self.source, notices))
        is_large = len(first) == TASKS_WORTH_WORKERS
        del first
        with (
            choose_workers(cluster=cluster, is_large=is_large) as workers,
            progress_bar([self.source], wanted=progress and is_large) as advance,
        ):
            for part, size in workers.map(
                partial(_read_piece, fields, self.table.columns, with_calls=with_calls), pieces
            ):
                yield part
                advance(size)
        yield [], Findings(), notices


def open_tables(
    sources: list[InputSource],
    frames: list[Any],
    fields: Mapping[str, str],
    notices: list[Notice],
    *,
    alone: bool,
) -> list[OpenTable]:
    """Return the tables of runs. An empty file is an error only if it is the one input (`alone`)."""
    named: list[OpenTable] = []
    listed: list[OpenTable] = []
    skipped: list[InputSource] = []
    for source in sources:
        if source.format is Format.EMPTY and not alone:
            skipped.append(source)
        elif not source.listed:
            named += _open(source, fields)
        elif opened := _open_if_runs(source, fields):
            listed += opened
        else:
            skipped.append(source)
    doubtful = [source.name for source in skipped if _may_hold_other_runs(source, fields, set())]
    # Where some tables in a folder have arms, the others cannot be compared, and may be summaries.
    arm = fields.get("arm", "arm")
    if with_arms := [opened for opened in listed if opened.table.find(arm)]:
        doubtful += [opened.table.name for opened in listed if not opened.table.find(arm)]
    if others := [source.name for source in skipped if source.name not in doubtful]:
        message = f"Left out, as holding neither traces nor runs: {file_list(others)}."
        notices.append(Notice("skipped_file", message, tolerated=True))
    if doubtful:
        message = (
            f"Left out, though they may hold runs: {file_list(doubtful)}. Save them as CSV with the columns "
            "of the other tables or, if they hold no runs, name only the files that do."
        )
        notices.append(Notice("skipped_file", message))
    tables = named + (with_arms or listed) + [OpenTable(read_table(frame)) for frame in frames]
    return _without_copies(tables, notices)


def unread_runs(sources: list[InputSource], fields: Mapping[str, str], runs: list[Run]) -> Iterator[Notice]:
    """Warn of each table, among files that were not read, that may hold other runs than these."""
    known = {run.trace_id for run in runs if run.trace_id} if sources else set()
    for source in sources:
        if _may_hold_other_runs(source, fields, known):
            message = (
                f"{source.name} may hold runs, and was not read. Name it as an input too or, if it holds "
                "none but the traces' own, name only the trace files."
            )
            yield Notice("skipped_file", message)


def _may_hold_other_runs(source: InputSource, fields: Mapping[str, str], trace_ids: set[str]) -> bool:
    """Return whether a file that is left out may hold runs, beyond those with these ids."""
    if source.format is Format.EMPTY:
        return False
    is_worth_reading = source.may_be_table and source.size <= _LARGEST_STRAY_BYTES
    try:
        opened = _open(source, fields) if is_worth_reading else _open_if_runs(source, fields)
    except InputError:
        # Much JSON is no table at all, such as a list of names, so a flaw in it proves nothing.
        return source.may_be_table and (source.format is not Format.JSON or _names_runs(source, fields))
    return any(
        may_hold_runs(one.table, fields)
        and not trace_ids.issuperset(one.table.texts(one.table.find("trace_id")))
        for one in opened
    ) and not _is_report(source)


def _is_report(source: InputSource) -> bool:
    return source.format is Format.JSON and _REPORT.match(next(source.chunks([]), b"")) is not None


def _without_copies(tables: list[OpenTable], notices: list[Notice]) -> list[OpenTable]:
    """Return each table once, however it was saved. Only tables of one size need to be compared."""
    sizes = [None if one.is_streamed else len(one.table) for one in tables]
    counts = Counter(sizes)
    seen: set[bytes] = set()
    kept, copies = [], []
    for one, size in zip(tables, sizes, strict=True):
        if counts[size] > 1 and one.table:
            content = one.source.digest() if one.source and one.is_streamed else fingerprint(one.table)
            if content in seen:
                copies.append(one.table.name)
                notices += [notice for notice in one.table.notices if notice.against]
                continue
            seen.add(content)
        kept.append(one)
    if copies:
        message = (
            "Runs given twice were counted once. These have the same rows as another table: "
            f"{file_list(copies)}. If they hold other runs, add a column such as `run` to tell them apart."
        )
        notices.append(Notice("repeated_runs", message))
    return kept


def _open(source: InputSource, fields: Mapping[str, str]) -> list[OpenTable]:
    expected = [*TABLE_FIELDS, *fields.values()]
    if source.format is Format.JSON and is_json_lines(next(source.chunks([]), b"")):
        source.check_expansion()
        start = next(streamed_lines(source, []))
        if not start.is_last and (table := table_from_lines(start)).find(fields.get("messages", "messages")):
            return [OpenTable(table, source, is_streamed=True)]
    rule = SheetRule(expected, partial(may_hold_runs, fields=fields, beside_runs=True))
    tables = read_tables(source, expected=expected, sheets=rule)
    if tables[1:]:
        _label_by_sheet(tables, fields)
    return [OpenTable(table, source) for table in tables]


def _label_by_sheet(tables: list[Table], fields: Mapping[str, str]) -> None:
    """Give the rows their sheet's title as the label that their columns, the same on each sheet, lack."""
    lacking = {
        ours for ours in ("arm", "pair", "scenario") if ours not in fields and not tables[0].find(ours)
    }
    if "arm" in lacking and {label_key(table.sheet or "") for table in tables} == {"positive", "negative"}:
        label = "arm"
    elif lacking >= {"pair", "scenario"}:
        label = "scenario"
    else:
        return
    for table in tables:
        table.add_column(label, [table.sheet] * len(table))


def _open_if_runs(source: InputSource, fields: Mapping[str, str]) -> list[OpenTable]:
    """Open a file in a folder if it is a table of runs. Only one that looks like it may be refused."""
    if source.format in {Format.TEXT, Format.JSON} and not _names_runs(source, fields):
        return []
    try:
        opened = _open(source, fields)
    except InputError:
        if source.format is not Format.BINARY and _TABLE_SUFFIXES & {*map(str.lower, source.path.suffixes)}:
            raise
        return []
    is_prose = source.format is Format.TEXT and len(opened[0].table.columns) < 2
    return opened if has_runs(opened[0].table, fields) and not is_prose else []


def _names_runs(source: InputSource, fields: Mapping[str, str]) -> bool:
    """Return whether the start of a text has the name of any column that runs have."""
    head = next(source.chunks([]), b"").lower()
    names = [
        fields.get(ours, ours).partition(".")[0].lower() for ours in (*behaviour_columns(fields), "role")
    ]
    return any(name.encode() in head or not name.isascii() for name in names)


def _read_piece(
    fields: Mapping[str, str], columns: list[str], lines: Lines, *, with_calls: KeepCalls
) -> tuple[Part, int]:
    piece = table_from_lines(lines)
    if not piece:
        return ([], Findings(), piece.notices), lines.size
    # A column that the file starts with is empty, and not missing, where later rows leave it out.
    table = Table(piece.name, list(dict.fromkeys(columns + piece.columns)), piece.rows, piece.lines)
    return (
        *runs_from_table(table, fields, with_calls=with_calls),
        piece.notices + table.notices,
    ), lines.size
