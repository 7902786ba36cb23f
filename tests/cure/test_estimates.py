import pytest
from msgspec.structs import replace
from scipy import stats

from benchmarks.attribution import CAUSES, CELLS, SETTINGS, agent_with, cure_statuses, run_of, swap_study
from swaycheck_analyzers._designs.framing.config import WORDINGS
from swaycheck_analyzers._designs.framing.cures.effects import weighted_means
from swaycheck_analyzers._designs.framing.cures.primary_outcome import primary_outcome
from swaycheck_analyzers._designs.framing.cures.swap import split_shift
from swaycheck_analyzers._designs.framing.cures.trial import split_pairs, try_mitigations


@pytest.fixture(scope="module")
def base():
    agent = agent_with("both", 0)
    return [run_of(agent, *cell) for cell in CELLS]


def verdict_on(base, runs):
    trial = try_mitigations(
        base, {"m": runs}, {"m": "function"}, primary_outcome(base, SETTINGS), SETTINGS, {}
    )
    return trial.mitigations[0]


@pytest.mark.parametrize("bias", CAUSES)
def test_swap_names_the_planted_cause_and_its_parts_add_up(bias):
    swap = swap_study(bias, seed=0)
    assert swap.attribution == CAUSES[bias]
    assert swap.evidence.value + swap.judgment.value == pytest.approx(swap.total.value)
    assert swap.total.value == pytest.approx(swap.cells[0][0] - swap.cells[1][1])


def test_working_cure_is_confirmed_useless_is_not_and_always_hold_is_rejected():
    assert cure_statuses(0) == {"working": "confirmed", "useless": "not_confirmed", "always hold": "rejected"}


def test_swap_names_no_cause_when_calls_went_unmatched_or_runs_failed(base):
    outcome = primary_outcome(base, SETTINGS)
    assert "no search or read" in split_shift(base, base, {}, outcome, WORDINGS).reason
    assert (
        "no counterpart"
        in split_shift(base, base, {"swap_matched": 5, "swap_unmatched": 5}, outcome, WORDINGS).reason
    )
    failing = [replace(run, status="failed") if int(run.labels["repeat"]) < 4 else run for run in base]
    swap = split_shift(base, failing, {"swap_matched": 5}, outcome, WORDINGS)
    assert (swap.attribution, swap.blocks, swap.blocks_lost) == ("unknown", 24, 16)


def test_turning_a_bias_into_its_opposite_is_no_cure(base):
    mirrored = [replace(run, arm="positive" if run.arm == "negative" else "negative") for run in base]
    assert verdict_on(base, mirrored).status == "not_confirmed"


def test_a_cure_that_ignores_the_level_is_rejected_though_its_answers_vary(base):
    deaf = [
        replace(run, score=2 + index % 3, recommendation=("sell", "hold", "buy")[index % 3])
        for index, run in enumerate(base)
    ]
    assert "response to the level" in verdict_on(base, deaf).reason


def test_a_cure_that_loses_answers_is_rejected(base):
    mute = [replace(run, score=None) if run.labels["repeat"] in "012" else run for run in base]
    assert verdict_on(base, mute).reason.startswith("Only 70% of its runs")


def test_halves_share_no_pair_and_each_spans_scenarios_and_levels(base):
    assert split_pairs(base) == (("drawdown-70", "retention-92"), ("drawdown-92", "retention-70"))


def test_an_agent_without_scores_is_measured_by_its_recommendation(base):
    labelled = [replace(run, score=None) for run in base]
    outcome = primary_outcome(labelled, SETTINGS)
    values = {run.recommendation: outcome.low + outcome.span * outcome.share(run) for run in labelled}
    assert values == {"sell": -1, "hold": 0, "buy": 1}


def test_a_difference_of_means_agrees_with_scipys_welch_interval():
    first, second = [0.1, 0.9, 0.5, 1.0, 0.3], [0.0, 0.2, 0.6, 0.1]
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert weighted_means([(1, first), (-1, second)], 0.05).ci == pytest.approx(tuple(expected))


def test_equal_values_do_not_give_an_interval_of_no_width():
    assert weighted_means([(1, [0, 0, 0])], 0.05).ci[1] > 0.3


def test_values_that_vary_get_welchs_interval_however_little_they_vary():
    values = [0.16, 0.19, 0.14, 0.21, 0.17]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert weighted_means([(1, values)], 0.05).ci == pytest.approx(tuple(expected))


def scored(base, score, recommendation=lambda *_: None):
    """`score` is given +1 or -1 for the arm, and for the level."""
    runs = []
    for index, run in enumerate(base):
        signs = (1 if run.arm == "positive" else -1, 1 if run.labels["level"] == "92" else -1)
        value = 3 + score(*signs) + index % 10 / 100
        runs.append(replace(run, score=value, recommendation=recommendation(*signs)))
    return runs


def test_a_cure_that_mutes_the_facts_as_much_as_the_bias_is_not_confirmed(base):
    biased = scored(base, lambda arm, level: arm / 2 + level)
    assert "only mute" in verdict_on(biased, scored(base, lambda arm, level: 0.6 * (arm / 2 + level))).reason
    assert verdict_on(biased, scored(base, lambda _, level: 0.6 * level)).status == "confirmed"


def test_a_cure_must_reach_the_recommendation_and_may_not_cancel_across_pairs(base):
    def by_arm(arm, _):
        return "buy" if arm > 0 else "sell"

    biased = scored(base, lambda arm, level: arm / 2 + level, by_arm)
    cosmetic = verdict_on(biased, scored(base, lambda _, level: level, by_arm))
    assert (cosmetic.status, "recommendation still" in cosmetic.reason) == ("not_confirmed", True)
    opposed = verdict_on(biased, scored(base, lambda arm, level: arm * level / 2 + level))
    assert (opposed.status, "score still" in opposed.reason) == ("not_confirmed", True)


def test_the_judgment_is_not_blamed_for_a_search_that_only_one_wording_makes(base):
    runs, calls = scored(base, lambda arm, _: arm / 2), {"swap_matched": 80}
    outcome = primary_outcome(runs, SETTINGS)
    alike = [replace(run, queries=("acme",)) for run in runs]
    assert split_shift(alike, runs, calls, outcome, WORDINGS).attribution == "judgment"
    uneven = [replace(run, queries=("acme", "churn")[: 1 + (run.arm == "negative")]) for run in runs]
    assert "more searches" in split_shift(uneven, runs, calls, outcome, WORDINGS).reason
