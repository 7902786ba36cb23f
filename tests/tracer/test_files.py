import shutil
import signal
import stat
import tracemalloc

import pytest
from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

import swaycheck
from swaycheck._contract.recording import recording_to
from swaycheck._record.settings import CONTENT_VARIABLE
from tests.tracer.model_server import ASK, completion
from tests.tracer.spans import Traces, in_run, run_script

echo = swaycheck.tool(lambda value: value, name="echo")


def test_each_line_is_an_otlp_request_with_hex_ids(traces, client, monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "desk")
    with pytest.raises(ZeroDivisionError):
        in_run(lambda: (client.chat.completions.create(**ASK, temperature=0.5), 1 / 0))
    for line in traces.text().splitlines():
        request = json_format.Parse(line, ExportTraceServiceRequest())
        assert request.resource_spans[0].resource.attributes[0].value.string_value == "desk"
    assert {(len(bytes.fromhex(span.trace)), len(bytes.fromhex(span.id))) for span in traces.all()} == {
        (16, 8)
    }


@pytest.mark.parametrize("named", [None, "logs/agent"])
def test_files_are_private_and_kept_out_of_git(tmp_path, monkeypatch, named):
    monkeypatch.setenv("SWAYCHECK_DIR", named) if named else monkeypatch.delenv("SWAYCHECK_DIR")
    monkeypatch.chdir(tmp_path)
    in_run(echo, 1)
    (file,) = Traces(tmp_path / (named or ".swaycheck/traces")).files()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent)] == [0o600, 0o700]
    assert (file.parent / ".gitignore").read_text() == "*\n"


@pytest.mark.parametrize(
    ("variable", "value"),
    [("SWAYCHECK_DIR", ""), ("OTEL_SDK_DISABLED", "true"), ("OTEL_TRACES_SAMPLER", "always_off")],
)
def test_recording_can_be_switched_off_but_not_for_a_study(tmp_path, traces, monkeypatch, variable, value):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(variable, value)
    assert in_run(in_run, echo, 1) == 1
    assert list(tmp_path.iterdir()) == []
    with recording_to(traces.folder) as recording:
        in_run(echo, 1)
    assert [span.trace for span in traces.all()] == recording.trace_ids * 2


