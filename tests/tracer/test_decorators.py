import asyncio
import copy
import functools
import gc
import inspect
import json
import pickle
import subprocess
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import FunctionType, SimpleNamespace

import numpy
import pydantic
import pytest

import swaycheck
from swaycheck._record import guard as _guard
from swaycheck._record import steps as _steps
from tests.tracer.model_server import ASK, completion
from tests.tracer.spans import in_run, run_script


@swaycheck.retriever
def search(query, limit=3):
    """Find documents."""
    return [{"id": f"doc-{query}"}]


def plain(prompt):
    return search(prompt)[0]["id"]


async def coroutine(prompt):
    await asyncio.sleep(0)
    return plain(prompt)


def generator(prompt):
    yield "doc"
    yield plain(prompt)[3:]


async def async_generator(prompt):
    for piece in generator(prompt):
        yield piece


class Analyst:
    rating = 4

    def __call__(self, prompt):
        return plain(prompt)

    def undecorated(self, prompt):
        return plain(prompt)

    @swaycheck.agent
    async def method(self, prompt: str, *, depth: int = 1) -> str:
        return plain(prompt)

    @swaycheck.agent
    @classmethod
    def on_class(cls, prompt):
        return plain(prompt)

    @staticmethod
    @swaycheck.agent
    def static(prompt):
        return plain(prompt)

    late = swaycheck.agent(functools.cache(undecorated))


class AsyncAnalyst:
    async def __call__(self, prompt):
        return plain(prompt)


def finish(result):
    async def gather():
        return "".join([piece async for piece in result])

    if inspect.iscoroutine(result) or inspect.isasyncgen(result):
        return asyncio.run(result if inspect.iscoroutine(result) else gather())
    return "".join(result)


SHAPES = {
    "function": plain,
    "coroutine": coroutine,
    "generator": generator,
    "async generator": async_generator,
    "object": Analyst(),
    "async object": AsyncAnalyst(),
    "bound method": Analyst().undecorated,
    "partial": functools.partial(coroutine),
    "hidden coroutine": lambda prompt: coroutine(prompt),  # noqa: PLW0108
    "hidden generator": lambda prompt: generator(prompt),  # noqa: PLW0108
    "hidden async generator": lambda prompt: async_generator(prompt),  # noqa: PLW0108
    "decorated method": Analyst().method,
    "class method": Analyst.on_class,
    "static method": Analyst.static,
    "cached method": Analyst().late,
}


def test_the_public_names_are_pinned():
    assert swaycheck.__all__ == [
        "agent",
        "cite",
        "label",
        "labels",
        "mitigate",
        "model",
        "reader",
        "retriever",
        "tool",
    ]


