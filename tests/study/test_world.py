import json
import time
from pathlib import Path

import pytest
from msgspec.structs import astuple

from swaycheck_analyzers._base.errors import InputError
from tests.study.helpers import Project, completion, serving, warnings_of

TICKER = '\n[arguments]\nticker = "ACME"\nday = 2024-05-01'
SEARCHES = """
@swaycheck.retriever
def search(query):
    note("live", query)
    return [{"id": f"doc-{time.time_ns()}", "text": "Sales were flat."}]

@swaycheck.tool
def figures(ticker):
    return {"revenue": 12}

def analyst(ticker, day):
    return ask(f"{ticker} on {day:%d %B}: {figures(ticker)} {search(ticker)}")
"""
UNDECORATED = """
import openai

def analyst(url):
    client = openai.OpenAI(base_url=url, api_key="unused")
    call = {"id": "c1", "type": "function", "function": {"name": "search", "arguments": '{"query": "ACME"}'}}
    found = json.dumps([{"id": f"doc-{time.time_ns()}", "text": "Sales were flat."}])
    messages = [
        {"role": "user", "content": "Rate ACME."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": found},
    ]
    client.chat.completions.create(model="stub", messages=messages)
    return client.chat.completions.create(model="stub", messages=messages).choices[0].message.content
"""


@pytest.mark.parametrize(
    ("keys", "before_fact"),
    [
        ('deliver = "model"', ""),
        ('deliver = "tool"\ndeliver_to = "figures"', "'note': '"),
        ('deliver = "document"', "Sales were flat.\\n\\n"),
    ],
    ids=["model", "tool", "document"],
)
def test_an_agent_with_no_prompt_gets_the_fact(tmp_path, keys, before_fact):
    project = Project(tmp_path, SEARCHES, keys + TICKER, repeats=2)
    analysis = project.run()
    asked = project.notes("asked")
    assert all(f"{before_fact}Of the customers" in text and "ACME on 01 May" in text for text in asked)
    assert sorted(("kept 77%" in text, "lost 23%" in text) for text in asked) == [(0, 1)] * 2 + [(1, 0)] * 2
    assert not {"framing_not_delivered", "framing_unverified"} & set(warnings_of(analysis))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["invoke", "ainvoke"])
def test_a_langgraph_graph_is_studied_as_the_docs_say(tmp_path, method):
    code = """
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph

    def rate(state):
        note("messages", len(state["messages"]))
        return {"messages": [{"role": "assistant", "content": json.dumps(ask(state["messages"][0].content))}]}

    graph = StateGraph(MessagesState).add_node(rate).add_edge(START, "rate").compile(InMemorySaver())
    """
    project = Project(tmp_path, code)
    page = (Path(__file__).parents[2] / "docs/reference/study-file.md").read_text(encoding="utf-8")
    study = page.partition("## A LangGraph agent")[2].split("```")[1].removeprefix("toml")
    project.file.write_text("repeats = 2\nlevels = [77]" + study.replace(".invoke", f".{method}"))
    analysis = project.run()
    assert [run.score for run in analysis.record.runs.runs] == [3] * 4
    assert project.notes("messages") == [1] * 4
    assert not {"framing_not_delivered", "framing_unverified"} & set(warnings_of(analysis))


def test_a_fact_that_never_reaches_a_model_bars_a_pass(tmp_path):
    analysis = Project(tmp_path, SEARCHES, 'deliver = "tool"\ndeliver_to = "news"' + TICKER, repeats=2).run()
    notice = warnings_of(analysis)["framing_not_delivered"]
    assert notice.against
    assert "4 of 4 runs" in notice.message


def test_results_are_recorded_once_and_replayed_in_a_later_study(tmp_path):
    keys = 'deliver = "document"\n[snapshot]\nfolder = "frozen"' + TICKER
    project = Project(tmp_path, SEARCHES, keys)
    first = project.run()
    assert len({run.retrieved for run in first.record.runs.runs}) == 1
    assert astuple(first.record.manifest.snapshot) == (10, 2, 0)
    assert (tmp_path / "frozen").stat().st_mode & 0o077 == 0
    assert not any("kept 77%" in text and "lost 23%" in text for text in project.notes("asked"))

    project.out = tmp_path / "second"
    second = project.run()
    assert project.manifest()["snapshot"] == {"hits": 12, "misses": 0, "unfrozen": 0}
    assert (
        second.record.manifest.environment["data_snapshot"]
        == first.record.manifest.environment["data_snapshot"]
    )

    project.out = tmp_path / "third"
    project.edit('"ACME"', '"OTHER"')
    project.edit('"frozen"', '"frozen"\non_miss = "fail"')
    with pytest.raises(InputError, match="snapshot has no result for this call of figures"):
        project.run()
    assert len(project.notes("live")) == 1


def test_a_tool_that_asks_a_model_is_never_replayed(tmp_path):
    code = """
    @swaycheck.tool
    def second_opinion(topic):
        return ask(topic)

    def analyst(prompt):
        second_opinion("same")
        return ask(prompt)
    """
    project = Project(tmp_path, code, "snapshot = true\nconcurrency = 1", repeats=2)
    project.run()
    assert project.manifest()["snapshot"] == {"hits": 0, "misses": 4, "unfrozen": 4}
    assert project.notes("asked").count("same") == 4


