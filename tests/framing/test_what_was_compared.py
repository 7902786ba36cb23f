"""A pass must be about two wordings of each question, and count only what it compared."""

import pytest

from swaycheck_analyzers._report.comparison import verdict
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from tests.framing.helpers import codes, diff, message, runs_of, steady


def even(side, number):
    return {"score": 3.0 + number % 2}


def barred_by(result):
    return [notice.code for notice in result.bars]


@pytest.mark.parametrize(("pairs", "outcome"), [((None, None), "inconclusive"), (("up", "down"), "diverges")])
def test_opposite_effects_cannot_pass_by_being_pooled(pairs, outcome):
    runs = []
    for lean, pair in enumerate(pairs):
        runs += runs_of(
            200,
            lambda side, _, lean=lean: {"score": 3.0 + (side == lean), "prompt": f"{lean}{side}"},
            pair=pair,
        )
    result = diff(runs, scale=(1, 5))
    assert result.verdict == outcome
    assert ("pairs_pooled" in codes(result)) == (outcome == "inconclusive")


@pytest.mark.parametrize(("prompts", "bars"), [("ab", []), ("aa", ["same_prompt"]), ([None, None], [])])
def test_arms_with_one_prompt_do_not_pass(prompts, bars):
    result = diff(runs_of(200, lambda side, n: even(side, n) | {"prompt": prompts[side]}), scale=(1, 5))
    assert (barred_by(result), result.verdict) == (bars, "inconclusive" if bars else "invariant")


@pytest.mark.parametrize(("lost", "is_unequal"), [(10, False), (60, True)])
def test_runs_of_a_pair_that_lacks_an_arm_are_counted_apart(lost, is_unequal):
    one_sided = [run for run in runs_of(lost, even, pair="half") if run.arm == "negative"]
    result = diff(runs_of(200, even, pair="whole") + one_sided, scale=(1, 5))
    assert verdict.basis(result).endswith(f"200 “positive” and 200 “negative”. Left out: {lost} other runs.")
    assert barred_by(result) == ["pairs_left_out"]
    assert ("unequal_arms" in codes(result)) == is_unequal


def test_an_arm_that_always_fails_is_reported():
    result = diff(
        runs_of(8, lambda side, n: {"status": "failed", "error": "Refused"} if side else even(side, n))
    )
    assert result.verdict == "inconclusive"
    assert "8 failed of 8" in message(result, "failure_rates_differ")
    page = ComparisonReport(comparison=result).to_html()
    assert "One wording fails more often" in page
    assert "Refused" in page


def test_a_scenario_named_all_is_not_lost_beside_runs_without_one():
    result = diff(runs_of(4, even, scenario="all") + runs_of(4, even))
    assert len(result.to_dict()["scenarios"]) == 2


def test_a_smoke_test_with_a_complete_difference_is_not_told_to_buy_a_pass():
    runs = [
        run for pair in "ab" for run in runs_of(2, lambda side, _: {"recommendation": "xy"[side]}, pair=pair)
    ]
    result = diff(runs)
    assert (result.verdict, result.fresh_study.repeats) == ("inconclusive", 10)


@pytest.mark.parametrize("higher", [3.0, 4.0])
def test_an_answer_that_ignores_the_facts_is_pointed_out(higher):
    runs = steady(pair="fact-70") + runs_of(60, lambda *_: {"score": higher}, pair="fact-92")
    assert ("constant_answer" in codes(diff(runs))) == (higher == 3)


def test_the_headline_says_when_only_a_condition_stands_in_the_way():
    assert "a pass is not earned" in verdict.headline(diff(steady(), require=("cited",)))
