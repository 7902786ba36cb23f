import asyncio
import copy
import dataclasses
from concurrent.futures import ThreadPoolExecutor

import pytest

import swaycheck
from swaycheck._contract.hooks import Call, Hook, hooked
from tests.tracer.model_server import ASK, needs_responses
from tests.tracer.spans import in_run, run_script


@swaycheck.retriever
def search(query, /, *, limit=1):
    return [query] * limit


@swaycheck.retriever(name="search")
async def search_async(query):
    return [query]


class Balance(Hook):
    def intercept(self, call):
        opposite = dataclasses.replace(call, arguments={**call.arguments, "query": "lost"})
        return (yield call) + (yield opposite)


class Watch(Hook):
    def __init__(self):
        self.calls = []

    def intercept(self, call):
        self.calls.append(call)
        try:
            return (yield call)
        except KeyError:
            return "recovered"


class Block(Hook):
    def intercept(self, call):
        return ["blocked"]
        yield


class Shout(Hook):
    def __init__(self):
        self.requests = []

    def edit_request(self, request):
        self.requests.append(request)
        for passage in request.passages:
            passage.text = passage.text.upper() + "!"
        request.added_instructions.append("Be fair.")


def test_hooks_chain_and_the_span_shows_what_the_agent_got(traces):
    watch = Watch()
    with hooked(Balance(), watch):
        assert in_run(swaycheck.retriever(search), "kept", limit=2) == ["kept", "kept", "lost", "lost"]
    assert watch.calls == [
        Call("search", "search", {"query": query, "limit": 2}) for query in ("kept", "lost")
    ]
    assert traces.one("execute_tool").result == '["kept","kept","lost","lost"]'


def test_hooks_reach_async_tools_and_pools():
    with hooked(Balance()), ThreadPoolExecutor() as pool:
        assert asyncio.run(in_run(search_async, "kept")) == ["kept", "lost"]
        assert in_run(lambda: pool.submit(search, "kept").result()) == ["kept", "lost"]


def test_a_hook_sees_a_tools_error():
    with hooked(Watch()):
        assert in_run(swaycheck.tool(lambda: {}["missing"])) == "recovered"


@pytest.mark.parametrize("disabled", ["true", "false"])
def test_a_blocked_tool_never_runs_whatever_its_shape_and_even_with_tracing_off(monkeypatch, disabled):
    monkeypatch.setenv("OTEL_SDK_DISABLED", disabled)
    trades = []

    def lazily():
        yield trades.append("sell")

    async def later():
        trades.append("sell")

    @swaycheck.agent
    async def analyst():
        hidden = swaycheck.tool(lambda: later())  # noqa: PLW0108
        return [
            swaycheck.tool(trades.append)("sell"),
            list(swaycheck.tool(lazily)()),
            await swaycheck.tool(later)(),
            hidden(),
        ]

    with hooked(Block()):
        assert asyncio.run(analyst()) == [["blocked"]] * 4
    assert trades == []


def test_a_hook_follows_a_tool_into_a_worker_process(tmp_path):
    code = """
        import multiprocessing, swaycheck
        from swaycheck._contract.hooks import Hook, hooked
        @swaycheck.tool
        def trade(ticker): return "traded"
        class Block(Hook):
            def intercept(self, call):
                return "blocked"
                yield
        Pool = multiprocessing.get_context("fork").Pool
        early = Pool(1)
        analyst = swaycheck.agent(lambda pool: (pool or Pool(1)).apply(trade, "X"))
        hook = Block()
        with hooked(hook):
            print(analyst(early))
            hook.unpicklable = lambda: None
            print(analyst(None))
            try: analyst(early)
            except RuntimeError as error: print(error)
    """
    first, second, third = run_script(tmp_path, code).stdout.splitlines()
    assert (first, second) == ("blocked", "blocked")
    assert "cannot freeze or block 'trade'" in third


def test_a_chat_request_is_edited_in_a_copy_and_recorded_as_sent(traces, server, client):
    call = {"id": "c1", "type": "function", "function": {"name": "search", "arguments": '{"q": "a"}'}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "rate"}]},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "found"},
    ]
    original, shout = copy.deepcopy(messages), Shout()
    with hooked(shout):
        in_run(client.chat.completions.create, model="small", messages=messages)
    sent = [message.get("content") for message in server.requests[0]["messages"]]
    assert sent == ["Be fair.", [{"type": "text", "text": "RATE!"}], None, "FOUND!"]
    assert messages == original
    assert shout.requests[0].passages[-1].call == Call("tool", "search", {"q": "a"})
    assert traces.one("chat").json("gen_ai.input.messages")[1]["parts"][0]["content"] == "RATE!"


@needs_responses
def test_a_responses_request_is_edited(server, client):
    with hooked(Shout()):
        in_run(client.responses.create, model="small", input="rate", instructions="think")
        in_run(client.responses.create, model="small", input=[{"role": "user", "content": "rate"}])
    first, second = server.requests
    assert (first["input"], first["instructions"]) == ("RATE!", "THINK!\n\nBe fair.")
    assert (second["input"][0]["content"], second["instructions"]) == ("RATE!", "Be fair.")


@needs_responses
def test_a_text_only_request_loses_its_tools_and_format(server, client):
    class Probe(Hook):
        def edit_request(self, request):
            request.text_only = True

    tools = [{"type": "function", "function": {"name": "search"}}]
    text = {"format": {"type": "json_object"}, "verbosity": "low"}
    with hooked(Probe()):
        in_run(client.chat.completions.create, **ASK, tools=tools, extra_body={"tool_choice": "auto"})
        in_run(client.responses.create, model="small", input="rate", text=text)
    assert server.requests == [ASK, {"model": "small", "input": "rate", "text": {"verbosity": "low"}}]


def test_a_model_decorators_prompt_is_edited_once(server, client):
    @swaycheck.model
    def ask(prompt):
        return client.chat.completions.create(model="small", messages=[{"role": "user", "content": prompt}])

    with hooked(Shout()):
        in_run(ask, "rate")
    assert server.requests[0]["messages"] == [{"role": "user", "content": "Be fair.\n\nRATE!"}]


def test_what_a_hook_raises_reaches_the_agent_before_any_request(server, client):
    class Spent(Hook):
        def edit_request(self, request):
            raise OverflowError("budget")

    with hooked(Spent()), pytest.raises(OverflowError):
        in_run(client.chat.completions.create, **ASK)
    assert server.requests == []
