import asyncio
import gc
import json
import sys

import openai.resources
import pydantic
import pytest

import swaycheck
from swaycheck._contract.recording import recording_to
from swaycheck._model_apis import openai_chat
from swaycheck._record import guard
from tests.tracer.model_server import ASK, USAGE, Reply, chunk, chunks, completion, needs_responses
from tests.tracer.spans import in_run, run_script

http = sys.modules[openai.DefaultHttpxClient.__base__.__module__]  # httpx, or httpx2


class Rating(pydantic.BaseModel):
    score: int


def helpers(client):
    """Return what has `parse` and `stream`, which were in beta before openai 1.92."""
    chat = client.chat.completions
    return chat if hasattr(chat, "stream") else client.beta.chat.completions


def tokens(span):
    names = ("input_tokens", "output_tokens", "cache_read.input_tokens", "reasoning.output_tokens")
    return [span.attributes.get(f"gen_ai.usage.{name}") for name in names]


def with_async_client(server, use):
    @swaycheck.agent
    async def analyst():
        async with server.async_client() as client:
            return await use(client)

    return asyncio.run(analyst())


def response(*output, status="completed"):
    usage = {"input_tokens": 9, "output_tokens": 4, "input_tokens_details": {"cached_tokens": 2}}
    return {"id": "resp_1", "model": "small-1", "status": status, "output": list(output), "usage": usage}


def said(text, annotations=()):
    content = [{"type": "output_text", "text": text, "annotations": list(annotations)}]
    return {"type": "message", "id": "m1", "role": "assistant", "content": content}


def response_events():
    place = {"output_index": 0, "content_index": 0, "item_id": "m1"}
    return [
        {"type": "response.created", "response": response(status="in_progress") | {"usage": None}},
        {"type": "response.output_item.added", "output_index": 0, "item": said("") | {"content": []}},
        {"type": "response.content_part.added", "part": said("")["content"][0]} | place,
        {"type": "response.output_text.delta", "delta": "Buy", "logprobs": []} | place,
        {"type": "response.output_text.delta", "delta": " it", "logprobs": []} | place,
        {"type": "response.completed", "response": response(said("Buy it"))},
    ]


def test_a_chat_call_is_recorded_with_its_settings_and_usage(traces, client):
    tools = [{"type": "function", "function": {"name": "search", "parameters": {}}}]
    settings = {"top_p": openai.NOT_GIVEN, "seed": None, "temperature": 0}
    settings["max_tokens"] = getattr(openai, "omit", openai.NOT_GIVEN)
    reply = in_run(client.chat.completions.create, **ASK, **settings, tools=tools)
    assert type(reply) is openai.types.chat.ChatCompletion
    span = traces.one("chat small")
    assert (span.prompt, span.text, span["gen_ai.response.model"]) == ("Rate it.", "Buy", "small-1")
    assert tokens(span) == [100, 50, 80, 30]
    requested = {key: value for key, value in span.attributes.items() if key.startswith("gen_ai.request")}
    assert requested == {"gen_ai.request.model": "small", "gen_ai.request.temperature": 0}
    assert span.json("gen_ai.tool.definitions")[0]["name"] == "search"


@pytest.mark.parametrize("order", ["import openai, swaycheck; LOAD", "import swaycheck; LOAD; import openai"])
@pytest.mark.slow
def test_import_order_does_not_matter(tmp_path, traces, server, order):
    run_script(
        tmp_path,
        f"""
        {order.replace("LOAD", "run = swaycheck.agent(lambda call: call())")}
        client = openai.OpenAI(base_url={server.url!r}, api_key="none")
        run(lambda: client.chat.completions.create(**{ASK!r}))
        """,
    )
    assert traces.one("chat").text == "Buy"


def test_one_shot_arguments_reach_the_server(traces, server, client):
    history = [{"role": "user", "content": "a"}, {"role": "user", "content": "b"}]
    in_run(client.chat.completions.create, model="small", messages=(message for message in history))
    assert server.requests[0]["messages"] == history
    assert len(traces.one("chat").json("gen_ai.input.messages")) == 2
    assert in_run(swaycheck.tool(sorted), iter("ab")) == ["a", "b"]


