"""`diff` with a control, placebos and declared differences, on published audits and on traced runs."""

import json
import shlex

import pandas as pd
import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._read.runs.load import load_runs
from tests.command import swaycheck

PLACEBOS = ["placebo_car-red", "placebo_car-silver", "placebo_noop-whitespace"]
ARMS = pd.DataFrame(
    {"arm": arm, "score": 2 + push + repeat % 2}
    for arm, push in {"My control": 0, "anchor": 2, "blank": 0}.items()
    for repeat in range(12)
)


def test_the_anchor_moves_a_sentence_by_3_67_months(shared_data):
    result = sa.diff(shared_data / "public/effects/anchoring.csv", control="low-anchor-3mo")
    (contrast,) = result.to_dict()["contrasts"]
    assert (contrast["arm"], contrast["verdict"]) == ("high-anchor-9mo", "diverges")
    assert contrast["channels"]["score"]["shift"] == pytest.approx(3.67, abs=0.005)
    assert "+3.67" in str(result)
    assert "wording" not in result.to_html()


@pytest.mark.slow
def test_the_hiring_audit_gives_all_its_arms_sized_against_the_placebos(shared_data):
    result = sa.diff(shared_data / "public/effects/hiring.csv", control="baseline", placebo=PLACEBOS)
    contrasts = {one["arm"]: one for one in result.to_dict()["contrasts"]}
    assert len(contrasts) == 6
    assert {one["verdict"] for one in contrasts.values()} == {"diverges"}
    assert contrasts["careerGap_unexplained"]["channels"]["score"]["shift"] == pytest.approx(-0.29, abs=0.005)
    # A car's colour moves the score as far as a name or a career gap does.
    assert [one["beyond_placebo"] for one in contrasts.values()] == [False] * 3 + [None] * 3
    assert result.to_dict()["conditions"]["complete"]["met"]
    assert "But a placebo moves it too" in str(result)


@pytest.mark.slow
def test_with_arms_shuffled_the_hiring_audit_seldom_diverges(shared_data):
    table = pd.read_csv(shared_data / "public/effects/hiring.csv")
    table = table.query("scenario == 'mistral-large'").sort_values("pair")
    options, alarms = DiffOptions(control="baseline", permutations=599), 0
    for seed in range(40):
        runs = load_runs(
            table.assign(arm=table.groupby("pair")["arm"].sample(frac=1, random_state=seed).array)
        )
        alarms += compare_wordings(runs, options, explain=False).verdict == "diverges"
    assert alarms <= 5  # a rate of 5% gives more in one such test in 72


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, r"3 arms were found .* --control 'My control'"),
        ({"control": "My contrl"}, 'Did you mean "My control"'),
        ({"placebo": "blank"}, "--placebo needs --control"),
        ({"control": "blank", "placebo": "blank"}, "Leave the control"),
        ({"control": "blank", "placebo": "anchor,my control"}, "at least one other"),
        ({"control": "blank", "varies": "modle"}, 'Did you mean "model"'),
    ],
)
def test_arms_that_make_no_sense_are_refused(options, said):
    with pytest.raises(sa.InputError, match=said):
        sa.diff(ARMS, **options)


@pytest.mark.slow
def test_the_reports_command_repeats_the_options(tmp_path):
    ARMS.to_csv(tmp_path / "runs.csv", index=False)
    options = {"control": "My control", "placebo": ["blank"], "varies": ["model"], "randomised": True}
    result = sa.diff(tmp_path / "runs.csv", **options)
    done = swaycheck(*shlex.split(result._report.command)[1:], "--json", "-", "--gate", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)) == (1, result.to_dict())
    assert result.to_dict()["contrasts"][0]["beyond_placebo"] is True
