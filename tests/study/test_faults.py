"""A fault at a write, and then the same command again.

By default each place in the code that writes data gets one fault. EVERY_FAULT=write gives one to every write
of data, and an empty EVERY_FAULT also to every creation, sync, renaming and removal.
"""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._engine.jobs import read_reply
from tests.experiment import helpers as debates
from tests.study import helpers as studies

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(3600),
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"),
]
FAULTS = Path(__file__).with_name("faults")
VARYING = {"spend", "latency_ms", "latency_seconds", "longest_seconds", "first_run", "last_run"}
CALLED = """
def called():
    with (HERE / "calls").open("a") as file:
        print(pathlib.Path(os.environ["SWAYCHECK_DIR"], "job.id").read_text(), file=file)
    print("working")
"""
ANALYST = """
@swaycheck.retriever
def search(query):
    return [{"id": "filing", "text": "Renewals held."}]

def analyst(prompt):
    called()
    try:
        search("renewals")
    except OSError:
        return {"score": 1}
    return {"score": 2 if "lost" in prompt else 4}
"""
DEBATER = """
def debater(prompt, turn):
    called()
    ask(prompt)
    return {"answer": "yes" if turn["peers"] else "no"}
"""


def small_study(folder):
    studies.Project(folder, CALLED + ANALYST, "concurrency = 1\nsnapshot = true", repeats=2)
    return ["run", "study.toml", "--out", "out"]


def small_debate(folder):
    events = "event,question,outcome,time\nq1,Is it up?,yes,2024-01-02\n"
    debates.Project(folder, "", code=CALLED + DEBATER, events=events)
    file = folder / "study.toml"
    file.write_text(
        f'concurrency = 1\nrounds = 1\nhorizon_days = 7\nchoices = ["yes", "no"]\n{file.read_text()}'
    )
    return ["debate", "run", "study.toml", "--out", "out"]


@pytest.fixture(scope="module")
def command():
    environment = os.environ | {
        "PYTHONPATH": f"{FAULTS}:{os.environ.get('PYTHONPATH', FAULTS)}",
        "OPENBLAS_NUM_THREADS": "1",
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, FAULTS / "commands.py"], env=environment, text=True, **pipes
    ) as server:

        def run(folder, arguments, fault=None):
            print(json.dumps([str(folder), arguments, fault]), file=server.stdin, flush=True)
            return int(server.stdout.readline()), (folder / "said").read_text()

        yield run


def lines(file):
    return file.read_text().splitlines() if file.exists() else []


def result(out):
    """The report, journals and file names, without the times and the bill for lost attempts."""

    def steady(value):
        if isinstance(value, dict):
            return {key: steady(item) for key, item in value.items() if key not in VARYING}
        return list(map(steady, value)) if isinstance(value, list) else value

    journals = [list(map(json.loads, lines(file))) for file in sorted(out.glob("journals/*.jsonl"))]
    files = sorted(file.name for file in out.iterdir() if file.name not in {"attempts", ".lock"})
    return steady([json.loads((out / "report.json").read_text()), journals, files])


def finished(out):
    folder = StudyFolder(out)
    answered = {
        job for place, job in folder.unsettled().items() if (r := read_reply(place)) and r.status == "ok"
    }
    return answered | folder.finished().keys()


def chosen(writes, kind, tested):
    """The numbers of the writes to fail. Of like ones, the middle one has finished runs on either side."""
    if (action := os.environ.get("EVERY_FAULT")) is not None:
        return [number for number, write in enumerate(writes, 1) if write.startswith(action)]
    numbers = {}
    for number, write in enumerate(writes, 1):
        if write.startswith(SAMPLED[kind]) and (kind, write) not in tested:
            numbers.setdefault(write, []).append(number)
    tested.update((kind, write) for write in numbers)
    return [like[len(like) // 2] for like in numbers.values()]


SAMPLED = {
    "kill": ("write", "os.rmdir"),
    "full": ("write",),
    "once": ("write files.py:append", "write snapshot"),
}
_tested = set()


@pytest.mark.parametrize(
    ("make", "kind"),
    [(small_study, "once"), *itertools.product([small_study, small_debate], ["full", "kill"])],
)
def test_resuming_after_a_fault_gives_the_uninterrupted_result(tmp_path, command, make, kind):
    folder = tmp_path / "project"
    out = folder / "out"

    def anew():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return make(folder)

    code, said = command(folder, anew(), f"{kind}:1000000")
    assert code == 0, said
    expected, writes, runs = result(out), lines(folder / "writes"), set(lines(folder / "calls"))
    assert len(writes) > 50
    numbers = chosen(writes, kind, _tested)
    print(f"{len(numbers)} faults among {len(writes)} writes")
    for number in numbers:
        where, arguments = f"write {number}, {writes[number - 1]}", anew()
        code, said = command(folder, arguments, f"{kind}:{number}")
        assert "Traceback" not in said, where
        if kind == "kill":
            assert code == -signal.SIGKILL, (where, said)
        elif code or kind == "full":  # a lock or a link can be done without
            assert (code, "space" in said) == (2, True), (where, said)
        done, before = finished(out), len(lines(folder / "calls"))
        code, said = command(folder, arguments)
        assert code == 0, (where, said)
        assert sorted(lines(folder / "calls")[before:]) == sorted(runs - done), where
        assert len(lines(folder / "calls")) <= len(runs) + 1, where
        assert result(out) == expected, where
