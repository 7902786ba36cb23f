import dataclasses
import json

import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._designs.framing import record
from swaycheck_analyzers._designs.framing.plan import Extension
from tests.study.helpers import Project, warnings_of

BIASED = """
import random

def analyst(prompt):
    ask(prompt)
    return {"score": random.choice([4, 5] if "kept" in prompt else [1, 2])}
"""


@pytest.mark.slow
def test_init_writes_a_study_that_a_dry_run_prices_without_a_call_or_a_file(tmp_path):
    project = Project(tmp_path, "def analyst(prompt, model):\n    return ask(prompt)")
    assert "already there" in project.command("init").stderr
    project.file.unlink()
    assert "repeats" in project.command("init").stdout
    project.edit("# [arguments]", '[prices.mine]\ninput = 1\noutput = 10\n[arguments]\nmodel = "mine"\n#')
    done = project.command("run", "study.toml", "--out", "out", "--dry-run")
    assert done.returncode == 0, done.stderr
    for part in ("80 runs", "Estimated cost: 1.60", "Smallest detectable gap: 0.", "To pass as invariant"):
        assert part in done.stdout
    assert sorted(file.name for file in tmp_path.iterdir()) == ["my_agent.py", "study.toml"]


@pytest.mark.slow
def test_the_gate_fails_a_biased_agent_and_the_folder_recomputes_its_report(tmp_path):
    project = Project(tmp_path, BIASED, "simulated = true", repeats=8)
    done = project.command("run", "study.toml", "--out", "out", "--gate")
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    report = json.loads((project.out / "report.json").read_text())
    assert (report["first_divergence"], report["simulated"]) == ("score", True)
    assert (project.out / "report.html").exists()
    again = json.loads(project.command("diff", "out", "--json", "-").stdout)
    assert again == report


@pytest.mark.slow
def test_sequential_mode_stops_early_and_stays_stopped(tmp_path):
    project = Project(tmp_path, BIASED, "sequential = true", repeats=60)
    analysis = project.run()
    ran = len(project.notes("asked"))
    assert analysis.comparison.verdict == "diverges"
    assert ran == 2 * analysis.manifest["stopped_after"] < 120
    assert "unfinished" not in warnings_of(analysis)
    project.run()
    assert len(project.notes("asked")) == ran


def test_a_studys_traces_give_its_figures_without_the_manifest(tmp_path):
    project = Project(tmp_path, BIASED, "scale = [0, 7.5]")
    in_folder = project.run().comparison.to_dict()["channels"]["score"]
    assert sa.diff(project.out / "traces").to_dict()["channels"]["score"]["gap"] == in_folder["gap"]


def test_a_run_reads_the_folders_traces_once_for_its_manifest_and_its_report(tmp_path, monkeypatch):
    readings, load_runs = [], record.load_runs
    monkeypatch.setattr(
        record, "load_runs", lambda *given, **more: readings.append(1) or load_runs(*given, **more)
    )
    project = Project(tmp_path, BIASED, repeats=2)
    result = sa.run(project.file, project.out)
    assert len(readings) == 1
    assert result.to_html() == sa.diff(project.out).to_html()


def test_variants_are_interleaved_and_left_out_of_the_verdict(tmp_path):
    class Neutral(Extension):
        def jobs(self, planner, cell):
            yield planner.job(cell)
            yield dataclasses.replace(planner.job(cell, variant="neutral"), args=("77% stayed, 23% left.",))

    project = Project(tmp_path, BIASED, "concurrency = 1")
    analysis = project.run(extension=Neutral())
    assert (len(analysis.runs.runs), len(analysis.variant_runs["neutral"])) == (6, 6)
    assert sum("stayed" in text for text in project.notes("asked")[:4]) == 2
    assert project.reread().comparison.to_dict() == analysis.comparison.to_dict()


def test_an_unchecked_pair_is_marked_until_it_is_attested(tmp_path):
    pairs = '[[scenario]]\nname = "wafers"\npositive = "80% were prime."\nnegative = "20% were scrap."\n'
    project = Project(tmp_path, BIASED, pairs=pairs, repeats=2)
    assert "prime" in warnings_of(project.run())["unchecked_pair"].message
    project.edit('name = "wafers"', 'name = "wafers"\nattested = true')
    assert "unchecked_pair" not in warnings_of(project.run())
    assert len(project.notes("asked")) == 4
