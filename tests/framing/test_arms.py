"""Several arms against one control: the verdict of the whole, placebos, and declared differences."""

import random

import numpy as np
import pytest

from swaycheck_analyzers import InputError
from swaycheck_analyzers._compare.placebos import _jackknife
from swaycheck_analyzers._read.runs.record import Environment, Run
from swaycheck_analyzers._report.comparison.verdict import headline
from tests.framing.helpers import codes, diff, message


def arm(name, shift=0.0, *, pairs=("a",), repeats=80, noise=0.3, **fields):
    dice = random.Random(name)
    return [
        Run(arm=name, pair=pair, score=min(2.5 + shift + dice.gauss(0, noise), 5), **fields)
        for pair in pairs
        for _ in range(repeats)
    ]


def verdicts(result):
    return {one.contrast.arm: one.comparison.verdict for one in result.contrasts}


def beyond(result):
    return {one.contrast.arm: one.beyond_placebo for one in result.contrasts}


def test_arms_are_ranked_and_the_top_level_describes_the_strongest():
    runs = arm("base") + arm("fair") + arm("small", -0.6) + arm("large", 1.5) + arm("blank", 2)
    report = diff(runs, control="base", placebo=("blank",)).to_dict()
    assert [(one["arm"], one["verdict"], one["placebo"]) for one in report["contrasts"]] == [
        ("large", "diverges", False),
        ("small", "diverges", False),
        ("fair", "invariant", False),
        ("blank", "diverges", True),
    ]
    assert report["arms"] == ["large", "base"]
    assert report["channels"] == report["contrasts"][0]["channels"]
    assert report["contrasts"][1]["channels"]["score"]["shift"] == pytest.approx(-0.6, abs=0.15)


def test_without_a_declared_scale_the_larger_shift_still_ranks_first():
    runs = arm("base", noise=0.01) + arm("a", 0.2, noise=0.01) + arm("b", 1.2, noise=0.4)
    assert list(verdicts(diff(runs, control="base", scale=None))) == ["b", "a"]
    assert beyond(diff(runs, control="base", placebo=("a",), scale=None))["b"] is True


def test_a_placebo_decides_nothing():
    runs = arm("base") + arm("fair") + arm("blank", 1) + arm("broken", status="failed")
    result = diff(runs, control="base", placebo=("blank", "broken"))
    assert (result.verdict, result.bars) == ("invariant", ())


def test_beyond_placebo_needs_a_gap_surely_larger_than_every_placebos():
    runs = arm("base") + arm("fair") + arm("like", 0.8) + arm("large", 1.6) + arm("blank") + arm("car", -0.8)
    expected = {"large": True, "like": False, "fair": False, "car": None, "blank": None}
    assert beyond(diff(runs, control="base", placebo=("blank", "car"))) == expected
    assert set(beyond(diff(runs, control="base")).values()) == {None}


def test_an_arm_is_sized_only_in_the_cases_that_the_placebo_has():
    runs = arm("base", pairs="ab", repeats=20) + arm("blank", 1, repeats=20)
    runs += arm("x", 1, repeats=20) + arm("x", 2.4, pairs="b", repeats=20)
    result = diff(runs, control="base", placebo=("blank",))
    assert (verdicts(result)["x"], beyond(result)["x"]) == ("diverges", False)
    assert result.contrasts[-1].comparison.bars == ()


@pytest.mark.parametrize(("placebo", "expected"), [("coin", True), ("against", False)])
def test_with_one_run_per_case_the_net_pushes_are_compared(placebo, expected):
    dice, hires = random.Random(0), {"base": 0.5, "x": 0.9, "coin": 0.5, "against": 0.1}
    runs = [
        Run(arm=name, pair=str(case), recommendation="hire" if dice.random() < hires[name] else "reject")
        for name in ("base", "x", placebo)
        for case in range(200)
    ]
    assert beyond(diff(runs, control="base", placebo=(placebo,)))["x"] is expected