def converse(client, run_tool):
    messages = list(ASK["messages"])
    while (
        message := client.chat.completions.create(model="small", messages=messages).choices[0].message
    ).tool_calls:
        messages.append(message)
        for call in reversed(message.tool_calls):
            result = run_tool(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return message.content


@pytest.mark.parametrize("decorated", [None, "search", "another name"])
def test_each_tool_call_in_the_messages_is_one_span(traces, server, client, decorated):
    first = [("c1", "search", {"query": "a"}), ("c2", "search", {"query": "b"})]
    server.will(completion(None, first), completion(None, [("c1", "search", {"query": "c"})]))

    def search(query):
        return f"found {query}"

    in_run(converse, client, swaycheck.tool(search, name=decorated) if decorated else search)
    tools = traces.all("execute_tool")
    found = {span.arguments["query"]: (span["gen_ai.tool.call.id"], span.result) for span in tools}
    assert found == {"a": ("c1", "found a"), "b": ("c2", "found b"), "c": ("c1", "found c")}
    assert ["swaycheck.inferred" in span for span in tools] == [not decorated] * 3
    traces.assert_whole()


def test_a_call_that_was_asked_for_but_never_answered_is_no_tool_span(traces, server, client):
    server.will(completion(None, [("c1", "search", {"query": "a"})]))
    in_run(lambda: [client.chat.completions.create(**ASK) for _ in range(2)])
    assert traces.all("execute_tool") == []


def test_retries_are_counted_on_one_span(traces, server, client):
    server.will(Reply({}, 429), completion(), *[Reply({"error": {"message": "down"}}, 500)] * 3)
    in_run(client.chat.completions.create, **ASK)
    with pytest.raises(openai.InternalServerError):
        in_run(client.chat.completions.create, **ASK)
    recovered, failed = traces.all("chat")
    assert (recovered["swaycheck.attempts"], recovered.error) == (2, None)
    assert (failed["swaycheck.attempts"], failed["error.type"]) == (3, "InternalServerError")


def test_parse_is_recorded_even_when_it_refuses_the_reply(traces, server, client):
    server.will(completion('{"score": 4}'), completion('{"sco', finish="length"))
    reply = in_run(helpers(client).parse, **ASK, response_format=Rating)
    assert reply.choices[0].message.parsed == Rating(score=4)
    with pytest.raises(openai.LengthFinishReasonError):
        in_run(helpers(client).parse, **ASK, response_format=Rating)
    assert [(span.text, tokens(span)[0]) for span in traces.all("chat")] == [
        ('{"score": 4}', 100),
        ('{"sco', 100),
    ]


def read_helper(chat):
    with chat.stream(**ASK) as stream:
        return stream.get_final_completion().choices[0].message.content


def read_raw(chat):
    raw = chat.with_raw_response.create(**ASK, stream=True)
    assert raw.headers["content-type"] == "text/event-stream"
    return joined(raw.parse())


def read_lines(chat):
    with chat.with_streaming_response.create(**ASK, stream=True) as raw:
        events = [json.loads(line[6:]) for line in raw.iter_lines() if line.startswith("data: {")]
    return "".join(choice["delta"].get("content", "") for event in events for choice in event["choices"])


def read_plain(chat):
    stream = chat.create(**ASK, stream=True)
    assert type(stream) is openai.Stream
    return joined(stream)


def joined(stream):
    return "".join(choice.delta.content or "" for event in stream for choice in event.choices)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("read", [read_plain, read_helper, read_raw, read_lines])
def test_a_stream_is_recorded_however_it_is_read(traces, server, client, read, compressed):
    server.will(Reply(chunks("Buy", " it"), compressed=compressed))
    assert in_run(read, helpers(client) if read is read_helper else client.chat.completions) == "Buy it"
    span = traces.one("chat")
    assert (span.text, span.incomplete, tokens(span)) == ("Buy it", False, [100, 50, 80, 30])
    assert span["gen_ai.response.id"] == "r1"
    traces.assert_whole()


@pytest.mark.parametrize("compressed", [False, True])
def test_raw_replies_behave_as_without_tracing(traces, server, client, compressed):
    server.will(*[Reply(completion(), compressed=compressed)] * 2)

    def analyst():
        raw = client.chat.completions.with_raw_response.create(**ASK)
        with client.chat.completions.with_streaming_response.create(**ASK) as unread:
            assert not unread.is_closed
            return [reply.parse().choices[0].message.content for reply in (raw, unread)]

    assert in_run(analyst) == ["Buy", "Buy"]
    assert [(span.text, span.incomplete) for span in traces.all("chat")] == [("Buy", False)] * 2


def test_a_fault_in_reading_a_stream_does_not_reach_the_agent(traces, server, client, monkeypatch, caplog):
    monkeypatch.setattr(guard, "strict", False)
    monkeypatch.setattr(openai_chat, "assemble", None)
    server.will(Reply(chunks("Buy", " it")))
    assert in_run(read_plain, client.chat.completions) == "Buy it"
    assert traces.one("chat").incomplete
    assert "could not record" in caplog.text


def test_the_async_client_is_recorded_alike(traces, server):
    async def use(client):
        chat = client.chat.completions
        await chat.create(**ASK)
        (await chat.with_raw_response.create(**ASK)).parse()
        async with chat.with_streaming_response.create(**ASK) as unread:
            await unread.parse()
        _ = [event async for event in await chat.create(**ASK, stream=True)]
        async with helpers(client).stream(**ASK) as stream:
            await stream.until_done()
        async with await chat.create(**ASK, stream=True) as stream:
            await anext(stream)

    with_async_client(server, use)
    seen = [(span.text, span.incomplete) for span in traces.all("chat")]
    assert seen == [("Buy", False)] * 3 + [("Buy it now", False)] * 2 + [("Buy", True)]


@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize("leave", ["with", "close", "del", "helper"])
def test_a_stream_left_early_is_one_incomplete_span(traces, client, leave, in_memory):
    if in_memory:
        body = "".join(f"data: {json.dumps(event)}\n\n" for event in chunks("Buy", " it")[:-1])
        transport = http.MockTransport(lambda _: http.Response(200, content=body))
        client = client.with_options(http_client=http.Client(transport=transport))

    def analyst():
        if leave == "helper":
            with helpers(client).stream(**ASK) as stream:
                next(stream)
            return traces.all("chat")
        stream = client.chat.completions.create(**ASK, stream=True)
        next(stream)
        if leave == "with":
            with stream:
                pass
        elif leave == "close":
            stream.close()
        else:
            del stream
            if openai.__version__.startswith("1."):  # its streams refer to themselves
                gc.collect()
        return traces.all("chat")

    (span,) = in_run(analyst)
    assert (span.text, span.incomplete, span.error, tokens(span)[0]) == ("Buy", True, None, None)
    traces.assert_whole()


def test_a_stream_that_is_never_read_ends_when_dropped_or_with_its_study_run(traces, client):
    in_run(lambda: bool(client.chat.completions.create(**ASK, stream=True)))
    gc.collect()
    with recording_to(traces.folder):
        kept = in_run(client.chat.completions.create, **ASK, stream=True)
    assert [span.incomplete for span in traces.all("chat")] == [True, True]
    assert joined(kept) == "Buy it now"
    traces.assert_whole()


def test_a_stream_that_the_agent_returns_is_recorded_as_its_caller_reads_it(traces, client):
    assert joined(in_run(client.chat.completions.create, **ASK, stream=True)) == "Buy it now"
    assert traces.one("chat").text == "Buy it now"
    traces.assert_whole()


@pytest.mark.parametrize(
    "reply",
    [
        Reply([chunk({"content": "Buy"}), {"error": {"message": "overloaded"}}]),
        Reply([chunk({"content": "Buy"})], cut_short=True),
    ],
)
def test_a_stream_that_fails_keeps_its_text_and_its_error(traces, server, client, reply):
    server.will(reply)
    with pytest.raises((openai.APIError, http.RemoteProtocolError)):  # openai 1.x passes the second on
        in_run(read_plain, client.chat.completions)
    span = traces.one("chat")
    assert (span.text, span.incomplete, bool(span.error)) == ("Buy", True, True)


def piece(index, call_id, name, arguments):
    return chunk(
        {"tool_calls": [{"index": index, "id": call_id, "function": {"name": name, "arguments": arguments}}]}
    )


@pytest.mark.parametrize(
    "pieces",
    [
        [
            (0, "a", "search", '{"q":'),
            (1, "b", "read", '{"id":'),
            (0, None, None, "1}"),
            (1, None, None, "2}"),
        ],
        [(0, "a", "search", '{"q":'), (0, None, None, "1}"), (0, "b", "read", '{"id":'), (0, "", None, "2}")],
        [
            (0, "a", "search", '{"q":'),
            (0, "b", "read", '{"id":'),
            (0, "a", "search", "1}"),
            (0, "b", None, "2}"),
        ],
    ],
)
def test_streamed_parallel_tool_calls_stay_apart(traces, server, client, pieces):
    server.will([*(piece(*parts) for parts in pieces), chunk({}, "tool_calls"), "[DONE]"])
    in_run(read_plain, client.chat.completions)
    calls = [(part["id"], part["name"], part["arguments"]) for part in traces.one("chat").parts]
    assert calls == [("a", "search", {"q": 1}), ("b", "read", {"id": 2})]


def test_absent_usage_is_unknown_and_partial_usage_is_kept(traces, server, client):
    ending = [chunk({"content": "Buy"}, "stop")]
    server.will([*ending, "[DONE]"], [*ending, {"choices": [], "usage": {"prompt_tokens": 10}}, "[DONE]"])
    in_run(lambda: [read_plain(client.chat.completions) for _ in range(2)])
    assert [tokens(span)[:2] for span in traces.all("chat")] == [[None, None], [10, None]]


def test_a_long_conversation_is_one_attribute(traces, client):
    with swaycheck.labels(arm="negative"):
        in_run(client.chat.completions.create, model="small", messages=ASK["messages"] * 70)
    span = traces.one("chat")
    assert (len(span.json("gen_ai.input.messages")), len(span.attributes) < 20) == (70, True)
    assert traces.one("invoke_agent")["swaycheck.label.arm"] == "negative"


def test_images_are_named_and_not_stored(traces, client):
    content = [
        {"type": "text", "text": "See"},
        {"type": "image_url", "image_url": {"url": "data:;base64,QUJD"}},
    ]
    in_run(client.chat.completions.create, model="small", messages=[{"role": "user", "content": content}])
    parts = traces.one("chat").json("gen_ai.input.messages")[0]["parts"]
    assert parts[1].pop("content").startswith("[media: ")
    assert parts == [{"type": "text", "content": "See"}, {"type": "blob", "modality": "image"}]


@needs_responses
def test_responses_record_hosted_searches_citations_and_function_calls(traces, server, client):
    action = {"type": "search", "query": "churn", "sources": [{"type": "url", "url": "https://a.test/1"}]}
    files = {
        "type": "file_search_call",
        "id": "f",
        "queries": ["q"],
        "results": [{"file_id": "file-1", "score": 0.5}],
    }
    citation = {"type": "url_citation", "url": "https://a.test/1", "title": "A", "start_index": 0}
    call = {"type": "function_call", "call_id": "c1", "name": "ratio", "arguments": '{"a": 1}'}
    server.will(
        response(
            {"type": "web_search_call", "id": "w", "action": action}, files, said("Buy", [citation]), call
        )
    )
    server.will(response(said("Done")))

    def analyst():
        first = client.responses.create(model="small", input="Rate it.", instructions="Be fair.")
        result = {"type": "function_call_output", "call_id": "c1", "output": "0.5"}
        client.responses.create(model="small", input=[*first.output, result])

    in_run(analyst)
    span = traces.all("chat")[0]
    searched, found, _, filed, text, _ = span.parts
    assert (searched["name"], searched["server_tool_call"]["query"]) == ("web_search", "churn")
    assert found["server_tool_call_response"] == {"results": [{"url": "https://a.test/1"}]}
    assert filed["server_tool_call_response"] == {"results": [{"id": "file-1", "score": 0.5}]}
    assert text["annotations"] == [{"url": "https://a.test/1", "title": "A"}]
    assert (span.json("gen_ai.system_instructions")[0]["content"], tokens(span)) == (
        "Be fair.",
        [9, 4, 2, None],
    )
    tool = traces.one("execute_tool ratio")
    assert (tool.arguments, tool.result) == ({"a": 1}, "0.5")


@pytest.mark.skipif(not hasattr(openai.resources.Beta, "responses"), reason="this openai is too old")
def test_every_way_into_the_responses_api_is_recorded(traces, server, client):
    ask = {"model": "small", "input": "Rate it."}
    server.will(response(said('{"score": 4}')), response(said("Beta")), response_events(), response_events())

    def analyst():
        client.responses.parse(**ask, text_format=Rating)
        client.beta.responses.create(**ask)
        with client.responses.stream(**ask) as stream:
            stream.until_done()
        with client.responses.create(**ask, stream=True) as stream:
            next(event for event in stream if event.type == "response.output_text.delta")

    in_run(analyst)
    seen = [(span.text, span.incomplete, tokens(span)[0]) for span in traces.all("chat")]
    assert seen == [('{"score": 4}', False, 9), ("Beta", False, 9), ("Buy it", False, 9), ("Buy", True, None)]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_embeddings_and_legacy_completions_are_recorded(traces, server, client):
    server.will({"model": "e-1", "data": [{"embedding": [0.25]}], "usage": {"prompt_tokens": 3}})
    server.will({"id": "r", "choices": [{"text": "Hold", "finish_reason": "stop"}], "usage": USAGE})
    in_run(client.embeddings.create, model="e", input="churn")
    in_run(client.completions.create, model="old", prompt="Rate it.")
    assert tokens(traces.one("embeddings e"))[:2] == [3, None]
    span = traces.one("text_completion old")
    assert (span.prompt, span.text) == ("Rate it.", "Hold")


def test_azure_is_recorded_under_its_own_name(traces, server):
    with openai.AzureOpenAI(azure_endpoint=server.url, api_key="none", api_version="1") as client:
        in_run(client.chat.completions.create, **ASK)
    assert traces.one("chat small")["gen_ai.provider.name"] == "azure.ai.openai"


@pytest.mark.parametrize(
    "body", [{}, {"choices": None}, {"choices": [{"message": None}], "usage": 3}, "text"]
)
def test_an_odd_reply_is_still_a_span(traces, server, client, body):
    server.will(body)
    in_run(client.chat.completions.create, **ASK)
    assert tokens(traces.one("chat")) == [None] * 4


def test_another_instrumentor_around_the_client_adds_no_span_of_ours(traces, client, monkeypatch):
    create = type(client.chat.completions).create
    calls = []
    monkeypatch.setattr(
        type(client.chat.completions), "create", lambda *a, **k: calls.append(1) or create(*a, **k)
    )
    swaycheck._integrations.install()
    in_run(client.chat.completions.create, **ASK)
    assert (len(calls), len(traces.all("chat"))) == (1, 1)


@pytest.mark.parametrize("call_id", ["", "search"])
def test_parallel_calls_that_share_an_id_each_get_their_own_result(traces, server, client, call_id):
    """Ollama gives calls no id, and Gemini's go by the tool's name."""
    server.will(completion(None, [(call_id, "search", {"query": query}) for query in "ab"]))

    def analyst():
        asked = client.chat.completions.create(**ASK).choices[0].message
        results = [{"role": "tool", "tool_call_id": call_id, "content": f"found {query}"} for query in "ab"]
        client.chat.completions.create(model="small", messages=[*ASK["messages"], asked, *results])

    in_run(analyst)
    found = [(span.arguments["query"], span.result) for span in traces.all("execute_tool")]
    assert found == [("a", "found a"), ("b", "found b")]


def test_settings_and_finish_reasons_are_written_as_the_conventions_have_them(traces, server, client):
    server.will(completion(None, [("c1", "search", {})], finish="tool_calls"))
    in_run(client.chat.completions.create, **ASK, temperature=0, top_p=1, seed=3, stop=["END"])
    span = traces.one("chat")
    settings = [span[f"gen_ai.request.{name}"] for name in ("temperature", "top_p", "seed", "stop_sequences")]
    assert repr(settings) == "[0.0, 1.0, 3, ['END']]"
    assert span.json("gen_ai.output.messages")[0]["finish_reason"] == "tool_call"


@pytest.mark.parametrize("extra", [{}, {"tool_name": "search"}])
def test_a_tools_result_without_a_call_id_is_still_a_tool_call(traces, server, client, extra):
    server.will(completion(None, calls=[("", "search", {"query": "churn"})]), completion())

    def analyst():
        client.chat.completions.create(**ASK)
        result = {"role": "tool", "content": "Churn rose.", **extra}
        client.chat.completions.create(model="small", messages=[*ASK["messages"], result])

    in_run(analyst)
    tool = traces.one("execute_tool")
    assert (tool.arguments, tool.result) == ({"query": "churn"}, "Churn rose.")
