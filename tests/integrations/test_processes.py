"""What only a fresh interpreter can show: the order of imports, and a host's global provider."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

LIBRARIES = """
import asyncio
from urllib.request import urlopen
from requests import get
import aiohttp, anthropic, httpx, httpx2
from langchain_core.language_models import FakeListChatModel
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from litellm import completion
from mcp import Client
from mcp.server import MCPServer

claude = anthropic.Anthropic(base_url=url, api_key="none").messages.with_raw_response
echo = tool("echo", description="Echo.")(lambda text: text)
server = MCPServer("tools")
server.tool("remote")(lambda: "done")
builder = StateGraph(MessagesState).add_node("think", lambda state: {}).add_edge(START, "think")
graph = builder.compile()
"""
TRACER = """
import swaycheck, swaycheck._record.guard
swaycheck._record.guard.strict = True

@swaycheck.agent
async def agent():
    hello = [{"role": "user", "content": "Hello"}]
    for fetch in (urlopen, get, httpx.get, httpx2.get):
        fetch(url + "/page/a").close()
    async with aiohttp.ClientSession() as session, session.get(url + "/page/a"):
        pass
    claude.create(model="claude", max_tokens=9, messages=hello)
    completion("openai/lite", hello, mock_response="Hi")
    FakeListChatModel(responses=["Hi"]).invoke("Hello")
    echo.invoke("Hello")
    graph.invoke({"messages": []})
    async with Client(server) as client:
        await client.call_tool("remote")
"""


def run(world, *parts):
    script = "\n".join([f"url = {world.url!r}", *parts])
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("order", [(LIBRARIES, TRACER), (TRACER, LIBRARIES)], ids=["before", "after"])
def test_libraries_are_traced_whenever_they_were_imported(world, traces, order):
    run(world, *order, "asyncio.run(agent())")
    assert traces.names() == [
        *["execute_tool http_read"] * 5,
        "chat claude",
        "chat lite",
        "chat FakeListChatModel",
        "execute_tool echo",
        "invoke_workflow think",
        "execute_tool remote",
    ]


BESIDE_ANTHROPICS_OWN_SPANS = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from tests.integrations.test_anthropic import research
from types import SimpleNamespace
import swaycheck

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))
trace.set_tracer_provider(provider)
swaycheck.agent(lambda: research(SimpleNamespace(url=url), stream=True))()
"""


def test_a_call_that_anthropic_also_traces_counts_once_in_our_files_and_in_the_hosts(
    world, traces, tmp_path, monkeypatch, request
):
    from swaycheck_analyzers._read.runs.load import load_runs

    monkeypatch.chdir(request.config.rootpath)
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "span_only")
    hosts_file = tmp_path / "host.txt"
    hosts_file.write_text(run(world, BESIDE_ANTHROPICS_OWN_SPANS))
    assert hosts_file.read_text().count('"name": "anthropic.messages.create"') == 3
    for found in (traces.run(), *load_runs(str(hosts_file)).runs):
        assert (found.status, found.model_calls) == ("ok", 3)
        assert found.tools == ("web_lookup", "web_lookup", "open_page", "open_page")
        assert (list(found.queries), list(found.read)) == (world.queries, world.pages)
        assert (found.input_tokens, found.output_tokens) == tuple(map(sum, zip(*world.usage, strict=True)))
