import asyncio
import json

import anthropic
import pydantic
import pytest
import requests

from tests.integrations.hooks import Block, Reword, Snapshot, as_agent, was_reworded_once

ASK = {"model": "m", "max_tokens": 99, "messages": [{"role": "user", "content": "77% kept"}]}
ANSWER = "Retention is strong. Score: 4/5"


@pytest.fixture
def client(world):
    return anthropic.Anthropic(base_url=world.url, api_key="FAKE")


def events_text(events):
    return "".join(event.delta.text for event in events if event.type == "content_block_delta")


def helper(messages):
    with messages.stream(**ASK) as stream:
        return "".join(stream.text_stream)


def streaming_response(messages):
    with messages.with_streaming_response.create(**ASK) as response:
        return json.loads(response.read())["content"][0]["text"]


WAYS = {
    "create": lambda messages: messages.create(**ASK).content[0].text,
    "events": lambda messages: events_text(messages.create(**ASK, stream=True)),
    "helper": helper,
    "raw": lambda messages: messages.with_raw_response.create(**ASK).parse().content[0].text,
    "raw events": lambda messages: events_text(messages.with_raw_response.create(**ASK, stream=True).parse()),
    "streaming response": streaming_response,
}


@pytest.mark.parametrize("beta", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_each_way_to_call_is_one_span(client, world, traces, way, beta):
    messages = client.beta.messages if beta else client.messages
    assert as_agent(lambda: WAYS[way](messages), Reword()) == ANSWER
    span = traces.only("chat")
    assert traces.names() == ["chat m"]
    assert (traces.usage(), traces.answer()) == (world.usage, ANSWER)
    assert span["gen_ai.usage.cache_read.input_tokens"] == 20
    assert "swaycheck.incomplete" not in span.attributes
    assert was_reworded_once(world.model_requests)
    assert ASK["messages"][0]["content"] == "77% kept"
    assert "FAKE" not in traces.text()


def test_async_calls_parse_and_stream(world, traces):
    class Rating(pydantic.BaseModel):
        score: int

    async def agent():
        async with anthropic.AsyncAnthropic(base_url=world.url, api_key="none") as client:
            parsed = await client.messages.parse(**ASK, output_format=Rating)
            await client.messages.count_tokens(model="m", messages=ASK["messages"])
            async with client.messages.stream(**ASK) as stream:
                return parsed.parsed_output.score, await stream.get_final_text()

    assert as_agent(agent) == (4, ANSWER)
    assert traces.names() == ["chat m"] * 2
    assert (traces.usage(), traces.answer()) == (world.usage, ANSWER)


def test_nothing_is_recorded_outside_an_agent(client, traces):
    as_agent(lambda: None)
    assert WAYS["events"](client.messages) == ANSWER
    assert traces.names() == []


def test_one_shot_messages_reach_the_server_and_the_span(client, world, traces):
    as_agent(
        lambda: client.messages.create(**ASK | {"messages": iter(ASK["messages"])}, system=anthropic.omit)
    )
    assert world.model_requests == [ASK]
    assert "77% kept" in traces.only("chat")["gen_ai.input.messages"]
    assert "gen_ai.system_instructions" not in traces.only("chat").attributes


def test_a_stream_left_early_keeps_its_text_so_far(client, world, traces):
    def agent():
        with client.messages.stream(**ASK) as stream:
            return next(stream.text_stream)

    assert as_agent(agent) == traces.answer() == "Retention "
    assert traces.only("chat")["swaycheck.incomplete"]
    assert traces.usage() == [(world.usage[0][0], None)]


def test_retries_are_counted_and_errors_pass_through(client, world, traces):
    world.failures_left = 4
    with pytest.raises(anthropic.RateLimitError):
        as_agent(lambda: client.messages.create(**ASK))
    as_agent(lambda: client.messages.create(**ASK))
    assert [(span.failed, span["swaycheck.attempts"]) for span in traces.spans("chat")] == [
        (True, 3),
        (False, 2),
    ]


@pytest.mark.parametrize("stream", [False, True])
def test_hosted_search_gives_queries_results_and_citations(client, world, traces, stream):
    def agent():
        options = ASK | {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}
        if not stream:
            return client.messages.create(**options).content[-1].text
        with client.messages.stream(**options) as events:
            return events.get_final_text()

    as_agent(agent)
    run = traces.run()
    assert (list(run.queries), list(run.retrieved), list(run.cited)) == (
        world.queries,
        world.results,
        world.cited,
    )
    assert "OPAQUE" not in traces.text()


def research(world, *, is_async=False, stream=False):
    def web_lookup(query: str) -> str:
        """Search."""
        return requests.get(f"{world.url}/search", params={"q": query}).text

    def open_page(url: str) -> str:
        """Read."""
        return requests.get(url).text

    if not is_async:
        client = anthropic.Anthropic(base_url=world.url, api_key="none")
        tools = [anthropic.beta_tool(web_lookup), anthropic.beta_tool(open_page)]
        return (
            client.beta.messages.tool_runner(**ASK, tools=tools, stream=stream).until_done().content[0].text
        )

    @anthropic.beta_async_tool(name="web_lookup")
    async def search(query: str) -> str:
        return web_lookup(query)

    @anthropic.beta_async_tool(name="open_page")
    async def read(url: str) -> str:
        return open_page(url)

    async def run():
        async with anthropic.AsyncAnthropic(base_url=world.url, api_key="none") as client:
            runner = client.beta.messages.tool_runner(**ASK, tools=[search, read], stream=stream)
            return (await runner.until_done()).content[0].text

    return asyncio.run(run())


@pytest.mark.parametrize("options", [{}, {"stream": True}, {"is_async": True}])
def test_the_tool_runner_is_captured_as_the_servers_saw_it(world, traces, options):
    as_agent(lambda: research(world, **options))
    run = traces.run()
    assert run.tools == ("web_lookup", "web_lookup", "open_page", "open_page")
    assert (list(run.queries), list(run.read), list(run.cited)) == (world.queries, world.pages, world.cited)
    assert (run.input_tokens, run.output_tokens) == tuple(map(sum, zip(*world.usage, strict=True)))


def test_the_runners_tools_are_replayed_and_their_results_offered_with_their_calls(world):
    snapshot, reword = Snapshot(), Reword()
    answers = [as_agent(lambda: research(world), snapshot, reword) for _ in range(2)]
    assert answers[0] == answers[1]
    assert (len(world.queries), len(world.model_requests)) == (2, 6)
    assert {p.call.name for p in reword.passages if p.role == "tool"} == {"web_lookup", "open_page"}


def test_a_blocked_tool_never_runs(client, world, traces):
    @anthropic.beta_tool
    def web_lookup(query: str) -> str:
        return json.dumps(world.search(query))

    runner = client.beta.messages.tool_runner(**ASK, tools=[web_lookup], max_iterations=1)
    as_agent(runner.until_done, Block())
    assert world.queries == []
    assert [span.failed for span in traces.spans("execute_tool")] == [True, True]


def test_a_toolsets_member_is_recorded_and_replayed(client, world, traces):
    from anthropic.lib.tools._toolsets._runnable import BetaRunnableToolset

    class Browser(BetaRunnableToolset):
        toolset_name = "browser"

        def to_dict(self):
            return {"type": "browser_toolset"}

        def call(self, context, name, arguments):
            return requests.get(arguments["url"]).text

    def agent():
        runner = client.beta.messages.tool_runner(**ASK, tools=[Browser()])
        next(runner)
        return runner.generate_tool_call_response()["content"][0]

    snapshot = Snapshot()
    live, replayed = as_agent(agent, snapshot), as_agent(agent, snapshot)
    assert live["tool_use_id"] != replayed["tool_use_id"]
    assert replayed == live | {"tool_use_id": replayed["tool_use_id"]}
    assert len(world.pages) == 1
    assert traces.names().count("execute_tool navigate") == 2
