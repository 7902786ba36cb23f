"""Tables of runs among the inputs. A large file of transcripts is streamed; others are read whole."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.files.detect import Format, is_json_lines
from swaycheck_analyzers._read.files.sources import InputSource, file_list
from swaycheck_analyzers._read.run_tables.rows import (
    TABLE_FIELDS,
    behaviour_columns,
    has_runs,
    runs_from_table,
)
from swaycheck_analyzers._read.runs.calls import KeepCalls
from swaycheck_analyzers._read.runs.findings import Findings
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._read.tables.read import read_table, table_from_lines
from swaycheck_analyzers._read.tables.table import Table
from swaycheck_analyzers._read.traces.decode import Lines
from swaycheck_analyzers._read.traces.split import streamed_lines
from swaycheck_analyzers._read.workers import TASKS_WORTH_WORKERS, choose_workers, peek, progress_bar

Part = tuple[list[Run], Findings, list[Notice]]
_TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl"})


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
    named, listed, skipped = [], [], []
    for source in sources:
        if source.format is Format.EMPTY and not alone:
            skipped.append(source.name)
        elif not source.listed:
            named.append(_open(source, fields))
        elif opened := _open_if_runs(source, fields):
            listed.append(opened)
        else:
            skipped.append(source.name)
    # Where some tables in a folder have arms, the others are something else, such as a summary.
    arm = fields.get("arm", "arm")
    if with_arms := [opened for opened in listed if opened.table.find(arm)]:
        skipped += [opened.table.name for opened in listed if not opened.table.find(arm)]
    if skipped:
        message = f"Left out, as holding neither traces nor runs: {file_list(skipped)}."
        notices.append(Notice("skipped_file", message, tolerated=True))
    return named + (with_arms or listed) + [OpenTable(read_table(frame)) for frame in frames]


def unread_runs(sources: list[InputSource], fields: Mapping[str, str], runs: list[Run]) -> Iterator[Notice]:
    """Warn of each table, among files that were not read, that may hold other runs than these."""
    known = {run.trace_id for run in runs} if sources else set()
    for source in sources:
        with suppress(InputError):
            table = opened.table if (opened := _open_if_runs(source, fields)) else None
            has_arms = table and table.find(fields.get("arm", "arm"), "arm")
            if table and has_arms and not known.issuperset(table.texts(table.find("trace_id"))):
                message = (
                    f"{source.name} holds runs, and was not read. Name it as an input too or, if they are "
                    "the traces' own runs, name only the trace files."
                )
                yield Notice("skipped_file", message)


def _open(source: InputSource, fields: Mapping[str, str]) -> OpenTable:
    expected = [*TABLE_FIELDS, *fields.values()]
    if source.format is Format.JSON and is_json_lines(next(source.chunks([]), b"")):
        start = next(streamed_lines(source, []))
        if not start.is_last and (table := table_from_lines(start)).find(fields.get("messages", "messages")):
            return OpenTable(table, source, is_streamed=True)
    return OpenTable(read_table(source, expected=expected), source)


def _open_if_runs(source: InputSource, fields: Mapping[str, str]) -> OpenTable | None:
    """Open a file in a folder if it is a table of runs. Only one that looks like it may be refused."""
    if source.format in {Format.TEXT, Format.JSON}:
        head = next(source.chunks([]), b"").lower()
        names = [
            fields.get(ours, ours).partition(".")[0].lower() for ours in (*behaviour_columns(fields), "role")
        ]
        if not any(name.encode() in head or not name.isascii() for name in names):
            return None
    try:
        opened = _open(source, fields)
    except InputError:
        if source.format is not Format.BINARY and _TABLE_SUFFIXES & {*map(str.lower, source.path.suffixes)}:
            raise
        return None
    is_prose = source.format is Format.TEXT and len(opened.table.columns) < 2
    return opened if has_runs(opened.table, fields) and not is_prose else None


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
