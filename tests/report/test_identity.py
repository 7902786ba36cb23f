"""Every report says what it is of. All agents here are simulated."""

import json
import os
import subprocess

import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._base.identity import ArmWordings, Commit, Identity
from swaycheck_analyzers._engine.provenance import commit_of
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._report.comparison.summary import to_markdown
from swaycheck_analyzers._report.identity import identity_lines
from tests.report.samples import HOSTILE, biased_runs, report_of
from tests.report.test_words import summary_of
from tests.stored.releases import RELEASES, unpacked
from tests.study.helpers import Project

HASH = "0123456789abcdef" * 2 + "01234567"
OPENING = "Of all the customers that it had at the start of last year, the firm"
IDENTITY = Identity(
    agents=("desk:analyst",),
    models=("m-1",),
    wordings=(
        ArmWordings("up", (f"{OPENING} kept 77%.",), 2),
        ArmWordings("down", (f"{OPENING} lost 23%.",)),
    ),
    first_run="2026-05-31T09:00:05+00:00",
    last_run="2026-05-31T09:40:00+00:00",
    commits=(Commit(), Commit(HASH, modified=True)),
)


def git(folder, *arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    command = ["git", "-C", folder, *author, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def committed(folder, *names):
    git(folder, "init")
    git(folder, "add", *names)
    git(folder, "commit", "--allow-empty", "-m", "work")
    return git(folder, "rev-parse", "HEAD")


def test_two_lines_name_it_all_and_show_where_the_wordings_differ():
    assert identity_lines(IDENTITY) == [
        (
            "Agent desk:analyst · model m-1 · run 2026-05-31 09:00 to 09:40 UTC · "
            "an unknown commit, then commit 0123456789 with uncommitted changes"
        ),
        "Tested: up “…year, the firm kept 77%.” and 2 more · down “…year, the firm lost 23%.”",
    ]
    assert identity_lines(Identity()) == ["Agent not recorded · model not recorded"]


def test_every_form_of_a_comparison_shows_it_as_text():
    report = report_of(biased_runs(), identity=IDENTITY)
    for form in (summary_of(report), to_markdown(report), report.to_html()):
        assert identity_lines(IDENTITY)[0] in form
        assert "the firm lost 23%." in form
    assert report.to_dict()["identity"]["commits"][1] == {"revision": HASH, "modified": True}
    hostile = report_of(biased_runs(), identity=Identity(agents=(HOSTILE,), commits=(Commit(HOSTILE),)))
    assert "<b>" not in to_markdown(hostile) + hostile.to_html()


def test_a_pull_request_sees_what_moved_and_one_example_before_any_fold():
    in_view, _, folded = to_markdown(report_of(biased_runs())).partition("<details>")
    assert "with the “positive” wording and 2." in in_view
    assert "searched for “loyalty” in 100% of runs with the “positive” wording, and in 0% with" in in_view
    assert "| positive | plain: rate the firm | plain |" in in_view
    assert ("| Channel |" in in_view, "| Channel |" in folded) == (False, True)


def test_the_commit_is_that_of_the_files_repository(tmp_path, monkeypatch):
    for name, text in {
        "agent.py": "1",
        "new.py": "",
        "installed.py": "",
        ".gitignore": "installed.py",
    }.items():
        (tmp_path / name).write_text(text)
    assert commit_of(tmp_path / "agent.py") == Commit()
    revision = committed(tmp_path, "agent.py")
    assert commit_of(tmp_path / "agent.py") == Commit(revision, modified=False)
    assert commit_of(tmp_path / "new.py") == Commit(revision, modified=True)
    assert commit_of(tmp_path / "installed.py") == Commit()
    (tmp_path / "agent.py").write_text("2")
    assert commit_of(tmp_path / "agent.py") == Commit(revision, modified=True)
    monkeypatch.setenv("PATH", str(tmp_path))  # no git
    assert commit_of(tmp_path / "agent.py") == Commit()


@pytest.mark.parametrize("key", ["core.fsmonitor", "filter.mine.clean", "filter.a=b.clean", "core.hooksPath"])
def test_asking_git_runs_nothing_that_the_repository_names(tmp_path, key):
    agent, script, mark = tmp_path / "agent.py", tmp_path / "post-index-change", tmp_path / "ran"
    agent.write_text("1")
    revision = committed(tmp_path, "agent.py")
    script.write_text(f"#!/bin/sh\ntouch '{mark}'\nexit 1\n")
    script.chmod(0o700)
    (tmp_path / ".gitattributes").write_text(f"*.py filter={key.split('.')[1]}")
    git(tmp_path, "config", key, str(tmp_path if key == "core.hooksPath" else script))
    os.utime(agent, (1, 1))  # so that git must look at its content
    assert commit_of(agent).revision == revision
    assert not mark.exists()
    git(tmp_path, "status")
    assert mark.exists()


@pytest.mark.slow
def test_a_study_keeps_the_commits_at_which_its_runs_were_made(tmp_path):
    project = Project(tmp_path, "def analyst(prompt):\n    return ask(prompt)", repeats=2)
    first = committed(tmp_path, "my_agent.py")
    made = sa.run(project.file, project.out).to_dict()["identity"]
    assert (made["agents"], made["commits"]) == (
        ["my_agent:analyst"],
        [{"revision": first, "modified": False}],
    )
    assert "lost 23%" in made["wordings"][1]["texts"][0]

    second = committed(tmp_path, "study.toml")
    assert sa.run(project.file, project.out).to_dict()["identity"] == made  # it made no run
    assert sa.diff(project.out).to_dict()["identity"] == made

    ledger = project.out / "ledger.jsonl"
    ledger.write_text("".join(ledger.read_text().splitlines(keepends=True)[:-1]))
    resumed = sa.run(project.file, project.out).to_dict()["identity"]
    assert [one["revision"] for one in resumed["commits"]] == [first, second]


@pytest.mark.parametrize("key", ["vcs.ref.head.revision", "service.version"])
def test_traces_state_their_own_commit(tmp_path, key):
    batches = [json.loads(line) for line in (RELEASES[0] / "trace.jsonl").read_text().splitlines()]
    for batch in batches:
        for part in batch["resourceSpans"]:
            part["resource"]["attributes"].append({"key": key, "value": {"stringValue": HASH}})
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, batches)))
    assert {run.revision for run in load_runs(tmp_path / "t.jsonl").runs} == {HASH}


def test_an_old_folder_and_a_journal_show_what_they_have(tmp_path):
    folder = unpacked(RELEASES[0], "study", tmp_path) / "finished"
    committed(tmp_path, ".")  # the reader's repository says nothing of the runs
    identity = sa.diff(folder).to_dict()["identity"]
    assert identity["agents"] == [json.loads((folder / "manifest.json").read_text())["agent"]]
    assert identity["first_run"] <= identity["last_run"]
    assert identity["commits"] is None

    audit = sa.audit(RELEASES[0] / "journal.jsonl")
    identity = audit.to_dict()["identity"]
    assert f"Agents {identity['agents'][0]}" in audit.to_html()
    assert (identity["first_run"], identity["commits"]) == (None, None)
