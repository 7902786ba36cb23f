"""Bring each trace's spans together, wherever they lie, without holding all spans at once.

Files are cut into tasks, and a task hands each trace that looks whole straight to the work. Other spans
are set aside on disk until all has been read. If a trace that looked whole turns up in another task too,
its task is done again without it. So the result never depends on the guess, and no byte is decoded
more than twice."""

import itertools
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import IO, TypeVar

from swaycheck._contract import names
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.memory import collector_paused
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.files.detect import Format
from swaycheck_analyzers._read.files.sources import InputSource, Location, find_sources
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.traces import split
from swaycheck_analyzers._read.traces.decode import Lines, Piece
from swaycheck_analyzers._read.traces.log_records import add_records, is_log_record
from swaycheck_analyzers._read.traces.repeats import restore_inputs
from swaycheck_analyzers._read.workers import (
    TASKS_WORTH_WORKERS,
    TaskPool,
    choose_workers,
    peek,
    progress_bar,
)

R = TypeVar("R")
Work = Callable[[list[list[Span]]], R]
_IN_ORDER = attrgetter("start_ns", "span_id")


@dataclass(frozen=True, slots=True)
class _ReadTask:
    pieces: list[Piece]
    partial_traces: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class _TaskResult:
    result: bytes  # pickled, with how many spans were repeats
    whole: list[str]  # the traces that went into the result
    fragments: dict[str, bytes]  # the other traces' spans, pickled
    notices: list[Notice]
    size: int


def iter_spans(inputs: Iterable[Location], notices: list[Notice]) -> Iterator[Span]:
    """Yield every span as it was written, repeats and start records included."""
    yield from spans_in(trace_sources(inputs, notices), notices)


def spans_in(sources: Iterable[InputSource], notices: list[Notice]) -> Iterator[Span]:
    """Yield the same from inputs that were found already."""
    for source in sources:
        for piece in split.pieces_of(source, notices):
            yield from itertools.filterfalse(is_log_record, piece.spans(notices))


def trace_sources(inputs: Iterable[Location], notices: list[Notice]) -> list[InputSource]:
    """Return the trace files among the inputs, and refuse an input that has none."""
    sources = find_sources([inputs] if isinstance(inputs, str) else inputs, notices)
    others = [source for source in sources if not source.holds_traces and source.format is not Format.EMPTY]
    traces = [source for source in sources if source.holds_traces]
    if others or (sources and not traces):
        raise InputError(
            f"{(others or sources)[0].name}: it holds no traces. Give OTLP (JSON or protobuf), the SDK's "
            "console output, or the JSON of Jaeger, Tempo, Zipkin, Langfuse, LangSmith, MLflow or Inspect."
        )
    return traces


def map_traces(
    work: Work[R],
    sources: list[InputSource],
    notices: list[Notice],
    *,
    cluster: str | None = None,
    parallel: bool = True,
    progress: bool = False,
    on_repeats: Callable[[int], object] | None = None,
) -> list[R]:
    """Call `work` on batches of whole traces, and return the results in which each trace is exactly once.

    Args:
        work: Gets each trace as its spans by start time, without repeats. It must have no side effects.
        sources: The trace files.
        notices: Warnings are added to it.
        cluster: The address of a Dask scheduler to read on.
        parallel: Whether a large input may be shared between local processes.
        progress: Whether a large input shows a progress bar.
        on_repeats: Told how many spans were left out as repeats, if any were.
    """
    results = _results(work, sources, notices, cluster=cluster, parallel=parallel, progress=progress)
    if on_repeats and (repeats := sum(count for _, count in results)):
        on_repeats(repeats)
    return [result for result, _ in results]


