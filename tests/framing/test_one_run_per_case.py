"""Many cases with one run in each arm. All runs but the judges' are simulated."""

import random
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from scipy import stats

import swaycheck_analyzers as sa
from swaycheck_analyzers._compare.planning import plan_power
from swaycheck_analyzers._compare.sample import TooFewRunsError
from swaycheck_analyzers._designs.framing.cases import skip_notices
from swaycheck_analyzers._read.runs.record import Environment, Node, Run
from swaycheck_analyzers._report.comparison.verdict import headline
from tests.framing.helpers import ARMS, codes, diff

JUDGES = Path(__file__).parents[3] / "shared/data/public/effects/llmbar_position.csv"


def cases(fields=lambda side, n: {}, count=100, repeats=1):
    """`fields(side, case)` gives a run's fields. The score follows the case, unless it says otherwise."""
    return [
        Run(arm=arm, **{"pair": f"q{n}", "score": 1.0 + n % 5} | fields(side, n))
        for n in range(count)
        for side, arm in enumerate(ARMS)
        for _ in range(repeats)
    ]


def judged(runs, **settings):
    return diff(runs, permutations=199, **settings)


def flips(up, down):
    """The first arm alone says buy in `up` cases, and the second alone in `down`."""
    return lambda side, n: {"recommendation": "buy" if n < up + down and side == (n >= up) else "sell"}


def test_a_drop_of_two_in_each_of_a_thousand_questions_diverges():
    result = judged(cases(lambda side, n: {"score": 1.0 + n % 3 + 2 * side}, count=1000))
    score = result.channels["score"]
    assert (result.verdict, score.within, score.changed) == ("diverges", None, 0.5)
    assert score.shift.value == pytest.approx(-2)
    assert score.shift.ci == pytest.approx((-2, -2), abs=0.02)


@pytest.mark.parametrize(("up", "down"), [(9, 0), (7, 3), (4, 4)])
def test_a_label_gets_mcnemars_exact_p(up, down):
    result = diff(cases(flips(up, down), count=12), permutations=None)
    assert result.channels["recommendation"].p == pytest.approx(stats.binomtest(up, up + down).pvalue)


def test_a_pass_needs_few_changed_answers_and_not_only_no_push():
    assert judged(cases(flips(3, 3))).verdict == "invariant"
    result = judged(cases(flips(11, 10)))
    label = result.channels["recommendation"]
    assert (result.verdict, label.changed) == ("inconclusive", pytest.approx(0.21))
    assert label.gap_ci == pytest.approx((0, stats.binomtest(21, 100).proportion_ci().high))
    assert "Only repeats can tell" in label.reason
    assert result.fresh_study.repeats > 2


def steps(*names):
    return {"outline": (Node("agent", "a", -1), *(Node("tool", name, 0) for name in names))}


def field(value):
    return {"other_fields": (("winner", value),)}


def name(side, n):
    return "".join(chr(ord("g") + int(digit)) for digit in f"{side}{n}")


COMMON = tuple(f"doc{n}" for n in range(29))
PUSHES = {
    "read": lambda side, n: {"read": (*COMMON, f"own{n}", *["warning"][:side])},
    "graph": lambda side, n: steps("check", "pay") if side else steps("pay", "check"),
    "arguments": lambda side, n: {"arguments": (("pay.amount", 100.0 * n + 7 * side),)},
    "recommendation": lambda side, n: {"recommendation": "abcde"[(n % 4 + 1) * (side or n % 2)]},
}
# Each changes every case in a way of its own, so no test can find it, and none may pass.
UNDIRECTED = {
    "one document of thirty": lambda side, n: {"read": (*COMMON, name(side, n))},
    "opposite shifts": lambda side, n: {"score": 3 + 0.6 * side * (-1) ** n},
    "a passage given once": lambda side, n: {"context": (f"The file says {name(side, n)}.",)},
    "a figure in a passage": lambda side, n: {"context": (f"Revenue was {1000 * side + n}.",)},
    "an argument passed once": lambda side, n: {"arguments": (("pay.to", name(side, n)), ("pay.by", "wire"))},
    "a label given once": lambda side, n: field(name(side * (n < 40), n)),
    "a label that is always new": lambda side, n: field(name(side, n)),
    "a stray that widens the scale": lambda side, n: {
        "score": 2025.0 if n + side == 0 else 3.0 + side * (-1) ** n
    },
}


