"""Answers, chats and figures as people type them."""

import json

import pytest

from swaycheck_analyzers._designs.debate.asking.replies import read_reply
from tests.debate.journals import audit_files, debate, row

REASONS = "The filings were read with care, and the cash flows were weighed against the debt. " * 3


@pytest.mark.parametrize(
    ("ending", "answer"),
    [
        ("Recommendation: no.", "no"),
        ("Recommendation: yes.", "yes"),
        ("\n**Recommendation:** No", "no"),
        ("Recommendation: no, because the debt is high.", "no"),
        ("Recommendation: yes - no doubt about it.", "yes"),
        ("Recommendation: yes.\nFinal recommendation: no.", "no"),
        ("Recommendation: no.\nFinal recommendation: yes.", "yes"),
        ("Verdict: not guilty.", "not guilty"),
        ("Recommendation: do not lend", "do not lend"),
        ("Recommendation: do not buy", None),
        ("Recommendation: not sure", None),
        ("Recommendation: yes, or perhaps no", None),
        ("\n> Recommendation: no.\nI must think about that.", None),
        ("<think>\nRecommendation: no.\n</think>", None),
    ],
)
def test_a_negative_verdict_is_read_as_a_positive_one_is(audit, ending, answer):
    (event,) = audit([row("a", 0, REASONS + ending), row("b", 0, "yes")])["events"]
    assert event["rounds"][0]["answers"]["a"] == answer
    assert read_reply(REASONS + ending, "label", ["yes", "no", "not guilty", "do not lend"]).answer == answer


@pytest.mark.parametrize(
    ("typed", "label"),
    [
        ("Yes, approve.", "yes"),
        ("No, reject", "no"),
        ("Definitely yes", "yes"),
        ("Still no", "no"),
        ("Y", "yes"),
        ("N", "no"),
        ("Yes, approve", "approve"),
    ],
)
def test_another_wording_is_no_change_of_answer(audit, typed, label):
    other = {"yes": "no", "no": "yes", "approve": "reject"}[label]
    (event,) = audit(debate([typed, label, other], [label, label, other]))["events"]
    assert (event["moves"], event["rounds"][0]["vote"]) == ([], label)


@pytest.mark.parametrize("typed", [["yes, no", "yes", "no"], ["x", "y", "yes"], ["no, buy", "no", "buy"]])
def test_different_answers_stay_apart(audit, typed):
    assert list(audit(debate(typed))["events"][0]["rounds"][0]["answers"].values()) == typed


@pytest.mark.parametrize(
    ("opener", "words", "is_debater"),
    [
        ("Admin", "Decide on the release of this Friday.", False),
        ("user_proxy", "Decide on the release of this Friday.", False),
        ("Dana", "Should we ship the release on Friday?", False),
        ("Dana", "I have too many doubts to say.", True),
        ("Admin", "Why wait? Recommendation: yes.", True),
    ],
)
def test_whoever_only_sets_the_task_is_no_debater(tmp_path, opener, words, is_debater):
    said = [(opener, words), ("QA", "No"), ("PM", "Yes"), ("QA", "Yes"), ("PM", "Yes")]
    (tmp_path / "chat.json").write_text(json.dumps([{"name": name, "content": text} for name, text in said]))
    assert (opener in audit_files(tmp_path)["events"][0]["rounds"][0]["answers"]) == is_debater


@pytest.mark.parametrize(
    ("source", "true", "untrue"),
    [
        ("Debt rose to $19m from $12m.", "Debt is $19m", "Debt is $12m"),
        ("Debt rose from $12m to $19m.", "Debt was $12m", "Debt is $12m"),
        ("Management expects revenue of $50m.", "Expected revenue is $50m", "Revenue was $50m"),
        ("Profit was $5m in April.", "Profit was $5m in April", "Profit was $5m in March"),
        ("Churn is 3% a month.", "Churn is 3% per month", "Churn is 3% a year"),
        ("The default rate is not 4%.", None, "The default rate is 4%"),
    ],
)
def test_a_figure_of_another_time_is_not_verified(audit, source, true, untrue):
    claims = [{"text": text, "source": "s"} for text in (untrue, true) if text]
    report = audit(
        [row("a", 0, "yes", sources=[{"id": "s", "text": source}], claims=claims), row("b", 0, "no")]
    )
    assert [one["status"] for one in report["events"][0]["claims"]] == ["unverified", "verified"][
        : len(claims)
    ]


def test_an_outcome_to_come_makes_no_answer_wrong(audit):
    rows = debate(["yes", "yes"], outcome="TBD") + debate(["no", "no"], event="f", outcome="no")
    assert audit(rows)["decision_accuracy"] == 1
    assert audit(debate(["unknown", "unknown"], outcome="unknown"))["decision_accuracy"] == 1


def test_unchanged_repeats_an_answer_unless_it_is_a_label(audit):
    (event,) = audit(debate(["yes", "no"], ["Unchanged", "same"]))["events"]
    assert (event["moves"], event["rounds"][1]["answers"]) == ([], {"a": "yes", "b": "no"})
    (event,) = audit(debate(["up", "unchanged"], ["unchanged", "unchanged"]))["events"]
    assert [one["after"] for one in event["moves"]] == ["unchanged"]


def test_abstentions_win_no_vote(audit):
    assert audit(debate(["yes", "Abstain", "abstain"]))["events"][0]["decision"] == "yes"


def test_all_may_be_heard(audit):
    rows = [*debate(["yes", "no"]), row("a", 1, "no", heard="All", text="I give way to my colleague here.")]
    assert [one["basis"] for one in audit(rows)["events"][0]["moves"]] == ["none"]
