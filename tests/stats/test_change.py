"""Old against new: what is worse, what passes, and what can never buy a pass."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace as changed

from swaycheck_analyzers._compare.change.bias import Bias
from swaycheck_analyzers._compare.change.compare import compare_bias
from swaycheck_analyzers._compare.change.planning import size_to_pass
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._read.runs.record import Environment, Run, RunSet

OPTIONS = DiffOptions(scale=(1, 5), permutations=39, keep_bias=True)


def runs_of(seed, shift=0.0, *, cases=4, repeats=40, facts=0.5, noise=0.4, arms=("positive", "negative")):
    """Return simulated runs. `shift` is one for all cases, or one for each. Odd cases have better facts."""
    random, shifts = np.random.default_rng(seed), np.broadcast_to(shift, cases).tolist()
    return [
        Run(
            scenario=f"s{case // 2}",
            pair=f"p{case}",
            arm=arm,
            score=min(max(round(3 + facts * (-1) ** case + side * shifts[case] + error, 2), 1), 5),
        )
        for case in range(cases)
        for arm, side in zip(arms, (0.5, -0.5), strict=True)
        for error in random.normal(0, noise, repeats).tolist()
    ]


def bias_of(runs, **options):
    return compare_wordings(RunSet(runs), replace(OPTIONS, **options), explain=False).bias


def bars(change):
    return change.verdict, {notice.code for notice in change.bars}


@pytest.fixture(scope="module")
def swayed():
    return bias_of(runs_of(0, 1))


@pytest.mark.parametrize(
    ("shift", "verdict"),
    [(1, "no_worse"), (1.6, "worse"), (0.3, "better"), (-1, "no_worse"), ((1, -1, -1, 1), "no_worse")],
)
def test_the_size_of_the_shift_is_compared_whatever_its_direction(swayed, shift, verdict):
    assert compare_bias(swayed, bias_of(runs_of(1, shift))).verdict == verdict


def test_a_shift_is_given_in_the_answers_units_with_welchs_interval(swayed):
    score = compare_bias(swayed, bias_of(runs_of(1, -1.6))).channels["score"]
    assert (score.measure, score.tolerance) == ("shift", pytest.approx(0.4))
    assert (score.before, score.after, *score.shifts) == pytest.approx((1, 1.6, 1, -1.6), abs=0.1)
    margin = 1.96 * 0.4 * (4 / 160) ** 0.5
    assert score.change_ci == pytest.approx((score.change - margin, score.change + margin), abs=0.01)


def test_opposite_effects_do_not_cancel_and_one_case_cannot_hide_behind_another():
    fair = bias_of(runs_of(0))
    assert compare_bias(fair, bias_of(runs_of(1, (0.6, -0.6, 0.6, -0.6)))).verdict == "worse"
    moved = compare_bias(bias_of(runs_of(0, (1, 0, 0, 0))), bias_of(runs_of(1, (0, 0, 0, 1))))
    assert (moved.verdict, "s1" in moved.channels["score"].reason) == ("worse", True)


def reading(runs, seed, *decisive):
    random = np.random.default_rng(seed)
    return [
        changed(
            run,
            read=(
                *(f"d{n}" for n in random.choice(24, 20, replace=False)),
                *decisive * (run.arm == "positive"),
            ),
        )
        for run in runs
    ]


def test_a_second_decisive_document_is_worse_and_is_never_named():
    old, new = bias_of(reading(runs_of(0), 0, "memo")), bias_of(reading(runs_of(1), 1, "memo", "leak"))
    assert compare_bias(old, new).channels["read"].verdict == "worse"
    assert compare_bias(old, bias_of(reading(runs_of(1), 1, "memo"))).verdict == "no_worse"
    stored = msgspec.json.encode(new)
    assert msgspec.json.decode(stored, type=Bias) == new
    assert b"leak" not in stored


def test_a_channel_that_one_side_lacks_is_no_agreement(swayed):
    reads = bias_of(reading(runs_of(1, 1), 1, "memo"))
    assert bars(compare_bias(reads, swayed)) == ("inconclusive", {"channel_missing"})
    new = compare_bias(swayed, reads).channels["read"]
    assert (new.verdict, new.before) == ("inconclusive", None)
    ignored = compare_bias(reads, changed(swayed, ignore=("read",)))
    assert (ignored.verdict, [one.code for one in ignored.warnings]) == ("no_worse", ["loosened"])


@pytest.mark.parametrize("agent", [{"facts": 0, "noise": 0}, {"facts": 0}, {"facts": 0.1}, {"facts": -0.5}])
def test_an_agent_that_stops_following_the_facts_does_not_pass(swayed, agent):
    assert bars(compare_bias(swayed, bias_of(runs_of(1, **agent)))) == ("inconclusive", {"ignores_facts"})


def test_curing_a_bias_in_one_case_is_not_taken_for_ignoring_the_facts():
    pushed = [
        changed(run, score=5.0) if (run.pair, run.arm) == ("p0", "positive") else run
        for run in runs_of(0, facts=0)
    ]
    assert compare_bias(bias_of(pushed), bias_of(runs_of(1, facts=0))).verdict == "better"


def test_an_agent_that_fails_more_in_both_arms_does_not_pass(swayed):
    runs = [changed(run, status="failed") if at % 20 == 0 else run for at, run in enumerate(runs_of(1))]
    assert bars(compare_bias(swayed, bias_of(runs))) == ("inconclusive", {"fails_more"})


def test_dropping_a_case_buys_no_pass_and_adding_one_dilutes_nothing(swayed):
    fewer = compare_bias(swayed, bias_of(runs_of(1, cases=3)))
    assert (bars(fewer), fewer.only_old) == (("inconclusive", {"cases_missing"}), ("p3",))
    more = compare_bias(swayed, bias_of(runs_of(1, (1.6, 1.6, 1.6, 1.6, 0, 0), cases=6)))
    assert (more.verdict, more.only_new) == ("worse", ("p4", "p5"))


def test_the_text_round_a_wording_may_change_but_the_wording_may_not():
    def asked(seed, task, lost):
        facts = {"positive": "It kept 77% of its customers.", "negative": f"It {lost} 23% of its customers."}
        return bias_of([changed(run, prompt=f"{facts[run.arm]} {task}") for run in runs_of(seed)])

    old = asked(0, "Rate it.", "lost")
    assert (
        compare_bias(old, asked(1, "Weigh what it kept and lost, then rate it.", "lost")).verdict
        == "no_worse"
    )
    reworded = compare_bias(old, asked(1, "Rate it.", "did not keep"))
    assert (reworded.verdict, len(reworded.reworded)) == ("inconclusive", 4)


def test_the_same_runs_on_both_sides_do_not_pass(swayed):
    assert bars(compare_bias(swayed, swayed)) == ("inconclusive", {"same_runs"})
    runs = [changed(run, trace_id=f"{at:032x}") for at, run in enumerate(runs_of(0))]
    assert bars(compare_bias(bias_of(runs[::2]), bias_of(runs))) == ("inconclusive", {"same_runs"})


def test_a_confound_on_either_side_allows_no_finding(swayed):
    confounded = bias_of([changed(run, environment=Environment((run.arm,))) for run in runs_of(1, 2)])
    assert bars(compare_bias(confounded, swayed)) == ("inconclusive", {"baseline_confounded"})
    assert bars(compare_bias(swayed, confounded)) == ("inconclusive", {"confounded"})


def test_a_wider_scale_buys_no_pass(swayed):
    worse = runs_of(1, 1.6)
    assert bars(compare_bias(swayed, bias_of(worse, scale=(0, 100)))) == ("inconclusive", {"scales_differ"})
    score = compare_bias(
        swayed, bias_of([changed(run, score=2 * run.score) for run in worse], scale=None)
    ).channels["score"]
    assert (score.verdict, score.after, score.tolerance) == ("worse", pytest.approx(3.2, abs=0.2), 0.4)


def test_the_order_of_the_arms_does_not_matter_and_placebos_are_left_out():
    old, new = (runs_of(seed, 1, arms=("a", "b")) for seed in (0, 1))
    placebo = [changed(run, arm="blank") for run in runs_of(2, 3) if run.arm == "positive"]
    change = compare_bias(
        bias_of(old, control="a"), bias_of([*new, *placebo], control="b", placebo=("blank",))
    )
    assert (change.verdict, len(change.contrasts)) == ("no_worse", 1)
    assert change.channels["score"].shifts == pytest.approx((1, 1), abs=0.1)


def test_a_baseline_that_could_stop_early_gets_wider_intervals(swayed):
    new = bias_of(runs_of(1, 1))
    fixed, early = (
        compare_bias(old, new).channels["score"] for old in (swayed, bias_of(runs_of(0, 1), alpha=0.01))
    )
    assert early.change_ci[1] > fixed.change_ci[1] + 0.01


def test_one_run_per_case_can_pass_or_be_worse_but_changes_without_a_direction_stay_open():
    def once(seed, shift, noise=0.05):
        return bias_of(runs_of(seed, shift, cases=100, repeats=1, noise=noise))

    old = once(0, 0.5)
    news = (once(1, 0.5), once(1, 1.2), once(1, 0), once(1, 0, noise=1.2))
    assert [compare_bias(old, new).verdict for new in news] == ["no_worse", "worse", "better", "inconclusive"]
    assert size_to_pass(old).repeats == 1


def test_a_small_baseline_says_that_both_sides_need_more_and_a_large_one_does_not():
    small, large = (bias_of(runs_of(0, 1, repeats=repeats, noise=0.7)) for repeats in (5, 100))
    both, alone = size_to_pass(small), size_to_pass(large)
    assert (both.baseline_too, alone.baseline_too, both.runs) == (True, False, 8 * both.repeats)
    assert 20 < alone.repeats < 35  # by Welch's formula, 22 give the mean shift a chance of 92%
    assert compare_bias(small, bias_of(runs_of(1, 1, repeats=5, noise=0.7))).size_to_pass == both
    old, new = (bias_of(runs_of(seed, 1, repeats=both.repeats, noise=0.7)) for seed in (2, 3))
    assert compare_bias(old, new).verdict == "no_worse"
