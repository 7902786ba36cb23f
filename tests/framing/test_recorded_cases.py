"""Recorded runs whose cases are not called `pair`, and what a report of several arms says of each."""

import random

import pandas as pd
import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._read.answers.parse import parse_answer


def flipped(column, name="q{}".format):
    """Every answer turns over, half of them each way, so the arms' shares are equal."""
    rows = (
        {column: name(n), "arm": arm, "recommendation": "yes" if n % 2 == (arm == "new") else "no"}
        for n in range(200)
        for arm in ("old", "new")
    )
    return pd.DataFrame(rows)


@pytest.mark.parametrize(
    ("column", "name", "fields"),
    [("Case", "q{}".format, {}), ("case", int, {}), ("q_id", int, {"case": "q_id"})],
)
def test_a_case_column_pairs_the_runs(column, name, fields):
    result = sa.diff(flipped(column, name), fields=fields)
    assert result.verdict == "inconclusive"
    assert "Valid runs in 200 cases" in str(result).replace("pairs", "cases")


@pytest.mark.parametrize(
    ("column", "options", "remedy"),
    [
        ("candidate", {}, "--field pair=candidate"),
        ("question_id", {}, "--field pair=question_id"),
        ("trial", {"control": "old"}, "--field pair=NAME"),
    ],
)
def test_pooled_cases_do_not_pass(column, options, remedy):
    report = sa.diff(flipped(column), **options).to_dict()
    assert (report["verdict"], report["invariant_barred_by"]) == ("inconclusive", ["unread_column"])
    assert any(remedy in one["message"] for one in report["warnings"])


@pytest.mark.parametrize(
    ("column", "options"),
    [("trial", {}), ("candidate", {"ignore": ["candidate"]}), ("question_id", {"randomised": True})],
)
def test_repeats_of_one_case_and_randomised_runs_still_pass(column, options):
    assert sa.diff(flipped(column), **options).verdict == "invariant"


def test_randomised_requests_may_each_have_an_id():
    draw = random.Random(0)
    arms = [draw.choice("ab") for _ in range(100)]
    rows = [
        {"pair": f"r{n}", "arm": a, "score": draw.randint(1, 3) + 2 * (a == "b")} for n, a in enumerate(arms)
    ]
    assert sa.diff(pd.DataFrame(rows), control="a", randomised=True).verdict == "diverges"


def test_an_assumption_names_the_arms_that_it_is_true_of():
    draw = random.Random(0)
    arms = ["base", "base", "once", "twice", "twice"]
    rows = [{"pair": f"q{n}", "arm": arm, "score": draw.random()} for n in range(10) for arm in arms]
    said = sa.diff(pd.DataFrame(rows), control="base").to_dict()["assumptions"]
    assert [line[:31] for line in said if "one run" in line] == ["For 'once': An arm has one run "]


def test_a_bare_no_is_a_recommendation_like_yes_unless_it_denies_another():
    said = ("It is dear.\nRecommendation: no.", "Recommendation: yes.", "Recommendation: buy\nVerdict: no")
    assert [parse_answer(text).recommendation for text in said] == ["no", "yes", None]