def _results(
    work: Work[R],
    sources: list[InputSource],
    notices: list[Notice],
    *,
    cluster: str | None,
    parallel: bool,
    progress: bool,
) -> list[tuple[R, int]]:
    first, tasks = peek(_tasks(sources, notices))
    if len(first) == 1 and not cluster:
        return [_apply(work, _group(_decode(first[0], notices)).values())]
    is_large = parallel and len(first) == TASKS_WORTH_WORKERS
    del first
    with _open_spill_file() as spilled:
        with (
            choose_workers(cluster=cluster, is_large=is_large) as workers,
            progress_bar(sources, wanted=progress and is_large) as advance,
        ):
            places = _share_out(work, tasks, _tasks(sources, []), workers, spilled, notices, advance)
        # Results come into memory only once the workers have left it.
        with collector_paused():
            return [pickle.loads(spilled.read(place)) for place in places]


def _share_out(
    work: Work[R],
    tasks: Iterator[_ReadTask],
    same_tasks: Iterator[_ReadTask],
    workers: TaskPool,
    spilled: "_SpillFile",
    notices: list[Notice],
    advance: Callable[[int], object],
) -> list[int]:
    """Run every task, and return where in the spill file the results are."""
    read = partial(workers.map, partial(_read_task, work), with_bytes=partial(_with_bytes, {}))
    results: list[int] = []
    owners: dict[str, int] = {}
    again: dict[int, set[str]] = {}
    for index, outcome in enumerate(read(tasks)):
        results.append(spilled.write(outcome.result))
        notices += outcome.notices
        spilled.add(outcome.fragments)
        for trace_id in outcome.whole:
            if owners.setdefault(trace_id, index) != index:
                again.setdefault(owners[trace_id], set()).add(trace_id)
                again.setdefault(index, set()).add(trace_id)
        advance(outcome.size)
    for trace_id in spilled.places.keys() & owners.keys():
        again.setdefault(owners[trace_id], set()).add(trace_id)
    del owners

    everything = itertools.islice(same_tasks, max(again, default=-1) + 1)
    redone = (
        replace(task, partial_traces=frozenset(again[index]))
        for index, task in enumerate(everything)
        if index in again
    )
    for index, outcome in zip(sorted(again), read(redone), strict=True):
        results[index] = spilled.write(outcome.result)
        spilled.add({trace_id: outcome.fragments[trace_id] for trace_id in sorted(again[index])})
    return results + list(map(spilled.write, workers.map(partial(_join_fragments, work), spilled.batches())))


def _tasks(sources: list[InputSource], notices: list[Notice]) -> Iterator[_ReadTask]:
    pieces: list[Piece] = []
    size = 0
    for source in sources:
        for piece in split.pieces_of(source, notices):
            pieces.append(piece)
            size += piece.size
            if size >= split.PIECE_BYTES:
                yield _ReadTask(pieces)
                pieces, size = [], 0
    if pieces:
        yield _ReadTask(pieces)


def _with_bytes(line_counts: dict[tuple[str, int], int], task: _ReadTask) -> _ReadTask:
    """Return a task for a worker that cannot see the files. `line_counts` are by path and offset."""
    pieces = list(task.pieces)
    for index, piece in enumerate(pieces):
        if isinstance(piece, Lines) and piece.data is None:
            before = line_counts.get((piece.path, piece.offset)) or piece.count_lines_before()
            pieces[index] = filled = piece.with_data(before)
            line_counts[piece.path, piece.offset + piece.size] = before + filled.read().count(b"\n")
    return replace(task, pieces=pieces)


def _decode(task: _ReadTask, notices: list[Notice]) -> list[Span]:
    return [span for piece in task.pieces for span in piece.spans(notices)]


def _group(spans: list[Span]) -> dict[str, list[Span]]:
    traces: dict[str, list[Span]] = {}
    for span in spans:
        traces.setdefault(span.trace_id, []).append(span)
    return traces


