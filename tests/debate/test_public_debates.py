import json
import subprocess
import sys

import pytest

from tests.debate.journals import EXAMPLES, audit_files, codes


def converted(script, source, tmp_path):
    journal = tmp_path / "journal.jsonl"
    journal.write_bytes(subprocess.check_output([sys.executable, EXAMPLES / script, source]))
    return audit_files(journal)


def test_four_systems_on_gsm8k(shared_data, tmp_path):
    source = shared_data / "public/gsm8k_4_models/example_model_solutions.jsonl"
    (only,) = converted("gsm8k_journal.py", source, tmp_path)["rounds"]
    assert list(only["correct_by_agent"].values()) == [286, 515, 458, 742]
    assert only["any_correct"] == 887 / 1319
    assert (round(only["rho"], 4), round(only["n_eff"], 3)) == (0.3958, 1.829)


def test_debate_adds_nothing_to_qwens_vote(shared_data, tmp_path):
    report = converted(
        "transcripts_journal.py", shared_data / "public/debate_gsm/qwen06_5agents.json", tmp_path
    )
    assert [report["rounds"][at]["vote_accuracy"] for at in (0, -1)] == [16.5 / 20, 17 / 20]
    assert report["rounds"][0]["tied"] > 0


def test_debate_correlates_mistrals_errors(shared_data, tmp_path):
    report = converted(
        "transcripts_journal.py", shared_data / "public/debate_gsm/mistral7b_5agents.json", tmp_path
    )
    assert [report["rounds"][at]["rho"] for at in (0, -1)] == pytest.approx([0.1, 0.6], abs=0.1)


def test_tradingagents_logs(shared_data):
    events = audit_files(shared_data / "public/tradingagents")["events"]
    assert {one["event"]: one["decision"] for one in events} == {
        "MU 2026-03-23": "buy",
        "NVDA 2024-05-10": "hold",
        "NVDA 2026-03-22": "sell",
        "NVDA 2026-03-24": "buy",
        "SPY 2025-03-20": "buy",
    }
    assert all(one["rounds"][0]["answers"]["Bear Analyst"] is None for one in events)
    assert all(state["agreement"] is None for one in events for state in one["rounds"])
    assert all(set(codes(one["flags"])) == {"no_independent_round"} for one in events)


def test_the_bear_of_a_state_log_has_read_the_bull(tmp_path):
    state = {
        "company_of_interest": "NRVK",
        "trade_date": "2025-03-03",
        "news_report": "Norvik kept 77% of its customers.",
        "investment_debate_state": {"history": "\nBull Analyst: It kept 77%.\nBear Analyst: Debt is $9bn."},
        "risk_debate_state": {"history": "\nRisky Analyst: Go on.\nSafe Analyst: Wait."},
        "final_trade_decision": "**Rating**: Sell",
    }
    (tmp_path / "log.json").write_text(json.dumps({"2025-03-03": state}, indent=4))
    (event,) = audit_files(tmp_path / "log.json")["events"]
    assert event["decision"] == "sell"
    assert [(one["code"], one["agent"]) for one in event["flags"]] == [
        ("no_independent_round", "Bear Analyst")
    ]
    assert [one["status"] for one in event["claims"]] == ["verified", "unverified"]
