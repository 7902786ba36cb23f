"""What a run starts, prints and stores stays within its time, its size and its owner's sight."""

import os
import stat
import subprocess
import sys
import time

import pytest

from swaycheck_analyzers._designs.framing.design import FramingDesign
from swaycheck_analyzers._engine.design import run_design
from swaycheck_analyzers._engine.output import RunOutput
from tests.experiment.helpers import Project as Debate
from tests.study.helpers import COMMAND, Project, is_alive, wait_until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux adopts orphans")
FAIR = "def analyst(prompt):\n    print('working')\n    return ask(prompt)"
ESCAPES = """
import re, signal, subprocess

def escape():
    earlier = (HERE / "pids").read_text().split() if (HERE / "pids").exists() else []
    assert not any(os.path.exists(f"/proc/{pid}/cwd") for pid in earlier)
    note("pids", subprocess.Popen(["sleep", "40"], start_new_session=True).pid)
    if not os.fork():
        os.setsid()
        if daemon := os.fork():
            note("pids", daemon)
        else:
            time.sleep(40)
        os._exit(0)
    os.wait()
    time.sleep(0.2)
    for pid in (HERE / "pids").read_text().split()[-2:]:
        os.kill(int(pid), 0)  # a run keeps what it started

def analyst(prompt):
    if "lost" in prompt:
        escape()
        note("pids", os.getpid())
        signal.alarm(40)
        re.match("(a+)+$", "a" * 60 + "b")
    return ask(prompt)
"""


@linux_only
@pytest.mark.slow
@pytest.mark.parametrize("isolation", ["fork", "spawn"])
def test_a_time_out_ends_all_that_a_run_started_before_the_next_run(tmp_path, isolation):
    project = Project(
        tmp_path, ESCAPES, f'timeout = 2\nconcurrency = 1\nisolation = "{isolation}"', repeats=2
    )
    started = time.monotonic()
    run_design(FramingDesign.load(project.file), project.out)
    assert time.monotonic() - started < 35  # before any of them would have ended unaided
    assert sorted(outcome.status for outcome in project.attempts()) == ["late", "late", "ok", "ok"]
    assert list(map(is_alive, project.notes("pids"))) == [False] * 6


@linux_only
@pytest.mark.slow
def test_nothing_survives_a_killed_command(tmp_path):
    project = Project(tmp_path, ESCAPES, "concurrency = 1")
    with project.start() as command:
        wait_until(lambda: len(project.notes("pids")) == 3)
        command.kill()
    wait_until(lambda: not any(map(is_alive, project.notes("pids"))), seconds=10)


@pytest.mark.parametrize("isolation", ["fork", "none"])
def test_no_key_reaches_a_log_or_the_ledger(tmp_path, monkeypatch, isolation):
    monkeypatch.setenv("DESK_KEY", "madeUp1inEnvironment")
    code = """
    import subprocess, sys
    os.environ["LATER_KEY"] = "madeUp2" + "onImport"

    def analyst(prompt, api_key):
        print("begun", api_key)
        subprocess.run(["sh", "-c", f"echo child $DESK_KEY $LATER_KEY {api_key} password=madeUp4 >&2"])
        if "lost" in prompt:
            os.environ["RUN_KEY"] = "madeUp5" + "duringRun"
            raise ValueError(api_key + os.environ["RUN_KEY"])
        return ask(prompt)
    """
    keys = f'isolation = "{isolation}"\n[arguments]\napi_key = "madeUp3inArguments"'
    project = Project(tmp_path, code, keys)
    run_design(FramingDesign.load(project.file), project.out)
    logs = [file.read_text() for file in project.out.glob("logs/*")]
    assert [(log.count("begun"), log.count("child")) for log in logs] == [(1, 1)] * 6
    assert "madeUp" not in "".join([*logs, (project.out / "ledger.jsonl").read_text()])


