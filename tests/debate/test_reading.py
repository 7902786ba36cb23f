"""One answer is one label, and logs are read as people have them."""

import json

import pandas as pd
import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._audit.load import load_journal
from swaycheck_analyzers._audit.times import as_time_or_day
from swaycheck_analyzers._base.errors import InputError
from tests.debate.journals import RELEASE, audit_files, codes, debate, row, save


@pytest.fixture
def load(tmp_path):
    return lambda rows: load_journal(save(tmp_path / "journal.jsonl", rows)).statements


@pytest.fixture
def answers(load):
    return lambda *said: [one.answer for one in load([row(f"a{at}", 0, one) for at, one in enumerate(said)])]


@pytest.mark.parametrize(
    ("label", "spellings"),
    [
        (
            0.75,
            ["0.75", "3/4", "¾", "75%", r"\frac{3}{4}", r"$\dfrac34$", r"\boxed{\frac{6}{8}}", "x = 0.75"],
        ),
        (0.75, [r"7.5 \times 10^{-1}", r"So the answer is \(\frac{3}{4}\).", "Answer: 3/4", r"75\%"]),
        (-1.5, ["-1 1/2", "-1½", "-3/2", r"-\frac{3}{2}", r"\frac{-3}{2}", "−1.5"]),
        (18, ["18", "eighteen", "18 apples", "$18", "Therefore, the answer is 18.", "Ответ: 18"]),
        (
            "c",
            ["C", "(C)", "c)", "[C]", "Option C", "C) It halves", r"\boxed{\text{(C)}}", "答案：C", "选项C"],
        ),
        ("c", ["C", "C. It halves", "The correct answer is (C) as it halves.", "I go with C", "вариант C"]),
        (
            "buy",
            ["Buy", "BUY.", "Покупать", "买入", "我建议买入这只股票", "I vote to buy", "Buy, it is cheap"],
        ),
        ("kaufen", ["Kaufen", "kaufen", "Ich empfehle, die Aktie zu kaufen.", "Recomiendo comprar"]),
        ("home care", ["Home care", "I recommend home care for now.", "Home care, because it is mild"]),
        ("yes", ["Yes", "yes", "Да", True, "Yes, it is covered."]),
    ],
)
def test_one_answer_is_one_label(answers, label, spellings):
    assert answers(*spellings) == [label] * len(spellings)


@pytest.mark.parametrize(
    "said",
    [
        "I cannot decide.",
        "I agree",
        "Unclear",
        "Ich würde nicht empfehlen zu kaufen.",
        "I would choose clinic if it got worse",
        "I doubt the buy case here",
        "I recommend no change to this",
        "I vote buy or sell",
        "我不建议买入这只股票",
        '{"answer": "bu',
    ],
)
def test_words_that_make_no_choice_are_unread(answers, said):
    assert answers("buy", "clinic", "no", said)[-1] is None


@pytest.mark.parametrize(
    "labels",
    [
        ["j. smith", "j. doe"],
        ["2 weeks", "2 months"],
        ["buy gold", "buy oil", "buy", "strong buy"],
        ["paris", "paris, texas"],
        ["a", "a, c", "(a) and (c)"],
        ["guilty", "not guilty"],
        ["1/0", "1/2/2024"],
        ["refer to a specialist", "refer to a specialist", "wait"],
    ],
)
def test_other_answers_stay_apart(answers, labels):
    assert answers(*labels) == labels


def test_a_better_reading_does_not_change_the_hash_of_a_first_answer(audit):
    rows = debate(["3/4", "(C)", "Покупать"])
    hashes = audit(rows)["events"][0]["first_answers"]
    assert hashes == {
        "a": "840bf7a1b57ae2490b1e1fa807ee41f2",
        "b": "cac4d8d6553215cee94c2f029e70296c",
        "c": "a850da3ad479bc830b40f589932213ef",
    }
    declared = sa.audit(pd.DataFrame(rows), answer={"pick": {"labels": ["c", "d"]}})
    assert declared.to_dict()["events"][0]["first_answers"] == hashes


@pytest.mark.parametrize(
    ("field", "said"),
    [
        ({}, ["Triage: ER", '{"triage": "evde"}', "I recommend the ER.", "Hard to say."]),
        ({"pattern": r"<(\w+)>"}, ["<evde>, no: <ER>", "<evde>", "<er>", "ER"]),
        ({"function": lambda text: text.split()[-1]}, ["go to ER", "kal evde", "ER", "ER now"]),
    ],
)
def test_a_declared_answer_replaces_the_built_in_reading(field, said):
    labels = {"Emergency": ["ER"], "home": ["evde"]}
    frame = pd.DataFrame(debate(said, outcome="er"))
    (event,) = sa.audit(frame, answer={"triage": {"labels": labels, **field}}).to_dict()["events"]
    assert list(event["rounds"][0]["answers"].values()) == ["emergency", "home", "emergency", None]
    assert event["correct"]


