"""Which numbers in prose are claims, and what the audit says of one that no source gives."""

import json

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

import swaycheck_analyzers as sa
from swaycheck_analyzers._audit.audit import audit_journal
from swaycheck_analyzers._audit.facts.prose import stated_figures
from swaycheck_analyzers._audit.load import load_journal
from swaycheck_analyzers._audit.summary import opinions_in
from swaycheck_analyzers._cli.debate import app
from tests.debate.journals import audit_files, debate, row, save


def said(text, source):
    return [row("a", 0, "buy", text=text, sources=[{"id": "s", "text": source}])]


@pytest.mark.parametrize("text", ["Lead is at 26 mg/L.", "Lead is at 26mg.", "Thirty pupils fell ill."])
def test_a_small_wrong_figure_keeps_verification_from_being_clear(audit, text):
    report = audit(
        said(f"The survey covered 400 farms. {text}", "Lead is at 62. The survey covered 400 farms.")
    )
    assert [one["status"] for one in report["events"][0]["claims"]] == ["verified", "unverified"]
    assert report["checks"]["verification"] == "unchecked"


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("It met on 3 May 2024, on 3/22, on the 22nd and on March 3-5.", []),
        ("1. Costs\n## 🌍 **2.** Risks (3) and more: 4) debt", []),
        ("As in round 2, option 3 is the one. No one doubts the 10-day mean or close_20_sma.", []),
        ("I give it 4/5, or 7 out of 10 because it is cheap.", []),
        ("3 out of 10 patients died, and 1 infant.", ["3", "10", "1"]),
        ("The count was 12.\n8 wells are dry.", ["12", "8"]),
    ],
)
def test_a_small_number_is_a_claim_unless_it_dates_numbers_names_or_rates(text, figures):
    assert [one.text for one in stated_figures(text)] == figures


def test_a_small_count_does_not_excuse_herding(audit):
    report = audit([*debate(["buy", "buy", "sell"]), row("c", 1, "buy", text="The other 2 sound sure.")])
    assert report["checks"]["herding"] == "flagged"


@pytest.mark.parametrize(
    ("text", "source", "found"),
    [
        ("Cut the stake by 6%.", "Risks:\n6. Debt", False),
        ("Cut the stake by 50%.", "See close_50_sma.", False),
        ("Buy at $50.", "See close_50_sma.", False),
        ("Cut the stake by 20-25%.", "The signal is +0.20.", False),
        ("Cut the stake by 6%.", "The tax rate is 6%.", True),
        ("Buy at $175.", "| Close | 175 |", True),
    ],
)
def test_only_a_like_figure_is_called_the_same_value(tmp_path, text, source, found):
    audit = sa.audit(save(tmp_path / "journal.jsonl", said(text, source)))
    assert ("was not found" not in audit.to_dict()["events"][0]["claims"][0]["reason"]) == found
    assert ("The same value" in audit.to_html()) == found


def test_a_figure_is_shown_in_the_speakers_own_sentence(tmp_path):
    text = "Well. It has 20 stores, <b>all</b> new. Sales fell 20 to 25%."
    journal = save(tmp_path / "journal.jsonl", said(text, "It has 2 stores."))
    assert "“It has <mark>20</mark> stores, &lt;b&gt;all" in sa.audit(journal).to_html()
    printed = CliRunner().invoke(app, ["audit", str(journal), "--event", "e"]).stdout
    assert "“Sales fell [20] to 25%.”" in printed
    assert "It has [2] stores." in printed


def test_the_headline_names_the_round_of_its_unread_answers(audit):
    assert "1 unread answer in the last round (1)" in audit(debate([None, None], ["buy", None]))["summary"]


def test_agents_are_never_said_to_be_worth_at_least_more_than_their_number(tmp_path):
    (only,) = audit_journal(load_journal([save(tmp_path / "j.jsonl", debate(["buy"] * 3))], None)).rounds
    assert opinions_in(replace(only, n_eff=9.0, n_eff_ci=(5.0, None))).startswith("at least 3 independent")


def test_a_report_that_only_signs_off_is_no_source(tmp_path):
    state = {
        "company_of_interest": "NRVK",
        "news_report": "Sales rose. FINAL TRANSACTION PROPOSAL: **BUY**",
        "market_report": "FINAL TRANSACTION PROPOSAL: **HOLD**",
        "investment_debate_state": {"history": "Bull Analyst: Buy."},
        "final_trade_decision": "Buy",
    }
    (tmp_path / "log.json").write_text(json.dumps(state))
    assert audit_files(tmp_path / "log.json")["events"][0]["source_families"] == [["news_report"]]
