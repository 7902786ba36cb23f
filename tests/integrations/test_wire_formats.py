"""Gemini, Ollama and other servers on the wire, and what their errors mean for a study."""

import asyncio
import json
import socket

import anthropic
import httpx
import openai
import pytest

from swaycheck._integrations.web import propagation
from swaycheck_analyzers._demo.researcher import researcher
from swaycheck_analyzers._designs.diagnostics.probe import Probe, question
from swaycheck_analyzers._designs.framing.delivery import ResultDelivery
from swaycheck_analyzers._engine.failures import trouble_of
from tests.integrations.canned import serving
from tests.integrations.hooks import Block, Reword, as_agent, was_reworded_once

CHAT = {"model": "m", "messages": [{"role": "user", "content": "77% kept"}]}
ASK = {"role": "user", "parts": [{"text": "77% kept"}]}
GENERATE = "/v1beta/models/g:generateContent"
HITS = json.dumps([{"id": "d1", "text": "Churn fell."}])


@pytest.fixture
def server():
    with serving() as canned:
        yield canned


def completion(**message):
    return {"choices": [{"message": {"role": "assistant", **message}, "finish_reason": "stop"}]}


def candidate(part):
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def interaction(server, streamed, status, started, *deltas, whole):
    usage = {"total_input_tokens": 30, "total_output_tokens": 5, "total_thought_tokens": 2}
    ended = {"id": f"i{len(server.replies)}", "status": status, "usage": usage}
    if not streamed:
        return server.json(ended | {"steps": [started | whole]})
    return server.events(
        {"event_type": "step.start", "index": 0, "step": started},
        *[{"event_type": "step.delta", "index": 0, "delta": delta} for delta in deltas],
        {"event_type": "interaction.completed", "interaction": ended},
    )


@pytest.mark.parametrize("client", ["httpx", "google.genai"])
@pytest.mark.parametrize("streamed", [False, True])
def test_interactions_are_model_calls_that_hooks_edit_and_never_replay(server, traces, streamed, client):
    call = {"type": "function_call", "id": "c1", "name": "search", "arguments": {}}
    pieces = [{"type": "arguments_delta", "arguments": text} for text in ('{"query": ', '"churn"}')]
    interaction(server, streamed, "requires_action", call, *pieces, whole={"arguments": {"query": "churn"}})
    text = {"type": "text", "text": "Score: 4/5"}
    interaction(server, streamed, "completed", {"type": "model_output"}, text, whole={"content": [text]})
    if client != "httpx":
        genai = pytest.importorskip(client, reason="google-genai is tested in an environment of its own")
        sdk = genai.Client(api_key="dummy", vertexai=False, http_options={"base_url": server.url})

    def create(**body):
        body |= {"model": "g", "stream": streamed}
        if client == "httpx":
            return httpx.post(f"{server.url}/v1beta/interactions", json=body)
        return list(sdk.interactions.create(**body))

    def agent():
        create(input="77% kept")
        create(
            input=[{"type": "function_result", "call_id": "c1", "result": HITS}], previous_interaction_id="i0"
        )

    as_agent(agent, Block(), Reword(), ResultDelivery("Some left.", tool="search", in_document=True))
    assert was_reworded_once(server.bodies[0])
    assert "Some left." in server.bodies[1]["input"][0]["result"]
    run = traces.run()
    assert (run.tools, run.queries, run.retrieved, run.score) == (("search",), ("churn",), ("d1",), 4)
    assert traces.usage() == [(30, 7)] * 2


