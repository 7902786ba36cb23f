"""Sending spans to stand-ins for an OTLP receiver."""

import gzip
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from email.utils import formatdate

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from swaycheck._contract import names
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._export import receivers, send
from swaycheck_analyzers._export.send import send_spans
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.span import Span
from tests.servers.loopback import Reply, serving
from tests.servers.programs import swaycheck

PROTOBUF = "application/x-protobuf"
GRPC_CODES = {
    401: grpc.StatusCode.UNAUTHENTICATED,
    429: grpc.StatusCode.RESOURCE_EXHAUSTED,
    503: grpc.StatusCode.UNAVAILABLE,
}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The delays that were asked for, none of which is waited out."""
    asked = []
    monkeypatch.setattr(send, "sleep", asked.append)
    return asked


class Inbox:
    """What a receiver got. Each entry of `script` answers one request: a status, or a partial success."""

    def __init__(self):
        self.requests, self.headers, self.script = [], [], []
        self.trailers = []  # of a gRPC refusal

    @property
    def spans(self):
        resources = [each for request in self.requests for each in request.resource_spans]
        return [span for each in resources for scope in each.scope_spans for span in scope.spans]

    def take(self, request, headers):
        self.headers.append(headers)
        step = self.script.pop(0) if self.script else {}
        if isinstance(step, int):
            return step
        self.requests.append(request)
        return ExportTraceServiceResponse(partial_success=step)


@contextmanager
def over_http(inbox, limit):
    def answer(request):
        if request.path != "/v1/traces":
            return Reply(status=404)
        if len(request.body) > limit:
            return Reply(status=413)
        packed = request.headers.get("content-encoding") == "gzip"
        body = gzip.decompress(request.body) if packed else request.body
        outcome = inbox.take(ExportTraceServiceRequest.FromString(body), request.headers)
        if isinstance(outcome, int):
            return Reply(status=outcome)
        return Reply(outcome.SerializeToString(), content_type=PROTOBUF)

    with serving(answer) as url:
        yield url


@contextmanager
def over_grpc(inbox, limit):
    class Service(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):  # noqa: N802 - gRPC's name
            outcome = inbox.take(request, dict(context.invocation_metadata()))
            if isinstance(outcome, int):
                context.set_trailing_metadata(inbox.trailers)
                context.abort(GRPC_CODES[outcome], "scripted")
            return outcome

    server = grpc.server(ThreadPoolExecutor(1), options=[("grpc.max_receive_message_length", limit)])
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"grpc://127.0.0.1:{port}"
    finally:
        server.stop(0).wait()


@pytest.fixture
def inbox():
    return Inbox()


@pytest.fixture(params=[over_http, over_grpc])
def deliver(request, inbox):
    def run(spans, limit=4 * 2**20):
        with request.param(inbox, limit) as url:
            return send_spans(spans, url)

    return run


def span(number, attributes=None, **fields):
    return Span(f"{number:032x}", f"{number:016x}", None, "run", 10, 20, attributes or {}, **fields)


def heavy(count, size):
    return [span(n + 1, {"text": "я" * (size // 2)}) for n in range(count)]


def test_a_span_arrives_as_it_was_stored(deliver, inbox):
    values = {
        "text": "客户\ud83e",
        "n": 3,
        "x": 0.5,
        "yes": True,
        "ids": ["a"],
        "map": {"k": 1},
        "big": 2**70,
    }
    stored = Span(
        "ab" * 16, "cd" * 8, "ef" * 8, "chat", 10, 20, values,
        failed=True, status_message="boom", scope="lib", dropped_attributes=2, kind=3,
        events=(("exception", {"type": "E"}),), event_times_ns=(15,), resource={"service.name": "analyst"},
    )  # fmt: skip
    assert deliver([stored, span(2, resource={"service.name": "other"})]).accepted == 2

    first, second = inbox.requests[0].resource_spans
    assert [each.resource.attributes[0].value.string_value for each in (first, second)] == [
        "analyst",
        "other",
    ]
    assert first.scope_spans[0].scope.name == "lib"
    got = inbox.spans[0]
    assert (got.trace_id.hex(), got.span_id.hex(), got.parent_span_id.hex()) == (
        "ab" * 16,
        "cd" * 8,
        "ef" * 8,
    )
    assert (got.name, got.kind, got.start_time_unix_nano, got.end_time_unix_nano) == ("chat", 3, 10, 20)
    assert (got.status.code, got.status.message, got.dropped_attributes_count) == (2, "boom", 2)
    assert (got.events[0].name, got.events[0].time_unix_nano) == ("exception", 15)
    sent = {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in got.attributes}
    assert sent.pop("ids").values[0].string_value == "a"
    assert sent.pop("map").values[0].value.int_value == 1
    assert sent.pop("yes") is True
    assert sent.pop("otel.dropped_attributes_count") == 2
    assert sent == {"text": "客户?", "n": 3, "x": 0.5, "big": str(2**70)}


def test_batches_stay_under_the_grpc_limit(deliver, inbox):
    assert deliver(heavy(30, 300_000), limit=2**26).accepted == len(inbox.spans) == 30
    assert len(inbox.requests) == 3
    assert max(request.ByteSize() for request in inbox.requests) < 4_000_000


def test_a_lower_limit_halves_the_batch_and_costs_only_a_span_too_large_on_its_own(deliver, inbox):
    delivery = deliver([*heavy(9, 3000), span(99, {"text": "x" * 20_000})], limit=10_000)
    assert (delivery.accepted, delivery.rejected) == (9, 1)
    assert [int(each.span_id.hex(), 16) for each in inbox.spans] == list(range(1, 10))


def test_a_start_record_is_sent_only_for_a_run_that_never_ended(deliver, inbox):
    start, end = {names.ROOT: True, names.START_RECORD: True}, {names.ROOT: True}
    deliver([span(1, start), span(2, end), span(3, start), span(1, end), span(2, start)])
    sent = sorted((int(each.span_id.hex(), 16), len(each.attributes)) for each in inbox.spans)
    assert sent == [(1, len(end)), (2, len(end)), (3, len(start))]


def test_a_busy_receiver_is_tried_again_with_growing_delays(deliver, inbox, waits):
    inbox.script = [503, 503]
    assert deliver([span(1)]).accepted == len(inbox.spans) == 1
    assert waits == pytest.approx([0.5, 1], rel=0.2)


def test_giving_up_says_how_much_was_sent(deliver, inbox):
    inbox.script = [{}] + [503] * 9
    with pytest.raises(InputError, match=r"gave up after 5 attempts.*accepted before this: 1\."):
        deliver(heavy(2, 2_000_000))


def test_a_refusal_is_not_retried(deliver, inbox):
    inbox.script = [401]
    with pytest.raises(InputError, match="OTEL_EXPORTER_OTLP_HEADERS"):
        deliver([span(1)])
    assert len(inbox.headers) == 1


def test_partial_success_is_counted_and_not_resent(deliver, inbox):
    inbox.script = [{"rejected_spans": 2, "error_message": "too old"}]
    delivery = deliver(heavy(5, 10))
    assert (delivery.accepted, delivery.rejected, delivery.remarks) == (3, 2, {"'too old'"})
    assert len(inbox.requests) == 1


def test_the_standard_variables_apply(deliver, inbox, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-general=1")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "Authorization=Bearer%20FAKE==, x-team=risk,")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
    assert deliver([span(1)]).accepted == 1
    assert (inbox.headers[0]["authorization"], inbox.headers[0]["x-team"]) == ("Bearer FAKE==", "risk")
    assert "x-general" not in inbox.headers[0]


def test_a_malformed_header_is_refused_without_showing_it(deliver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "a=1,Authorization: FAKE")
    with pytest.raises(InputError, match="entry 2") as stopped:
        deliver([span(1)])
    assert "FAKE" not in str(stopped.value)


def test_the_protocol_variable_chooses_grpc(inbox, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    with over_grpc(inbox, 2**20) as url:
        assert send_spans([span(1)], url.replace("grpc:", "http:")).accepted == 1


@pytest.mark.parametrize("path", ["/", "/v1/traces", "/v1/traces/"])
def test_the_traces_path_is_added_once(inbox, path):
    with over_http(inbox, 2**20) as url:
        assert send_spans([span(1)], url + path).accepted == 1


def test_retry_after_is_respected(waits):
    replies = [Reply(content_type=PROTOBUF), Reply(status=429, headers={"retry-after": "7"})]
    with serving(lambda _: replies.pop()) as url:
        send_spans([span(1)], url)
    assert waits == [7]


def test_a_receiver_that_is_down_is_named_without_its_secrets():
    with serving(lambda _: Reply()) as url:
        pass
    with pytest.raises(InputError, match=f"{url}/: gave up") as stopped:
        send_spans([span(1)], url.replace("://", "://me:FAKE@") + "/?key=FAKE")
    assert "FAKE" not in str(stopped.value)


@pytest.mark.parametrize("url", ["127.0.0.1:4318", "ftp://127.0.0.1", "http://", "http://127.0.0.1:port"])
def test_a_bad_address_is_refused_with_an_example(url):
    with pytest.raises(InputError, match="Give an OTLP receiver, such as"):
        send_spans([], url)


@pytest.fixture
def trace_file(tmp_path):
    spans = [
        {"traceId": "ab" * 16, "spanId": f"{n:016x}", "name": "step", "startTimeUnixNano": "1", "kind": 3}
        for n in (1, 2)
    ]
    lines = [json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [each]}]}]}) for each in spans]
    path = tmp_path / "traces.jsonl"
    path.write_text("\n".join(lines) + "\n")
    return path


def test_the_command_says_what_it_sent(inbox, trace_file):
    with over_http(inbox, 2**20) as url:
        done = swaycheck("export", trace_file, "--to", url)
    assert (done.returncode, done.stdout) == (0, f"Sent 2 spans to {url}.\n")
    assert [(each.kind, each.end_time_unix_nano) for each in inbox.spans] == [(3, 1), (3, 1)]


def test_the_command_fails_when_spans_were_rejected(inbox, trace_file):
    inbox.script = [{"rejected_spans": 1, "error_message": "over quota"}]
    with over_http(inbox, 2**20) as url:
        done = swaycheck("export", trace_file, "--to", url)
    assert done.returncode == 2
    assert "accepted 1 span and rejected 1 ('over quota')" in done.stderr


def test_a_delay_may_be_a_date():
    assert 3000 < receivers._retry_after(formatdate(time.time() + 3600, usegmt=True)) <= 3600
    assert receivers._retry_after("soon") == 0


def test_an_exhausted_grpc_receiver_is_tried_again_only_if_it_names_a_delay(inbox, waits):
    inbox.script = [429, 429]
    status = Status(code=8, message="scripted")
    status.details.add().Pack(RetryInfo(retry_delay={"seconds": 7}))
    with over_grpc(inbox, 2**20) as url:
        with pytest.raises(InputError, match=r"RESOURCE_EXHAUSTED.*its limits"):
            send_spans([span(1)], url)
        inbox.trailers = [("grpc-status-details-bin", status.SerializeToString())]
        assert send_spans([span(1)], url).accepted == 1
    assert waits == [7]


def test_an_address_without_a_scheme_is_told_so():
    with pytest.raises(InputError, match=r"write http://127\.0\.0\.1:16686"):
        load_runs("127.0.0.1:16686")
