import os
import signal
import threading

import pytest

from swaycheck_analyzers._problems import InputError
from tests.study.helpers import Project, wait_until

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

AGENT = """
import psutil
from swaycheck._labels import active_labels
history = []

@swaycheck.retriever
def search(query):
    return [{"id": query, "text": "Some text."}]

def analyst(prompt):
    history.append(prompt)
    note("workers", psutil.Process().parent().ppid())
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