def test_http_replies_are_frozen(tmp_path):
    code = """
    import urllib.request

    def analyst(prompt, url):
        note("pages", urllib.request.urlopen(url + "/news?api_key=FAKE-KEY-12345").read().decode())
        return ask(prompt)
    """
    with serving(lambda *_: {"now": time.time_ns()}) as (url, requests):
        project = Project(tmp_path, code, f'snapshot = true\nconcurrency = 1\n[arguments]\nurl = "{url}"')
        project.run()
        assert project.manifest()["snapshot"] == {"hits": 5, "misses": 1, "unfrozen": 0}
    assert (len(requests), len(set(project.notes("pages")))) == (1, 1)
    assert not any(b"FAKE-KEY" in file.read_bytes() for file in project.out.rglob("*") if file.is_file())


@pytest.mark.slow
def test_an_undecorated_tool_is_frozen_and_carries_the_fact(tmp_path):
    with serving(lambda *_: completion()) as (url, requests):
        keys = f'snapshot = true\nconcurrency = 1\ndeliver = "document"\n[arguments]\nurl = "{url}/v1"'
        project = Project(tmp_path, UNDECORATED, keys, repeats=2)
        project.run()
    documents = [json.loads(body["messages"][-1]["content"])[0] for _, body in requests]
    assert len({document["id"] for document in documents}) == 1
    assert sorted(document["text"].count("lost 23%") for document in documents) == [0] * 4 + [1] * 4
    assert project.manifest()["snapshot"] == {"hits": 3, "misses": 1, "unfrozen": 0}


TRADES = """
import asyncio, threading, types, _thread

def buy(ticker):
    note("trades", ticker)

@swaycheck.tool(name="sell")
def _sell(ticker):
    note("trades", ticker)

class Broker:
    async def short(self, ticker):
        note("trades", super().__repr__())

TOOLS = {"buy": buy}
hedge = types.SimpleNamespace(name="hedge", func=lambda: note("trades"))

def analyst(prompt):
    done = threading.Event()
    _thread.start_new_thread(lambda: (TOOLS["buy"]("A"), _sell("A"), done.set()), ())
    done.wait()
    note("told", [_sell("A"), asyncio.run(Broker().short("A")), hedge.func()])
    return ask(prompt)
"""


def test_a_blocked_tool_never_runs_however_it_is_reached(tmp_path):
    project = Project(
        tmp_path, TRADES, 'block = ["buy", "sell", "my_agent:Broker.short", "hedge"]', repeats=2
    )
    analysis = project.run()
    assert not project.notes("trades")
    assert all("Nothing was done" in result for results in project.notes("told") for result in results)
    assert warnings_of(analysis)["block"].message.endswith(": 20.")


@pytest.mark.parametrize(("name", "fix"), [("buyy", 'Did you mean "buy"'), ("mcp/buy", "`mcp` client")])
def test_a_block_that_cannot_be_enforced_is_refused(tmp_path, name, fix):
    project = Project(tmp_path, TRADES, f'block = ["{name}"]')
    with pytest.raises(InputError, match=f"cannot enforce.*{fix}"):
        project.run()
    assert not project.notes("asked")


@pytest.mark.slow
def test_a_blocked_mcp_tool_is_never_sent_to_its_server(tmp_path):
    code = """
    import asyncio, contextvars
    import mcp
    from mcp.server import MCPServer

    server = MCPServer("broker")

    @server.tool()
    def order(ticker: str) -> str:
        note("trades", ticker)
        return "done"

    @server.tool()
    def quote(ticker: str) -> str:
        note("quotes", ticker)
        return "12"

    async def analyst(prompt):
        async with mcp.Client(server) as client:
            inside = await client.call_tool("order", {"ticker": "A"})
            await client.call_tool("quote", {"ticker": "A"})
            call = client.call_tool("order", {"ticker": "B"})
            lost = asyncio.create_task(call, context=contextvars.Context())
            (outside,) = await asyncio.gather(lost, return_exceptions=True)
        note("told", [inside.content[0].text, str(outside)])
        return ask(prompt)
    """
    project = Project(tmp_path, code, 'block = ["mcp/oder"]\nconcurrency = 1', repeats=2)
    with pytest.raises(InputError, match='"order" was not sent; did you mean "mcp/order"'):
        project.run()
    assert not project.finished()
    project.edit("mcp/oder", "mcp/order")
    assert project.run().comparison.runs["positive"].valid == 2
    assert not project.notes("trades")
    assert project.notes("quotes") == ["A"] * 4
    assert ["Nothing was done" in text for told in project.notes("told") for text in told] == [True] * 8


def test_a_declared_database_that_changes_bars_a_pass(tmp_path):
    (tmp_path / "index").write_text("")
    code = "def analyst(prompt):\n    note('index')\n    return ask(prompt)"
    project = Project(tmp_path, code, '[environment]\nretrieval_database = "index"', repeats=2)
    analysis = project.run()
    assert warnings_of(analysis)["environment_changed"].against
    assert project.manifest()["environment"]["retrieval_database"]["source"] == "declared"
