import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from tests.frameworks.desk import ANSWER, QUERY, RATING, SEARCH, TOOLS, Rating
from tests.frameworks.server import Ask


def model(desk):
    return ChatOpenAI(model="m", base_url=f"{desk.url}/v1")


def resumed(graph, decision):
    def agent(prompt):
        thread = {"configurable": {"thread_id": "1"}}
        graph.invoke({"messages": [("user", prompt)]}, thread)
        return graph.invoke(Command(resume=decision), thread)

    return agent


def test_agent(desk):
    graph = create_agent(model(desk), list(TOOLS.values()))
    desk.check(lambda prompt: graph.invoke({"messages": [("user", prompt)]}))


@pytest.mark.parametrize(
    ("decision", "queries"),
    [
        ({"type": "approve"}, (QUERY,)),
        ({"type": "edit", "edited_action": {"name": "search_notes", "args": {"query": "debt"}}}, ("debt",)),
        ({"type": "edit", "edited_action": {"name": "read_note", "args": {"doc_id": "note-9"}}}, ()),
        ({"type": "reject", "message": "Too dear."}, ()),
    ],
)
def test_reviewed(desk, decision, queries):
    review = HumanInTheLoopMiddleware({"search_notes": True})
    graph = create_agent(model(desk), list(TOOLS.values()), checkpointer=InMemorySaver(), middleware=[review])
    run = desk.run(resumed(graph, {"decisions": [decision]}), SEARCH, ANSWER)
    assert (run.status, run.queries, run.unseen) == ("ok", queries, ())


def test_tool_that_waits(desk):
    def search_notes(query: str) -> str:
        """Search the notes."""
        interrupt("Go on?")
        return TOOLS["search_notes"](query)

    graph = create_agent(model(desk), [search_notes], checkpointer=InMemorySaver())
    assert desk.run(resumed(graph, "yes"), SEARCH, ANSWER).queries == (QUERY,)


def test_output_schemas(desk):
    def agent(prompt):
        rate = model(desk).with_structured_output(Rating, method="function_calling")
        return f"Rating: {rate.invoke(f'Review this: {rate.invoke(prompt)}').recommendation}"

    run = desk.run(agent, Ask("Rating", RATING), Ask("Rating", RATING))
    assert (run.tools, run.unseen, run.recommendation) == ((), (), "buy")
