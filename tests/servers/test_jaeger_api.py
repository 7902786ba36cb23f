"""Reading from a stand-in for Jaeger's API, which can behave like each of its stores."""

import base64
import random
import time

import pytest

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files import jaeger_api, jaeger_client
from swaycheck_analyzers._read.files.jaeger_api import fetch_traces
from swaycheck_analyzers._read.runs.load import load_runs
from tests.servers.loopback import Reply, json_reply, serving

LONG_AGO = 1_600_000_000_000_000
PAGE = 20


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(jaeger_api, "PAGE_TRACES", PAGE)
    monkeypatch.setattr(jaeger_client, "_RETRY_DELAYS_SECONDS", (0, 0))


def trace(number, *times):
    return {"traceID": f"{number:032x}", "spans": [{"startTime": moment} for moment in times]}


def spread(count, *, length=3000):
    """Traces that overlap in time, as a concurrent study's do."""
    return [trace(n + 1, LONG_AGO + 1000 * n, LONG_AGO + 1000 * n + length) for n in range(count)]


class Store:
    def __init__(self, traces, *, cap=None, tick=1, services=("agent",)):
        self.traces, self.cap, self.tick, self.services = traces, cap, tick, services
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        if request.path.endswith("/api/services"):
            return json_reply({"data": self.services})
        if not request.path.endswith("/api/traces"):
            return json_reply({"data": [t for t in self.traces if request.path.endswith(t["traceID"])]})
        start, end, limit = (int(request.query[name][0]) for name in ("start", "end", "limit"))
        ticks = range(start // self.tick, end // self.tick + 1)
        found = [t for t in self.traces if any(s["startTime"] // self.tick in ticks for s in t["spans"])]
        return json_reply({"data": found[: min(limit, self.cap or limit)], "errors": None})


def fetched(answer, tail=""):
    with serving(answer) as url:
        return sorted(each["traceID"] for each in fetch_traces(url + tail))


def ids(traces):
    return sorted(each["traceID"] for each in traces)


@pytest.mark.parametrize("order", [list, lambda t: t[::-1], lambda t: random.Random(1).sample(t, len(t))])
@pytest.mark.parametrize("count", [1, PAGE - 1, PAGE, PAGE + 1, 150])
def test_every_trace_comes_once_whichever_the_store_keeps_at_the_limit(order, count):
    assert fetched(Store(order(spread(count)))) == ids(spread(count))


@pytest.mark.parametrize("step", [1, -1])
def test_a_lower_limit_of_the_servers_own_is_found_out(step):
    assert fetched(Store(spread(60)[::step], cap=9)) == ids(spread(60))


def test_traces_that_start_together_all_come():
    traces = [trace(n + 1, LONG_AGO) for n in range(5 * PAGE)]
    assert fetched(Store(traces)) == ids(traces)


@pytest.mark.parametrize("tick", [10**5, 10**18])
def test_a_store_with_a_coarse_clock_is_read_in_few_requests(tick):
    store = Store(spread(150), tick=tick)
    assert fetched(store) == ids(spread(150))
    assert len(store.requests) < 100


def test_traces_that_cannot_be_reached_are_an_error():
    traces = [trace(n + 1, LONG_AGO) for n in range(5 * PAGE)]
    with pytest.raises(InputError, match="at most 20 traces"):
        fetched(Store(traces, cap=PAGE))


def test_traces_that_arrive_meanwhile_are_not_taken_for_a_limit():
    store = Store(spread(1))

    def growing(request):
        reply = store(request)
        store.traces.append(trace(len(store.traces) + 1, LONG_AGO + 10**6 * len(store.traces)))
        return reply

    assert fetched(growing, "?service=agent") == ids(spread(1))


def test_tags_reach_the_third_api_of_a_jaeger_that_has_no_other():
    spans = [{"traceId": f"{number:032x}", "startTimeUnixNano": str(LONG_AGO * 1000)} for number in (1, 2)]

    def third_api(request):
        if request.path == "/api/v3/services":
            return json_reply({"services": ["agent"]})
        if request.path != "/api/v3/traces":
            return Reply(b"404 page not found", status=404)
        if request.query["query.attributes"] != ['{"study":"q3:a"}']:
            return json_reply({"error": {"httpCode": 400, "message": "malformed parameter"}}, 400)
        return json_reply({"result": {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}})

    with serving(third_api) as url:
        found = list(fetch_traces(f"{url}?tag=study:q3:a"))
    assert found == [{"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]} for span in spans]


def test_a_trace_in_two_services_comes_once():
    store = Store(spread(3), services=("agent", "search"))
    assert fetched(store) == ids(spread(3))
    assert {request.query["service"][0] for request in store.requests[1:]} == {"agent", "search"}


def test_a_search_copied_from_the_ui_keeps_its_filters_but_not_its_limit():
    store = Store(spread(50, length=0))
    tail = (
        f"/jaeger/search?end={LONG_AGO + 39_000}&limit=5&lookback=1h&maxDuration&minDuration&operation=all"
        f"&service=agent&start={LONG_AGO + 10_000}&tags=%7B%22arm%22%3A%22positive%22%7D"
    )
    assert fetched(store, tail) == ids(spread(50)[10:40])
    for request in store.requests:
        assert request.path == "/jaeger/api/traces"
        assert request.query["tags"] == ['{"arm":"positive"}']
        assert "operation" not in request.query


def test_lookback_counts_from_now():
    hour, now = 3600 * 10**6, time.time_ns() // 1000
    recent, old = trace(1, now - hour), trace(2, now - 3 * hour)
    assert fetched(Store([recent, old]), "?lookback=2h") == ids([recent])


@pytest.mark.parametrize(
    ("tail", "numbers"),
    [
        (f"/trace/{2:032x}?uiFind=abc", [2]),
        (f"/api/traces/{2:032x}", [2]),
        (f"/trace/{1:032x}...{3:032x}?cohort={1:032x}", [1, 3]),
        (f"/api/traces?traceID={1:032x}&traceID={2:032x}", [1, 2]),
    ],
)
def test_the_address_of_a_trace_gives_that_trace(tail, numbers):
    assert fetched(Store(spread(3)), tail) == [f"{number:032x}" for number in numbers]


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        ("?study=q3", "no parameter 'study'"),
        ("?tags=arm=positive", "tags must be a JSON object"),
        ("?tag=arm", "tag must be KEY:VALUE"),
        ("?tag=arm:a&tag=arm:b", "one value for arm"),
        ("?operation=a&operation=b", "one value for operation"),
        ("?start=yesterday", "start must be microseconds"),
        ("?lookback=week", "lookback must be like"),
    ],
)
def test_a_filter_that_would_not_work_is_refused(tail, message):
    with pytest.raises(InputError, match=message):
        fetched(Store(spread(3)), tail)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (json_reply({"data": None}), "no such traces"),
        (json_reply({"data": spread(1), "errors": [{"msg": "shard down"}]}), "shard down"),
        (json_reply({"data": None, "errors": [{"msg": "too wide"}]}, 500), "too wide"),
        (json_reply({"data": [{"id": 1}]}), "does not look like Jaeger"),
        (Reply(b"<html>", content_type="text/html"), "does not look like Jaeger"),
        (Reply(b"404 page not found", status=404), "neither /api/traces nor /api/v3/traces"),
        (
            json_reply({"data": [{"warnings": ["trace has more than 5 spans, showing first 5 spans only"]}]}),
            "max_trace_size",
        ),
        (Reply(status=401), "access was refused"),
        (Reply(status=503), "unavailable"),
    ],
)
def test_a_bad_answer_is_explained(reply, message):
    with pytest.raises(InputError, match=message):
        fetched(lambda _: reply, "?service=agent")


def test_a_busy_jaeger_is_asked_again():
    store, refusals = Store(spread(2)), [Reply(status=503)]
    assert fetched(lambda request: refusals.pop() if refusals else store(request)) == ids(spread(2))


def test_a_password_is_sent_but_never_shown():
    store = Store(spread(1))
    with serving(store) as address:
        url = address.replace("://", "://me:FAKE@")
        assert len(list(fetch_traces(url))) == 1
    assert store.requests[0].headers["authorization"] == "Basic " + base64.b64encode(b"me:FAKE").decode()
    with pytest.raises(InputError, match=f"^{address}: no answer from Jaeger") as stopped:
        load_runs(url)
    assert "FAKE" not in str(stopped.value)


def test_a_reply_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_REPLY_BYTES", limits.MB)
    with pytest.raises(InputError, match="larger than the limit of 1 MB"):
        fetched(lambda _: json_reply({"data": [], "filler": " " * limits.MB}), "?service=agent")
