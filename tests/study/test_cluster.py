import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine import cluster as runner_cluster
from tests.study.helpers import COMMAND, Project, is_alive, wait_until

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

AGENT = """
import psutil
from swaycheck._record.labels import active_labels
history = []

@swaycheck.retriever
def search(query):
    return [{"id": query, "text": "Some text."}]

def analyst(prompt):
    history.append(prompt)
    note("workers", psutil.Process().parents()[2].pid)
    repeat = int(active_labels.get()["repeat"])
    search("growth" if "kept" in prompt else f"risk {repeat % 2}")
    time.sleep(0.5)
    ask(prompt)
    return {"score": len(history) + repeat % 3 + ("kept" in prompt)}
"""


def test_a_cluster_gives_the_local_result_even_when_a_worker_is_killed(tmp_path):
    project = Project(tmp_path, AGENT, "snapshot = true\nconcurrency = 4", repeats=10)
    local = project.run().comparison.to_dict()
    assert set(project.notes("workers")) == {os.getpid()}
    project.out = tmp_path / "on-cluster"
    options = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1"}
    options["dashboard_address"] = "127.0.0.1:0"
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        workers = set(client.run(os.getpid).values())

        def kill_midway():
            wait_until(lambda: project.notes("workers").count(min(workers)) >= 3)
            os.kill(min(workers), signal.SIGKILL)

        killer = threading.Thread(target=kill_midway)
        killer.start()
        remote = project.run(cluster=cluster.scheduler_address).comparison.to_dict()
        killer.join()

        client.wait_for_workers(2)
        project.source.unlink()
        with pytest.raises(InputError, match=r"on the worker tcp://.*no module my_agent"):
            project.run(cluster=cluster.scheduler_address)
    assert workers <= set(project.notes("workers")[20:])
    assert len(project.finished()) == 20
    assert remote == local


WAITS = """
def analyst(prompt):
    note("started", os.getpid())
    while not (HERE / "go").exists():
        time.sleep(0.05)
    return ask(prompt)
"""


@pytest.fixture
def dask(tmp_path):
    """A scheduler, and the function that starts a worker for it."""
    with ExitStack() as stack:
        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
        local = stack.enter_context(distributed.LocalCluster(n_workers=0, **options))
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard", "--no-nanny"]
        command += ["--nthreads=1", f"--local-directory={tmp_path}"]

        def start_worker(**variables):
            before = set(local.scheduler.workers)
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL, env=os.environ | variables)
            stack.callback(process.wait)
            stack.callback(process.kill)
            wait_until(lambda: set(local.scheduler.workers) - before)
            return process

        yield local, start_worker


def started(project, local, pool):
    """The study, under way with its first run waiting."""
    study = pool.submit(project.run, cluster=local.scheduler_address)
    wait_until(lambda: project.notes("started") or study.done())
    return study


def test_a_call_lost_with_its_worker_is_in_the_ledger_and_only_retries_repeats_it(tmp_path, dask):
    local, start_worker = dask
    project, first = Project(tmp_path, WAITS, "concurrency = 1\nretries = 0", repeats=2), start_worker()
    with ThreadPoolExecutor() as pool:
        study = started(project, local, pool)
        start_worker()
        first.kill()
        wait_until(lambda: not is_alive(project.notes("started")[0]))
        (tmp_path / "go").touch()
        with pytest.raises(InputError, match="workers keep dying"):
            study.result()
    assert len(project.notes("started")) == 1
    project.run(cluster=local.scheduler_address)
    assert [outcome.status for outcome in project.attempts()] == ["interrupted"] + ["ok"] * 4
    assert len(project.notes("started")) == 5


def test_a_worker_that_joins_with_other_code_stops_the_study(tmp_path, dask):
    local, start_worker = dask
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "prompts.py").write_text(f"TEXT = {name!r}")
    project = Project(tmp_path, f"import prompts{WAITS}", "concurrency = 1", repeats=2)
    first = start_worker(PYTHONPATH=str(tmp_path / "old"))
    with ThreadPoolExecutor() as pool:
        study = started(project, local, pool)
        start_worker(PYTHONPATH=str(tmp_path / "new"))
        first.kill()
        (tmp_path / "go").touch()
        with pytest.raises(InputError, match="another version of the agent's code"):
            study.result()
    assert len(project.notes("started")) == 1


@pytest.mark.parametrize("lost", ["worker", "scheduler"])
def test_a_cluster_that_has_gone_stops_the_study_for_resuming(tmp_path, dask, monkeypatch, lost):
    monkeypatch.setattr(runner_cluster, "WORKER_WAIT_SECONDS", 1)
    local, start_worker = dask
    project, worker = Project(tmp_path, WAITS, "concurrency = 2", repeats=2), start_worker()
    with ThreadPoolExecutor() as pool:
        study = started(project, local, pool)
        worker.kill() if lost == "worker" else local.close()
        with pytest.raises(InputError, match=r"the cluster cannot run it.*resume"):
            study.result()
    (tmp_path / "go").touch()
    assert [counts.valid for counts in project.run().comparison.runs.values()] == [2, 2]


def test_a_worker_that_dies_while_it_imports_the_agent_is_not_waited_for(tmp_path, dask):
    local, start_worker = dask
    project, worker = Project(tmp_path, f"{WAITS}\nanalyst('')"), start_worker()
    with ThreadPoolExecutor() as pool:
        study = started(project, local, pool)
        worker.kill()
        with pytest.raises(InputError, match=r"on the worker tcp://.*the process ended"):
            study.result()


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
def test_no_run_on_a_cluster_outlives_its_command(tmp_path, dask, sign):
    local, start_worker = dask
    project, worker = Project(tmp_path, WAITS), start_worker()
    command = [*COMMAND, "run", "study.toml", "--out", "out", "--cluster", local.scheduler_address]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: project.notes("started"))
        process.send_signal(sign)
        assert "Traceback" not in process.stderr.read()
    wait_until(lambda: not is_alive(project.notes("started")[0]), seconds=60)
    assert (worker.poll(), len(project.notes("started"))) == (None, 1)
