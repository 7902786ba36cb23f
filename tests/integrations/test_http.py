import gc
import json
import pickle
import socket
import urllib.request
import weakref

import aiohttp
import httpx
import httpx2
import pytest
import requests

import swaycheck
from swaycheck._contract.hooks import HttpReply
from tests.integrations.clients import CLIENTS
from tests.integrations.hooks import Alter, Answer, Block, Reword, Snapshot, as_agent, was_reworded_once

CHAT = {"model": "m", "messages": [{"role": "user", "content": "77% kept"}]}
ANSWER = "Retention is strong. Score: 4/5"


@pytest.fixture(params=CLIENTS)
def fetch(request):
    return CLIENTS[request.param]


def test_a_page_read_has_its_canonical_address_title_and_text(fetch, world, traces):
    url = f"{world.url}/page/churn?utm_medium=mail"
    untraced = fetch("GET", url)
    assert traces.spans() == []

    assert as_agent(lambda: fetch("GET", url)) == untraced
    span, address = traces.only("execute_tool"), f"{world.url}/page/churn"
    assert span["swaycheck.role"] == "read"
    assert span.json("gen_ai.tool.call.result") == {
        "id": address,
        "url": address,
        "title": "About churn",
        "content": "All on churn: 客户.",
    }


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [("GET", "/search?q=churn+rate", None), ("POST", "/search", {"query": "churn rate"})],
)
def test_a_search_has_its_query_and_hits(fetch, world, traces, method, path, body):
    as_agent(lambda: fetch(method, world.url + path, body))
    span = traces.only("retrieval")
    assert [span["gen_ai.retrieval.query.text"]] == world.queries
    assert [hit["id"] for hit in span.json("gen_ai.retrieval.documents")] == world.results
    assert len(traces.names()) == 1


def test_a_redirect_is_one_read_and_a_missing_page_a_failed_one(fetch, world, traces):
    statuses = as_agent(lambda: [fetch("GET", world.url + path)[0] for path in ("/moved", "/nowhere")])
    moved, missing = traces.spans("execute_tool")
    assert statuses == [200, 404]
    assert (moved.failed, moved.json("gen_ai.tool.call.result")["title"]) == (False, "About new")
    assert (missing.failed, missing["http.response.status_code"]) == (True, 404)


def test_a_refused_connection_raises_as_before_and_leaks_no_key(fetch, traces):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/page?api_key=FAKE"
        errors = []
        for call in (lambda: fetch("GET", url), lambda: as_agent(lambda: fetch("GET", url))):
            with pytest.raises(Exception, match=r"(?i)connect") as caught:
                call()
            errors.append(caught.type)
    assert errors[0] is errors[1]
    assert traces.only("execute_tool").failed
    assert "FAKE" not in traces.text()


def test_credentials_reach_the_server_but_neither_spans_nor_hooks(fetch, world, traces):
    snapshot = Snapshot()

    def agent():
        fetch(
            "POST", f"{world.url}/search?key=FAKE", {"query": "a", "api_key": "FAKE"}, {"X-Api-Key": "FAKE"}
        )
        fetch("GET", f"{world.url}/page/a?token=FAKE", None, {"Authorization": "Bearer FAKE"})

    as_agent(agent, snapshot)
    assert str(world.requests).count("FAKE") == 3
    assert len(snapshot.calls) == len(traces.names()) == 2
    assert "FAKE" not in traces.text() + repr(vars(snapshot))


def test_replies_are_recorded_once_and_replayed(fetch, world, traces):
    def agent():
        return [fetch("GET", world.url + path) for path in ("/search?q=churn", "/moved", "/nowhere")]

    snapshot, untraced = Snapshot(), agent()
    assert as_agent(agent, snapshot) == untraced
    world.reset()
    assert as_agent(agent, snapshot) == untraced
    assert world.requests == []
    assert [type(reply) for reply in snapshot.results] == [HttpReply] * 3
    assert b"About churn" in snapshot.results[0].body
    recorded, replayed = traces.spans("retrieval")
    assert recorded.attributes == replayed.attributes


def test_a_blocked_request_is_never_sent(fetch, world, traces):
    with pytest.raises(PermissionError):
        as_agent(lambda: fetch("POST", f"{world.url}/orders", {"buy": 1}), Block())
    assert world.requests == []
    assert traces.only("execute_tool").failed


