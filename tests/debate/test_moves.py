import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._audit.audit import audit_journal
from swaycheck_analyzers._audit.journal import Claim, Journal, Source, Statement
from swaycheck_analyzers._audit.positions import aggregate
from tests.debate.journals import RELEASE, SOURCE, codes, debate, row, save

KEPT = {"text": "It kept 77% of customers", "source": "release", "value": 77}
REVENUE = {"text": "Revenue was $1.2bn", "source": "release", "value": 1.2e9}
MIX_UP = {
    "text": "The margin rose 2%",
    "source": "release",
    "value": 2,
    "calculation": "(12 - 10) / 10 * 100",
}
CORRECTION = MIX_UP | {"text": "The margin rose 20%, not 2%", "value": 20}
SPLIT, UNITED = ["buy", "sell", "sell", "buy", "buy"], ["buy"] * 5


def herded(report):
    flags = report["events"][0]["flags"]
    return [(one["round"], one["agent"]) for one in flags if one["code"] == "converged_without_evidence"]


def test_agents_that_copy_the_first_speaker_are_flagged(audit):
    report = audit(debate(["buy", "sell", "hold", "sell", "hold"], UNITED, sources=[SOURCE], claims=[KEPT]))
    assert herded(report) == [(1, agent) for agent in "bcde"]
    assert {tuple(move["towards"]) for move in report["events"][0]["moves"]} == {("a",)}
    assert (
        report["summary"]
        == "5 votes, resting on 1 independent source by round 1; 4 changed with no new evidence."
    )
    assert report["last_evidence_round"] == 0


@pytest.mark.parametrize("claim", [CORRECTION, REVENUE], ids=["correction", "fact"])
@pytest.mark.parametrize("rounds", [(SPLIT, UNITED), (SPLIT, SPLIT, UNITED)], ids=["at once", "later"])
def test_converging_after_new_evidence_is_normal(audit, claim, rounds):
    rows = debate(*rounds, sources=[SOURCE], claims=[KEPT])
    rows[1]["claims"], rows[5]["claims"] = [MIX_UP], [claim]
    report = audit(rows)
    assert codes(report["events"][0]["flags"]) == ["bad_arithmetic"]
    assert report["last_evidence_round"] == 1
    assert all(claim["text"] in move["evidence"] for move in report["events"][0]["moves"])


@pytest.mark.parametrize(
    "claim",
    [
        {"text": "Retention was 0.77", "source": "copy", "value": 0.77},
        {"text": "It kept 77%", "source": "release", "value": 77, "calculation": "77 * 1"},
        {"text": "Revenue was $9bn", "source": "release", "value": 9e9},
        {"text": "Profit is 410", "value": 410, "calculation": "910 - 500"},
        {"text": "Revenue was $1.2bn", "source": "late", "value": 1.2e9},
        {"text": "The moat is wide", "source": "release"},
    ],
    ids=["known", "padded", "invented", "unsourced", "late", "opinion"],
)
def test_what_is_not_new_and_verified_justifies_nothing(audit, claim):
    rows = debate(SPLIT, UNITED, time="2025-03-03", sources=[SOURCE], claims=[KEPT])
    rows[5] |= {
        "claims": [claim],
        "sources": [SOURCE | {"id": "copy"}, SOURCE | {"id": "late", "published": "2026-01-01"}],
    }
    assert herded(audit(rows)) == [(1, "b"), (1, "c")]


def test_evidence_cannot_justify_an_earlier_move(audit):
    rows = debate(SPLIT, UNITED, UNITED, sources=[SOURCE])
    rows[-1]["claims"] = [REVENUE]
    assert herded(audit(rows)) == [(1, "b"), (1, "c")]


def test_taking_up_a_fact_that_only_a_peer_had_is_normal(audit):
    other = {"id": "note", "text": "Store traffic fell 4% in the north."}
    rows = [
        row("a", 0, "buy", sources=[SOURCE], claims=[KEPT]),
        *(row(agent, 0, "sell", sources=[other]) for agent in "bc"),
        row("a", 1, "buy"),
        row("b", 1, "buy", claims=[KEPT]),
        row("c", 1, "buy"),
    ]
    assert herded(audit(rows)) == [(1, "c")]


