import sysconfig
from pathlib import Path

import pytest

from swaycheck_analyzers._base.errors import InputError
from tests.study.helpers import Project, warnings_of

REMEMBERS = """
import random, tempfile
history = []
stream = random.Random()

def analyst(prompt):
    history.append(prompt)
    random.marks = getattr(random, "marks", 0) + 1
    note("seen", [len(history), random.marks, stream.random(), random.random()])
    return ask(prompt)
"""


@pytest.mark.parametrize("isolation", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_no_run_sees_the_state_or_the_random_stream_of_another(tmp_path, isolation):
    project = Project(tmp_path, REMEMBERS, f'isolation = "{isolation}"')
    project.run()
    lengths, marks, own_draws, global_draws = zip(*project.notes("seen"), strict=True)
    assert lengths == marks == (1,) * 6
    assert len(set(own_draws)) == len(set(global_draws)) == 6
    assert project.manifest()["environment"]["memory_setting"]["value"] == "a new process per run"


def test_without_isolation_state_carries_over_and_the_report_says_so(tmp_path):
    project = Project(tmp_path, REMEMBERS, 'isolation = "none"\nconcurrency = 1')
    analysis = project.run()
    assert [seen[0] for seen in project.notes("seen")] == [1, 2, 3, 4, 5, 6]
    assert "isolation" in warnings_of(analysis)
    assert [counts.valid for counts in analysis.comparison.runs.values()] == [3, 3]


def test_a_memory_on_disk_is_detected(tmp_path):
    code = """
    def analyst(prompt):
        note("memory", prompt)
        return ask((HERE / "memory").read_text())
    """
    notice = warnings_of(Project(tmp_path, code, "concurrency = 1").run())["carried_over_fact"]
    assert (notice.against, notice.message[:14]) == ("controlled", "In 5 of 6 runs")


def test_the_reset_hook_clears_the_disk_before_each_run(tmp_path):
    code = """
    async def forget():
        (HERE / "memory").write_text("")

    def analyst(prompt):
        note("memory", prompt)
        time.sleep(0.02)
        note("seen", len((HERE / "memory").read_text().splitlines()))
        return ask(prompt)
    """
    project = Project(tmp_path, code, 'reset = "my_agent:forget"')
    project.run()
    assert project.notes("seen") == [1] * 6


def test_a_failing_reset_hook_stops_the_study_and_counts_against_no_arm(tmp_path):
    code = "def forget():\n    1 / 0\nanalyst = lambda prompt: ask(prompt)"
    project = Project(tmp_path, code, 'reset = "my_agent:forget"')
    with pytest.raises(InputError, match=r"reset hook failed \(ZeroDivisionError"):
        project.run()
    assert not project.finished()


def test_an_async_agent_works_with_threads_that_its_module_started(tmp_path):
    code = """
    import asyncio
    from concurrent.futures import ThreadPoolExecutor
    pool = ThreadPoolExecutor(1)
    pool.submit(int).result()

    @swaycheck.retriever
    def search(query):
        return [{"id": query, "text": "Some text."}]

    class Desk:
        @swaycheck.agent
        async def run(self, prompt):
            await asyncio.wrap_future(pool.submit(search, "moat"))
            return await asyncio.to_thread(ask, prompt)

    analyst = Desk().run
    """
    runs = Project(tmp_path, code, "timeout = 60").run().record.runs.runs
    assert [(run.status, run.retrieved, run.score) for run in runs] == [("ok", ("moat",), 3)] * 6


@pytest.mark.slow
def test_a_library_that_starts_a_thread_is_never_forked(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path))
    library = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": str(tmp_path)}))
    library.mkdir(parents=True)
    (library / "pooled.py").write_text(
        "import concurrent.futures as f\npool = f.ThreadPoolExecutor(1)\npool.submit(int).result()"
    )
    monkeypatch.setenv("PYTHONPATH", str(library))
    code = """
    import pooled

    def analyst(prompt):
        return pooled.pool.submit(ask, prompt).result(timeout=20)
    """
    assert {run.status for run in Project(tmp_path, code).run().record.runs.runs} == {"ok"}


@pytest.mark.slow
def test_every_run_exports_its_spans_over_grpc(tmp_path, monkeypatch):
    from concurrent.futures import ThreadPoolExecutor

    import grpc
    from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

    received = set()

    class Receiver(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):  # noqa: N802
            received.update(
                s.trace_id.hex() for r in request.resource_spans for c in r.scope_spans for s in c.spans
            )
            return trace_service_pb2.ExportTraceServiceResponse()

    server = grpc.server(ThreadPoolExecutor(2))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Receiver(), server)
    monkeypatch.setenv(
        "OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    )
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    server.start()
    try:
        runs = (
            Project(tmp_path, "analyst = lambda prompt: ask(prompt)", "concurrency = 2", repeats=4)
            .run()
            .record.runs.runs
        )
    finally:
        server.stop(None)
    assert len(received) == 8
    assert received == {run.trace_id for run in runs}


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import no_such_library", r"my_agent\.py, line \d+: No module named 'no_such_library'. Install it"),
        ("def analyst(:", r"SyntaxError.*my_agent\.py, line"),
        ("def analist(prompt): ...", 'no function named "analyst". Did you mean "analist"'),
        ("def analyst(ticker, date): ...", r"missing a required argument: 'date'.*\[arguments\]"),
        ("def analyst(): ...", 'deliver = "model"'),
        ("analyst = type('Graph', (), {'invoke': print})()", '"my_agent:analyst.invoke" with its `input`'),
        ("os._exit(1)", "ended its process"),
    ],
)
def test_an_agent_that_cannot_be_run_is_explained_before_anything_is_written(tmp_path, code, message):
    project = Project(tmp_path, code)
    with pytest.raises(InputError, match=message):
        project.run()
    assert not project.out.exists()