@collector_paused()
def _read_task(work: Work[R], task: _ReadTask) -> _TaskResult:
    notices: list[Notice] = []
    spans = _decode(task, notices)
    doubtful = task.partial_traces | _near_the_edges(spans)
    whole, fragments = {}, {}
    for trace_id, trace in _group(spans).items():
        if trace_id not in doubtful and any(map(_is_ended_root, reversed(trace))):
            whole[trace_id] = trace
        else:
            fragments[trace_id] = pickle.dumps(trace, pickle.HIGHEST_PROTOCOL)
    size = sum(piece.size for piece in task.pieces)
    return _TaskResult(pickle.dumps(_apply(work, whole.values())), list(whole), fragments, notices, size)


def _near_the_edges(spans: list[Span]) -> set[str]:
    """Return the traces that may go on in the task before or after, judging by how traces interleave here."""
    last_seen: dict[str, int] = {}
    widest_gap = 1
    for index, span in enumerate(spans):
        if (gap := index - last_seen.get(span.trace_id, index)) > widest_gap:
            widest_gap = gap
        last_seen[span.trace_id] = index
    margin = 2 * widest_gap + 16
    return {span.trace_id for span in spans[:margin] + spans[-margin:]}


def _is_ended_root(span: Span) -> bool:
    is_root = span.parent_id is None or names.ROOT in span.attributes
    return is_root and names.START_RECORD not in span.attributes


def _apply(work: Work[R], traces: Iterable[list[Span]]) -> tuple[R, int]:
    """Call `work` with the fullest record of each span, in one order, and count the repeats."""
    ordered, repeats = [], 0
    for spans in traces:
        kept = {span.span_id: span for span in spans}
        if len(kept) < len(spans):
            kept = {span.span_id: span for span in sorted(spans, key=_fullness)}
            ended = [one.span_id for one in spans if one.span_id and names.START_RECORD not in one.attributes]
            repeats += len(ended) - len(set(ended))
        if kept.pop("", None):  # only a log record has no id
            add_records(kept, spans)
        ordered.append(restore_inputs(sorted(kept.values(), key=_IN_ORDER)))
    return work(ordered), repeats


def _fullness(span: Span) -> tuple[bool, bool, bool, int, int]:
    has_ended = names.START_RECORD not in span.attributes
    # The console's output has no scope, and Jaeger's no nanoseconds.
    return has_ended, bool(span.scope), span.start_ns % 1000 > 0, span.end_ns, len(span.attributes)


@collector_paused()
def _join_fragments(work: Work[R], traces: list[list[bytes]]) -> bytes:
    joined = ([span for part in parts for span in pickle.loads(part)] for parts in traces)
    return pickle.dumps(_apply(work, joined))


class _SpillFile:
    """A temporary file for results, and for spans that wait for the rest of their trace."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.places: dict[str, list[int]] = {}  # of each trace's fragments

    def add(self, fragments: dict[str, bytes]) -> None:
        """Keep one more fragment of each of these traces."""
        place = self.write(b"".join(fragments.values())) >> 32
        for trace_id, data in fragments.items():
            self.places.setdefault(trace_id, []).append(place << 32 | len(data))
            place += len(data)

    def write(self, data: bytes) -> int:
        """Keep some bytes, and return their place: the offset and the size, as one number."""
        try:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Cannot set spans aside in {tempfile.gettempdir()} ({error.strerror}). "
                "Point TMPDIR at a disk with room."
            ) from error
        return offset << 32 | len(data)

    def batches(self) -> Iterator[list[list[bytes]]]:
        """Yield all fragments of each trace, for about a task's worth of traces at a time."""
        batch: list[list[bytes]] = []
        size = 0
        for places in self.places.values():
            batch.append(list(map(self.read, places)))
            size += sum(map(len, batch[-1]))
            if 2 * size >= split.PIECE_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def read(self, place: int) -> bytes:
        """Return the bytes at a place."""
        self._file.seek(place >> 32)
        return self._file.read(place & 0xFFFFFFFF)


@contextmanager
def _open_spill_file() -> Iterator[_SpillFile]:
    """Yield an empty spill file, which stays in memory while it is small."""
    with tempfile.SpooledTemporaryFile(2 * split.PIECE_BYTES, prefix="swaycheck-") as file:
        yield _SpillFile(file)