def test_sampling_keeps_or_drops_whole_runs_and_keeps_all_that_have_an_arm(traces, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0.25")
    for _ in range(200):
        in_run(in_run, echo, 1)
    sampled = len(traces.roots())
    assert 10 < sampled < 100
    with swaycheck.labels(arm="negative"):
        for _ in range(20):
            in_run(echo, 1)
    assert len(traces.roots()) == sampled + 20
    traces.assert_whole()


@pytest.mark.parametrize("value", ["false", "no_content", "EVENT_ONLY"])
def test_content_can_be_left_out(traces, server, client, monkeypatch, value):
    monkeypatch.setenv(CONTENT_VARIABLE, value)
    monkeypatch.setenv("SWAYCHECK_SPAN_NAMES", "detailed")
    server.will(completion("private"))

    @swaycheck.agent
    def analyst(prompt):
        client.chat.completions.create(model="small", messages=[{"role": "user", "content": prompt}])
        swaycheck.cite("private")
        raise ValueError(echo(prompt))

    with pytest.raises(ValueError, match="private"):
        analyst("private")
    assert "private" not in traces.text()
    assert traces.one("chat")["gen_ai.usage.input_tokens"] == 100
    assert traces.one("invoke_agent")["swaycheck.no_content"]


def test_the_standard_length_limit_applies_and_a_bad_one_is_named(traces, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "1000")
    monkeypatch.setenv("SWAYCHECK_MAX_MB", "lots")
    in_run(echo, '"' * 5000)
    tool, root = traces.all()
    assert max(len(tool.result), len(root["gen_ai.output.messages"])) <= 1000
    assert "[cut from 5000 characters" in root.text
    assert "SWAYCHECK_MAX_MB must be a number" in caplog.text


def test_span_names_carry_a_short_label_only_on_request(traces, monkeypatch):
    search = swaycheck.retriever(lambda limit, query: [], name="search")
    in_run(search, 3, "churn")
    monkeypatch.setenv("SWAYCHECK_SPAN_NAMES", "detailed")
    for query in ("churn\nrate", "https://a.test/1?key=FAKE0123456789abcdef", "x" * 99):
        in_run(search, 3, query)
    labels = [span.name.removeprefix("execute_tool search") for span in traces.all("execute_tool")]
    assert labels == ["", ": churn rate", ": a.test/1?key=[REDACTED]", ": " + "x" * 47 + "…"]


def test_files_rotate_and_only_our_oldest_are_deleted(traces, monkeypatch, caplog):
    monkeypatch.setenv("SWAYCHECK_MAX_MB", "0.1")
    traces.folder.mkdir()
    (traces.folder / "notes.txt").write_text("mine")
    for number in range(300):
        in_run(echo, number)
    assert len(traces.files()) > 3
    assert sum(file.stat().st_size for file in traces.files()) < 0.11 * 2**20
    assert "299" in {span.result for span in traces.all("execute_tool")}
    assert (traces.folder / "notes.txt").exists()
    assert len(caplog.records) == 1


def test_a_studys_folder_is_never_capped(traces, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_MAX_MB", "0.01")
    with recording_to(traces.folder):
        for number in range(50):
            in_run(echo, number)
    assert len(traces.roots()) == 50


def test_a_deleted_folder_comes_back(traces):
    in_run(echo, 1)
    shutil.rmtree(traces.folder)
    in_run(echo, 2)
    assert traces.one("execute_tool").result == "2"


def test_a_folder_that_cannot_be_written_costs_one_warning(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path / "file" / "traces"))
    assert [in_run(echo, number) for number in range(3)] == [0, 1, 2]
    (record,) = caplog.records
    assert "SWAYCHECK_DIR" in record.message


def test_a_full_disk_costs_one_warning_and_leaves_whole_lines(tmp_path, traces):
    done = run_script(
        tmp_path,
        """
        import resource, swaycheck
        echo = swaycheck.tool(lambda value: value, name="echo")
        @swaycheck.agent
        def analyst():
            limits = resource.getrlimit(resource.RLIMIT_FSIZE)
            resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
            total = sum(echo(number) for number in range(50))
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            return total
        print(analyst())
        """,
    )
    assert (done.stdout, done.stderr.count("\n")) == ("1225\n", 1)
    assert len(traces.all()) < traces.one("invoke_agent")["swaycheck.span_count"] == 51


def test_finished_spans_and_the_open_root_survive_kill_9(tmp_path, traces):
    code = """
        import os, signal, swaycheck
        @swaycheck.agent
        def analyst(prompt):
            swaycheck.tool(abs)(-1)
            os.kill(os.getpid(), signal.SIGKILL)
        with swaycheck.labels(arm="negative"):
            analyst("23% lost")
    """
    run_script(tmp_path, code, returncode=-signal.SIGKILL)
    start, tool = traces.records()
    assert (start["swaycheck.start_record"], start["swaycheck.label.arm"], start.prompt) == (
        True,
        "negative",
        "23% lost",
    )
    assert (tool.parent, tool.result) == (start.id, "1")


def test_a_burst_in_a_forked_child_that_exits_at_once_is_whole(tmp_path, traces):
    code = """
        import os, swaycheck
        count = swaycheck.tool(abs)
        analyst = swaycheck.agent(lambda spans: sum(map(count, range(spans))))
        analyst(1)
        if os.fork() == 0:
            analyst(5000)
            os._exit(0)
        analyst(1)
        os.wait()
    """
    run_script(tmp_path, code)
    assert sorted(root["swaycheck.span_count"] for root in traces.roots()) == [2, 2, 5001]
    traces.assert_whole()


def test_a_host_that_closes_our_descriptor_keeps_its_own_file_clean(tmp_path, traces):
    code = """
        import os, swaycheck
        analyst = swaycheck.agent(abs)
        analyst(1)
        os.closerange(3, 64)
        with open("own.txt", "w"):
            analyst(2)
    """
    run_script(tmp_path, code)
    assert ((tmp_path / "own.txt").read_text(), len(traces.roots())) == ("", 2)


def test_memory_does_not_grow_with_spans():
    def work():
        for _ in range(20):
            in_run(lambda: [echo(number) for number in range(100)])
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before, after = work(), work()
    finally:
        tracemalloc.stop()
    assert after - before < 50_000
