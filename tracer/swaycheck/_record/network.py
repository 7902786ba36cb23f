"""Send spans over OTLP from a background thread, with the SDK's exporters.

The SDK's batch processor is not used: it drops a burst, sizes batches by count where receivers limit
bytes, and holds up exit for as long as a dead receiver takes to time out.
"""

import atexit
import contextvars
import logging
import multiprocessing.util
import os
import threading
import time
from collections import deque

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags

from swaycheck._contract import names
from swaycheck._record import otlp
from swaycheck._record.guard import warn_once
from swaycheck._record.otlp import FinishedSpan

EXIT_SECONDS = 1.25
MAX_QUEUE_BYTES = 64 * 1024 * 1024
_MAX_BATCH_BYTES = 2 * 1024 * 1024  # receivers commonly refuse 4 MiB
_MAX_BATCH_SPANS = 2048
_LINGER_SECONDS = 0.5
_FORK_SECONDS = 0.25
_THREAD_NAME = "swaycheck-otlp"
_JAEGER_UI = ":16686"
_SCOPE = InstrumentationScope(otlp.SCOPE)


class Sender:
    """A queue bounded in bytes. A run whose spans it drops shows that by its root's span count."""

    def __init__(self, endpoint: str, resource: tuple[tuple[str, str], ...]) -> None:
        self._exporter = _make_exporter(endpoint)
        self._resource = Resource(otlp.resource_attributes(resource))
        self._queue: deque[tuple[FinishedSpan, int]] = deque()
        self._bytes = 0  # queued, or on their way
        self._lock = threading.RLock()
        self._wake = threading.Event()
        self._idle = threading.Event()
        self._idle.set()
        self._exporting = threading.Lock()
        self._export_began = 0.0
        self._is_paused = False
        thread = threading.Thread(target=self._work, name=_THREAD_NAME, daemon=True)
        # In an empty context, or a thread started inside a run would record its own requests there.
        contextvars.Context().run(thread.start)

    def send(self, record: FinishedSpan, size: int) -> None:
        is_root = names.ROOT in record.attributes
        with self._lock:
            # Roots get extra room, because they carry the count that reveals a loss.
            if self._bytes + size > MAX_QUEUE_BYTES * (1.25 if is_root else 1):
                warn_once("queue", "the OTLP receiver is not keeping up, so some spans are not being sent.")
                return
            self._bytes += size
            self._queue.append((record, size))
            self._idle.clear()
        if is_root:
            self._wake.set()

    def wait(self, seconds: float) -> bool:
        self._wake.set()
        return self._idle.wait(max(seconds, 0))

    def pause(self) -> None:
        """Let a request under way end, and start no other. A slow or dead receiver is not waited for."""
        patience = self._export_began + _FORK_SECONDS - time.monotonic()
        if self._exporting.acquire(timeout=max(patience, 0)):
            self._is_paused = True

    def resume(self) -> None:
        if self._is_paused:
            self._is_paused = False
            self._exporting.release()

    def _work(self) -> None:
        while True:
            self._wake.wait(_LINGER_SECONDS)
            self._wake.clear()
            while self._queue:
                batch: list[FinishedSpan] = []
                size = 0
                while self._queue and len(batch) < _MAX_BATCH_SPANS:
                    if batch and size + self._queue[0][1] > _MAX_BATCH_BYTES:
                        break
                    record, record_size = self._queue.popleft()
                    batch.append(record)
                    size += record_size
                self._export_began = time.monotonic()
                with self._exporting:
                    self._export(batch)
                with self._lock:
                    self._bytes -= size
                    if not self._queue:
                        self._idle.set()

    def _export(self, batch: list[FinishedSpan]) -> None:
        try:
            result = self._exporter.export([self._readable(record) for record in batch])
        except Exception:
            result = SpanExportResult.FAILURE
        if result is not SpanExportResult.SUCCESS:
            warn_once(
                "export",
                "the OTLP receiver did not accept some spans; local files are not affected. Check that it "
                "is running, and OTEL_EXPORTER_OTLP_ENDPOINT and OTEL_EXPORTER_OTLP_PROTOCOL.",
            )

    def _readable(self, record: FinishedSpan) -> ReadableSpan:
        def ids(span_id: str) -> SpanContext:
            return SpanContext(int(record.trace_id, 16), int(span_id, 16), False, TraceFlags(1))

        error = record.error
        return ReadableSpan(
            record.name,
            ids(record.span_id),
            ids(record.parent_id) if record.parent_id else None,
            self._resource,
            record.attributes,
            [Event("exception", otlp.exception_attributes(error), record.end_ns)] if error else (),
            kind=SpanKind.CLIENT if record.kind == otlp.CLIENT else SpanKind.INTERNAL,
            status=Status(StatusCode.ERROR, otlp.status_message(error)) if error else Status(),
            start_time=record.start_ns,
            end_time=record.end_ns,
            instrumentation_scope=_SCOPE,
        )


