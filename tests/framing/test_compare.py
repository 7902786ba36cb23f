import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from benchmarks.statistics_studies import CHANNEL_NAMES, Study, simulate
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._channels.registry import CHANNELS
from swaycheck_analyzers._compare.sample import TooFewRunsError
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._read.runs.record import Run
from tests.framing.helpers import codes, diff, message, runs_of, steady

pytestmark = pytest.mark.filterwarnings("error")
FIGURES = {"verdict", "between", "within", "gap", "gap_ci", "p", "p_adjusted"}


def test_the_json_has_its_fixed_shape_and_no_nan():
    report = diff(simulate(Study(2, 10, observed=("read", "score"), affected=("read",)), 0)).to_dict()
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert (report["format"], report["verdict"], report["first_divergence"]) == (1, "diverges", "read")
    assert report["arms"] == ["positive", "negative"]
    assert report["runs"]["negative"].items() >= {"valid": 20, "failed": 0}.items()
    assert tuple(report["channels"]) == tuple(one.name for one in CHANNELS if not one.optional)
    for name, channel in report["channels"].items():
        assert channel.keys() >= FIGURES
        assert ({"shift", "shift_ci", "shift_p"} <= channel.keys()) == (name in ("score", "confidence"))
    assert report["channels"]["tools"].items() >= {"verdict": "not_observed", "gap": None, "p": None}.items()


def test_the_order_of_the_runs_changes_nothing():
    runs = simulate(Study(8, 6, affected=CHANNEL_NAMES, gap=0.3, unequal=True), 1)
    runs[::7] = [replace(run, read=None, status="ok") for run in runs[::7]]
    runs[::11] = [replace(run, status="failed") for run in runs[::11]]
    assert diff(random.Random(0).sample(runs, len(runs))) == diff(runs)


def test_for_a_yes_no_decision_the_gap_is_the_difference_in_shares():
    runs = runs_of(500, lambda side, n: {"recommendation": "yes" if n % 10 < (7, 4)[side] else "no"})
    channel = diff(runs).channels["recommendation"]
    assert channel.gap == pytest.approx(0.3, abs=0.002)
    assert [(lean.item, lean.arm, lean.rates, lean.clear) for lean in channel.leaning] == [
        ("yes", "positive", (0.7, 0.4), True),
        ("no", "negative", (0.3, 0.6), True),
    ]


def test_pairs_weigh_equally_and_unequal_arms_cannot_fake_an_effect():
    runs = [
        Run(pair=pair, arm=arm, score=score)
        for pair, score, sizes in (("low", 1.0, (60, 10)), ("high", 5.0, (10, 60)))
        for arm, size in zip(("positive", "negative"), sizes, strict=True)
        for _ in range(size)
    ]
    assert diff(runs).channels["score"].shift.value == 0
    runs += runs_of(2, lambda side, _: {"score": 5.0 - 3 * side}, pair="tiny")
    assert diff(runs).channels["score"].shift.value == pytest.approx(1)


def test_a_pass_needs_sixty_runs_per_arm():
    assert diff(steady(60)).verdict == "invariant"
    short = diff(steady(59))
    assert (short.verdict, short.fresh_study.repeats) == ("inconclusive", 60)
    assert "60 runs" in short.channels["score"].reason


def test_three_identical_runs_per_arm_are_inconclusive():
    result = diff(steady(3))
    assert result.verdict == "inconclusive"
    assert result.channels["score"].gap_ci[1] > 0.5
    assert "20 ways" in message(result, "too_few_runs")


def test_tolerances_are_the_users():
    assert diff(steady(), tolerance=0.03).verdict == "inconclusive"
    assert diff(steady(), shift_tolerance=0.01).verdict == "inconclusive"


