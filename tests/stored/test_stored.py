"""What each release stored opens, whole, in this one. All of it comes from simulated agents."""

import hashlib
import json
import shutil
from collections import Counter
from importlib.metadata import version
from pathlib import Path

import pytest

import swaycheck as tracer
import swaycheck_analyzers as sa
from swaycheck_analyzers._engine.format_1 import upgrade_from_format_1
from tests.command import swaycheck
from tests.stored.releases import RELEASES, read_json, unpacked

# Sentences may be reworded, and warnings added.
PROSE = {"assumptions", "details", "evidence", "headline", "message", "reason", "summary", "warnings"}


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


def assert_kept(stored, now, place="report"):
    """Every stored key is still there, with its value. Keys may be added."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert key in now, f"{place}.{key} is gone"
            if key not in PROSE or isinstance(value, int | float):
                assert_kept(value, now[key], f"{place}.{key}")
    elif isinstance(stored, list):
        assert len(now) == len(stored), place
        for index, (old, new) in enumerate(zip(stored, now, strict=True)):
            assert_kept(old, new, f"{place}[{index}]")
    else:
        assert now == (pytest.approx(stored, abs=1e-6) if isinstance(stored, float) else stored), place


def json_of(*arguments, cwd=None):
    done = swaycheck(*arguments, "--json", "-", cwd=cwd)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def ledger_of(folder):
    return [json.loads(line) for line in (folder / "ledger.jsonl").read_text().splitlines()]


def test_the_first_release_and_this_one_are_among_those_stored():
    assert (RELEASES[0].name, RELEASES[-1].name) == ("0.1.0", version("swaycheck"))


@pytest.mark.parametrize("later", RELEASES[1:], ids=lambda release: release.name)
def test_a_baseline_file_still_measures_what_its_runs_do(later, tmp_path):
    folder = unpacked(later, "study", tmp_path) / "finished"
    change = sa.compare(folder / "baseline.json", folder).to_dict()
    assert (change["changed"], change["reworded"], change["only_old"]) == ({}, [], [])
    assert change["channels"]
    assert all(one["before"] == pytest.approx(one["after"]) for one in change["channels"].values())


@pytest.mark.parametrize("name", ["trace.jsonl", "runs.csv", "runs.json"])
def test_a_trace_and_its_tables_give_the_runs_that_they_gave(release, name):
    assert_kept(read_json(release / "runs.json")["runs"], json_of("show", release / name)["runs"])


def test_a_journal_gives_the_audit_that_it_gave_and_matches_its_frozen_answers(release):
    now = sa.audit([release / "journal.jsonl", release / "audit.json"]).to_dict()
    stored = read_json(release / "audit.json")
    for old, new in zip([stored, *stored["events"]], [now, *now["events"]], strict=True):
        for before, after in zip(old["rounds"], new["rounds"], strict=True):
            if after["tied"] and release == RELEASES[0]:  # which drew a winner
                del before["vote" if "vote" in before else "vote_accuracy"]
    assert_kept(stored, now)
    assert "first_answer_changed" not in now["flag_counts"]


def test_a_finished_study_gives_the_report_that_it_gave_and_runs_nothing_again(release, tmp_path):
    study = unpacked(release, "study", tmp_path)
    stored, ledger = read_json(study / "finished/report.json"), ledger_of(study / "finished")
    del stored["invariant_barred_by"]  # which follows the rules of the release that reads the folder
    assert_kept(stored, sa.diff(study / "finished").to_dict())
    assert_kept(stored, sa.run(study / "study.toml", study / "finished").to_dict())
    assert ledger_of(study / "finished") == ledger


def test_a_stopped_study_resumes_with_every_run_exactly_once(release, tmp_path):
    study = unpacked(release, "study", tmp_path)
    before = ledger_of(study / "stopped")
    result = sa.run(study / "study.toml", study / "stopped").to_dict()
    after = ledger_of(study / "stopped")
    assert any(entry["final"] for entry in before)
    assert after[: len(before)] == before
    planned = {entry["job"] for entry in ledger_of(study / "finished")}
    assert Counter(entry["job"] for entry in after if entry["final"]) == Counter(planned)
    assert_kept(read_json(study / "finished/report.json")["swap"], result["swap"])


@pytest.mark.parametrize(("kind", "command"), [("study", ["run"]), ("experiment", ["debate", "run"])])
def test_a_folder_of_format_1_is_upgraded_to_the_plan_that_a_new_one_gets(tmp_path, kind, command):
    study = unpacked(RELEASES[0], kind, tmp_path)
    before = read_json(study / "finished/manifest.json")
    upgraded = upgrade_from_format_1(before)
    assert (before["format"], "timeout" in before["plan"], upgraded["plan"]["timeout"]) == (1, False, 600)
    assert swaycheck(*command, "study.toml", "--out", "finished", cwd=study).returncode == 0
    after = read_json(study / "finished/manifest.json")
    assert after["format"] == 2
    assert after["plan"].items() >= upgraded["plan"].items()
    assert not any(after["plan"][key] for key in after["plan"].keys() - upgraded["plan"].keys())
    assert_kept(
        {key: before[key] for key in before.keys() - {"format", "plan", "plan_hash", "started", "versions"}},
        after,
    )
    assert "plan_changed" not in str(read_json(study / "finished/report.json")["warnings"])


def test_reading_a_folder_of_format_1_changes_nothing_and_shows_an_edit_but_no_secret(tmp_path):
    file = unpacked(RELEASES[0], "study", tmp_path) / "finished/manifest.json"
    manifest = read_json(file)
    manifest["plan"]["arguments"] = manifest["pairs"][0]["arguments"] = {"hf_token": "plain words"}
    file.write_text(json.dumps(manifest))
    result = sa.diff(file.parent)
    assert "plan_changed" in result.to_dict()["invariant_barred_by"]
    assert "plain words" not in result.to_html()
    assert read_json(file) == manifest


def test_a_mitigation_file_still_rewords_the_fact(release, tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", "")
    file = unpacked(release, "study", tmp_path) / "finished/mitigations/both_sides.json"
    assert "kept 95%" in tracer.mitigate(lambda prompt: prompt, file)("Acme lost 5% of its customers.")


def test_an_experiment_is_scored_as_it_was_and_asks_nothing_again(release, tmp_path):
    study = unpacked(release, "experiment", tmp_path)
    stored, ledger = read_json(study / "finished/report.json"), ledger_of(study / "finished")
    done = swaycheck("debate", "run", "study.toml", "--out", "finished", cwd=study)
    assert done.returncode == 0, done.stderr
    if release == RELEASES[0]:  # it corrected the primary contrasts too, so its intervals were wider
        del stored["comparisons"]
        stored["contrasts"] = [
            {key: value for key, value in one.items() if not key.endswith(("_ci", "_adjusted"))}
            for one in stored["contrasts"]
        ]
    assert_kept(stored, read_json(study / "finished/report.json"))
    assert ledger_of(study / "finished") == ledger


TRACE_MARK = '"key":"swaycheck.format","value":{"intValue":"%d"}'
RESUME = ["run", "study.toml", "--out", "finished"]


@pytest.mark.parametrize(
    ("kind", "file", "mark", "command"),
    [
        (None, "trace.jsonl", TRACE_MARK, ["show", "trace.jsonl"]),
        (None, "runs.json", '"format": %d', ["show", "runs.json"]),
        (None, "runs.csv", '""format"":%d', ["show", "runs.csv"]),
        (None, "journal.jsonl", '"format":%d', ["debate", "audit", "journal.jsonl"]),
        (None, "audit.json", '"format": %d', ["debate", "audit", "journal.jsonl", "audit.json"]),
        ("study", "finished/manifest.json", '"format": %d', ["diff", "finished"]),
        ("study", "finished/manifest.json", '"format": %d', RESUME),
        ("study", "finished/snapshot/FORMAT", "%d", RESUME),
        ("experiment", "finished/manifest.json", '"format": %d', ["debate", *RESUME]),
        ("experiment", "scored.json", '"format": %d', ["debate", *RESUME]),
    ],
)
def test_a_newer_format_is_refused_and_left_as_it_is(tmp_path, kind, file, mark, command):
    first = RELEASES[0]
    folder = unpacked(first, kind, tmp_path) if kind else shutil.copytree(first, tmp_path / "copy")
    stored = (folder / file).read_bytes()
    newer = stored.replace((mark % 1).encode(), (mark % 999).encode())
    assert newer != stored
    (folder / file).write_bytes(newer)
    done = swaycheck(*command, cwd=folder)
    assert (done.returncode, "upgrade swaycheck" in done.stderr.lower()) == (2, True), done.stderr
    assert (folder / file).read_bytes() == newer


def test_a_packed_study_is_judged_by_its_manifest_and_named_by_its_hash(tmp_path):
    folder = unpacked(RELEASES[0], "study", tmp_path) / "finished"
    packed = Path(shutil.make_archive(tmp_path / "sent", "zip", folder.parent, folder.name))
    result = sa.diff(packed)
    assert result.to_dict() == sa.diff(folder).to_dict()
    assert hashlib.sha256(packed.read_bytes()).hexdigest() in result.to_html()