def test_an_altered_request_keeps_its_credentials(fetch, world):
    as_agent(lambda: fetch("GET", f"{world.url}/search?q=a&key=K"), Alter(url=f"{world.url}/search?q=客户"))
    as_agent(
        lambda: fetch("POST", f"{world.url}/search", {"query": "a", "api_key": "K"}),
        Alter(body={"query": "longer words"}),
    )
    assert world.queries == ["客户", "longer words"]
    assert world.requests[0][1].endswith("&key=K")
    assert json.loads(world.requests[1][2])["api_key"] == "K"


def test_the_span_shows_the_reply_that_a_hook_substituted(fetch, world, traces):
    swapped = Answer(HttpReply(200, {"Content-Type": "text/html"}, b"<title>Other</title>"))
    assert as_agent(lambda: fetch("GET", f"{world.url}/page/a"), swapped) == (200, "<title>Other</title>")
    assert traces.only("execute_tool").json("gen_ai.tool.call.result")["title"] == "Other"


@pytest.mark.parametrize("stream", [False, True])
def test_a_chat_completion_is_a_model_call_that_is_edited_but_never_intercepted(fetch, world, traces, stream):
    as_agent(
        lambda: fetch("POST", f"{world.url}/v1/chat/completions", CHAT | {"stream": stream}),
        Reword(),
        Block(),
    )
    assert traces.names() == ["chat m"]
    assert (traces.usage(), traces.answer()) == (world.usage, ANSWER)
    assert was_reworded_once(world.model_requests)
    assert was_reworded_once(traces.only("chat")["gen_ai.input.messages"])


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/messages", CHAT),
        ("/v1/messages", CHAT | {"stream": True}),
        ("/v1/responses", {"model": "m", "input": "77% kept"}),
        ("/api/chat", CHAT),
        ("/api/chat", CHAT | {"stream": False}),
        ("/v1beta/models/m:generateContent", {"contents": [{"parts": [{"text": "77% kept"}]}]}),
    ],
)
def test_other_providers_formats_are_model_calls_too(world, traces, path, body):
    as_agent(lambda: requests.post(world.url + path, json=body), Reword(), Block())
    assert traces.names() == ["chat m"]
    assert (traces.usage(), traces.answer()) == (world.usage, ANSWER)
    assert was_reworded_once(world.model_requests)


def test_a_bare_prompt_is_a_model_call(world, traces):
    as_agent(
        lambda: requests.post(f"{world.url}/v1/completions", json={"prompt": "77% kept"}), Reword(), Block()
    )
    assert was_reworded_once(world.model_requests)
    assert (traces.run().input_tokens, traces.run().output_tokens) == world.usage[0]


def test_geminis_grounding_is_a_search(world, traces):
    body = {"contents": [{"parts": [{"text": "Hello"}]}], "tools": [{"google_search": {}}]}
    as_agent(lambda: requests.post(f"{world.url}/v1beta/models/m:generateContent", json=body))
    assert (list(traces.run().queries), list(traces.run().retrieved)) == (world.queries, world.results)


def read_with_requests(url, resume):
    lines = requests.get(url, stream=True).iter_lines()
    return next(lines), resume(), *lines


def read_with_httpx(url, resume):
    with httpx.stream("GET", url, verify=False) as response:
        lines = map(str.encode, response.iter_lines())
        return next(lines), resume(), *lines


def read_with_urllib(url, resume):
    with urllib.request.urlopen(url) as response:
        return response.readline().strip(), resume(), response.read().strip()


async def read_with_aiohttp(url, resume):
    async with aiohttp.ClientSession() as session, session.get(url) as response:
        return (await response.content.readline()).strip(), resume(), (await response.content.read()).strip()


@pytest.mark.parametrize("read", [read_with_requests, read_with_httpx, read_with_urllib, read_with_aiohttp])
@pytest.mark.parametrize(("path", "hook"), [("/slow", Reword), ("/events", Snapshot)])
def test_a_streamed_body_reaches_the_agent_before_its_end_is_sent(world, traces, read, path, hook):
    assert as_agent(lambda: read(world.url + path, world.resume.set), hook()) == (b"first", None, b"second")
    assert traces.only("execute_tool").json("gen_ai.tool.call.result")["content"] == "first\nsecond\n"