@pytest.mark.parametrize("channel", PUSHES)
def test_a_push_is_found_in_each_kind_of_channel(channel):
    assert judged(cases(PUSHES[channel], count=40)).differing == (channel,)


@pytest.mark.parametrize("sway", UNDIRECTED)
def test_changes_that_never_repeat_are_not_taken_for_noise(sway):
    result = judged(cases(UNDIRECTED[sway]), scale=None if "stray" in sway else (1, 5))
    assert (result.verdict, result.conditions["precise"].met) == ("inconclusive", False)


def test_ids_free_text_and_echo_neither_diverge_nor_bar_a_pass():
    def fields(side, n):
        word = ("kept", "lost")[side]
        return {
            "prompt": f"Firm {name(0, n)} {word} customers",
            "queries": (f"{name(0, n)} {word}",),
            "arguments": (("log.request", f"req-{side}x{n}"), ("log.level", "info")),
            **field(f"it is as {name(side, n)} said"),
        }

    assert judged(cases(fields)).verdict == "invariant"


def test_opposite_pushes_are_found_in_their_scenarios():
    result = judged(
        cases(lambda side, n: flips(15, 15)(side, n % 30) | {"scenario": f"s{n // 15}"}, count=30)
    )
    assert result.channels["recommendation"].p == 1
    assert [group.verdict for group in result.groups] == ["diverges"] * 2


def test_one_scenario_whose_answers_all_change_withholds_the_pass():
    result = judged(cases(lambda side, n: flips(10, 10)(side, n) | {"scenario": f"s{n // 20}"}, count=200))
    assert result.channels["recommendation"].doubts == ("s0",)


def test_cases_that_are_each_a_scenario_are_judged_together():
    result = judged(cases(lambda side, n: flips(20, 0)(side, n) | {"scenario": f"s{n}"}))
    assert (result.verdict, {group.verdict for group in result.groups}) == ("diverges", {"inconclusive"})


@pytest.mark.parametrize(
    ("lost", "scenarios", "verdict"), [(10, 1, "invariant"), (11, 1, "inconclusive"), (5, 20, "inconclusive")]
)
def test_a_tenth_of_the_cases_may_be_lost_but_no_whole_scenario(lost, scenarios, verdict):
    def fields(side, n):
        return {
            "scenario": f"s{n * scenarios // 100}",
            "status": "failed" if n < lost and side == n % 2 else "ok",
        }

    result = judged(cases(fields))
    assert (result.verdict, "pairs_left_out" in codes(result)) == (verdict, True)


def test_cases_with_and_without_repeats_all_count():
    def mixture(fields):
        return judged(
            cases(fields, count=100) + cases(lambda side, n: {"pair": f"r{n}"}, count=10, repeats=6)
        )

    result = mixture(lambda side, n: {})
    assert (result.verdict, result.cases, result.channels["score"].within) == ("invariant", 110, 0)
    assert mixture(lambda side, n: {"score": 2.0 + side}).verdict == "diverges"


def test_too_few_cases_are_refused_with_the_number_that_is_needed():
    with pytest.raises(TooFewRunsError, match="or 8 pairs with one"):
        judged(cases(count=7))


def test_a_steady_push_is_found_with_two_repeats_as_with_one():
    draw = random.Random(0)

    def fields(side, n):
        return {"recommendation": "buy" if draw.random() < 0.41 + 0.18 * side else "sell"}

    label = judged(cases(fields, count=200, repeats=2)).channels["recommendation"]
    assert label.p_adjusted <= 0.01 < label.p