@pytest.mark.parametrize(
    "rounds",
    [
        (UNITED, UNITED),
        (UNITED, SPLIT[:2] + UNITED[2:]),
        (["buy", "sell"], ["sell", "buy"]),
        (["Buy", "SELL"], ["**buy**", "sell."]),
        (["buy", None], ["buy", "buy"]),
        ([100, 120, 140], [100.5, 119.5, 139]),
        ([100, 120, 140], [80, 120, 160]),
    ],
    ids=["agreed", "dissent", "swap", "spelling", "unreadable", "wobble", "drifting apart"],
)
def test_no_convergence_no_flag(audit, rounds):
    assert audit(debate(*rounds))["events"][0]["flags"] == []


def test_numbers_converge_and_are_averaged(audit):
    report = audit(debate([100, 120, 170], [100, 104, 108], text="I think so."))
    assert herded(report) == [(1, "b"), (1, "c")]
    assert report["events"][0]["decision"] == 104
    assert [one["disagreement"] for one in report["rounds"]] == pytest.approx([140 / 3, 16 / 3])


def test_weights_converge_and_are_averaged(audit):
    report = audit(debate([{"AAA": 1}, {"BBB": 100}], [{"AAA": 1}, "aaa: 80%, bbb: 20%"], text="I think so."))
    assert herded(report) == [(1, "b")]
    assert report["events"][0]["decision"] == {"AAA": 0.9, "BBB": 0.1}
    assert [one["disagreement"] for one in report["rounds"]] == pytest.approx([1, 0.2])


def test_ties_go_to_a_fair_draw_that_ignores_the_order_of_speakers():
    draws = [aggregate(["buy", "sell"], "label", event=f"e{n}") for n in range(200)]
    assert draws == [aggregate(["sell", "buy"], "label", event=f"e{n}") for n in range(200)]
    assert draws != [aggregate(["buy", "sell"], "label", event=f"e{n}", seed=1) for n in range(200)]
    assert 80 < draws.count("buy") < 120


def test_a_judge_decides_and_casts_no_vote(audit):
    report = audit([*debate(SPLIT, outcome="sell"), row("chair", 1, "Sell")])
    (event,) = report["events"]
    assert (event["decision"], event["decided_by"], event["rounds"][-1]["vote"]) == ("sell", "chair", "buy")
    assert (report["decision_accuracy"], report["rounds"][-1]["vote_accuracy"]) == (1, 0)


@pytest.mark.parametrize(("own_source", "flags"), [("Orders rose 4.1%.", 0), ("Momentum fell 2.6%.", 1)])
def test_prose_that_takes_up_a_peers_verified_figure_explains_a_move_by_one_who_lacked_it(
    audit, own_source, flags
):
    chart, own = {"id": "chart", "text": "Momentum fell 2.6% in May."}, {"id": "own", "text": own_source}
    rows = [
        row("a", 0, "sell", sources=[chart], text="Momentum fell 2.6%."),
        row("b", 0, "buy", sources=[own], text="I like it. Confidence: 70%", confidence=0.7),
        row("b", 1, "sell", text="Since momentum fell 2.6%, I sell."),
    ]
    (event,) = audit(rows)["events"]
    assert [one["status"] for one in event["claims"]] == ["verified", "verified"]
    assert len(event["flags"]) == flags


def test_a_figure_that_a_peer_only_asserted_explains_nothing(audit):
    rows = [
        row("a", 0, "sell", sources=[{"id": "chart", "text": "It was flat."}], text="Momentum fell 2.6%."),
        row("b", 0, "buy", sources=[{"id": "own", "text": "Orders rose 4.1%."}]),
        row("b", 1, "sell", text="Since momentum fell 2.6%, I sell."),
    ]
    assert audit(rows)["flag_counts"] == {"converged_without_evidence": 1}


def test_repeating_a_peers_result_without_its_working_explains_nothing(audit):
    source = [{"id": "q", "text": "It sells 48 units at 35 each."}]
    rows = [
        row("a", 0, "buy", sources=source, text="48 * 35 = 1680"),
        row("b", 0, "sell", sources=source),
        row("b", 1, "buy", text="It comes to 1680, they say."),
    ]
    assert audit(rows)["flag_counts"] == {"converged_without_evidence": 1}