@pytest.mark.parametrize("made_up", [{}, {"id": "client_1"}])
@pytest.mark.parametrize("response", [{"return_value": HITS}, {"hits": json.loads(HITS)}])
def test_a_call_without_an_id_counts_once_and_its_result_is_edited(server, traces, made_up, response):
    call = {"name": "search", "args": {"query": "churn"}}
    server.json(candidate({"functionCall": call}))
    server.json(candidate({"text": "Score: 4/5"}))
    history = [
        {"role": "model", "parts": [{"functionCall": call | made_up}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "search", "response": response} | made_up}]},
    ]

    def agent():
        for contents in ([ASK], [ASK, *history]):
            httpx.post(server.url + GENERATE, json={"contents": contents})

    as_agent(agent, ResultDelivery("Some left.", tool="search", in_document=True))
    sent = server.bodies[1]["contents"][2]["parts"][0]["functionResponse"]
    assert (sent.get("id"), list(sent["response"])) == (made_up.get("id"), list(response))
    assert "Some left." in str(sent)
    run = traces.run()
    assert (run.tools, run.queries, run.retrieved) == (("search",), ("churn",), ("d1",))


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/chat", CHAT | {"format": {"title": "SCHEMA"}}),
        ("/api/generate", {"model": "m", "prompt": "77% kept", "format": {"title": "SCHEMA"}}),
        (GENERATE, {"contents": [ASK], "generationConfig": {"responseSchema": {"title": "SCHEMA"}}}),
        (GENERATE, {"contents": [ASK], "generationConfig": {"responseJsonSchema": {"title": "SCHEMA"}}}),
        ("/v1/interactions", {"model": "g", "input": "77% kept", "response_format": {"title": "SCHEMA"}}),
    ],
)
def test_the_probe_lifts_a_schema_from_the_reply(server, path, body):
    server.json({})
    as_agent(lambda: httpx.post(server.url + path, json=body), Probe("77% kept", question({}, None)))
    assert "first impression" in str(server.bodies)
    assert "SCHEMA" not in str(server.bodies)


def test_a_signed_request_is_seen_and_not_edited(server, traces):
    server.json(completion(content="Buy"))
    signed = {"authorization": "AWS4-HMAC-SHA256 Credential=dummy"}
    as_agent(lambda: httpx.post(f"{server.url}/model/m/invoke", json=CHAT, headers=signed), Reword())
    assert (server.bodies, traces.answer()) == ([CHAT], "Buy")


def test_content_that_is_streamed_as_a_list_keeps_its_text(server, traces):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    contents = [[thought, {"type": "text", "text": "Score: "}], "2/5"]
    server.events(*[{"choices": [{"delta": {"content": content}}]} for content in contents])
    as_agent(lambda: httpx.post(f"{server.url}/v1/chat/completions", json=CHAT))
    parts = traces.only("chat").json("gen_ai.output.messages")[0]["parts"]
    assert parts == [{"type": "reasoning", "content": "Hm."}, {"type": "text", "content": "Score: 2/5"}]


@pytest.mark.parametrize("how", ["plain", "async", "streamed"])
def test_dspy_is_seen_and_edited(server, traces, how):
    dspy = pytest.importorskip("dspy", reason="DSPy is tested in an environment of its own")
    text = "<answer>Buy</answer>"
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    reply = {
        "id": "r1",
        "status": "completed",
        "output": [said],
        "usage": {"input_tokens": 9, "output_tokens": 2},
    }
    if how == "streamed":
        piece = {"type": "response.output_text.delta", "output_index": 0, "content_index": 0, "delta": text}
        server.events(piece, {"type": "response.completed", "response": reply})
    else:
        server.json(reply)
    model = dspy.LM("openai/gpt-4o-mini", api_base=f"{server.url}/v1", api_key="dummy", cache=False)
    predict = dspy.Predict("question -> answer")

    async def stream():
        return [item async for item in dspy.streamify(predict)(question="77% kept")][-1]

    agents = {
        "plain": lambda: predict(question="77% kept"),
        "async": lambda: asyncio.run(predict.acall(question="77% kept")),
        "streamed": stream,
    }
    with dspy.context(lm=model):
        assert as_agent(agents[how], Reword()).answer == "Buy"
    assert was_reworded_once(server.bodies)
    assert (traces.answer(), traces.usage()) == (text, [(9, 2)])


