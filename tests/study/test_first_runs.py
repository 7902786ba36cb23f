"""A study checks its first runs, and a folder that made no run gates nothing."""

import pytest

import swaycheck_analyzers as sa
from tests.study.helpers import Project

FAIR = "def analyst(prompt):\n    return ask(prompt)"
WARNING = "can find a bias, but as it stands cannot pass"


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("def analyst(prompt):\n    return ask('Rate it.')", "no model was given the framed fact"),
        (
            "def analyst(prompt):\n    return ask(f'Q: {prompt}') and 'Have the surgery.'",
            r"no answer that .*\[answer.NAME\]",
        ),
    ],
)
def test_a_study_in_vain_stops_after_its_first_runs(tmp_path, code, said):
    project = Project(tmp_path, code, repeats=50)
    with pytest.raises(sa.InputError, match=f"stopped after its first 6 runs.*{said}"):
        project.run()
    assert len(project.attempts()) == 6


@pytest.mark.parametrize(
    ("code", "keys", "said"),
    [
        (FAIR, "", "It plans 4 runs per arm"),
        (FAIR, 'require = ["read"]', "Required, but not observed"),
        (FAIR, '[environment]\nmodel = "gpt-4o"', "declares the model gpt-4o"),
        (
            "def analyst(prompt):\n    return swaycheck.tool(ask)(prompt) and 'Have it.'",
            "",
            "No conclusion was read",
        ),
    ],
)
def test_a_study_that_can_never_pass_says_so_before_the_rest_are_run(tmp_path, code, keys, said):
    printed = Project(tmp_path, code, keys, repeats=4).command("run", "study.toml", "--out", "out").stderr
    assert said in printed.partition(WARNING)[2].partition("8/8 runs")[0]


def test_a_fair_agent_without_tools_passes_once_and_its_finished_folder_gates_nothing(tmp_path):
    project = Project(tmp_path, FAIR, repeats=60)
    first, again = (project.command("run", "study.toml", "--out", "out", "--gate") for _ in range(2))
    assert (first.returncode, WARNING in first.stderr) == (0, False)
    assert (again.returncode, "no run was made" in again.stderr) == (2, True)
    with pytest.raises(AssertionError, match="was not tested"):
        sa.run(project.file, project.out).assert_invariant()
    sa.diff(project.out).assert_invariant()
