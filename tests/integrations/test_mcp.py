import json
import socket
import threading

import pytest
import uvicorn
from langchain_core.tools import tool
from mcp import Client
from mcp.server import MCPServer

from tests.integrations.hooks import Alter, Answer, Block, Snapshot, as_agent


@pytest.fixture
def server(world):
    server = MCPServer("library", log_level="CRITICAL")

    @server.tool()
    def search(query: str) -> list[dict[str, str]]:
        return world.search(query)

    @server.tool()
    def fail() -> str:
        raise ValueError("no")

    return server


def calling(server, name, arguments=None):
    async def agent():
        async with Client(server) as client:
            return await client.call_tool(name, arguments)

    return agent


def test_a_call_over_http_is_one_tool_call_and_no_page_read(server, world, traces):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        host = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_config=None))
        thread = threading.Thread(target=host.run, args=([listener],), daemon=True)
        thread.start()
        url, snapshot = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", Snapshot()
        as_agent(calling(url, "search", {"query": "churn rate"}), snapshot)
        host.should_exit = True
        thread.join()
    assert traces.names() == ["execute_tool search"]
    assert [call.name for call in snapshot.calls] == ["search"]
    assert (list(traces.run().queries), list(traces.run().retrieved)) == (world.queries, world.results)


def test_a_result_is_replayed_from_plain_json(server, world):
    agent, snapshot = calling(server, "search", {"query": "churn"}), Snapshot()
    live = as_agent(agent, snapshot)
    snapshot.results = json.loads(json.dumps(snapshot.results))
    assert as_agent(agent, snapshot) == live
    assert world.queries == ["churn"]


def test_a_call_can_be_altered_answered_or_blocked(server, world):
    agent = calling(server, "search", {"query": "churn"})
    as_agent(agent, Alter(query="loyalty"))
    assert as_agent(agent, Answer("Nothing found")).content[0].text == "Nothing found"
    with pytest.raises(ExceptionGroup) as caught:
        as_agent(agent, Block())
    assert caught.group_contains(PermissionError)
    assert world.queries == ["loyalty"]


def test_an_error_result_is_returned_and_marks_the_span(server, traces):
    assert as_agent(calling(server, "fail")).is_error
    assert traces.only("execute_tool").failed


def test_a_langchain_tool_around_a_session_call_counts_once(server, traces):
    async def agent():
        async with Client(server) as client:

            @tool(description="Search.")
            async def search(query: str):
                return (await client.session.call_tool("search", {"query": query})).structured_content

            await search.ainvoke({"query": "churn"})
            await client.session.call_tool("fail")

    as_agent(agent)
    assert traces.names() == ["execute_tool search", "execute_tool fail"]
