"""Reading on a real Dask scheduler with two worker processes, all on loopback."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from swaycheck_analyzers import diff
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read import cluster, workers
from swaycheck_analyzers._read.runs.load import load_runs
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


def test_a_cluster_gives_the_local_result(dask, traces, request):
    local, _ = dask
    here = load_runs(traces, fields=FIELDS)
    request.getfixturevalue("small_pieces")

    there = load_runs(traces, fields=FIELDS, cluster=local.scheduler_address)

    assert there == here
    assert local.scheduler.n_tasks > 40
    on_cluster = diff(traces, FIELDS, cluster=local.scheduler_address)
    assert on_cluster.to_dict() == diff(traces, FIELDS).to_dict()


def on_workers(local, code):
    with distributed.Client(local, set_as_default=False) as client:
        client.run(exec, code, {})


@pytest.mark.parametrize("there", ["nothing", "other runs"])
def test_workers_that_find_something_else_at_the_path_are_sent_the_bytes(dask, traces, there, save, request):
    local, _ = dask
    traces.write_bytes(traces.read_bytes() + b'{"resourceSpans": [{"res')
    here = load_runs(traces, fields=FIELDS)
    request.getfixturevalue("small_pieces")
    other = traces.with_name("other")
    if there == "other runs":
        save(otlp_lines(agent_runs(700, seed=1)), other.name)
    code = "import pathlib, swaycheck_analyzers._read.traces.decode as decode"
    on_workers(local, f"{code}; decode.Path = lambda _: pathlib.Path({str(other)!r})")

    assert load_runs(traces, fields=FIELDS, cluster=local.scheduler_address) == here
    assert "line 801 is cut short" in here.notices[0].message


def test_a_worker_of_another_release_is_refused_even_if_it_escaped_the_first_check(dask, traces):
    local, _ = dask
    on_workers(local, "from swaycheck_analyzers._read import cluster; cluster.release = lambda: '9.9'")
    with pytest.raises(InputError, match=r"has swaycheck 9\.9"):
        load_runs(traces, cluster=local.scheduler_address)


@pytest.mark.parametrize(("lost", "message"), [("workers", "has no workers"), ("scheduler", "went away")])
def test_losing_the_cluster_midway_ends_with_a_message(
    dask, traces, lost, message, monkeypatch, small_pieces
):
    local, processes = dask
    monkeypatch.setattr(cluster, "WORKER_WAIT_SECONDS", 1)
    monkeypatch.setattr(workers, "_CHECK_SECONDS", 0.2)

    class Lose(distributed.SchedulerPlugin):
        started = 0

        def transition(self, _key, _start, finish, *_args, **_kwargs):
            self.started += finish == "processing"
            if finish == "processing" and self.started == 20:
                for process in processes.values():
                    process.kill()
                if lost == "scheduler":
                    local.scheduler.stop()  # or the client may connect again, and find no workers
                    for stream in local.scheduler.client_comms.values():
                        stream.abort()

    local.scheduler.add_plugin(Lose())
    with pytest.raises(InputError, match=message):
        load_runs(traces, cluster=local.scheduler_address)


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
