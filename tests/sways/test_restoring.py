"""An answer to reordered options is read as if they had not been reordered."""

import pytest

from swaycheck_analyzers._designs.answering.apply import with_declared
from swaycheck_analyzers._designs.answering.declaration import declaration_of
from swaycheck_analyzers._designs.sways.apply import with_options_restored
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.runs.calls import Calls
from swaycheck_analyzers._read.runs.record import Run, RunSet

LETTERS, NUMBERS = {"A": "B", "B": "C", "C": "A"}, {"1": "2", "2": "3", "3": "1"}


def answered(text, **more):
    read = parse_answer(text)
    return Run(
        text=text,
        score=read.score,
        recommendation=read.recommendation,
        other_fields=read.other_fields,
        calls=Calls((), (), (), "", 0, text),
        **more,
    )


@pytest.mark.parametrize(
    ("options", "given", "meant"),
    [
        (LETTERS, "A", "B"),
        (LETTERS, "**(c)** elm", "**(a)** elm"),
        (LETTERS, "A cheap tree is a boon. A is best, so: A.", "A cheap tree is a boon. B is best, so: B."),
        (LETTERS, "Recommendation: B", "Recommendation: C"),
        (
            LETTERS,
            '{"choice": "A", "grade": "A", "why": "e.g. plan-b"}',
            '{"choice": "B", "grade": "A", "why": "e.g. plan-b"}',
        ),
        (NUMBERS, "2", "3"),
        (
            NUMBERS,
            "Option 1 takes 2 days and costs $3, or 1.5 hours.",
            "Option 2 takes 2 days and costs $3, or 1.5 hours.",
        ),
        (NUMBERS, '{"choice": 3, "score": 3, "confidence": 1}', '{"choice": 1, "score": 3, "confidence": 1}'),
        (NUMBERS, '{"tree": 2}', '{"tree": 3}'),
    ],
)
def test_only_the_marks_of_options_are_mapped_back(options, given, meant):
    run, expected = with_options_restored(answered(given), options), answered(meant)
    assert run.calls.answer == meant
    for field in ("score", "recommendation", "other_fields"):
        assert getattr(run, field) == getattr(expected, field)


def test_declared_labels_and_a_tools_arguments_follow_the_option():
    run = answered("Program A", arguments=(("order.plan", "a"), ("order.count", 1.0)))
    field = {"labels": {"safe": ["A"], "risky": ["B", "C"]}, "pattern": r"Program (\w)"}
    [read] = with_declared(
        RunSet([with_options_restored(run, LETTERS)]), declaration_of({"pick": field})
    ).runs
    assert read.answer == {"pick": "risky"}
    assert read.arguments == (("order.plan", "b"), ("order.count", 1.0))


def test_a_number_that_may_not_be_an_options_leaves_the_answer_unread():
    run = with_options_restored(answered('{"tree": 2, "years": 3}'), NUMBERS)
    [read] = with_declared(RunSet([run]), declaration_of({"tree": {"labels": [1, 2, 3]}})).runs
    assert (read.answer, read.answer_state, read.other_fields) == ({"tree": None}, "unreadable", ())


def test_a_second_letter_that_may_not_be_an_options_leaves_the_answer_unread():
    run = with_options_restored(answered('{"choice": "B", "priority": "A"}'), LETTERS)
    assert (run.answer_state, run.other_fields) == ("ambiguous", ())
    run = with_options_restored(answered('{"plan": "B", "why": "B is cheap"}'), LETTERS)
    assert run.calls.answer == '{"plan": "C", "why": "C is cheap"}'
