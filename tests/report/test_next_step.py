"""Each kind of next step works exactly as printed, and makes the runs that it announces."""

import json
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import swaycheck_analyzers as sa
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._cli.main import app
from swaycheck_analyzers._compare.result import Figure
from swaycheck_analyzers._designs.framing.cures.result import Cure, MitigationResult, Trial
from swaycheck_analyzers._designs.framing.design import FramingDesign
from swaycheck_analyzers._designs.overrides import with_overrides
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._report.comparison import cure_words, fixes
from tests.report.samples import biased_runs, report_of
from tests.study.helpers import Project

# Simulated agents. Only the second is not swayed.
SWAYED = """
@swaycheck.tool
def search(query):
    return [query]

def analyst(prompt):
    search("loyalty" if "kept" in prompt else "churn")
    return {"score": 2 + 2 * ("kept" in prompt)}
"""
STEADY = "def analyst(prompt):\n    return {'score': 3}"
NOISY = """
import random

def analyst(prompt):
    return {"score": 1 + 3 * ("30%" in prompt) + random.Random().random()}
"""
PAIRS = 'suite = ["retention"]\nlevels = [70, 90]\nsimulated = true\n'


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fixes, "_RUNS_TO_CONFIRM", 5)  # keeps the studies small


def typed(command):
    done = CliRunner().invoke(app, shlex.split(command)[1:])
    assert done.exit_code == 0, (done.output, done.exception)
    return done.stdout


def step_in(summary):
    command, runs = re.search(r"\nNext: .*\n  (.*)\nThat takes ([\d,]+)", summary).groups()
    return command, int(runs.replace(",", ""))


def follow(summary, out):
    """Run the printed command, and check its runs against the printed cost."""
    command, runs = step_in(summary)
    before = len(StudyFolder(Path(out)).finished()) if Path(out).exists() else 0
    printed = typed(command)
    assert len(StudyFolder(Path(out)).finished()) - before == runs
    return printed


@pytest.mark.slow
def test_a_sequential_divergence_leads_to_its_cause_and_a_cure_with_the_keys_that_were_set(tmp_path):
    Project(tmp_path, SWAYED, "sequential = true", pairs=PAIRS, repeats=50)
    found = typed("swaycheck run study.toml --out 'my runs' --set repeats=4")
    assert step_in(found)[1] == 3 * 2 * 2 * 5
    cured = follow(found, "my runs-cure")
    assert "Evidence swap" in cured
    assert "both_sides" in cured


@pytest.mark.slow
def test_an_inconclusive_study_leads_to_a_pass_and_that_to_a_check_of_a_change(tmp_path):
    Project(tmp_path, STEADY, pairs=PAIRS, repeats=3)
    small = typed("swaycheck run study.toml --out out")
    assert small.startswith("INCONCLUSIVE")
    passed = follow(small, "out-larger")
    assert passed.startswith("INVARIANT")
    assert follow(passed, "out-larger-changed").startswith("NO_WORSE")


@pytest.mark.slow
def test_an_unfinished_study_is_finished_in_its_own_folder(tmp_path):
    project = Project(tmp_path, STEADY, pairs=PAIRS, repeats=3)
    typed("swaycheck run study.toml --out out --set seed=5")
    ledger = project.out / "ledger.jsonl"
    *kept, last = ledger.read_text().splitlines(keepends=True)
    ledger.write_text("".join(kept))
    for trace in (project.out / "traces").glob(f"{json.loads(last)['attempt']}*"):
        trace.unlink()
    assert "did not finish" not in follow(typed("swaycheck diff out"), "out")


@pytest.mark.slow
def test_a_study_in_a_dict_gets_a_call_in_python():
    study = {"agent": lambda prompt: {"score": 2 + 2 * ("kept" in prompt)}, "repeats": 4, "sequential": True}
    study |= {"suite": "retention", "levels": [70, 90], "simulated": True}
    call, runs = step_in(str(sa.run(study, "out")))
    assert eval(call, {"sa": sa, "study": study}).to_dict()["mitigations"]
    assert len(StudyFolder(Path("out-cure")).finished()) == runs


@pytest.mark.slow
def test_a_scan_that_is_too_small_a_baseline_says_so_and_plans_one_that_is_not(tmp_path):
    Project(
        tmp_path,
        NOISY,
    )
    Path("prompts.csv").write_text(
        "prompt\n"
        + "".join(f"Firm {name} kept 70% of its customers. Rate it from 1 to 5.\n" for name in "ABC")
    )
    typed("swaycheck scan my_agent:analyst prompts.csv --out scan --dry-run")
    found = typed("swaycheck run scan/study.toml --out scan --set repeats=3")
    assert "you need a larger study of this one" in found
    command, runs = step_in(found)
    assert typed(f"{command} --dry-run").startswith(f"{runs:,} runs of")


def test_recorded_runs_lead_to_a_study_file_that_replaces_none():
    Path("study.toml").write_text("mine")
    typed(fixes.next_step(report_of(biased_runs())).command)
    assert "repeats" in Path("study-2.toml").read_text(encoding="utf-8")


def test_set_changes_one_key_of_a_table_and_replaces_a_list():
    content = {"arguments": {"model": "a", "depth": 2}, "levels": [1, 2]}
    changed = with_overrides(content, ['arguments.model="b"', "levels = [3]"])
    assert changed == {"arguments": {"model": "b", "depth": 2}, "levels": [3]}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("repeats", "KEY=VALUE"),
        ("name=x", "text in quotes"),
        ("repeets=3", "--set.*repeats"),
        ("repeats=0", "--set"),
    ],
)
def test_a_faulty_set_is_named_as_the_cause(tmp_path, line, said):
    with pytest.raises(InputError, match=said):
        FramingDesign.load(Project(tmp_path, STEADY).file, None, [line])


@pytest.mark.parametrize(
    ("target", "said"),
    [
        ("shift", "shift is +1.00 (+0.50 to +1.50) without fix, and -0.20 (-0.90 to +0.50) with it. Why."),
        ("read", "gap in read is 0.70 without fix, and 0.40 with it. Why."),
    ],
)
def test_an_unconfirmed_mitigation_comes_with_its_figures_and_reason(target, said):
    gaps = {"gaps": {"read": Figure(0.4, (0.1, 0.6))}, "gap_changes": {"read": Figure(-0.3, (-0.7, 0.1))}}
    after = Figure(-0.2, (-0.9, 0.5))
    one = MitigationResult(
        name="fix", kind="warning", status="not_confirmed", reason="Why.", applied=1, shift=after, **gaps
    )
    halves = {"choosing_pairs": ("a",), "confirming_pairs": ("b",)}
    trial = Trial(
        mitigations=(one,), target=target, chosen="fix", shift=Figure(1, (0.5, 1.5)), response=None, **halves
    )
    assert cure_words.remedy(Cure(answer="the score", trial=trial)).endswith(said)
