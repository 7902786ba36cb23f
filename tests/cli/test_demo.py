import json

import pytest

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
