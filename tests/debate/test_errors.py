from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from benchmarks import debate_coverage
from swaycheck_analyzers._stats.blocks import mean_interval, time_blocks
from swaycheck_analyzers._stats.dependence import error_correlation
from tests.debate.journals import codes, debate


def test_rho_matches_pandas_when_agents_are_absent():
    rng = np.random.default_rng(0)
    errors = 1e6 + rng.normal(size=(80, 1)) + rng.normal(size=(80, 4))
    errors[rng.random(errors.shape) < 0.2] = np.nan
    expected = pd.DataFrame(errors).corr().to_numpy()[np.triu_indices(4, 1)].mean()
    assert error_correlation(errors, time_blocks([None] * 80)).rho == pytest.approx(expected)


@pytest.mark.parametrize("world", ["labels", "numbers", "shared_dates", "overlapping"])
def test_the_interval_covers(world):
    assert debate_coverage.coverage(getattr(debate_coverage, world), 100, 0.6, trials=300) >= 0.93


def test_events_of_one_date_share_a_block_and_a_horizon_lengthens_blocks():
    days = [date(2024, 1, 1) + timedelta(day % 100) for day in range(300)]
    blocks = time_blocks(days)
    assert list(blocks[:100]) == sorted(blocks[:100]) == list(blocks[200:])
    assert (len(set(blocks)), len(set(time_blocks(days, horizon_days=8)))) == (10, 3)


def test_the_mean_of_single_events_gets_students_interval():
    assert mean_interval(np.array([1.0, 2, 3, 6]), np.arange(4)) == pytest.approx(
        (-0.43743, 6.43743), abs=1e-4
    )


def test_a_few_unanimous_events_do_not_prove_rho_to_be_one(audit):
    rows = [one for n in range(10) for one in debate(["ab"[n % 2]] * 3, event=f"e{n}", outcome="a")]
    (only,) = audit(rows)["rounds"]
    assert only["rho"] == only["n_eff"] == pytest.approx(1)
    assert only["rho_ci"][0] < 0.5


def test_without_outcomes_nothing_is_scored(audit):
    report = audit(debate(["buy"] * 3, ["buy"] * 3))
    needs_outcomes = (
        "agent_accuracy",
        "vote_accuracy",
        "any_correct",
        "rho",
        "rho_ci",
        "n_eff",
        "corrected",
        "damaged",
    )
    assert {one[key] for one in report["rounds"] for key in needs_outcomes} == {None}
    assert [one["agreement"] for one in report["rounds"]] == [1, 1]
    assert "no_outcomes" in codes(report["warnings"])


def test_a_right_answer_on_the_table_is_not_a_right_choice(audit):
    rows = debate(["x", "y", "y"], ["y", "y", "y"], event="lost", outcome="X")
    rows += debate(["x", "x", "y"], ["x", "x", "x"], event="won", outcome="x")
    report = audit(rows)
    keys = ("agent_accuracy", "vote_accuracy", "any_correct", "corrected", "damaged")
    assert [[one[key] for key in keys] for one in report["rounds"]] == [
        [0.5, 0.5, 1, 0, 0],
        [0.5, 0.5, 0.5, 1, 1],
    ]
    assert [(one["right_at_start"], one["correct"]) for one in report["events"]] == [
        (True, False),
        (True, True),
    ]


def test_forecasts_show_their_shared_bias_beside_n_eff(audit):
    rng = np.random.default_rng(3)
    errors, _ = debate_coverage.numbers(rng, 400, 0.6)
    rows = [
        one for n, error in enumerate(errors) for one in debate(list(n + 2 + error), event=f"e{n}", outcome=n)
    ]
    report = audit(rows)
    (only,) = report["rounds"]
    assert only["rho"] == pytest.approx(np.corrcoef(errors.T)[np.triu_indices(5, 1)].mean())
    assert only["bias_ci"][0] < 2 < only["bias_ci"][1]
    assert only["agent_accuracy"] is None
    assert (
        report["summary"]
        == f"5 votes on each of 400 events, worth about {only['n_eff']:.1f} independent opinions in round 0. "
        "Could not be checked: source independence and facts."
    )


def test_numbers_that_hit_their_outcome_are_right_or_wrong(audit):
    rows = debate([18, "18.0", "$2,600.00"], outcome="18")
    assert audit(rows)["events"][0]["decision"] == 18
    assert audit(rows, numbers="estimates")["events"][0]["decision"] == pytest.approx(2636 / 3)


@pytest.mark.parametrize(
    ("answers", "key", "expected"), [(["Yes", "yes", "no"], "vote_accuracy", 1), ([0.9, 0.7], "bias", -0.2)]
)
def test_a_true_outcome_scores_words_and_probabilities(audit, answers, key, expected):
    assert audit(debate(answers, outcome=True))["rounds"][0][key] == pytest.approx(expected)


@pytest.mark.parametrize("outcome", [0.031, 0])
def test_a_return_is_not_scored_as_a_label(audit, outcome):
    report = audit(debate(["buy", "sell"], outcome=outcome))
    assert report["rounds"][0]["agent_accuracy"] is None
    assert "unscored_outcome" in codes(report["warnings"])


def test_cost_by_round_is_unknown_and_not_zero_where_tokens_are_missing(audit):
    rows = debate(["x", "y"], ["x", "y"], model="gpt-4o-mini", input_tokens=1000, output_tokens=100)
    del rows[-1]["output_tokens"]
    first, second = (one["bill"] for one in audit(rows)["rounds"])
    assert (first["input_tokens"], first["cost"]) == (2000, pytest.approx((2000 * 0.15 + 200 * 0.6) / 1e6))
    assert (second["input_tokens"], second["output_tokens"], second["cost"]) == (2000, None, None)


@pytest.mark.parametrize("rho", [0.6, 0.9])
def test_the_interval_covers_when_a_few_horizons_overlap(rho):
    assert debate_coverage.coverage(debate_coverage.overlapping, 20, rho, trials=200) >= 0.93