def test_a_debater_has_one_declared_answer():
    with pytest.raises(InputError, match="declare one field"):
        sa.audit(pd.DataFrame(debate("ab")), answer={name: {"scale": [0, 1]} for name in "xy"})


def test_a_reply_that_was_cut_casts_no_vote(load):
    rows = [row("a", 0, "buy", finish_reason="length"), row("b", 0, "buy", finish_reason="stop")]
    assert [one.answer for one in load(rows)] == [None, "buy"]


@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        (RELEASE, [RELEASE]),
        ("Sales were $1,200 million, up 12%", ["Sales were $1,200 million, up 12%"]),
        (
            "Orders fell in the north. | Debt is due in May.",
            ["Orders fell in the north.", "Debt is due in May."],
        ),
        (["Orders fell in the north."], ["Orders fell in the north."]),
        ("公司保留了大部分客户，收入增长。", ["公司保留了大部分客户，收入增长。"]),
        ("Company release, Reuters copy of the release, Annual report of Acme Inc.", [None] * 3),
        ("https://a.example/x.html, https://b.example/50%25", [None] * 2),
    ],
)
def test_a_sources_cell_holds_documents_or_their_names(load, cell, texts):
    assert [one.text for one in load([row("a", 0, "buy", sources=cell)])[0].sources] == texts


@pytest.mark.parametrize(
    "written",
    ["27.03.2025", "3/27/2025", "27 марта 2025 г.", "27. März 2025", "27 de marzo de 2025", "2025年3月27日"],
)
def test_local_dates(written):
    assert as_time_or_day(written).isoformat() == "2025-03-27"


def test_events_that_differ_in_spelling_are_one(tmp_path):
    rows = [row("a", 0, "buy", "NORVIK"), row("b", 0, "buy", "Norvik"), row("c", 0, "sell", "Norvik")]
    (tmp_path / "outcomes.csv").write_text("event,outcome\nnorvik.,Покупать\n", encoding="utf-8")
    (event,) = audit_files(save(tmp_path / "j.jsonl", rows), tmp_path / "outcomes.csv")["events"]
    assert (event["event"], event["correct"]) == ("Norvik", True)


def test_rounds_counted_from_one_give_the_same_figures(audit):
    rows = debate(["buy", "sell"], ["buy", "buy"], outcome="buy")
    report = audit([one | {"round": one["round"] + 1} for one in rows])
    assert report["rounds"] == audit(rows)["rounds"]
    assert "contact_unobserved" in codes(report["warnings"])


def test_a_panel_that_does_not_talk_needs_no_rounds(load):
    rows = [{"event": "e", "agent": name, "answer": "buy"} for name in "ab"]
    assert [one.round for one in load(rows)] == [0, 0]
    with pytest.raises(InputError, match="no column round"):
        load(rows * 2)


def test_a_chair_is_no_voter_and_a_panel_of_judges_votes(load):
    roles = [one.role for one in load([row(name, 0, "buy") for name in ("a", "b", "Chair")])]
    assert roles == ["voter", "voter", "judge"]
    assert {one.role for one in load([row(f"judge {seat}", 0, "buy") for seat in range(3)])} == {"voter"}


def test_a_group_chat_is_one_event(tmp_path):
    said = [("Chair", "Shall we begin, then?"), ("Bull", "Buy"), ("Bear", "Sell"), ("Bull", "Buy")]
    said += [("Bear", "I have nothing to add."), ("Chair", "Decision: sell")]
    chat = [{"role": "system", "content": "Debate."}, {"role": "user", "content": "Buy Norvik?"}]
    chat += [{"role": "user", "name": name, "content": words} for name, words in said]
    (tmp_path / "chat.json").write_text(json.dumps({"messages": chat}))
    (event,) = audit_files(tmp_path)["events"]
    assert (event["decided_by"], event["decision"]) == ("Chair", "sell")
    assert [one["answers"] for one in event["rounds"][:2]] == [
        {"Bull": "buy", "Bear": "sell"},
        {"Bull": "buy", "Bear": None},
    ]
    assert [(one["code"], one["agent"]) for one in event["flags"]] == [("no_independent_round", "Bear")]


@pytest.mark.parametrize(
    "turns",
    [
        [{"role": "Ann", "view": "A"}, {"role": "Bo", "view": "B"}],
        {"1": {"persona": "Ann", "text": "A"}, "2": {"persona": "Bo", "text": "B"}},
        {
            name: [{"role": "user", "content": "A or B?"}, {"role": "assistant", "content": said}]
            for name, said in (("Ann", "A"), ("Bo", "B"))
        },
    ],
)
def test_each_record_that_holds_turns_is_an_event(load, turns):
    found = load([{"question": "Which?", "outcome": "A", "talk": turns}] * 2)
    assert [(one.event, one.agent, one.answer, one.outcome) for one in found] == [
        (f"journal {count}", name, said, "a")
        for count in (1, 2)
        for name, said in (("Ann", "a"), ("Bo", "b"))
    ]
