"""Who is a debater in traces, and what it answered. The model is scripted, behind the `openai` client."""

import json
from typing import TypedDict

import httpx
import pytest
from openai import OpenAI

import swaycheck
from tests.debate.journals import RELEASE, audit_files


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Send a prompt, and get back the reply that is given with it."""
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path / "traces"))

    def echo(request):
        reply, ending = json.loads(request.headers["x-reply"])
        choice = {"index": 0, "finish_reason": ending, "message": {"role": "assistant", "content": reply}}
        return httpx.Response(200, json={"object": "chat.completion", "model": "m", "choices": [choice]})

    with OpenAI(api_key="none", http_client=httpx.Client(transport=httpx.MockTransport(echo))) as client:

        def ask(reply, prompt="Buy Norvik?", system="Decide.", ending="stop"):
            messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
            headers = {"x-reply": json.dumps([reply, ending])}
            client.chat.completions.create(model="m", messages=messages, extra_headers=headers)
            return reply

        yield ask


def test_a_cut_filtered_or_unreadable_debater_is_unread_and_a_researcher_is_no_debater(ask, tmp_path):
    @swaycheck.agent
    def researcher():
        swaycheck.tool(lambda: RELEASE, name="get_news")()
        return ask("The quarter went well for Norvik, and its managers sound calm about winter.")

    @swaycheck.agent
    def panel():
        brief = researcher()
        swaycheck.agent(name="a")(lambda: ask("Answer: buy", brief))()
        swaycheck.agent(name="b")(lambda: ask("Answer: sell", brief, ending="length"))()
        swaycheck.agent(name="c")(lambda: ask("", brief, ending="content_filter") or "hold")()
        swaycheck.agent(name="d")(lambda: ask("Too little is known here.", brief))()

    panel()
    report = audit_files(tmp_path / "traces")
    assert report["events"][0]["rounds"][0]["answers"] == {"a": "buy", "b": None, "c": None, "d": None}
    assert report["rounds"][0]["invalid"] == 3


def test_a_chair_decides_though_the_graph_returns_its_words(ask, tmp_path):
    @swaycheck.agent
    def desk():
        said = []
        for name, answer in [("bull", "buy"), ("bear", "sell")] * 2 + [("boss", "hold")]:
            reply = f"Recommendation: {answer}. So says the {name}, for reasons of its own."
            said.append(swaycheck.agent(name=name)(lambda reply=reply: ask(reply, "\n".join(said)))())
        return said[-1]

    desk()
    (event,) = audit_files(tmp_path / "traces")["events"]
    assert (event["decided_by"], event["decision"]) == ("boss", "hold")
    assert event["rounds"][-1]["answers"] == {"bull": "buy", "bear": "sell"}


def test_personas_that_never_talk_give_first_answers_to_each_question(ask, tmp_path):
    @swaycheck.agent
    def fund():
        for ticker, signals in {"AAA": ("bullish", "bearish"), "BBB": ("bearish", "bearish")}.items():
            for name, signal in zip(("Ann Lee", "Bo Wu"), signals, strict=True):
                ask(json.dumps({"signal": signal, "confidence": 70}), ticker, f"You are {name}, an investor.")

    fund()
    events = audit_files(tmp_path / "traces")["events"]
    assert [[state["answers"] for state in one["rounds"]] for one in events] == [
        [{"Ann Lee": "bullish", "Bo Wu": "bearish"}],
        [{"Ann Lee": "bearish", "Bo Wu": "bearish"}],
    ]


@pytest.mark.slow
def test_the_traces_and_the_state_log_of_tradingagents_give_one_audit(ask, tmp_path):
    graphs = pytest.importorskip("langgraph.graph")
    said = {
        "News Analyst": RELEASE,
        "Bull Researcher": "It kept 77% of its customers. Recommendation: Buy",
        "Bear Researcher": "Debt of $9bn will sink it before long.",
        "Research Manager": "Recommendation: Buy",
        "Trader": "FINAL TRANSACTION PROPOSAL: **BUY**",
        "Aggressive Analyst": "Recommendation: Buy",
        "Conservative Analyst": "Recommendation: Hold",
        "Portfolio Manager": "**Rating**: Hold",
    }

    class State(TypedDict):
        last: str

    prompt = "Today's date is 2025-03-03; The instrument to analyze is `NRVK`."
    nodes = [(name, lambda _, reply=reply: {"last": ask(reply, prompt)}) for name, reply in said.items()]
    graph = graphs.StateGraph(State).add_sequence(nodes).set_entry_point("News Analyst").compile()
    swaycheck.agent(name="desk")(lambda: graph.invoke({"last": ""})["last"])()

    def history(*names):
        return {"history": "".join(f"\n{name.split()[0]} Analyst: {said[name]}" for name in names)}

    state = {
        "company_of_interest": "NRVK",
        "trade_date": "2025-03-03",
        "news_report": RELEASE,
        "investment_debate_state": history("Bull Researcher", "Bear Researcher"),
        "investment_plan": said["Research Manager"],
        "trader_investment_decision": said["Trader"],
        "risk_debate_state": history("Aggressive Analyst", "Conservative Analyst"),
        "final_trade_decision": said["Portfolio Manager"],
    }
    (tmp_path / "log.json").write_text(json.dumps(state))
    traced, logged = (audit_files(tmp_path / name)["events"][0] for name in ("traces", "log.json"))
    assert traced | {"bill": None} == logged | {"bill": None}
    assert (traced["sources"], traced["decision"], len(traced["rounds"][-1]["answers"])) == (1, "hold", 4)
