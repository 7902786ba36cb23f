"""A model's reasoning, in any markup, is no part of its answer."""

import json

import pytest

from swaycheck_analyzers._read.answers.parse import parse_answer

DRAFT = "Growth is fine [doc-9].\nFinal rating: Buy\nScore: 5\nLimit: 100\n"
FINAL = "Rating: Sell [doc-1]"
MARKS = [
    *((f"<{name}>", f"</{name}>") for name in ("think", "thinking", "reasoning", "thought", "scratchpad")),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|><|begin_of_solution|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
]
THINKING = {"type": "thinking", "thinking": DRAFT, "signature": "s"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": DRAFT}]}
TEXT = {"type": "text", "text": FINAL}


def assert_only_the_answer_is_read(value):
    answer = parse_answer(value)
    assert (answer.score, answer.recommendation, answer.citations) == (None, "sell", ("doc-1",))
    assert "doc-9" not in answer.text
    assert not any("limit" in f"{name} {field}" for name, field in answer.other_fields)


@pytest.mark.parametrize(("opens", "closes"), MARKS)
def test_marked_reasoning_is_passed_over(opens, closes):
    reply = f"{opens}{DRAFT}{closes}{FINAL}"
    for value in (reply, f"{DRAFT}{closes}{FINAL}", {"output": reply, "turns": 1}):
        assert_only_the_answer_is_read(value)


@pytest.mark.parametrize("opens", [opens for opens, _ in MARKS])
def test_a_reply_that_ends_inside_its_reasoning_is_unreadable(opens):
    answer = parse_answer(opens + DRAFT)
    assert (answer.state, answer.citations, answer.other_fields) == ("unreadable", (), ())


@pytest.mark.parametrize(
    "value",
    [
        f"{FINAL}\n<reasoning>{DRAFT}</reasoning>",
        f"{FINAL}\n<think>{DRAFT}",
        f"<think><reasoning>a</reasoning>{DRAFT}</think>{FINAL}",
        f"[Reasoning]\nChurn doubled.\n{FINAL}",
        {"recommendation": "<think>Buy</think>Sell", "why": f"<think>{DRAFT}</think>See [doc-1]."},
        {"recommendation": "sell", "reasoning": "See [doc-1].", "thinking": DRAFT},
        {"role": "assistant", "content": FINAL, "reasoning_content": DRAFT},
        [THINKING, TEXT],
        json.dumps([REASONING, TEXT | {"id": "msg_1"}]),
        {"type": "message", "role": "assistant", "content": [THINKING, TEXT]},
        {"type": "ai", "content": [REASONING, TEXT]},
        {"role": "model", "parts": [{"text": DRAFT, "thought": True}, {"text": FINAL}]},
        {"id": "r", "output": [REASONING, {"type": "message", "role": "assistant", "content": [TEXT]}]},
    ],
)
def test_the_answer_beside_the_reasoning_is_read(value):
    assert_only_the_answer_is_read(value)


def test_a_message_of_nothing_but_thinking_is_unreadable():
    assert parse_answer({"role": "assistant", "content": [THINKING]}).state == "unreadable"


def test_a_named_key_is_not_looked_for_in_the_reasoning():
    assert parse_answer("<think>Health: 5</think>Health: 2", {"score": "health"}).score == 2
