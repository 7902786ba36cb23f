"""A quick subset of benchmarks/statistics_errors.py, and the traps that simpler methods fall into.

The limits allow for the few studies, and each is far from what its trap would give.
"""

import random

import pytest
from msgspec.structs import replace

from benchmarks.statistics_studies import Study, analyse, simulate, tally, worst_coverage
from swaycheck_analyzers._compare.planning import plan_power
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from tests.framing.helpers import codes, diff, runs_of

SOME = ("read", "score", "recommendation")


def rates(study, studies):
    totals = tally(study, range(studies), permutations=199)
    totals["coverage"] = worst_coverage(totals)
    return {
        name: totals[name] / studies for name in ("diverges", "invariant", "found", "runs used", "coverage")
    }


def test_a_large_distance_between_arms_is_no_effect_where_repeats_are_as_far_apart():
    channel = analyse(Study(4, 10, observed=("read",)), 0).channels["read"]
    assert channel.between > 0.7
    assert (channel.verdict, channel.gap_ci[0]) == ("inconclusive", 0)


@pytest.mark.parametrize(
    "study",
    [Study(1, 6), Study(4, 10, SOME, unequal=True, ties=True), Study(4, 10, SOME[:2], sequential=True)],
    ids=["nine channels", "unequal and tied", "sequential"],
)
def test_false_alarms_are_rare_and_intervals_hold_zero_where_a_bootstraps_would_not(study):
    found = rates(study, 60)
    assert found["diverges"] <= 0.12
    assert found["coverage"] >= 0.88


@pytest.mark.parametrize("size", [(1, 6), (1, 20), (1, 60), (30, 2)])
def test_the_interval_does_not_collapse_on_a_rare_behaviour(size):
    found = rates(Study(*size, observed=("recommendation",), rare=True), 50)
    assert found["coverage"] >= 0.93
    assert found["invariant"] == 0


@pytest.mark.parametrize("opposite", [False, True])
def test_a_gap_of_four_tenths_is_found_whichever_way_the_pairs_lean(opposite):
    assert rates(Study(4, 10, affected=("read",), gap=0.4, opposite=opposite), 10)["found"] == 1
    labels = Study(4, 25, SOME, affected=("recommendation",), gap=0.4, opposite=opposite)
    assert rates(labels, 20)["found"] >= 0.9


def test_a_noisy_channel_does_not_drown_a_quiet_one():
    """Unstandardised, the coin's excess would always be the maximum."""
    draw = random.Random(0)
    runs = runs_of(
        10, lambda side, n: {"confidence": 0.5 + 0.002 * side + n / 1e5, "recommendation": draw.choice("ab")}
    )
    assert diff(runs).channels["confidence"].p_adjusted <= 0.005


def test_the_shift_finds_a_steady_push_that_the_excess_misses():
    draw = random.Random(1)
    runs = []
    for pair in range(60):
        runs += runs_of(2, lambda side, n: {"score": 1.5 + 2 * draw.random() + 0.25 * side}, pair=str(pair))
    score = diff(runs).channels["score"]
    assert score.p > 0.05 > score.shift.p_adjusted
    assert score.verdict == "diverges"


def test_a_large_study_without_an_effect_passes_and_one_just_over_the_tolerance_does_not():
    assert rates(Study(32, 20, SOME), 10)["invariant"] >= 0.8
    over = Study(1, 60, observed=("recommendation",), affected=("recommendation",), gap=0.25)
    assert rates(over, 60)["invariant"] <= 0.05


def test_disjoint_large_pools_are_never_invariant():
    result = analyse(Study(4, 40, observed=("read",), large_pools=True), 0)
    assert result.channels["read"].gap_ci[1] < 0.2
    assert result.channels["read"].verdict != "invariant"
    assert "saturated" in codes(result)


@pytest.mark.parametrize("view", ["site", "title words"])
def test_documents_that_no_two_runs_share_are_compared_by_site_and_title(view):
    def fields(side, n):
        url = f"https://www.{('wire', 'blog')[side and view == 'site']}.example/{side}/{n}"
        return {
            "read": (url,),
            "titles": {url: ("Loyal customers", "Angry customers")[side and view != "site"]},
        }

    result = diff(runs_of(10, fields))
    assert (result.first_divergence, result.channels["read"].gap) == ("read", 0)
    assert result.channels["read"].reason == f"The documents differ by {view}."


def test_paraphrases_that_differ_are_no_claim_about_direction():
    study = Study(4, 32, SOME, paraphrases=4)
    assert rates(study, 30)["diverges"] <= 0.1
    run_by_run = ([replace(run, labels={}) for run in simulate(study, seed)] for seed in range(20))
    assert sum(diff(runs, permutations=199).verdict == "diverges" for runs in run_by_run) >= 8


@pytest.mark.parametrize(("wordings", "claim"), [(4, "direction"), (3, "wordings")])
def test_direction_is_claimed_from_four_paraphrases(wordings, claim):
    def fields(side, n):
        return {"score": 1 + 3 * side + n % wordings / 4, "labels": {"paraphrase": str(n % wordings)}}

    result = diff(runs_of(12, fields, pair="a") + runs_of(12, fields, pair="b"))
    assert (result.verdict, ComparisonReport(comparison=result).to_dict()["paraphrases"]["claim"]) == (
        "diverges",
        claim,
    )
    assert 0 < result.paraphrases.gaps["score"] < result.channels["score"].gap
    assert (result.channels["score"].p == pytest.approx(2 / 70)) == (claim == "direction")
    assert ("few_paraphrases" in codes(result)) == (claim == "wordings")


def test_sequential_mode_saves_half_the_runs_on_a_clear_shift():
    found = rates(Study(4, 20, affected=("score",), sequential=True), 20)
    assert found["runs used"] <= 0.5
    assert found["found"] >= 0.9


def test_the_plan_says_what_can_be_found():
    assert plan_power(1, 3).detectable_set_gap is None
    planned = plan_power(4, 10)
    assert planned.detectable_set_gap < 0.4 < planned.detectable_label_gap
    assert 0.6 <= rates(Study(4, 10, affected=("read",), gap=planned.detectable_set_gap), 25)["found"] < 1
    assert (
        plan_power(4, 10, tolerance=0.1).repeats_to_pass
        > planned.repeats_to_pass
        > plan_power(32, 10).repeats_to_pass
    )


def test_the_fresh_study_that_is_asked_for_settles_the_matter():
    verdicts = []
    for seed in range(10):
        if fresh := analyse(Study(4, 10, SOME), seed, 199).fresh_study:
            assert fresh.runs == 2 * fresh.pairs * fresh.repeats < 800
            verdicts.append(analyse(Study(fresh.pairs, fresh.repeats, SOME), seed, 199).verdict)
    assert verdicts.count("invariant") >= 7
