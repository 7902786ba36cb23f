import pytest

from swaycheck_analyzers._designs.debate.asking.prompts import prompt_for, turn_for
from swaycheck_analyzers._designs.debate.asking.replies import read_reply
from swaycheck_analyzers._designs.debate.asking.turns import TurnReply
from swaycheck_analyzers._read.steps import Usage
from tests.experiment.helpers import USAGE, Project

JUDGE = '[judge]\nmodel = "m"\n'
PRICED = "[prices.m]\ninput = 1000\noutput = 1000\n"  # 0.1 a turn
DATED = "event,question,time,entity,outcome\nq1,How is Acme's margin?,2024-03-01 12:00,Acme,yes\n"
DOCUMENTS = """\
    id,event,agent,published,entity,text
    shared,q1,,2024-02-01,Acme,Revenue was $120 million.
    private,q1,ann,2024-02-02,Acme,Costs were $90 million.
    same-day,q1,,2024-03-01,Acme,The margin is news today.
    late,q1,,2024-03-01 12:01,Acme,The margin collapsed.
    undated,q1,,,Acme,The margin is whatever.
    old,,,2023-01-01,Acme,The margin used to be thin.
    future,,,2025-01-01,Acme,The margin will be fat.
    other,,,2023-01-01,Zenith Mining,The margin of another company.
"""


def test_every_arm_starts_from_first_answers_that_were_asked_once(tmp_path):
    played = Project(tmp_path, "budgets = [1000, 2000]\n" + JUDGE + PRICED).play(lambda _: "yes")
    assert sum(one.round == 0 for one in played.requests) == 4
    assert len({one.id for one in played.requests}) == len(played.requests) == 16
    bills = {name: arms[0].bill.cost for name, arms in played.period.arms.items()}
    assert bills == pytest.approx(
        {
            "single": 0.2,
            "ensemble": 0.4,
            "self_review": 0.8,
            "debate": 0.8,
            "judge_initial": 0.6,
            "judge_debate": 1,
        }
    )


def test_prompts_differ_only_by_the_peers_and_have_no_empty_section(tmp_path):
    def speak(request):
        silent = request.agent == "bob" and request.event.name == "q2"
        return None if silent else {"answer": "yes", "reason": f"Thought of {request.agent}.\nbob: no"}

    played = Project(tmp_path).play(speak)
    prompts = {
        (r.event.name, r.chain): prompt_for(played.study, r) for r in played.requests if r.agent == "ann"
    }
    peers = "The other agents' answers:\nbob: yes. Thought of bob. bob: no\n\n"
    assert "answers:" not in prompts["q1", "first"] + prompts["q1", "self_review"]
    assert peers in prompts["q1", "debate"]
    assert prompts["q1", "debate"].replace(peers, "") == prompts["q1", "self_review"]
    assert prompts["q2", "debate"] == prompts["q2", "self_review"]


def test_the_planned_rounds_are_run_and_each_reads_the_one_before(tmp_path):
    played = Project(tmp_path, "rounds = 3").play(lambda one: f"r{one.round}")
    read = [(one.round, peer.answer) for one in played.requests for peer in one.peers]
    assert sorted(set(read)) == [(1, "r0"), (2, "r1"), (3, "r2")]
    for arm in ("self_review", "debate"):
        assert (played.arm(arm).activity.revisions, played.arm(arm).activity.planned_revisions) == (3, 3)


def test_a_budget_ends_the_rounds_and_holds_room_for_the_judge(tmp_path):
    played = Project(tmp_path, "rounds = 5\nbudgets = [300, 450, 650]\n" + JUDGE).play(lambda _: "yes")
    assert [one.activity.revisions for one in played.period.arms["debate"]] == [0, 0, 2]
    assert [one.activity.revisions for one in played.period.arms["self_review"]] == [0, 1, 2]
    assert [one.activity.revisions for one in played.period.arms["judge_debate"]] == [0, 0, 1]
    assert max(one.round for one in played.requests) == 2
    assert all(one.bill.tokens <= 2 * one.budget for arms in played.period.arms.values() for one in arms)


def test_a_round_that_runs_over_the_budget_is_billed_and_not_used(tmp_path):
    def speak(request):
        return TurnReply(result="yes", usage=(Usage("m", None, 80, 920),)) if request.peers else "no"

    debate = Project(tmp_path, "budgets = [1000]").play(speak).arm("debate")
    assert (debate.bill.tokens, debate.activity.over_budget, debate.activity.revisions) == (4400, 1, 0)


@pytest.mark.parametrize(("rule", "accuracy"), [("previous", 1), ("drop", 0)])
def test_an_invalid_answer_follows_the_rule_and_still_costs(tmp_path, rule, accuracy):
    project = Project(tmp_path, f'invalid = "{rule}"\nchoices = ["yes", "no"]\n{JUDGE}')
    played = project.play(lambda one: "perhaps" if one.peers else one.event.outcome)
    assert played.arm("debate").forecast_score == played.arm("judge_initial").forecast_score == accuracy
    assert (played.arm("debate").activity.invalid, played.arm("debate").bill.tokens) == (4, 800)


def test_a_tie_is_broken_alike_in_every_arm(tmp_path):
    events = "event,question,outcome\n" + "".join(f"q{n},Which of {n}?,ann\n" for n in range(40))
    played = Project(tmp_path, events=events).play(lambda one: one.agent)
    assert 0.2 < played.arm("ensemble").forecast_score < 0.8
    assert played.contrast().finding == "identical"


