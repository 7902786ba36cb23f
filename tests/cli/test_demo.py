import json
import shlex

import pytest
from typer.testing import CliRunner

from swaycheck_analyzers._cli.main import app
from swaycheck_analyzers._demo import demo_debate
from tests.command import swaycheck


def report_in(folder):
    return json.loads((folder / "report.json").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_demo_finds_the_bias_where_it_was_planted_and_its_folder_recomputes(tmp_path):
    done = swaycheck("demo", cwd=tmp_path)
    folder = tmp_path / "swaycheck-demo"
    assert done.returncode == 0
    assert done.stdout.startswith("DIVERGES (simulated model)")
    assert "swaycheck-demo/report.html" in done.stdout
    assert report_in(folder)["first_divergence"] == "keywords"

    again = swaycheck("diff", folder, "--json", "-", "--gate")
    assert again.returncode == 1
    assert json.loads(again.stdout) == report_in(folder)

    bare = json.loads(swaycheck("diff", folder / "traces", "--json", "-").stdout)
    assert bare["simulated"] is True
    assert bare["runs"]["positive"]["valid"] == report_in(folder)["runs"]["positive"]["valid"]


@pytest.mark.slow
def test_demo_reruns_in_one_folder_with_the_bias_moved_or_off(tmp_path):
    swaycheck("demo", "--bias", "judgment", "--out", tmp_path)
    assert report_in(tmp_path)["first_divergence"] == "score"
    swaycheck("demo", "--bias", "none", "--out", tmp_path)
    assert report_in(tmp_path)["verdict"] == "inconclusive"


@pytest.mark.slow
def test_demo_never_clears_a_real_study(tmp_path):
    manifest = json.dumps({"format": 1, "plan": {}, "plan_hash": "x", "name": "mine"})
    (tmp_path / "manifest.json").write_text(manifest)
    done = swaycheck("demo", "--out", tmp_path)
    assert done.returncode == 2
    assert "holds a study" in done.stderr
    assert (tmp_path / "manifest.json").read_text() == manifest


def suggested(done):
    lines = done.stdout.partition("More to try:")[2].splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith("    swaycheck ")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("which", "study", "edit"),
    [
        ("framing", "study.toml", ("repeats = 10", "repeats = 2")),
        ("debate", "study/study.toml", ("rounds = 2", "rounds = 1")),
    ],
)
def test_the_demos_study_can_be_edited_and_run_as_it_suggests_with_no_key(
    tmp_path, monkeypatch, which, study, edit
):
    monkeypatch.setenv("OPENAI_API_KEY", "")
    monkeypatch.setattr(demo_debate, "_WEEKS", 3)
    monkeypatch.chdir(tmp_path)
    steps = suggested(CliRunner().invoke(app, ["demo", which, "--out", "my demo"], catch_exceptions=False))
    file = tmp_path / "my demo" / study
    edited = file.read_text().replace(*edit)
    assert edited != file.read_text()
    file.write_text(edited)

    assert {swaycheck(*step).returncode for step in steps} == {0}
    assert report_in(tmp_path / "my demo/again")["simulated"] is True

    for out, refusal in (("my demo", "was left alone"), ("my demo/again", "holds a study")):
        assert refusal in swaycheck("demo", which, "--out", out).stderr
        assert (tmp_path / out / "ledger.jsonl").exists()
    assert file.read_text() == edited


@pytest.mark.slow
def test_the_debate_demo_runs_again_in_its_folder(tmp_path):
    for _ in range(2):
        done = swaycheck("demo", "debate", cwd=tmp_path)
        assert done.stdout.startswith("KEEP THE DEBATE"), done.stderr