@pytest.mark.parametrize("times", [1, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_any_callable_is_one_whole_run_however_often_it_is_decorated(traces, shape, times):
    function = SHAPES[shape]
    for _ in range(times):
        function = swaycheck.agent(function)
    assert finish(function(str(times))) == f"doc-{times}"
    root = traces.one("invoke_agent")
    assert (root.prompt, root.text, root.incomplete) == (str(times), f"doc-{times}", False)
    assert traces.one("execute_tool search").parent == root.id
    traces.assert_whole()


@pytest.mark.parametrize("shape", SHAPES)
def test_a_callable_looks_as_it_did(shape):
    function = SHAPES[shape]
    traced = swaycheck.agent(function)
    for probe in (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction):
        assert probe(traced) == probe(function)
    assert inspect.signature(traced) == inspect.signature(function)
    assert getattr(traced, "__name__", None) == getattr(function, "__name__", None)


def test_an_object_keeps_its_type_and_attributes(traces):
    traced = swaycheck.agent(Analyst())
    assert isinstance(traced, Analyst)
    assert traced.rating == 4
    copy.deepcopy(traced)("a")
    assert traces.one("invoke_agent").name == "invoke_agent Analyst"


def test_decorated_callables_pickle(tmp_path, traces):
    run_script(
        tmp_path,
        """
        import pickle, string, swaycheck
        @swaycheck.agent
        def by_syntax(prompt): return prompt
        def rebound(prompt): return prompt
        rebound = swaycheck.agent(rebound)
        class Desk:
            def __call__(self, prompt): return prompt
            @swaycheck.agent
            def rate(self, prompt): return prompt
        wrapped = map(swaycheck.agent, [string.capwords, Desk()])
        for function in (by_syntax, rebound, *wrapped, Desk().rate):
            assert pickle.loads(pickle.dumps(function))("A") == "A"
        """,
    )
    names = [root["gen_ai.agent.name"] for root in traces.roots()]
    assert names == ["by_syntax", "rebound", "capwords", "Desk", "rate"]


@pytest.mark.parametrize("function", [plain, coroutine, generator, async_generator])
def test_a_function_pickled_by_value_is_still_traced(traces, function):
    cloudpickle = pytest.importorskip("cloudpickle")
    local = FunctionType(function.__code__.replace(co_qualname="unlisted"), globals())
    assert finish(pickle.loads(cloudpickle.dumps(swaycheck.agent(local)))("a")) == "doc-a"
    assert traces.one("invoke_agent").text == "doc-a"


@pytest.mark.slow
def test_a_type_checker_sees_the_original_signature(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "sample.py").write_text(
        "from typing import assert_type\nimport swaycheck\n"
        "class Desk:\n"
        "    @swaycheck.agent\n    async def rate(self, prompt: str) -> int: return 1\n"
        "    @swaycheck.tool(name='x')\n    def ratio(self, a: float) -> float: return a\n"
        "async def use() -> None:\n"
        "    assert_type(await Desk().rate('a'), int)\n"
        "    assert_type(Desk().ratio(1), float)\n"
        "    await Desk().rate(1)\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "sample.py"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    (error,) = [line for line in output.splitlines() if ": error:" in line]
    assert error.startswith("sample.py:11:")
    assert "arg-type" in error


def test_a_method_keeps_its_annotations_and_docstring():
    assert Analyst.method.__annotations__ == {"prompt": str, "depth": int, "return": str}
    assert search.__doc__ == "Find documents."


def test_an_agent_under_another_decorator_is_still_one_run(traces):
    inner = swaycheck.agent(plain, name="desk")
    swaycheck.agent(functools.wraps(inner)(lambda prompt: inner(prompt + "!")))("a")
    assert traces.one("invoke_agent").name == "invoke_agent desk"


def test_nested_and_recursive_agents_are_sub_agents_with_their_own_labels_and_citations(traces):
    @swaycheck.agent
    def debate(depth):
        swaycheck.cite(f"doc-{depth}", ["shared"])
        if depth:
            with swaycheck.labels(round=depth, unset=None):
                debate(depth - 1)

    with swaycheck.labels(arm="negative"):
        swaycheck.agent(debate)(1)
    inner, root = traces.all()
    assert (inner.parent, inner.trace, traces.roots()) == (root.id, root.trace, [root])
    assert (inner["swaycheck.label.arm"], inner["swaycheck.label.round"]) == ("negative", "1")
    assert "swaycheck.label.round" not in root
    assert "swaycheck.label.unset" not in inner
    assert (inner["swaycheck.cited"], root["swaycheck.cited"]) == (["doc-0", "shared"], ["doc-1", "shared"])


def test_nothing_is_recorded_outside_a_run(traces, client):
    swaycheck.cite("doc-1")
    assert search("a") == [{"id": "doc-a"}]
    client.chat.completions.create(**ASK)
    assert not traces.folder.exists()


def test_tools_record_their_role_arguments_and_result(traces):
    read = swaycheck.reader(lambda doc_id, *more, **options: "text", name="read")
    in_run(lambda: (search("a", limit=1), read("d", 1, page=2)))
    found, opened = traces.all("execute_tool")
    assert (found["swaycheck.role"], found.arguments) == ("search", {"query": "a", "limit": 1})
    assert (opened["swaycheck.role"], opened.result) == ("read", "text")
    assert opened.arguments == {"doc_id": "d", "more": [1], "page": 2}


@dataclass
class AsDataclass:
    score: int


class AsModel(pydantic.BaseModel):
    score: int


class AsObject:
    def __init__(self, score):
        self.score, self._private = score, 0


@pytest.mark.parametrize("kind", [dict, AsDataclass, AsModel, AsObject])
def test_a_structured_answer_is_recorded_as_json(traces, kind):
    answer = kind(score=4)
    assert in_run(lambda: answer) is answer
    assert json.loads(traces.one("invoke_agent").text) == {"score": 4}


def test_an_exception_is_recorded_and_reaches_the_caller_as_it_was(traces):
    error = KeyError("no such ticker")

    def fail():
        raise error

    with pytest.raises(KeyError) as caught:
        in_run(swaycheck.tool(fail))
    assert caught.value is error
    assert error.__context__ is None
    assert [span.error for span in traces.all()] == ["KeyError: 'no such ticker'"] * 2


def test_a_fault_in_the_tracer_costs_one_warning(monkeypatch, caplog):
    monkeypatch.setattr(_guard, "strict", False)
    monkeypatch.setattr(_steps, "encode_line", lambda *_: 1 / 0)
    assert [in_run(plain, "a"), in_run(plain, "b")] == ["doc-a", "doc-b"]
    assert len(caplog.records) == 1


def test_cancellation_ends_the_spans_and_propagates(traces):
    nap = swaycheck.tool(asyncio.sleep)

    @swaycheck.agent
    async def analyst():
        await nap(60)

    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(analyst(), 0.01))
    assert [(span.incomplete, span.error) for span in traces.all()] == [
        (True, "CancelledError: cancelled")
    ] * 2


def test_a_generators_span_covers_its_body_but_not_its_consumer(traces, client):
    @swaycheck.agent
    def analyst():
        yield client.chat.completions.create(**ASK).choices[0].message.content

    pieces = analyst()
    assert next(pieces) == "Buy"
    search("the consumer's own")
    assert traces.all("invoke_agent") == []
    assert list(pieces) == []
    chat, root = traces.all()
    assert chat.parent == root.id


def test_a_generator_takes_send_throw_and_close(traces):
    @swaycheck.agent
    def echo():
        try:
            yield (yield "ready")
        except KeyError:
            yield "caught"

    pieces = echo()
    assert [next(pieces), pieces.send("a"), pieces.throw(KeyError())] == ["ready", "a", "caught"]
    pieces.close()
    root = traces.one("invoke_agent")
    assert (root.text, root.incomplete, root.error) == ("readyacaught", True, None)


@pytest.mark.parametrize("ending", ["closed in another task", "left to the loop", "dropped"])
def test_an_async_generator_left_early_cleans_up_once(traces, caplog, ending):
    kept, cleaned = [], []

    @swaycheck.agent
    async def analyst():
        try:
            with swaycheck.labels(round=1):
                yield "one"
                yield "two"
        finally:
            await asyncio.sleep(0)
            cleaned.append(True)

    async def consume():
        kept.append(analyst())
        assert await anext(kept[0]) == "one"
        assert _steps.current_step() is None
        if ending == "closed in another task":
            await asyncio.ensure_future(kept[0].aclose())
        elif ending == "dropped":
            kept.clear()
            await asyncio.sleep(0.05)

    asyncio.run(consume())
    assert (cleaned, caplog.records, traces.one("invoke_agent").incomplete) == ([True], [], True)


def test_a_generator_that_is_returned_and_never_started_ends_when_dropped(traces):
    in_run(generator, "a")
    gc.collect(0)
    assert traces.one("invoke_agent").incomplete


def test_a_run_that_returns_a_future_lasts_until_it_is_done(traces):
    with ThreadPoolExecutor() as pool:
        assert in_run(pool.submit, plain, "a").result() == "doc-a"
    assert traces.one("invoke_agent").text == "doc-a"
    traces.assert_whole()


def test_an_unknown_client_is_recorded_as_a_model_call(traces):
    ask = swaycheck.model(lambda prompt, temperature: "Sell", name="house")
    chat = swaycheck.model(lambda messages: completion(), name="proxy")
    in_run(lambda: (ask("Rate it.", temperature=0), chat(ASK["messages"])))
    first, second = traces.all("chat")
    assert (first.name, first.prompt, first.text) == ("chat house", "Rate it.", "Sell")
    assert first["gen_ai.request.temperature"] == 0
    assert "gen_ai.usage.input_tokens" not in first
    assert (second.prompt, second.text, second["gen_ai.usage.input_tokens"]) == ("Rate it.", "Buy", 100)
    traces.assert_whole()


def test_a_model_decorator_around_a_known_client_counts_once(traces, client):
    in_run(swaycheck.model(lambda prompt: client.chat.completions.create(**ASK)), "Rate it.")
    assert traces.one("chat")["gen_ai.response.id"] == "r1"
    traces.assert_whole()


@pytest.mark.parametrize(("wrong", "advice"), [("desk", "name='desk'"), (Analyst, "method"), (3, "callable")])
def test_a_misused_decorator_says_what_to_write(wrong, advice):
    with pytest.raises(TypeError, match=advice):
        swaycheck.agent(wrong)


def test_importing_loads_nothing_heavy_and_starts_nothing(tmp_path):
    code = """
        import sys, threading, swaycheck
        swaycheck.agent(len)("a")
        print(threading.active_count(), {"numpy", "pandas", "openai", "opentelemetry"} & set(sys.modules))
    """
    assert run_script(tmp_path, code).stdout == "1 set()\n"


@pytest.mark.parametrize("gathered", [iter, deque, lambda ids: dict.fromkeys(ids).keys(), numpy.array])
def test_any_collection_of_ids_can_be_cited(traces, gathered):
    in_run(swaycheck.cite, gathered(["doc-1", "doc-2"]))
    assert traces.one("invoke_agent")["swaycheck.cited"] == ["doc-1", "doc-2"]


def test_a_document_is_cited_by_its_id_or_address(traces):
    documents = [{"id": 7, "score": 0.9}, {"url": "https://a.test/"}, SimpleNamespace(id="doc-1", text="Up.")]
    in_run(swaycheck.cite, documents[0], documents[1:])
    assert traces.one("invoke_agent")["swaycheck.cited"] == ["7", "https://a.test/", "doc-1"]
