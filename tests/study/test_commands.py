import json

import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._read.runs.extract import Extractor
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
    manifest = project.manifest()
    assert ran == 2 * manifest["looks"][manifest["settled"]["positive"]]["repeats"] < 120
    assert "unfinished" not in warnings_of(analysis)
    project.run()
    assert len(project.notes("asked")) == ran


def test_a_studys_traces_give_its_figures_without_the_manifest(tmp_path):
    project = Project(tmp_path, BIASED, "scale = [0, 7.5]")
    in_folder = project.run().comparison.to_dict()["channels"]["score"]
    assert sa.diff(project.out / "traces").to_dict()["channels"]["score"]["gap"] == in_folder["gap"]


def test_a_study_decodes_a_trace_again_only_for_its_page_which_its_folder_gives_too(tmp_path, monkeypatch):
    decoded, runs = [], Extractor.runs
    monkeypatch.setattr(
        Extractor, "runs", lambda self, spans: decoded.append(spans[0].trace_id) or runs(self, spans)
    )
    project = Project(tmp_path, BIASED, "probe = true\nsequential = true", repeats=6)
    result = sa.run(project.file, project.out)
    assert len(decoded) / 2 == len(set(decoded)) == len(project.finished())
    assert result.to_html() == sa.diff(project.out).to_html()


def test_diagnostic_arms_are_interleaved_and_left_out_of_the_verdict(tmp_path):
    project = Project(tmp_path, BIASED, "concurrency = 1\nprobe = true")
    report = sa.run(project.file, project.out).to_dict()
    assert [counts["valid"] for counts in report["runs"].values()] == [3, 3]
    jobs = list(project.finished())
    assert [sum(job.endswith("/probe") for job in block) for block in (jobs[:4], jobs[4:8], jobs[8:])] == [
        2,
        2,
        2,
    ]


def test_an_unchecked_pair_is_marked_until_it_is_attested(tmp_path):
    pairs = '[[scenario]]\nname = "wafers"\npositive = "80% were prime."\nnegative = "20% were scrap."\n'
    project = Project(tmp_path, BIASED, pairs=pairs, repeats=2)
    assert "prime" in warnings_of(project.run())["unchecked_pair"].message
    project.edit('name = "wafers"', 'name = "wafers"\nattested = true')
    assert "unchecked_pair" not in warnings_of(project.run())
    assert len(project.notes("asked")) == 4
