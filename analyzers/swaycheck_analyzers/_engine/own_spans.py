"""Finds the spans that a remote agent's own tracer wrote for one run, and keeps them beside ours."""

import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import requests

from swaycheck._contract import names
from swaycheck._contract.secrets import redact_data
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.stored import write_whole
from swaycheck_analyzers._engine.remote import is_web_address
from swaycheck_analyzers._export.batches import json_line
from swaycheck_analyzers._read.files.jaeger_client import JaegerClient
from swaycheck_analyzers._read.files.sources import find_sources, without_password
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.traces.decode import Lines
from swaycheck_analyzers._read.traces.log_records import add_records
from swaycheck_analyzers._read.traces.read import iter_spans
from swaycheck_analyzers._read.traces.split import pieces_of

_FILE = "own-spans.jsonl"
_LOOKS = 4


class OwnSpans:
    """A folder or a Jaeger. Make one before the run, so that what a folder held by then is not read."""

    def __init__(self, place: str, code_folder: Path, delay: float) -> None:
        self._jaeger = place.rstrip("/") if is_web_address(place) else None
        self._folder, self._delay = code_folder / os.path.expanduser(place), delay  # noqa: PTH111
        self._before = {} if self._jaeger else {stat.st_ino: stat for _, stat in self._files()}

    def inspect(self) -> None:
        """Refuse a place that cannot be read."""
        if self._jaeger:
            try:
                with requests.Session() as session:
                    JaegerClient(session, f"{self._jaeger}/api").services()
            except InputError as error:
                raise InputError(f"`traces`, {without_password(self._jaeger)}: {error}") from error
        elif not self._folder.is_dir():
            raise InputError(
                f"`traces`: there is no folder {without_password(str(self._folder))}. Name the one that "
                'the agent\'s spans are written to, or a Jaeger, as in "http://127.0.0.1:16686".'
            )

    def keep(self, trace_id: str, attempt: Path) -> None:
        """Wait for a run's spans, and write them into its attempt's folder: all of them, or none.

        Part of them would read as an agent that did less.
        """
        ours = {span.span_id for span in iter_spans([attempt], [])}
        for _ in range(_LOOKS):
            time.sleep(self._delay)
            try:
                found = list(self._of_trace(trace_id))
            except InputError as error:
                problem = str(error)
                continue
            spans = {span.span_id: span for span in found if span.span_id and span.span_id not in ours}
            add_records(spans, found)
            if not (problem := _gap_in(spans, ours)):
                write_whole(attempt / _FILE, json_line([_as_kept(span) for span in spans.values()]))
                return
        print(f"swaycheck: the agent's spans of trace {trace_id} are unknown: {problem}", file=sys.stderr)

    def _of_trace(self, trace_id: str) -> Iterator[Span]:
        spans = iter_spans([f"{self._jaeger}/trace/{trace_id}"], []) if self._jaeger else self._new_spans()
        return (s for s in spans if s.trace_id == trace_id and names.START_RECORD not in s.attributes)

    def _new_spans(self) -> Iterator[Span]:
        for path, now in self._files():
            before = self._before.get(now.st_ino)
            if before and (before.st_size, before.st_mtime_ns) == (now.st_size, now.st_mtime_ns):
                continue
            known = before.st_size if before and before.st_size < now.st_size else 0
            for source in find_sources([path]):
                for piece in pieces_of(source, []) if source.holds_traces else ():
                    if not (isinstance(piece, Lines) and piece.path and piece.offset + piece.size <= known):
                        yield from piece.spans([])

    def _files(self) -> Iterator[tuple[Path, os.stat_result]]:
        for path in self._folder.rglob("*"):
            with suppress(FileNotFoundError):  # rotated away
                if path.is_file():
                    yield path, path.stat()


def _gap_in(spans: Mapping[str, Span], ours: set[str]) -> str:
    """Return why these cannot be all of a run's spans, or nothing. A parent ends last, so it comes last."""
    if not spans:
        return "none came."
    for span in spans.values():
        # A service's own swaycheck files leave out the request's span above its run.
        if span.parent_id not in spans and span.parent_id not in ours and names.ROOT not in span.attributes:
            return f"the parent of {span.name!r} did not come."
        counted = span.attributes.get(names.SPAN_COUNT)
        if isinstance(counted, int) and sum(one.scope == span.scope for one in spans.values()) < counted:
            return f"not all the steps of {span.name!r} came."
    return ""


def _as_kept(span: Span) -> Span:
    """Return the span without credentials, and as a step of the study's run even if it began one itself."""
    return msgspec.structs.replace(
        span,
        name=redact_data(span.name),
        attributes=redact_data({key: value for key, value in span.attributes.items() if key != names.ROOT}),
        resource=redact_data(span.resource),
        status_message=redact_data(span.status_message),
        events=tuple((name, redact_data(values)) for name, values in span.events),
    )
