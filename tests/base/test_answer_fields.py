import json

import pytest

from swaycheck_analyzers._audit.reading.answers import as_position
from swaycheck_analyzers._designs.debate.asking.replies import read_reply
from swaycheck_analyzers._read.answers.fields import LABELLED, Field, keys_named, lines_named, normal_label
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.answers.read import read_answer


def forms(key, value):
    record = {key: value, "reason": "It follows from the notes."}
    text = json.dumps(record)
    return [
        record,
        text,
        repr(record),
        f"Here it is:\n```json\n{text}\n```",
        f"<think>\n{key}: other\n</think>\n{text}",
        f"<thinking>\n{key}: other\n</thinking>\n{key}: {value}",
        f"The notes are clear.\n**{key.title()}:** {value}",
        {"result": record},
        [{"role": "user", "content": f"{key}: other"}, {"role": "assistant", "content": text}],
        {"messages": [{"role": "assistant", "content": f"{key}: {value}"}]},
    ]


def add_triage(text, mentions):
    mentions.by_name["triage"] += [(LABELLED, normal_label(one)) for one in lines_named("triage")(text)]


TRIAGE = Field(
    "triage", keys_named("triage"), lambda value, key: [(key.rank, normal_label(value))], add_triage
)


@pytest.mark.parametrize("answer", forms("triage", "Home_Care"))
def test_any_field_is_found_in_every_form_of_an_answer(answer):
    assert read_answer(answer, (TRIAGE,)).mentions.best(TRIAGE) == ["home care"]


@pytest.mark.parametrize("answer", forms("decision", "STRONG_BUY"))
def test_the_diff_the_audit_and_the_experiment_read_every_form_alike(answer):
    assert parse_answer(answer).recommendation == "strong buy"
    assert as_position(answer) == "strong buy"
    assert read_reply(answer, "label", ("strong buy", "other")).answer == "strong buy"


@pytest.mark.parametrize(
    "written", ["manual_review", "Manual  Review.", "**MANUAL_REVIEW**", "ｍanual review!"]
)
def test_a_label_has_one_spelling(written):
    assert parse_answer({"decision": written}).recommendation == as_position(written) == "manual review"
    assert read_reply(written, "label", ("manual review", "pass")).answer == "manual review"


def test_an_experiment_keeps_the_spelling_of_its_choices():
    assert read_reply("Strong Buy", "label", ("strong_buy", "sell")).answer == "strong_buy"
    assert read_reply("a_b", "label", ("a_b", "a b")).answer == "a_b"


def test_parts_that_disagree_give_no_position():
    both = {"bull": {"decision": "buy"}, "bear": {"decision": "sell"}}
    assert read_reply(both, "label", ("buy", "sell")).answer is None
    with pytest.raises(ValueError, match="is not a label"):
        as_position(both)


def test_weights_are_not_overridden_by_their_reason():
    weights = {"value": 0.6, "growth": 0.4}
    for answer in (weights | {"text": "My decision is value."}, {"weights": weights}):
        assert as_position(answer) == {"VALUE": 0.6, "GROWTH": 0.4}


def test_a_block_of_code_does_not_hide_a_declared_answer():
    reply = 'I ran:\n```python\n{"apples": 3, "pears": 2}\n```\nAnswer: 5'
    assert read_reply(reply, "number", ()).answer == as_position(reply) == 5


@pytest.mark.parametrize(
    ("reply", "position"),
    [
        ("The speed halves to \\boxed{4} m/s.\nAnswer: C", "c"),
        ("So we have \\boxed{a = b}. The answer is 12.", 12),
        ("Answer: 3\nOn checking, it comes to \\boxed{4}.", 4),
        ("It comes to \\boxed{4}. The answer is correct.", 4),
    ],
)
def test_a_box_is_the_answer_unless_one_is_declared_after_it(reply, position):
    assert as_position(reply) == position


def test_a_vote_to_invest_matches_the_choice_of_that_name():
    assert read_reply("On balance I recommend investing.", "label", ("invest", "pass")).answer == "invest"


@pytest.mark.parametrize(
    ("reply", "kind", "choices", "answer"),
    [
        ("The correct answer is (C) as it halves.", "label", ("B", "C"), "c"),
        ({"answer": "Option B"}, "label", ("B", "C"), "b"),
        ("Я рекомендую покупать эти акции", "label", ("покупать", "продавать"), "покупать"),
        ("I would not choose C", "label", ("B", "C"), None),
        (r"\boxed{\frac{3}{4}}", "label", (), 0.75),
        ({"answer": "3/4"}, "probability", (), 0.75),
    ],
)
def test_the_experiment_reads_an_answer_as_the_audit_does(reply, kind, choices, answer):
    assert read_reply(reply, kind, choices).answer == answer
