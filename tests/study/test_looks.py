"""When a sequential study looks, and which arms go on."""

import pytest

from swaycheck_analyzers._compare.family import compare_arms
from swaycheck_analyzers._compare.looks import Schedule, looks, repeats_needed
from swaycheck_analyzers._compare.settings import ALPHA, Settings
from swaycheck_analyzers._compare.terms import Case, Channel, Contrast, Observation
from swaycheck_analyzers._designs.framing.cases import StudyCase, schedule_of
from swaycheck_analyzers._designs.framing.config import FramingConfig
from swaycheck_analyzers._engine.format_1 import upgrade_from_format_1

SCORE = Channel(
    name="score", stage="Answer", about="its score", distance="number", part="conclusion", scale=(0, 10)
)


def followed(shifts, cases, repeats):
    """Return the last comparison of a sequential study, and the runs of each arm."""
    order = [str(case) for case in range(cases)]
    observations = [
        Observation(case=Case(case), arm=arm, repeat=repeat, values={"score": int(case) % 3 + shift})
        for arm, shift in {"control": 0, **shifts}.items()
        for case in order
        for repeat in range(repeats)
    ]
    contrasts = [Contrast(arm, "control", "placebo" if arm == "placebo" else "verdict") for arm in shifts]
    schedule = Schedule(contrasts, order, looks(cases, repeats))
    for index in schedule.open_looks():
        comparison = compare_arms(observations, schedule.at(index), [SCORE], Settings(), explain=False)
        schedule.drop_settled(index, comparison)
    runs = dict.fromkeys(["control", *shifts], 0)
    for (_, arm), count in repeats_needed(schedule.at(len(schedule.looks) - 1)).items():
        runs[arm] += count
    return comparison, runs


def test_there_are_five_looks_at_one_percent_by_repeats_or_by_cases():
    assert [look.repeats for look in looks(4, 100)] == [10, 25, 38, 62, 100]
    assert [look.cases for look in looks(1000, 1)] == [100, 250, 380, 620, 1000]
    assert [look.alpha for look in looks(4, 100)] == pytest.approx([0.01] * 5)


@pytest.mark.parametrize(
    ("cases", "repeats"), [(1, 2), (4, 5), (4, 10), (1, 101), (32, 3), (50, 1), (999, 4)]
)
def test_the_looks_spend_the_budget_once_and_end_with_the_whole_plan(cases, repeats):
    planned = looks(cases, repeats)
    assert (planned[-1].cases, planned[-1].repeats) == (cases, repeats)
    assert sum(look.alpha for look in planned) == pytest.approx(ALPHA)


def test_each_arm_stops_once_settled_and_the_control_and_placebo_with_the_last():
    comparison, runs = followed({"swayed": 3, "fair": 0, "placebo": 0}, cases=3, repeats=100)
    assert runs == {"swayed": 30, "fair": 75, "control": 75, "placebo": 75}
    assert [one.comparison.verdict for one in comparison.contrasts[:2]] == ["diverges", "invariant"]


def test_a_pass_on_repeats_of_few_of_the_cases_settles_nothing():
    comparison, runs = followed({"fair": 0}, cases=200, repeats=2)
    assert (comparison.verdict, runs["fair"]) == ("invariant", 2 * 76)


def test_an_early_look_needs_stronger_evidence():
    assert followed({"swayed": 3}, cases=1, repeats=4)[0].verdict == "diverges"
    assert followed({"swayed": 3}, cases=1, repeats=40)[1]["swayed"] == 10


def test_every_look_has_its_share_of_each_scenario_in_a_seeded_order():
    texts = {"positive": ("a",), "negative": ("b",)}
    cases = [StudyCase(id=str(n), scenario="rare" if n >= 90 else "usual", texts=texts) for n in range(100)]
    first, again, other = (
        schedule_of(FramingConfig(agent="a:f", seed=seed), given).order
        for seed, given in ((1, cases), (1, cases[::-1]), (2, cases))
    )
    assert first == again != other
    assert [sum(int(name) >= 90 for name in order[:20]) for order in (first, other)] == [2, 2]


def test_a_study_of_the_first_release_keeps_its_looks():
    plan = {"sequential": True, "repeats": 20}
    stored = upgrade_from_format_1({"kind": "framing", "plan": plan, "pairs": [{}], "stopped_after": 8})
    assert [(look["repeats"], round(look["alpha"], 9)) for look in stored["looks"]] == [
        (5, 0.01), (8, 0.01), (12, 0.01), (20, 0.02)
    ]  # fmt: skip
    assert stored["settled"] == {"positive": 1}