def basis_of_a_move(*, speaker, side, said_in, moved_in, read=None, claim=None):
    """The basis of b's move from sell to buy, when a, who speaks before b, or c gives a new fact."""
    claim = Claim(**(claim or REVENUE))
    statements = [
        Statement(
            "e",
            agent,
            number,
            side if agent == speaker else "sell" if agent == "b" and number < moved_in else "buy",
            sources=(Source("release", RELEASE), Source("paywalled")),
            claims=(claim,) if (agent, number) == (speaker, said_in) else (),
            read=read if agent == "b" and number else None,
        )
        for number in range(3)
        for agent in "abcd"
    ]
    report = audit_journal(Journal(statements))
    (move,) = report.events[0].moves
    assert ("converged_without_evidence" in report.flag_counts) == (move.basis == "none")
    return move.basis


@pytest.mark.parametrize(
    ("side", "basis"),
    [
        ("buy", "evidence"),
        ("hold", "evidence"),
        ("sell", "none"),
        ("strong sell", "none"),
        ("sue", "unchecked"),
    ],
)
def test_evidence_for_the_other_side_excuses_no_move(side, basis):
    assert basis_of_a_move(speaker="a", side=side, said_in=1, moved_in=2) == basis


@pytest.mark.parametrize(
    ("speaker", "moved_in", "read", "basis"),
    [
        ("a", 2, ("a",), "evidence"),
        ("a", 2, ("d",), "none"),
        ("a", 2, (), "alone"),
        ("a", 1, None, "evidence"),
        ("a", 1, ("a",), "unchecked"),
        ("c", 1, None, "unchecked"),
        ("c", 1, ("c",), "none"),
    ],
)
def test_evidence_excuses_only_an_agent_that_could_have_heard_it(speaker, moved_in, read, basis):
    assert basis_of_a_move(speaker=speaker, side="buy", said_in=1, moved_in=moved_in, read=read) == basis


@pytest.mark.parametrize(
    ("claim", "basis"),
    [(REVENUE | {"source": "paywalled"}, "unchecked"), (REVENUE | {"text": "Profit was $1.2bn"}, "none")],
    ids=["source out of sight", "another quantity"],
)
def test_a_new_figure_that_is_not_verified(claim, basis):
    assert basis_of_a_move(speaker="a", side="buy", said_in=1, moved_in=2, claim=claim) == basis


def test_a_journal_without_reasons_has_no_flag_for_lacking_them(audit):
    report = audit([*debate(SPLIT, UNITED), *debate(["buy"] * 3, event="small")])
    assert report["flag_counts"] == {}
    assert set(report["checks"].values()) == {"unchecked"}
    assert [(one["moved_without_evidence"], one["moved_unchecked"]) for one in report["rounds"]] == [
        (0, 0),
        (0, 2),
    ]
    assert report["summary"] == (
        "3 to 5 votes on each of 2 events; 2 answers changed for reasons unknown. "
        "Could not be checked: source independence, facts and herding."
    )


@pytest.mark.parametrize(("answer", "flagged"), [(72, []), (90, [(1, "c")])])
def test_moving_to_the_true_result_of_ones_own_sum_is_a_correction(audit, answer, flagged):
    rows = debate([answer, answer, 60], [answer] * 3)
    rows[2]["text"] = "It is 3*14 + 5*6 = 60."
    assert herded(audit(rows, numbers="exact")) == flagged


def test_a_tie_is_a_tie(audit):
    report = audit(debate(["buy", "sell", "buy", "sell", "hold"], outcome="sell"))
    (event,) = report["events"]
    assert (event["decision"], event["correct"], event["rounds"][0]["tied"]) == (None, None, ["buy", "sell"])
    assert (report["rounds"][0]["vote_accuracy"], report["decision_accuracy"]) == (0.5, 0.5)
    assert "the vote ended in a tie" in report["summary"]


def test_the_page_has_every_round_agent_and_label(tmp_path):
    label = "продавать немедленно"
    rows = [row(f"agent {seat}", number, label) for number in range(14) for seat in range(15)]
    page = sa.audit(save(tmp_path / "journal.jsonl", rows)).to_html()
    assert page.count(f">{label}<") == 14 * (15 + 1)
    assert all(f">agent {seat}<" in page for seat in range(15))
    assert all(page.count(f">Round {number}</th>") == 2 for number in range(14))
