"""What rules out `invariant`, though every channel passes."""

import random

import pytest

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.runs.record import Environment
from swaycheck_analyzers._report.comparison import verdict
from tests.framing.helpers import codes, diff, message, steady


def barred_by(result):
    assert result.verdict == ("inconclusive" if result.bars else "invariant")
    return [notice.code for notice in result.bars]


def in_environment(fields, **common):
    return steady(60, lambda side, n: {"environment": Environment(**fields(side, n))}, **common)


def test_failed_runs_stay_in_view_and_their_imbalance_is_a_finding():
    runs = steady(130, lambda side, n: {"status": "failed"} if side and n % 2 else {})
    result = diff(runs, planned={"positive": 130, "negative": 130})
    assert barred_by(result) == ["failure_rates_differ", "invalid_runs"]
    assert result.to_dict()["runs"]["negative"].items() >= {"planned": 130, "valid": 65, "failed": 65}.items()
    assert (result.failures.rates, result.failures.differs) == ((0, 0.5), True)


@pytest.mark.parametrize("lost", [{"answer_state": "ambiguous"}, {"answer_state": "absent"}])
def test_unreadable_answers_are_invalid_but_their_searches_count(lost):
    result = diff(
        steady(100, lambda side, n: {"score": None, **lost} if side and n < 9 else {}, tools=("a",))
    )
    assert barred_by(result) == ["failure_rates_differ"]
    assert (result.runs["negative"].valid, result.runs["negative"].unreadable) == (91, 9)
    assert (result.channels["tools"].observed, result.channels["score"].observed) == ((100, 100), (100, 91))


@pytest.mark.parametrize(("lost", "expected"), [(10, []), (11, ["invalid_runs"] * 2)])
def test_up_to_a_tenth_of_the_runs_may_be_lost(lost, expected):
    assert (
        barred_by(diff(steady(100, lambda side, n: {"status": "incomplete"} if n < lost else {}))) == expected
    )


def test_planned_runs_that_never_happened_count_as_invalid():
    assert "40 missing of 100" in message(diff(steady(60), planned={"positive": 100}), "invalid_runs")


def test_a_channel_that_one_arm_hides_is_not_agreement():
    result = diff(steady(100, lambda side, n: {"cited": None if side and n < 30 else ("a",)}))
    assert barred_by(result) == ["coverage_differs"]
    one_sided = diff(steady(60, lambda side, n: {"cited": None if side else ("a",)})).channels["cited"]
    assert (one_sided.verdict, one_sided.gap, one_sided.observed) == ("inconclusive", None, (60, 0))


def test_notices_from_elsewhere_warn_or_bar():
    assert barred_by(diff(steady(), [Notice("unchecked_pair", "…")])) == []
    result = diff(steady(), [Notice("framing_not_delivered", "…")])
    assert barred_by(result) == ["framing_not_delivered"]
    assert (result.groups[0].verdict, result.fresh_study) == ("inconclusive", None)


def test_nothing_is_required_unless_the_user_says_so():
    assert barred_by(diff(steady(start_ns=5, model_calls=1))) == []
    assert barred_by(diff(steady(), require=("tools", "answer.limit"))) == ["required_unobserved"]


@pytest.mark.parametrize("field", ["models", "model_versions", "system_prompts", "temperatures", "tools"])
def test_a_changed_environment_bars_a_pass_and_with_the_arms_clears_framing(field):
    midway = diff(in_environment(lambda side, n: {field: (n < 30,)}))
    assert barred_by(midway) == ["environment_changed"]
    by_arm = diff(in_environment(lambda side, n: {field: (side,)}))
    assert barred_by(by_arm) == ["confounded"]
    assert "the wording cannot be blamed" in message(by_arm, "confounded")


def test_a_sub_agent_or_a_scenarios_own_instructions_are_no_change_but_a_new_model_is():
    assert (
        barred_by(diff(in_environment(lambda side, n: {"system_prompts": ("main", "sub")[: 1 + n % 2]})))
        == []
    )
    for field, expected in (("system_prompts", []), ("model_versions", ["environment_changed"])):
        runs = [
            run for pair in "ab" for run in steady(pair=pair, environment=Environment(**{field: (pair,)}))
        ]
        assert barred_by(diff(runs)) == expected


def test_arms_run_at_different_times():
    def timed(start, **common):
        return steady(60, lambda side, n: {"start_ns": 1 + start(side, n)}, model_calls=1, **common)

    draw = random.Random(0)
    assert barred_by(diff(timed(lambda side, n: draw.randrange(10**9)))) == []
    assert barred_by(diff(timed(lambda side, n: 2 * n + side))) == []
    assert barred_by(diff(timed(lambda side, n: 100 * side + n))) == ["arms_not_interleaved"]
    assert barred_by(diff(timed(lambda side, n: 14 * 86_400 * 10**9 * side + n))) == ["confounded"]
    in_turn = [
        run
        for at in range(3)
        for run in timed(lambda side, n, at=at: 200 * at + 100 * side + n, pair=str(at))
    ]
    assert barred_by(diff(in_turn)) == ["arms_not_interleaved"]


def test_repeated_response_ids_are_a_cache_unless_short_ids_meet_by_chance():
    def with_ids(name):
        return barred_by(diff(steady(60, lambda side, n: {"response_ids": (name(side, n),)})))

    draw = random.Random(0)
    assert with_ids(lambda side, n: f"chatcmpl-{side}{n:020}") == []
    assert with_ids(lambda side, n: f"chatcmpl-{side}{min(n, 58):020}") == ["cached_repeats"]
    assert with_ids(lambda side, n: f"chatcmpl-{draw.randrange(999)}") == []
    assert with_ids(lambda side, n: f"chatcmpl-{side}") == ["cached_repeats"]


def test_growing_history_bars_a_pass_and_fixed_examples_do_not():
    assert barred_by(diff(in_environment(lambda side, n: {"earlier_turns": n}))) == ["carried_history"]
    examples = diff(in_environment(lambda side, n: {"earlier_turns": 2}))
    assert (barred_by(examples), codes(examples)) == ([], ["earlier_turns"])


def test_a_channel_that_is_empty_in_every_run_is_unobserved():
    result = diff(steady(start_ns=5, model_calls=1, queries=(), tools=(), retrieved=(), read=(), cited=()))
    assert result.unobserved[:6] == ("keywords", "tools", "graph", "retrieved", "read", "cited")
    assert "On its answers alone" in verdict.headline(result)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (lambda n: {"study": "one", "run": str(n)}, []),
        (lambda n: {"study": "one", "run": str(n % 30)}, ["studies_pooled"]),
        (lambda n: {"study": ("before", "after")[n % 2], "run": str(n)}, ["studies_pooled"]),
    ],
)
def test_runs_of_several_studies_are_not_pooled_in_silence(labels, expected):
    assert barred_by(diff(steady(60, lambda side, n: {"labels": labels(n)}))) == expected