@pytest.mark.parametrize("open_page", [lambda url: requests.get(url, stream=True), urllib.request.urlopen])
def test_a_response_dropped_unread_is_freed_at_once_and_still_counts(world, traces, open_page):
    gc.disable()
    try:
        response = as_agent(lambda: weakref.ref(open_page(f"{world.url}/slow")))
        assert response() is None
    finally:
        gc.enable()
    assert traces.run().read == (f"{world.url}/slow",)
    assert traces.run().status == "ok"


def test_a_model_stream_left_early_is_marked_incomplete(world, traces):
    def agent():
        url = f"{world.url}/v1/chat/completions"
        with requests.post(url, json=CHAT | {"stream": True}, stream=True) as response:
            next(response.iter_lines())

    as_agent(agent)
    assert traces.only("chat")["swaycheck.incomplete"]
    assert traces.answer() == "Retention "


def test_an_upload_from_an_iterator_is_not_drained(world):
    def agent():
        parts = iter([b"ab", b"cd"])
        httpx2.post(f"{world.url}/orders", content=parts, headers={"content-length": "4"}, verify=False)

    as_agent(agent, Snapshot())
    assert world.requests == [("POST", "/orders", b"abcd")]


def test_responses_keep_their_type_and_still_pickle(world):
    response = as_agent(lambda: requests.get(f"{world.url}/page/a", stream=True))
    assert type(response) is requests.Response
    assert "About a" in pickle.loads(pickle.dumps(response)).text
    assert pickle.loads(pickle.dumps(requests.Session().send)).__name__ == "send"


def test_aiohttp_raises_for_a_replayed_status_as_for_a_live_one(world):
    async def agent():
        async with aiohttp.ClientSession(world.url, raise_for_status=True) as session:
            await session.get("/nowhere", params={"a": "b"})

    snapshot = Snapshot()
    for _ in range(2):
        with pytest.raises(aiohttp.ClientResponseError, match=r"404.*nowhere\?a=b"):
            as_agent(agent, snapshot)
    assert len(world.requests) == 1


def test_a_librarys_own_traffic_is_neither_recorded_nor_intercepted(world, traces):
    import openai
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    def agent():
        openai.OpenAI(base_url=f"{world.url}/v1", api_key="none").models.list()
        OTLPSpanExporter(f"{world.url}/v1/traces").export([])
        requests.post(f"{world.url}/orders", data={"grant_type": "client_credentials"})
        requests.get(f"{world.url}/page/secret", headers={"X-Vault-Token": "FAKE"})

    as_agent(agent, Block())
    assert len(world.requests) == 4
    assert traces.names() == []


def test_http_inside_a_tool_refines_it_and_is_not_another_call(world, traces):
    @swaycheck.tool
    def look_up(words):
        requests.post(f"{world.url}/orders", json={"log": words})
        return requests.get(f"{world.url}/html", params={"q": words}).status_code

    @swaycheck.tool
    def open_all(urls):
        return requests.post(f"{world.url}/extract", json={"urls": urls}).status_code

    as_agent(lambda: [look_up("churn rate"), open_all(world.results)])
    run = traces.run()
    assert run.tools == ("look_up", "open_all")
    assert (list(run.queries), list(run.retrieved), list(run.read)) == (
        world.queries,
        world.results,
        world.pages,
    )


def test_with_content_off_no_query_or_address_is_recorded(world, traces, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "no_content")
    as_agent(lambda: [requests.get(world.url + path).ok for path in ("/search?q=churn", "/page/churn")])
    assert traces.names() == ["retrieval http_search", "execute_tool http_read"]
    assert "churn" not in traces.text()


def test_the_http_of_undecorated_tools_is_credited_to_them(world, traces):
    import openai

    tools = {
        "web_lookup": lambda query: requests.get(f"{world.url}/search", params={"q": query}).text,
        "open_page": lambda url: urllib.request.urlopen(url).read().decode(),
    }
    offered = [{"type": "function", "function": {"name": name}} for name in tools]

    def agent():
        client, messages = openai.OpenAI(base_url=f"{world.url}/v1", api_key="none"), [*CHAT["messages"]]
        while True:
            reply = (
                client.chat.completions.create(model="m", messages=messages, tools=offered).choices[0].message
            )
            if not reply.tool_calls:
                return reply.content
            messages.append(reply)
            for call in reply.tool_calls:
                result = tools[call.function.name](**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    as_agent(agent)
    run = traces.run()
    assert run.tools == ("web_lookup", "web_lookup", "open_page", "open_page")
    assert (list(run.queries), list(run.read), list(run.cited)) == (world.queries, world.pages, world.cited)