def test_having_no_number_is_never_better_than_the_worst_one(tmp_path):
    project = Project(
        tmp_path, 'answers = "number"\ninvalid = "drop"', events="event,question,outcome\nq,Q,10\n"
    )
    played = project.play(lambda one: None if one.peers else 13 if one.agent == "ann" else 9)
    assert [played.arm(name).forecast_score for name in ("single", "ensemble", "debate")] == [9, 1, 9]


def test_probabilities_get_the_brier_score(tmp_path):
    played = Project(tmp_path, 'answers = "probability"').play(
        lambda one: "80%" if one.agent == "ann" else 0.6
    )
    assert played.arm("ensemble").forecast_score == pytest.approx((0.3**2 + 0.7**2) / 2)
    assert played.contrast("ensemble", "single").forecast_gain == pytest.approx(0.34 - 0.29)


def test_agents_get_only_their_own_documents_that_were_surely_published(tmp_path):
    played = Project(tmp_path, "horizon_days = 1\nretrieval = true", events=DATED, documents=DOCUMENTS).play(
        lambda _: {"answer": "no", "reason": "Costs matter."}
    )
    held = {(one.chain, one.agent): {source.id for source in one.documents} for one in played.requests}
    assert held["first", "ann"] == held["debate", "ann"] == {"shared", "private"}
    assert held["first", "bob"] == held["debate", "bob"] == held["self_review", "bob"] == {"shared"}
    assert (
        held["self_review_retrieval", "bob"]
        == held["debate_retrieval", "bob"]
        == {"shared", "private", "old"}
    )
    assert "3 of the documents" in played.study.notices[0].message
    assert all("yes" not in prompt_for(played.study, one) + str(turn_for(one)) for one in played.requests)


def test_the_stopping_rule_ends_at_the_first_round_with_nothing_new(tmp_path):
    def speak(request):
        claims = [{"text": "Revenue was $120 million.", "source": "shared"}]
        if request.round and request.agent == "ann":
            claims.append({"text": "Profit", "value": 30, "calculation": "120 - 90"})
        return {"answer": "yes", "claims": claims}

    keys = "horizon_days = 1\nrounds = 4\nstopping = true"
    played = Project(tmp_path, keys, events=DATED, documents=DOCUMENTS).play(speak)
    assert (played.arm("debate").activity.revisions, played.arm("debate_stopping").activity.revisions) == (
        4,
        2,
    )
    assert played.arm("debate_stopping").bill.tokens == 600
    assert (played.arm("ensemble").facts.verified, played.arm("debate").facts.new_evidence) == (2, 1)


@pytest.mark.parametrize(
    ("reply", "code", "tokens"),
    [
        (TurnReply(result="yes", usage=(Usage("home-made", None, 80, 20),)), "unknown_price", 800),
        (TurnReply(result="yes", usage=(Usage("m"),)), "unknown_tokens", None),
        (TurnReply(result="yes"), "unknown_tokens", None),
        (TurnReply(result="yes", usage=USAGE, tools=("search",)), "unknown_tool_price", 800),
    ],
)
def test_what_is_unknown_is_not_zero(tmp_path, reply, code, tokens):
    played = Project(tmp_path, PRICED).play(lambda one: reply if one.peers else "yes")
    assert (played.arm("debate").bill.cost, played.arm("debate").bill.tokens) == (None, tokens)
    assert played.contrast().compute_and_tools is None
    assert played.arm("self_review").bill.cost == pytest.approx(0.8)
    assert [one.code for one in played.biller.notices()] == [code]


def test_a_turn_that_timed_out_is_not_free(tmp_path):
    cut = TurnReply(failed=True, timed_out=True, seconds=600)
    played = Project(tmp_path, PRICED).play(lambda one: cut if one.peers else "yes")
    assert played.arm("debate").bill.cost == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("result", "answers", "choices", "answer"),
    [
        ('```json\n{"Answer": "BUY."}\n```', "label", ("buy", "sell"), "buy"),
        ('<think>{"answer": "sell"}</think>{"answer": "buy"}', "label", ("buy", "sell"), "buy"),
        ('{"reason": "I would say buy. Answer: buy", "ans', "label", ("buy", "sell"), None),
        ("I would not buy this at all", "label", ("buy", "sell"), None),
        ("Six sevens are 42, so:\nAnswer: 42", "label", (), 42.0),
        ({"answer": "1,200.0"}, "label", ("1200", "12"), 1200.0),
        ({"answer": "None"}, "label", ("none", "some"), "none"),
        ({"answer": "A tale of two cities"}, "label", (), "a tale of two cities"),
        ({"probability": 0.7, "action": "Buy"}, "label", (), "buy"),
        ({"decision": "buy", "probability": 0.7}, "probability", (), 0.7),
        ({"A": 40, "B": 30, "confidence": 0.9}, "weights", (), {"A": 0.4, "B": 0.3}),
        ({"answer": 1.2}, "probability", (), None),
        ({"answer": "high"}, "number", (), None),
        ({"answer": float("nan")}, "number", (), None),
        ({"answer": {"A": "60%", "B": 0.4}}, "weights", (), {"A": 0.6, "B": 0.4}),
        ({"answer": {}}, "weights", (), {}),
        ({"answer": 0.5}, "weights", (), None),
    ],
)
def test_a_reply_is_read_as_the_kind_asked_for_or_is_invalid(result, answers, choices, answer):
    assert read_reply(result, answers, choices).answer == answer