def test_a_kept_result_is_redacted(tmp_path):
    code = 'debater = lambda prompt, turn: {"answer": "yes", "reason": "With password=madeUp4 it is."}'
    debate = Debate(tmp_path, code=code)
    debate.run()
    ledger = (debate.out / "ledger.jsonl").read_text()
    assert ("it is." in ledger, "madeUp4" in ledger) == (True, False)


def test_a_long_log_keeps_its_start_and_end_and_no_piece_of_a_key():
    reading, writing = os.pipe()
    output = RunOutput(os.fdopen(reading, "rb"))
    with os.fdopen(writing, "wb") as pipe:
        pipe.write(b"first\n" + (b"password=" + b"Q7" * 500 + b"\n") * 5000 + b"last\n")
    log = output.take()
    assert (log[:6], log[-5:]) == (b"first\n", b"last\n")
    assert b"of 5,050,011 bytes" in log
    assert b"Q" not in log


@pytest.fixture
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def open_to_others(folder):
    return {file.name for file in (folder, *folder.rglob("*")) if file.stat().st_mode & 0o077}


def seen_by_git(folder):
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=folder, text=True)
    return {line.partition("/")[0] for line in listed.splitlines()}


@pytest.mark.usefixtures("open_umask")
def test_a_folder_is_private_and_so_is_an_older_one_once_resumed(tmp_path):
    project = Project(tmp_path, FAIR, "snapshot = true")
    project.run()
    assert not open_to_others(project.out)
    (project.out / ".gitignore").unlink()
    for file in (project.out, *project.out.rglob("*")):
        file.chmod(0o755)
    project.run()
    assert not open_to_others(project.out)
    assert seen_by_git(project.out) == {".gitignore", "manifest.json"}


@pytest.mark.usefixtures("open_umask")
def test_a_folder_of_the_users_keeps_its_mode_and_its_gitignore(tmp_path):
    project = Project(tmp_path, FAIR)
    project.out = tmp_path
    tmp_path.chmod(0o755)
    (tmp_path / "evidence").mkdir()
    (tmp_path / "evidence" / "memo.txt").write_text("mine")
    (tmp_path / ".gitignore").write_text("mine\n")
    project.run()
    assert (stat.S_IMODE(tmp_path.stat().st_mode), (tmp_path / ".gitignore").read_text()) == (0o755, "mine\n")
    assert not open_to_others(tmp_path / "traces") | open_to_others(tmp_path / "logs")
    assert not open_to_others(tmp_path / "ledger.jsonl")
    assert open_to_others(tmp_path / "evidence") == {"evidence", "memo.txt"}
    assert {"traces", "logs", "evidence"} & seen_by_git(tmp_path) == {"evidence"}


@pytest.mark.slow
def test_too_few_file_handles_stop_a_study_and_fail_no_run(tmp_path):
    project = Project(
        tmp_path, "analyst = lambda prompt: time.sleep(1) or ask(prompt)", "concurrency = 24", repeats=12
    )
    limited = ["sh", "-c", 'ulimit -n 40; exec "$@"', "sh", *COMMAND, "run", "study.toml", "--out", "out"]
    done = subprocess.run(limited, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, "ulimit -n" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert [counts.valid for counts in project.run().comparison.runs.values()] == [12, 12]


@linux_only
@pytest.mark.slow
def test_a_closed_pipe_leaves_the_verdict_and_a_full_one_is_an_error(tmp_path):
    (tmp_path / "runs.csv").write_text("arm,score\n" + "positive,3\nnegative,4\nnegative,3\npositive,4\n" * 2)
    gate = [*COMMAND, "diff", tmp_path / "runs.csv", "--gate"]
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as closed, open("/dev/full", "w") as full:  # noqa: PTH123
        assert subprocess.run(gate, stdout=closed, stderr=closed, check=False).returncode == 3
        done = subprocess.run(gate, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr) == (
        2,
        "error: cannot write to standard output (No space left on device).\n",
    )