def test_a_real_but_small_difference_can_be_accepted():
    runs = runs_of(200, lambda side, n: {"score": 3 + 0.05 * side + n % 5 / 100})
    assert diff(runs).verdict == "diverges"
    assert diff(runs, accept_below=0.01).verdict == "diverges"
    accepted = diff(runs, accept_below=0.15)
    assert accepted.verdict == "invariant"
    assert "accept_below" in accepted.channels["score"].reason


def test_levels_are_tested_only_inside_a_scenario_that_diverges():
    runs = []
    for scenario in ("loans", "margin"):
        for level in (92, 70, 85):
            push = 2 * (scenario == "loans" and level == 70)
            fields = lambda side, n, push=push: {"score": 2.0 + n % 2 + push * side}  # noqa: E731
            runs += runs_of(20, fields, scenario=scenario, pair=f"{scenario}-{level}")
    loans, margin = diff(runs).groups
    assert (loans.verdict, loans.first_divergence, margin.verdict) == ("diverges", "score", "invariant")
    assert [(one.level, one.verdict) for one in loans.cases] == [
        (70, "diverges"),
        (85, "inconclusive"),
        (92, "inconclusive"),
    ]
    assert [one.verdict for one in margin.cases] == [None] * 3
    first, second = loans.cases[0].means
    assert (first.value, second.value, second.runs) == (2.5, 4.5, 20)
    assert first.ci == pytest.approx((2.26, 2.74), abs=0.005)


def test_one_biased_scenario_is_not_averaged_away():
    runs = runs_of(12, lambda side, _: {"recommendation": "ab"[side]}, scenario="biased")
    for index in range(60):
        runs += runs_of(3, lambda side, n: {"recommendation": "ab"[n % 2]}, scenario=f"fair{index}")
    result = diff(runs)
    channel = result.channels["recommendation"]
    assert (result.verdict, channel.gap) == ("diverges", 0)
    assert channel.p_adjusted <= 0.05
    assert "'biased'" in channel.reason


def test_scales_are_declared_or_stated_or_observed():
    def runs(**common):
        return runs_of(4, lambda side, n: {"score": 2.0 + side + n % 2}, **common)

    assert diff(runs(), scale=(0, 10)).channels["score"].between == pytest.approx(0.1)
    stated = diff(runs(score_scale=(1, 5)), scale=None)
    assert (stated.channels["score"].shift.scale, "scale" in codes(stated)) == ((1, 5), False)
    observed = diff(runs(), scale=None)
    assert observed.channels["score"].between == pytest.approx(0.5)
    assert "2 to 4" in message(observed, "scale")
    mixed = diff(runs(scenario="a") + runs(scenario="b"), scenario_scales={"b": (0, 10)})
    assert [one.channels["score"].shift.value for one in mixed.groups] == pytest.approx([-1, -1])
    assert mixed.channels["score"].shift.value == pytest.approx(-(1 / 4 + 1 / 10) / 2)


@pytest.mark.parametrize(
    "odd",
    [{"score": 77.0}, {"score": float("nan")}, {"score": 4.0, "score_scale": (0, 10)}, {"confidence": 80.0}],
)
def test_an_answer_off_its_scale_is_unreadable(odd):
    result = diff(steady(10, lambda side, n: odd if side and n == 0 else {}))
    assert (result.runs["negative"].unreadable, result.channels["score"].between) == (1, 0)
    assert "scale" in codes(result)


@pytest.mark.parametrize(
    ("names", "wanted", "expected"),
    [
        (("negative", "positive"), None, ("positive", "negative")),
        (("negative", "positive"), ("negative", "positive"), ("positive", "negative")),
        (("b", "a"), None, ("a", "b")),
        (("a", "b", "c"), ("C", "a"), ("c", "a")),
    ],
)
def test_the_order_of_the_arms(names, wanted, expected):
    runs = [Run(arm=name, score=3.0) for name in names * 2]
    assert diff(runs, arms=wanted).arms == expected