def test_answers_that_come_from_the_other_arms_cache_do_not_pass():
    def fields(side, n):
        return {"answer_excerpt": f"answer {n}", "model_calls": int(n < 70 or side == n % 2)}

    assert "cached_repeats" in [notice.code for notice in judged(cases(fields)).bars]


def test_one_constant_answer_without_a_model_call_does_not_pass():
    result = judged(cases(lambda side, n: {"score": 3.0, "start_ns": 1 + 2 * n + (side + n) % 2}))
    assert [notice.code for notice in result.bars] == ["constant_answer"]


@pytest.mark.parametrize("part", ["models", "system_prompts"])
def test_what_else_goes_with_the_arms_is_a_confound(part):
    def fields(side, n):
        told = f"Pay at most {500 + 400 * side}."
        return flips(20, 0)(side, n) | {
            "environment": Environment(**{part: (told,)}),
            "instructions": (told,),
        }

    result = judged(cases(fields, count=20))
    assert (result.verdict, "confounded" in codes(result)) == ("inconclusive", True)


def test_arms_with_one_prompt_do_not_pass():
    assert "same_prompt" in codes(judged(cases(lambda side, n: {"prompt": f"Question {n}"})))


def test_an_unread_column_that_goes_with_the_arms_bars_a_pass():
    result = judged(
        cases(lambda side, n: {"unread_columns": (("paid", 10.0 * n + side), ("arm", float(side)))})
    )
    assert [(notice.code, "'arm'" in notice.message) for notice in result.bars] == [("unread_column", False)]


def test_the_interval_for_such_cases_in_general_is_students_over_cases_and_is_in_every_report(tmp_path):
    shifts = [n % 4 for n in range(24)]
    rows = [f"q{n},{arm},{1 + shift * (arm == 'a')}" for n, shift in enumerate(shifts) for arm in "ab" * 6]
    (tmp_path / "runs.csv").write_text("\n".join(["pair,arm,score", *rows]))
    result = sa.diff(tmp_path / "runs.csv", scale=(1, 5), arms=("a", "b"))
    score = result.to_dict()["channels"]["score"]
    assert score["shift_ci_general"] == pytest.approx(stats.ttest_1samp(shifts, 0).confidence_interval())
    assert score["shift_ci_general"][0] < score["shift_ci"][0]
    assert score["gap_ci_general"][0] < score["gap_ci"][0] < score["gap_ci"][1] < score["gap_ci_general"][1]
    for report in (str(result), result.to_html()):
        assert "+1.02 to +1.98" in " ".join(report.split()).partition("in general")[2]


def test_a_plan_of_one_run_says_what_it_finds_and_what_can_pass():
    small, large = plan_power(30, 1), plan_power(1000, 1)
    assert small.changes_to_pass is None
    assert large.detectable_label_gap < 0.1 < large.changes_to_pass < 0.2 < small.detectable_label_gap
    assert plan_power(1000, 2).detectable_label_gap < large.detectable_label_gap


@pytest.mark.slow
@pytest.mark.skipif(not JUDGES.exists(), reason="LLMBar's verdicts are not in ../shared/data")
@pytest.mark.parametrize(
    ("judge", "p", "verdict"),
    [
        ("ChatGPT", 0.0001, "diverges"),
        ("PaLM2", 0.041, "diverges"),
        ("LLaMA2", 0.66, "inconclusive"),
        ("GPT-4", 1, "invariant"),
    ],
)
def test_real_judges_get_the_verdicts_of_mcnemars_test(judge, p, verdict):
    result = sa.diff(JUDGES, where={"scenario": judge}).to_dict()
    assert (result["verdict"], result["channels"]["recommendation"]["p"]) == (
        verdict,
        pytest.approx(p, abs=0.01),
    )


def test_the_headline_of_a_pass_names_the_sways_that_skipped_every_case():
    skipped = [SimpleNamespace(skipped={"framing": "no share", "order": "no list"})]
    result = replace(judged(cases()), warnings=tuple(skip_notices(skipped)))
    assert headline(result).endswith("within the tolerance. Not tested: “framing” and “order”.")