def _make_exporter(endpoint: str) -> SpanExporter:
    """Return the SDK's gRPC or HTTP exporter, which reads its own options from the environment."""
    variables = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
    protocol = next(filter(None, map(os.environ.get, variables)), "").strip().lower()
    if _JAEGER_UI in endpoint:
        warn_once(
            "jaeger",
            "the OTLP endpoint has the port of Jaeger's web page, which answers OK and stores nothing. Set "
            "OTEL_EXPORTER_OTLP_ENDPOINT to an OTLP port, such as http://127.0.0.1:4318.",
        )
    exporter: SpanExporter
    if protocol == "grpc" or (not protocol and endpoint.rstrip("/").endswith(":4317")):
        try:
            from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc
        except ModuleNotFoundError:  # the tracer was installed alone
            warn_once(
                "export",
                "no spans are sent, as gRPC needs `pip install opentelemetry-exporter-otlp-proto-grpc`. Or "
                "use the receiver's HTTP port, usually 4318. Local files are not affected.",
            )
            return SpanExporter()  # it sends nothing
        exporter = over_grpc.OTLPSpanExporter()
    else:
        from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

        if protocol not in ("", "http/protobuf"):
            warn_once("protocol", f"the OTLP protocol {protocol!r} is not supported; using http/protobuf.")
        exporter = over_http.OTLPSpanExporter()
    for name in list(logging.root.manager.loggerDict):
        if name.startswith("opentelemetry.exporter."):
            logging.getLogger(name).addFilter(_is_not_our_retry)
    return exporter


def _is_not_our_retry(record: logging.LogRecord) -> bool:
    """Filter out the exporter's log lines, so that a dead receiver costs one warning and not one per try."""
    return record.threadName != _THREAD_NAME or logging.getLogger("swaycheck").isEnabledFor(logging.DEBUG)


_senders: dict[tuple[str, tuple[tuple[str, str], ...]], Sender] = {}
_senders_lock = threading.RLock()
_exit_deadline: float | None = None


def sender_for(endpoint: str, resource: tuple[tuple[str, str], ...]) -> Sender:
    sender = _senders.get((endpoint, resource))
    if sender is None:
        with _senders_lock:
            if (sender := _senders.get((endpoint, resource))) is None:
                sender = _senders[endpoint, resource] = Sender(endpoint, resource)
                # multiprocessing's children leave without running atexit.
                multiprocessing.util.Finalize(None, flush_at_exit, exitpriority=0)
    return sender


def flush(seconds: float) -> bool:
    """Wait until every queued span has been sent or given up. False means that time ran out."""
    deadline = time.monotonic() + seconds
    finished = [sender.wait(deadline - time.monotonic()) for sender in list(_senders.values())]
    return all(finished)


@atexit.register
def flush_at_exit() -> None:
    global _exit_deadline  # noqa: PLW0603
    _exit_deadline = _exit_deadline or time.monotonic() + EXIT_SECONDS
    if not flush(_exit_deadline - time.monotonic()):
        warn_once(
            "export", "left before the OTLP receiver had taken every span; local files are not affected."
        )


def _pause_for_fork() -> None:
    """Pause the senders, since a fork during a gRPC request makes it fail or arrive twice."""
    for sender in list(_senders.values()):
        sender.pause()


def _resume_after_fork() -> None:
    for sender in list(_senders.values()):
        sender.resume()


def _forget_parent() -> None:
    """Drop the senders in a forked child. It lacks their threads, and their queues are the parent's."""
    global _senders_lock  # noqa: PLW0603
    _senders_lock = threading.RLock()
    _inherited.extend(_senders.values())
    _senders.clear()


# Kept alive, since finalising a gRPC channel in a child would disturb the parent's connection.
_inherited: list[Sender] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_pause_for_fork, after_in_parent=_resume_after_fork, after_in_child=_forget_parent
    )