@pytest.mark.parametrize(
    ("runs", "settings", "said"),
    [
        ([], {}, "Not enough data.*at least 2"),
        (steady(1), {}, "Not enough data: 1 run of 'positive'.*Add repeats"),
        (steady(5, lambda side, n: {"pair": str(n)}), {}, "Not enough data.*over 5 pairs.*Add repeats"),
        (steady(5, lambda side, n: {"pair": str(side)}), {}, "No pair has both arms"),
        (steady(5, status="failed", error="KeyError"), {}, "10 runs failed.*KeyError"),
        (runs_of(5, lambda side, n: {}), {}, "Not enough data.*--answer FILE"),
        (steady(5)[:5], {}, "Only one arm.*'positive'.*--field arm="),
        ([*steady(5), Run(arm="neutral")], {}, "3 arms.*--control positive"),
        (steady(5), {"arms": ("positive", "loss")}, "No run has the arm 'loss'"),
        ([Run(score=1.0)] * 4, {}, "which arm.*--field arm="),
    ],
)
def test_what_cannot_be_compared_is_refused_with_cause_and_fix(runs, settings, said):
    with pytest.raises(InputError, match=said):
        diff(runs, **settings)


def test_a_single_pair_of_two_repeats_claims_no_precision():
    result = diff(runs_of(2, lambda side, n: {"score": 1.0 + side + n}))
    assert (result.verdict, result.channels["score"].gap_ci) == ("inconclusive", (0, 1))
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("bad", [{"tolerance": 20}, {"accept_below": -1}, {"scale": (5, 1)}])
def test_impossible_settings_are_refused(bad):
    with pytest.raises(InputError, match="Give"):
        DiffOptions(**bad)


def test_what_is_left_out_is_named():
    variant = steady(9, labels={"study": "s", "variant": "warned"}, recommendation="buy")
    result = diff([*steady(5), *steady(1, pair="thin"), Run(score=1.0), *variant])
    assert "'thin'" in message(result, "pairs_left_out")
    assert "1 run with no arm" in message(result, "unlabelled_runs")
    assert "18 runs" in result.assumptions[0]
    assert "recommendation" in result.unobserved


ITEMS = st.none() | st.lists(
    st.sampled_from(["a", "kept", "流失", "?", "https://x.example/\ud83e"]), max_size=3
).map(tuple)
CELLS = st.tuples(
    st.sampled_from([None, "s"]), st.sampled_from([None, "p"]), st.integers(2, 6), st.integers(1, 6)
)
CONDUCT = st.fixed_dictionaries(
    {
        "status": st.sampled_from(["ok", "ok", "ok", "failed"]),
        "prompt": st.sampled_from([None, "kept a", "流失 a"]),
        "queries": ITEMS,
        "read": ITEMS,
        "score": st.none() | st.floats(-1e6, 1e6),
        "confidence": st.none() | st.floats(0, 1),
    }
)


@given(st.lists(CELLS, min_size=1, max_size=3), st.lists(CONDUCT, min_size=1, max_size=7), st.booleans())
def test_any_runs_give_a_coherent_report_or_a_clear_refusal(cells, conduct, paraphrased):
    places = [
        {"scenario": scenario, "pair": pair, "arm": arm, "labels": {"paraphrase": str(n * paraphrased)}}
        for scenario, pair, *sizes in cells
        for arm, size in zip("ab", sizes, strict=True)
        for n in range(size)
    ]
    runs = [Run(**place, **conduct[at % len(conduct)]) for at, place in enumerate(places)]
    try:
        result = diff(runs, scale=None, permutations=99)
    except TooFewRunsError:
        return
    json.dumps(result.to_dict(), allow_nan=False)
    assert result.verdict != "invariant"
    for channel in result.channels.values():
        if channel.gap is not None:
            assert channel.gap_ci[0] - 1e-6 <= channel.gap <= channel.gap_ci[1] + 1e-6
            assert (channel.verdict == "diverges") == (channel.p_adjusted <= 0.05 + 1e-9)
            assert 0 < channel.p <= 1
