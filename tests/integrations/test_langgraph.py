import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

import swaycheck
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