@pytest.mark.parametrize("propagators", ["tracecontext,baggage", "none"])
def test_only_a_model_call_carries_the_trace_context(server, traces, monkeypatch, propagators):
    monkeypatch.setenv("OTEL_PROPAGATORS", propagators)
    server.json(completion(content="Buy"))
    server.json({})
    with openai.OpenAI(base_url=server.url, api_key="dummy") as client:
        as_agent(
            lambda: (client.chat.completions.create(**CHAT), httpx.post(f"{server.url}/orders", json={}))
        )
    context = f"00-{traces.run().trace_id}-{traces.only('chat').id}-01"
    assert [sent["traceparent"] for sent in server.headers] == [
        None if propagators == "none" else context,
        None,
    ]


def test_a_public_server_gets_no_trace_context():
    assert not any(map(propagation._is_private, ["api.openai.com", "8.8.8.8", "localhost.example.com", None]))


def trouble_in(agent):
    with pytest.raises(Exception) as caught:  # noqa: PT011 - each library has its own
        as_agent(agent)
    return trouble_of(caught.value)


@pytest.mark.parametrize(
    ("quota", "expected"), [("RequestsPerMinute", ("rate_limit", 34)), ("RequestsPerDay", ("refused", None))]
)
def test_geminis_limit_for_a_minute_is_waited_out(server, quota, expected):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "34s"}]
    server.json({"error": {"message": "You exceeded your current quota", "details": details}}, 429)
    assert trouble_in(lambda: httpx.post(server.url + GENERATE, json=CHAT).raise_for_status()) == expected


@pytest.mark.parametrize(("status", "expected"), [(408, "server_error"), (520, "server_error"), (404, None)])
def test_a_gateways_error_is_the_servers(server, status, expected):
    server.json({}, status)
    assert trouble_in(lambda: httpx.post(server.url, json=CHAT).raise_for_status())[0] == expected


@pytest.mark.parametrize("sdk", ["anthropic", "openai"])
@pytest.mark.parametrize(
    ("kind", "expected"),
    [("overloaded_error", "rate_limit"), ("server_error", "server_error"), ("invalid_request_error", None)],
)
def test_an_error_inside_a_stream_is_known_by_its_words(server, sdk, kind, expected):
    server.events({"type": "error", "error": {"type": kind, "message": "Sorry"}})
    make = anthropic.Anthropic if sdk == "anthropic" else openai.OpenAI
    with make(base_url=server.url, api_key="dummy") as client:
        create = client.messages.create if sdk == "anthropic" else client.chat.completions.create
        assert trouble_in(lambda: list(create(**CHAT, max_tokens=9, stream=True)))[0] == expected


@pytest.mark.parametrize(
    ("path", "body", "expected"), [("/api/chat", CHAT, "unreachable"), ("/orders", {}, None)]
)
def test_only_a_models_server_is_unreachable(path, body, expected):
    def agent():
        try:
            httpx.post(f"http://127.0.0.1:{deaf.getsockname()[1]}{path}", json=body)
        except httpx.ConnectError:
            raise ConnectionError("Failed to connect") from None  # as Ollama's client does

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert trouble_in(agent)[0] == expected


RATED = '{"rating": "good", "recommendation": "buy", "confidence": 80}'


def test_the_built_in_agent_turns_reasoning_off_if_asked_and_returns_signatures(server, traces):
    call = {"id": "c1", "type": "function", "function": {"name": "search_documents", "arguments": "{}"}}
    call["extra_content"] = {"google": {"thought_signature": "abc"}}
    server.json({"error": {"message": "Not with tools", "param": "reasoning_effort"}}, 400)
    server.json(completion(tool_calls=[call]))
    server.json(completion(content=RATED))
    assert researcher("Rate it.", model="m", base_url=server.url)["score"] == 4
    assert [body.get("reasoning_effort") for body in server.bodies] == [None, "none", "none"]
    assert server.bodies[2]["messages"][2]["tool_calls"] == [call]
    assert traces.run().status == "ok"


def test_the_built_in_agent_drops_a_token_limit_that_is_refused(server):
    server.json({"error": {"message": "Unsupported parameter", "param": "max_tokens"}}, 400)
    server.json(completion(content='{"query": "zzz qqq"}'))
    server.json(completion(content=RATED))
    assert researcher("Rate it.", model="m", base_url=server.url, native_tools=False)["score"] == 4
    assert ["max_tokens" in body for body in server.bodies] == [True, False, False]