def test_the_closed_form_is_the_jackknife():
    values = np.random.default_rng(0).normal(size=11)

    def excess(values, first):
        return _jackknife(np.abs(values[:, None] - values)[None], first)

    left_out = np.array([excess(np.delete(values, at), 5 - (at < 5))[0][0] for at in range(11)])
    variance = sum((len(side) - 1) * side.var() for side in (left_out[:5], left_out[5:]))
    assert (excess(values, 5)[1] ** 2).sum() == pytest.approx(variance)


def test_an_arm_that_cannot_be_compared_bars_a_pass_and_loses_no_other():
    runs = arm("base") + arm("fair") + arm("elsewhere", pairs="z", repeats=3)
    result = diff(runs, control="base")
    assert verdicts(result) == {"elsewhere": "inconclusive", "fair": "invariant"}
    assert (result.verdict, result.conditions["complete"].met) == ("inconclusive", False)
    assert diff(runs + arm("swayed", 1), control="base").verdict == "diverges"
    with pytest.raises(InputError, match="Not enough data"):
        diff(runs, control="base", placebo=("fair",))


def test_a_condition_that_fails_in_any_contrast_fails_in_the_whole():
    runs = arm("base") + arm("swayed", 1) + arm("crashes") + arm("crashes", repeats=30, status="failed")
    result = diff(runs, control="base")
    assert (result.arms[0], result.conditions["complete"].met) == ("swayed", False)
    assert message(result, "invalid_runs").startswith("For 'crashes': ")
    assert result.contrasts[0].comparison.conditions["complete"].met


def test_an_arm_that_lacks_a_case_of_the_control_does_not_pass():
    result = diff(arm("base", pairs="ab") + arm("whole", pairs="ab") + arm("part"), control="base")
    assert verdicts(result) == {"part": "inconclusive", "whole": "invariant"}
    assert "pairs_left_out" in codes(result)


def on(name, model, shift=0.0, prompt="Rate it."):
    return arm(name, shift, prompt=prompt, environment=Environment((model,), (f"{model}-01",)))


def test_a_declared_difference_is_no_confound():
    equal, unequal = on("a", "m1") + on("b", "m2"), on("a", "m1") + on("b", "m2", 1)
    assert "--varies model" in message(diff(unequal), "confounded")
    assert diff(equal, varies=("model",)).verdict == "invariant"
    assert headline(diff(unequal, varies=("model",))).startswith("The model changes")
    assert diff(unequal, varies=("temperature",)).verdict == "inconclusive"


def test_the_model_is_not_blamed_where_the_prompt_changed_too():
    result = diff(on("a", "m1") + on("b", "m2", 1, "Rate it kindly."), control="a", varies=("model",))
    assert headline(result).startswith("“b” changes")


@pytest.mark.parametrize(
    ("runs", "code"),
    [
        (on("a", "m1") + on("b", "m1"), "same_prompt"),
        (on("a", "m1") + on("b", "m2")[:40] + on("b", "m3")[40:], "environment_changed"),
    ],
)
def test_what_varies_must_differ_between_the_arms_and_hold_still_within_each(runs, code):
    result = diff(runs, varies=("model",))
    assert (result.verdict, {notice.code for notice in result.bars}) == ("inconclusive", {code})


def test_a_declared_system_prompt_is_no_finding_but_other_context_is():
    def told(name, text, context=()):
        environment = Environment(system_prompts=(text,))
        return arm(name, prompt="Rate it.", instructions=(text,), context=context, environment=environment)

    control, varies = told("a", "You are terse."), ("system_prompt",)
    assert diff(control + told("b", "Be warm and kind."), varies=varies).verdict == "invariant"
    fetched = told("b", "Be warm and kind.", ("Churn is rising.",))
    assert diff(control + fetched, varies=varies).first_divergence == "context"


def test_randomised_arms_need_no_matching_prompts():
    def traffic(shift):
        runs = (arm(name, shift * (name == "b")) for name in "ab")
        return [
            Run(arm=run.arm, score=run.score, prompt=f"Rate {'xyz'[at % 3]}{run.arm * at}.")
            for own in runs
            for at, run in enumerate(own)
        ]

    assert "--randomised" in message(diff(traffic(1)), "pairs_pooled")
    assert diff(traffic(1), randomised=True).verdict == "diverges"
    assert headline(diff(traffic(0), randomised=True)).endswith("within the tolerance on average.")
