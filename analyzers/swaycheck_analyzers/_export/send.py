"""Deliver spans to an OTLP receiver, and account for each of them."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from random import uniform
from time import sleep

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from swaycheck._contract import names
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._export.batches import Batch, batches, request
from swaycheck_analyzers._export.receivers import BusyError, Receiver, TooLargeError, connect
from swaycheck_analyzers._read.files.sources import without_password
from swaycheck_analyzers._read.span import Span

RETRY_DELAYS_SECONDS = (0.5, 1, 2, 4)
_MAX_DELAY_SECONDS = 60


@dataclass(slots=True)
class Delivery:
    """What became of the spans."""

    accepted: int = 0
    rejected: int = 0
    remarks: set[str] = field(default_factory=set)  # the receiver's reasons and warnings


def send_spans(spans: Iterable[Span], url: str) -> Delivery:
    """Send spans in batches, retrying while the receiver is busy and halving what it finds too large.

    Raises:
        InputError: The input or the receiver failed. The message says how many spans had been accepted.
    """
    delivery = Delivery()
    place = shown_receiver(url)
    try:
        receiver = connect(url)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    try:
        with closing(receiver):
            for batch in batches(_without_superseded(spans)):
                try:
                    _deliver(batch, receiver, delivery)
                except InputError as error:
                    raise InputError(f"{place}: {error}") from error
    except InputError as error:
        if not delivery.accepted:
            raise
        raise InputError(f"{error} Spans accepted before this: {delivery.accepted:,}.") from error
    return delivery


def shown_receiver(url: str) -> str:
    """Return the URL without credentials, which some services take in the query."""
    return without_password(url).partition("?")[0]


def _without_superseded(spans: Iterable[Span]) -> Iterator[Span]:
    """Yield the spans, keeping a root's start record only if the root never ended."""
    started: dict[tuple[str, str], Span] = {}
    ended: set[tuple[str, str]] = set()
    for span in spans:
        key = span.trace_id, span.span_id
        if span.attributes.get(names.START_RECORD):
            if key not in ended:
                started[key] = span
            continue
        if span.attributes.get(names.ROOT) or span.parent_id is None:
            ended.add(key)
        started.pop(key, None)
        yield span
    yield from started.values()


def _deliver(batch: Batch, receiver: Receiver, delivery: Delivery) -> None:
    try:
        outcome = _send_with_retries(batch, receiver).partial_success
    except TooLargeError as error:
        if len(batch) == 1:
            delivery.rejected += 1
            delivery.remarks.add(f"a span is too large on its own: {error}")
        else:
            _deliver(batch[: len(batch) // 2], receiver, delivery)
            _deliver(batch[len(batch) // 2 :], receiver, delivery)
        return
    # After a partial success, the specification forbids sending the batch again.
    delivery.accepted += len(batch) - outcome.rejected_spans
    delivery.rejected += outcome.rejected_spans
    if outcome.error_message:
        delivery.remarks.add(repr(outcome.error_message[:200]))


def _send_with_retries(batch: Batch, receiver: Receiver) -> ExportTraceServiceResponse:
    message = request(batch)
    for delay in RETRY_DELAYS_SECONDS:
        try:
            return receiver.send(message)
        except BusyError as error:
            # The specification asks for jitter, so that senders do not all come back at once.
            sleep(min(max(delay * uniform(0.8, 1.2), error.delay_seconds), _MAX_DELAY_SECONDS))
    try:
        return receiver.send(message)
    except BusyError as error:
        raise InputError(
            f"gave up after {len(RETRY_DELAYS_SECONDS) + 1} attempts: {error}. Check that the receiver is "
            "running, and that the port is the one for this protocol (usually 4318 for HTTP, 4317 for gRPC)."
        ) from error
