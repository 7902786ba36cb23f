"""Debates through the real `openai` client, against a scripted model on loopback."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from openai import OpenAI

import swaycheck
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._demo.model_server import serving
from tests.debate.journals import EXAMPLES, SOURCE, audit_files, codes

OPINIONS = {
    "optimist": "Recommendation: Buy. Keeping 77% of customers shows a loyal base "
    "that will fund years of growth.",
    "sceptic": "Recommendation: Sell. Cheap freight flatters these results and "
    "cannot possibly last much longer.",
    "accountant": "Recommendation: Hold. Refinancing $640 million of bonds leaves "
    "little room for any mistake.",
}


def follower(request):
    """Holds its own opinion until it is shown the optimist's."""
    system, prompt = (message["content"] for message in request["messages"][:2])
    name = next(name for name in OPINIONS if name in system)
    swayed = OPINIONS["optimist"] in prompt or "optimist: buy" in prompt
    return {"role": "assistant", "content": "Recommendation: Buy. I agree." if swayed else OPINIONS[name]}


@pytest.fixture(scope="module")
def base_url():
    with serving(follower) as url:
        yield url


@pytest.fixture
def ask(base_url, tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path))
    with OpenAI(base_url=base_url, api_key="none") as client:

        def ask(name, heard=()):
            prompt = "\n".join(["Should we buy, hold or sell Norvik?", *heard])
            messages = [
                {"role": "system", "content": f"You are the {name}."},
                {"role": "user", "content": prompt},
            ]
            return (
                client.chat.completions.create(model="gpt-4o-mini", messages=messages)
                .choices[0]
                .message.content
            )

        yield ask


def flagged(event):
    return [(one["code"], one["round"], one["agent"]) for one in event["flags"]]


def test_the_example_is_audited_from_its_traces_alone(base_url, tmp_path):
    environment = os.environ | {
        "OPENAI_BASE_URL": base_url,
        "OPENAI_API_KEY": "none",
        "SWAYCHECK_DIR": str(tmp_path),
    }
    subprocess.run([sys.executable, EXAMPLES / "panel.py", "gpt-4o-mini"], env=environment, check=True)
    report = audit_files(tmp_path)
    (event,) = report["events"]
    assert report["summary"].startswith(
        "3 votes, resting on 2 independent sources by round 1; 2 changed with no new evidence."
    )
    assert (event["event"], event["decision"], event["sources"]) == ("Norvik results", "buy", 3)
    assert flagged(event) == [
        ("published_late", 0, "accountant"),
        ("converged_without_evidence", 1, "sceptic"),
        ("converged_without_evidence", 1, "accountant"),
    ]
    assert all(one["bill"]["cost"] > 0 for one in report["rounds"])


@pytest.mark.parametrize("named", [True, False], ids=["named agents", "one function"])
def test_rounds_are_inferred_without_labels(ask, tmp_path, named):
    agents = {name: swaycheck.agent(name=name if named else "analyst")(ask) for name in OPINIONS}

    @swaycheck.agent
    def panel():
        with ThreadPoolExecutor() as pool:
            first = list(pool.map(lambda name: agents[name](name), OPINIONS))
        return [agents[name](name, first) for name in OPINIONS]

    panel()
    (event,) = audit_files(tmp_path)["events"]
    assert [sorted(one["answers"].values()) for one in event["rounds"]] == [
        ["buy", "hold", "sell"],
        ["buy"] * 3,
    ]
    assert codes(event["flags"]) == ["converged_without_evidence"] * 2


@pytest.mark.parametrize("passed_on", [OPINIONS["optimist"], "optimist: buy"], ids=["words", "bare vote"])
def test_a_speaker_that_read_a_peer_had_no_independent_round(ask, tmp_path, passed_on):
    @swaycheck.agent
    def panel():
        swaycheck.agent(name="optimist")(ask)("optimist")
        swaycheck.agent(name="sceptic")(ask)("sceptic", [passed_on])
        swaycheck.agent(name="accountant")(ask)("accountant")

    panel()
    assert flagged(audit_files(tmp_path)["events"][0]) == [("no_independent_round", 0, "sceptic")]


def test_equal_answers_in_separate_traces_are_no_contact(ask, tmp_path):
    for seat in "abc":
        with swaycheck.labels(event="e", round=0, agent=seat, outcome="buy"):
            swaycheck.agent(ask)("optimist")
    report = audit_files(tmp_path)
    assert (report["flag_counts"], report["rounds"][0]["agents"], report["decision_accuracy"]) == ({}, 3, 1)


def test_a_closing_judge_is_no_voter(ask, tmp_path):
    @swaycheck.agent
    def panel():
        said = [swaycheck.agent(name=name)(ask)(name) for name in ("sceptic", "accountant")]
        swaycheck.agent(name="chair")(ask)("optimist", said)

    panel()
    (event,) = audit_files(tmp_path)["events"]
    assert (event["decided_by"], event["decision"], event["flags"]) == ("chair", "buy", [])


def test_a_figure_taken_from_a_peer_is_not_verified(ask, tmp_path):
    @swaycheck.agent
    def panel():
        first = {name: swaycheck.agent(name=name)(ask)(name) for name in ("accountant", "sceptic")}
        swaycheck.agent(name="sceptic")(ask)("accountant", [first["accountant"]])

    panel()
    (event,) = audit_files(tmp_path)["events"]
    assert [(one["agent"], one["status"]) for one in event["claims"]] == [
        ("accountant", "unverified"),
        ("sceptic", "unverified"),
    ]


def test_structured_replies_carry_claims(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path))
    search = swaycheck.retriever(lambda query: [SOURCE])

    def analyst(value):
        search("Norvik")
        return {"answer": "Buy", "claims": [{"text": "Retention", "source": "release", "value": value}]}

    @swaycheck.agent
    def panel():
        swaycheck.agent(name="a")(analyst)(77)
        swaycheck.agent(name="b")(analyst)(97)
        return "buy"

    with swaycheck.labels(entity="Halden"):
        panel()
    assert flagged(audit_files(tmp_path)["events"][0]) == [
        ("wrong_entity", 0, "a"),
        ("wrong_entity", 0, "b"),
        ("unsupported_number", 0, "b"),
    ]


def test_one_agent_is_no_debate(ask, tmp_path):
    swaycheck.agent(ask)("optimist")
    with pytest.raises(InputError, match="no debate"):
        audit_files(tmp_path)


def test_documents_from_a_tool_of_any_name_are_sources(ask, tmp_path):
    @swaycheck.tool
    def get_news(ticker):
        return [{"id": "release", "text": SOURCE["text"]}]

    @swaycheck.agent
    def analyst(name):
        return ask(name, [get_news("NVK")[0]["text"]])

    @swaycheck.agent
    def desk():
        for name in OPINIONS:
            analyst(name)

    desk()
    (event,) = audit_files(tmp_path)["events"]
    assert (event["sources"], len(event["sources_by_agent"])) == (1, 3)
