"""What the reader assumes of Jaeger's search, against Jaeger itself."""

import msgspec
import pytest
import requests

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._export.send import send_spans
from swaycheck_analyzers._read.files import jaeger_api
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.traces.read import iter_spans
from tests.readers.samples import FIELDS, START_NS, agent_runs, otlp_lines
from tests.servers.loopback import Reply, serving

pytestmark = pytest.mark.servers


@pytest.fixture(params=["both APIs", "third API only"])
def jaeger(request, servers):
    """The servers, and an address of Jaeger with or without the endpoints that later releases remove."""

    def proxy(asked):
        if request.param == "third API only" and asked.path in {"/api/traces", "/api/services"}:
            return Reply(b"404 page not found", status=404)
        answer = requests.get(servers.ui + asked.path, asked.query, timeout=60)
        return Reply(answer.content, status=answer.status_code)

    with serving(proxy) as url:
        yield servers, url


def lone_spans(count, step_ns):
    first = Span("", "", None, "step", 0, START_NS + 10**9, {}, resource={"service.name": "analyst"})
    return [
        msgspec.structs.replace(
            first, trace_id=f"{n:032x}", span_id=f"{n:016x}", start_ns=START_NS + n * step_ns
        )
        for n in range(1, count + 1)
    ]


def span_ids(url):
    return sorted(span.span_id for span in iter_spans([url], []))


def test_jaeger_gives_the_runs_of_the_file(jaeger, tmp_path, monkeypatch):
    servers, url = jaeger
    monkeypatch.setattr(jaeger_api, "PAGE_TRACES", 10)
    (path := tmp_path / "traces.jsonl").write_bytes(otlp_lines(agent_runs(25)))
    send_spans(iter_spans([path], []), servers.jaeger_http)
    expected = load_runs(path, fields=FIELDS)
    assert load_runs(url, fields=FIELDS) == expected
    assert load_runs(f"{url}/trace/{expected.runs[0].trace_id}", fields=FIELDS).runs == expected.runs[:1]


@pytest.mark.parametrize("step_ns", [1, 333])
def test_no_trace_falls_between_two_microseconds(jaeger, step_ns, monkeypatch):
    servers, url = jaeger
    monkeypatch.setattr(jaeger_api, "PAGE_TRACES", 10)
    spans = lone_spans(120, step_ns)
    send_spans(spans, servers.jaeger_http)
    assert span_ids(url) == [span.span_id for span in spans]


def test_a_store_that_refuses_our_limit_is_asked_for_less(jaeger):
    servers, url = jaeger
    servers.jaeger.kill()
    servers.jaeger.start("--set=extensions.jaeger_storage.backends.runs.memory.max_traces=100")
    spans = lone_spans(90, 10**6)
    send_spans(spans, servers.jaeger_http)
    assert span_ids(url) == [span.span_id for span in spans]


@pytest.mark.parametrize("jaeger", ["third API only"], indirect=True)
def test_tags_that_this_release_would_ignore_are_refused(jaeger):
    servers, url = jaeger
    send_spans(lone_spans(3, 10**6), servers.jaeger_http)
    with pytest.raises(InputError, match="would ignore the tags"):
        span_ids(f"{url}?tag=study:q3")
