from typing import TypedDict

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

import swaycheck
from swaycheck_analyzers._read.runs.load import load_runs
from tests.integrations import research_graph
from tests.integrations.hooks import Snapshot, as_agent

QUESTION = {"messages": [("user", "77% kept")]}


async def ainvoke(graph):
    return (await graph.ainvoke(QUESTION))["messages"][-1].text


async def astream(graph):
    chunks = [chunk async for chunk, _ in graph.astream(QUESTION, stream_mode="messages")]
    return "".join(chunk.text for chunk in chunks if chunk.type != "tool")


WAYS = {
    "invoke": lambda graph: graph.invoke(QUESTION)["messages"][-1].text,
    "whole state": lambda graph: graph.invoke(QUESTION),
    "ainvoke": ainvoke,
    "astream": astream,
}


@pytest.mark.parametrize("way", WAYS)
def test_one_decorator_captures_what_the_servers_logged(world, traces, way):
    as_agent(lambda: WAYS[way](research_graph.build(world.url)))
    run = traces.run()
    assert run.status == "ok"
    assert run.tools == ("web_lookup", "web_lookup", "open_page", "open_page")
    assert sorted(run.queries) == sorted(world.queries) == ["churn rate", "loyal customers"]
    assert sorted(run.retrieved) == sorted(world.results)
    assert sorted(run.read) == sorted(world.pages)
    assert list(run.cited) == world.cited
    assert run.model_calls == len(world.usage) == 3
    assert (run.input_tokens, run.output_tokens) == tuple(map(sum, zip(*world.usage, strict=True)))
    assert run.score == 4
    assert "FAKE" not in traces.text()


def test_steps_hang_under_their_named_nodes(world, traces):
    swaycheck.agent(research_graph.build(world.url).invoke)(QUESTION)
    names = {span.id: span.name for span in traces.spans()}
    assert {(names[span.parent], span.name) for span in traces.spans() if span.parent} == {
        ("invoke_agent invoke", "invoke_workflow model"),
        ("invoke_agent invoke", "invoke_workflow tools"),
        ("invoke_workflow model", "chat m"),
        ("invoke_workflow tools", "execute_tool web_lookup"),
        ("invoke_workflow tools", "execute_tool open_page"),
        ("execute_tool web_lookup", "retrieval http_search"),
        ("execute_tool open_page", "execute_tool http_read"),
    }


def test_a_replayed_graph_calls_the_model_again_but_not_the_web(world):
    graph, snapshot = research_graph.build(world.url), Snapshot()
    answers = [as_agent(lambda: WAYS["invoke"](graph), snapshot) for _ in range(2)]
    assert answers[0] == answers[1]
    assert (len(world.queries), len(world.pages), len(world.model_requests)) == (2, 2, 6)


def test_an_interrupt_is_no_failure(traces):
    builder = StateGraph(MessagesState).add_node("approve", lambda state: interrupt("Sure?"))
    graph = builder.add_edge(START, "approve").compile(InMemorySaver())
    assert "__interrupt__" in as_agent(lambda: graph.invoke(QUESTION, {"configurable": {"thread_id": "1"}}))
    assert [(span.name, span.failed) for span in traces.spans("invoke_workflow")] == [
        ("invoke_workflow approve", False)
    ]


class Reviewed(TypedDict, total=False):
    memo: dict
    review: dict


def reviewed_graph():
    def review(_):
        for reply in ("Looks fine.", '{"score": 5}'):
            GenericFakeChatModel(messages=iter([reply])).invoke("Review it.")
        return {"review": {"score": 5}}

    nodes = [
        ("draft", lambda _: {"memo": {"rating": 1}}),
        ("revise", lambda _: {"memo": {"rating": 2}}),
        ("review", review),
        ("log", lambda _: None),
    ]
    return StateGraph(Reviewed).add_sequence(nodes).add_edge(START, "draft").compile()


@pytest.mark.parametrize("mode", ["updates", "values"])
def test_a_critics_score_is_not_taken_for_a_streamed_graphs_answer(mode, tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path / "runs"))
    graph = reviewed_graph()
    assert list(swaycheck.agent(graph.stream)({}, stream_mode=mode)) == list(
        graph.stream({}, stream_mode=mode)
    )
    loaded = load_runs(tmp_path / "runs")
    assert [(run.answer_state, run.score) for run in loaded.runs] == [("ambiguous", None)]
    assert any("They have 'memo.rating', 'review.score'" in notice.message for notice in loaded.notices)
    assert load_runs(tmp_path / "runs", fields={"score": "memo.rating"}).runs[0].score == 2


def test_taking_the_last_of_several_replies_for_a_streams_answer_is_stated(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path / "runs"))
    list(swaycheck.agent(reviewed_graph().stream)({}, stream_mode="tasks"))
    loaded = load_runs(tmp_path / "runs")
    assert loaded.runs[0].score == 5
    assert "the last of its model replies" in loaded.assumptions[0]
