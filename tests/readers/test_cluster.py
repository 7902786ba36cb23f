"""Reading on a real Dask scheduler with two worker processes, all on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from swaycheck_analyzers._framing.compare import compare
from swaycheck_analyzers._framing.settings import Settings
from swaycheck_analyzers._problems import InputError
from swaycheck_analyzers._readers import cluster, workers
from swaycheck_analyzers._runs.load import load_runs
from tests.readers.samples import FIELDS, agent_runs, otlp_lines

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


@pytest.fixture
def dask(tmp_path):
    """The scheduler, and its workers' processes."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with ExitStack() as stack:
        local = stack.enter_context(distributed.LocalCluster(n_workers=0, **options))
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard", "--no-nanny"]
        command += ["--nthreads=1", f"--local-directory={tmp_path}"]
        processes = [
            subprocess.Popen([*command, f"--name={name}"], stderr=subprocess.DEVNULL) for name in "ab"
        ]
        for process in processes:
            stack.callback(process.wait)
            stack.callback(process.kill)
        local.wait_for_workers(2, timeout=120)
        yield local, dict(zip("ab", processes, strict=True))


@pytest.fixture
def traces(save):
    spans = agent_runs(600)
    return save(otlp_lines(spans[1:] + spans[:1]))


def test_a_cluster_gives_the_local_result_whether_or_not_it_sees_the_files(
    dask, traces, monkeypatch, request
):
    local, _ = dask
    here = load_runs(traces, fields=FIELDS)
    request.getfixturevalue("small_pieces")

    there = load_runs(traces, fields=FIELDS, cluster=local.scheduler_address)

    assert there == here
    assert compare(there, Settings()).to_dict() == compare(here, Settings()).to_dict()
    assert local.scheduler.n_tasks > 40
    # On a machine of their own, the workers would find something else at this path.
    monkeypatch.setattr(workers, "_fingerprint", lambda _paths: os.getpid())
    assert load_runs(traces, fields=FIELDS, cluster=local.scheduler_address) == here


def test_killing_a_worker_midway_changes_nothing(dask, traces, request):
    local, processes = dask
    here = load_runs(traces, fields=FIELDS)
    request.getfixturevalue("small_pieces")

    class KillABusyWorker(distributed.SchedulerPlugin):
        started, victim = 0, None

        def transition(self, key, _start, finish, *_args, **_kwargs):
            self.started += finish == "processing"
            if finish == "processing" and self.started == 20:
                self.victim = processes[local.scheduler.tasks[key].processing_on.name]
                self.victim.kill()

    plugin = KillABusyWorker()
    local.scheduler.add_plugin(plugin)

    assert load_runs(traces, fields=FIELDS, cluster=local.scheduler_address) == here
    assert plugin.victim.wait() != 0
    assert plugin.started > 40
    assert len(local.scheduler.workers) == 1


def test_an_absent_scheduler_is_explained(traces, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            load_runs(traces, cluster=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
