import asyncio
import json
import signal
import sys
import time
from contextlib import suppress
from importlib.metadata import version
from urllib.request import urlopen

import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc
from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

import swaycheck
from swaycheck._contract.recording import CONTENT_VARIABLE, flush
from swaycheck._record import network as _network
from tests.tracer.model_server import ASK, completion
from tests.tracer.receivers import receiving
from tests.tracer.spans import in_run, run_script

PROTOCOLS = ["http/protobuf", "grpc"]
echo = swaycheck.tool(lambda value: value, name="echo")


@pytest.fixture
def receiver(request, monkeypatch):
    with receiving(getattr(request, "param", "http/protobuf")) as running:
        for name, value in running.variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(_network, "_senders", {})
        yield running
        running.accepting.set()
        flush(60)


@pytest.fixture
def host(monkeypatch):
    """Stands in for `set_tracer_provider`, which can be called only once in a process."""

    def install(**options):
        provider, exporter = TracerProvider(shutdown_on_exit=False, **options), InMemorySpanExporter()
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
        return provider.get_tracer("host"), exporter

    return install


@pytest.mark.parametrize("receiver", PROTOCOLS, indirect=True)
def test_the_receiver_gets_what_the_file_gets_however_large_or_broken(traces, receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "team=risk")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "desk")
    monkeypatch.setenv(CONTENT_VARIABLE, "span_only")

    def analyst():
        echo("x" * 11_000_000)
        for _ in range(12):
            echo("y " * 120_000)
        raise ValueError("bad \ud83e")

    with swaycheck.labels(arm="negative"), pytest.raises(ValueError, match="bad"):
        in_run(analyst)
    assert flush(60)
    sent = [(span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()) for span in receiver.spans]
    assert sent == [(span.trace, span.id, span.parent or "") for span in traces.all()]
    root = receiver.spans[-1]
    assert {item.key: item.value.string_value for item in root.attributes}[
        "swaycheck.label.arm"
    ] == "negative"
    assert (root.status.message, receiver.headers["team"], receiver.services) == (
        "ValueError: bad �",
        "risk",
        {"desk"},
    )


@pytest.mark.slow
def test_a_burst_of_50_000_spans_waits_for_a_stalled_receiver(receiver):
    receiver.accepting.clear()
    in_run(lambda: sum(map(echo, range(50_000))))
    receiver.accepting.set()
    assert flush(200)
    assert len({span.span_id for span in receiver.spans}) == 50_001


def test_spans_dropped_by_a_full_queue_show_in_the_roots_count(traces, receiver, monkeypatch, caplog):
    monkeypatch.setattr(_network, "MAX_QUEUE_BYTES", 20_000)
    receiver.accepting.clear()
    in_run(lambda: sum(map(echo, range(200))))
    receiver.accepting.set()
    assert flush(60)
    counts = [
        a.value.int_value for span in receiver.spans for a in span.attributes if a.key.endswith("span_count")
    ]
    assert len(receiver.spans) < counts[0] == 201
    assert "not keeping up" in caplog.text
    traces.assert_whole()


@pytest.mark.parametrize("protocol", ["http/protobuf", pytest.param("grpc", marks=pytest.mark.slow)])
def test_a_dead_receiver_holds_up_neither_calls_nor_exit(tmp_path, traces, protocol):
    with receiving(protocol) as stopped:
        pass
    code = """
        import time, swaycheck
        analyst = swaycheck.agent(abs)
        analyst(1)
        print(time.time())
        for number in range(20):
            analyst(number)
    """
    done = run_script(tmp_path, code, **stopped.variables, OTEL_EXPORTER_OTLP_TIMEOUT="100")
    # The exporter alone would go on trying for the 100 s that it is allowed.
    assert time.time() - float(done.stdout) < 15
    assert (len(traces.roots()), done.stderr.count("\n")) == (21, 1)


@pytest.mark.slow
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_parent_and_forked_child_each_send_their_own_spans_before_exit(tmp_path, traces, protocol):
    code = """
        import multiprocessing, swaycheck
        analyst = swaycheck.agent(abs)
        analyst(1)
        child = multiprocessing.get_context("fork").Process(target=analyst, args=[2])
        child.start()
        child.join()
        analyst(3)
    """
    with receiving(protocol) as running:
        run_script(tmp_path, code, **running.variables)
    assert sorted(span.span_id.hex() for span in running.spans) == sorted(root.id for root in traces.roots())
    assert len(running.spans) == 3


@pytest.mark.parametrize("receiver", PROTOCOLS, indirect=True)
def test_unasked_the_receiver_gets_the_steps_and_none_of_their_content(traces, receiver, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_SPAN_NAMES", "detailed")

    @swaycheck.agent
    def nurse(question):
        swaycheck.retriever(lambda query: [{"id": "private-1"}], name="search")("private query")
        swaycheck.model(lambda prompt: "private reply", name="small")(question)
        swaycheck.cite("private-1")
        raise ValueError("private error")

    with swaycheck.labels(arm="b"), pytest.raises(ValueError, match="private"):
        nurse("private question")
    assert flush(60)
    assert [span.name for span in receiver.spans] == [span.name.partition(": ")[0] for span in traces.all()]
    assert "private" not in str(receiver.spans)
    assert "swaycheck.no_content" in str(receiver.spans[-1])
    assert all("private" in str(span.attributes) for span in traces.all())


def test_a_busy_receiver_is_left_alone_for_as_long_as_it_asks(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0.5")  # the SDK alone would give up
    receiver.refusals.append((503, {"Retry-After": "1"}))
    in_run(echo, 1)
    assert flush(60)
    assert len(receiver.spans) == 2
    assert receiver.taken_at[0] - receiver.refused_at[0] >= 1


def test_a_redirect_takes_no_header_to_another_host(receiver, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team-key=made-up")
    with receiving("http/protobuf") as other:
        address = other.variables["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"
        receiver.refusals.append((307, {"Location": address}))
        in_run(abs, 1)
        assert flush(60)
    assert other.headers == {}
    assert "did not accept" in caplog.text


@pytest.mark.parametrize(
    ("before", "after", "code", "printed"),
    [
        ("", "", -signal.SIGTERM, ""),
        ("handle(lambda *_: os._exit(7))", "", 7, ""),
        ("", "was = handle(lambda *given: callable(was) and was(*given))", 0, "went on"),
        ("handle(signal.SIG_IGN)", "", 0, "went on"),
    ],
)
def test_sigterm_sends_what_is_queued_and_ends_the_host_as_it_would_have(
    tmp_path, traces, before, after, code, printed
):
    script = f"""
        import os, signal, threading, swaycheck
        handle = lambda handler: signal.signal(signal.SIGTERM, handler)
        {before}
        analyst = swaycheck.agent(abs)
        {after}
        worker = threading.Thread(target=lambda: list(map(analyst, range(20))))
        worker.start()
        worker.join()
        signal.raise_signal(signal.SIGTERM)
        print("went on", end="")
    """
    with receiving("http/protobuf") as running:
        running.seconds_to_take = 0.05
        done = run_script(tmp_path, script, returncode=code, **running.variables)
    assert (done.stdout, len(running.spans)) == (printed, 20)


def test_the_exporter_can_be_switched_off(traces, receiver, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "none")
    in_run(echo, 1)
    assert flush(60)
    assert (receiver.spans, len(traces.all())) == ([], 2)


@pytest.mark.parametrize("early", [True, False])
def test_the_hosts_provider_is_joined_whenever_it_is_installed(tmp_path, traces, early):
    done = run_script(
        tmp_path,
        f"""
        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider, export
        provider = TracerProvider()
        exporter = export.ConsoleSpanExporter(formatter=lambda span: span.name + ",")
        provider.add_span_processor(export.SimpleSpanProcessor(exporter))
        if {early}: trace.set_tracer_provider(provider)
        import swaycheck
        swaycheck.agent(abs, name="first")(1)
        if not {early}: trace.set_tracer_provider(provider)
        swaycheck.agent(abs, name="second")(1)
        trace.get_tracer("host").start_span("unrelated").end()
        assert trace.get_tracer_provider() is provider
        """,
    )
    assert (done.stdout, done.stderr) == (
        "invoke_agent first," * early + "invoke_agent second,unrelated,",
        "",
    )
    assert [span.name for span in traces.all()] == ["invoke_agent first", "invoke_agent second"]


def test_our_spans_nest_in_the_hosts_trace_and_its_spans_stay_out_of_our_files(
    traces, host, client, monkeypatch
):
    monkeypatch.setenv(CONTENT_VARIABLE, "span_only")
    tracer, exporter = host()

    def analyst():
        with tracer.start_as_current_span("query"):
            client.chat.completions.create(**ASK)

    with tracer.start_as_current_span("request"):
        in_run(analyst)
    chat, query, root, request = exporter.get_finished_spans()
    assert [chat.parent, query.parent, root.parent] == [query.context, root.context, request.context]
    assert chat.attributes["gen_ai.usage.input_tokens"] == 100
    for copy, ours in zip((chat, root), traces.all(), strict=True):
        copied = {
            key: list(value) if type(value) is tuple else value for key, value in copy.attributes.items()
        }
        assert (copy.name, copied) == (ours.name, ours.attributes)
    assert [span.id for span in traces.all()] == [f"{span.context.span_id:016x}" for span in (chat, root)]
    assert traces.one("invoke_agent").parent == f"{request.context.span_id:016x}"
    traces.assert_whole()


def test_a_librarys_provider_gets_no_content_and_the_endpoint_still_gets_its_spans(
    traces, host, server, client, receiver, monkeypatch
):
    monkeypatch.setenv("SWAYCHECK_SPAN_NAMES", "detailed")
    _, exporter = host()
    elsewhere = over_http.OTLPSpanExporter(f"{server.client.base_url}traces")
    monkeypatch.setattr(elsewhere, "export", lambda spans: None)
    trace.get_tracer_provider().add_span_processor(SimpleSpanProcessor(elsewhere))
    server.will(completion("private"))
    tools = [{"type": "function", "function": {"name": "echo", "description": "private"}}]

    @swaycheck.agent
    def analyst(prompt):
        messages = [{"role": role, "content": prompt} for role in ("system", "user")]
        client.chat.completions.create(model="small", messages=messages, tools=tools)
        swaycheck.retriever(lambda query: [{"id": query}])(prompt)
        with suppress(OSError):
            urlopen(f"{server.client.base_url}private").close()
        swaycheck.cite(prompt)
        raise ValueError(echo(prompt))

    with pytest.raises(ValueError, match="private"):
        analyst("private")
    assert flush(60)
    copies = exporter.get_finished_spans()
    assert "private" not in "".join(copy.to_json() for copy in copies)
    assert copies[0].attributes["gen_ai.usage.input_tokens"] == 100
    assert (copies[-1].status.description, copies[-1].attributes["swaycheck.no_content"]) == (
        "ValueError",
        True,
    )
    assert len(copies) == 5
    assert [span.span_id.hex() for span in receiver.spans] == [span.id for span in traces.all()]
    assert all("private" in str(span.attributes) for span in traces.all())


@pytest.mark.parametrize(
    ("receiver", "exporters"), [("http/protobuf", over_http), ("grpc", over_grpc)], indirect=["receiver"]
)
def test_a_host_that_sends_to_the_endpoint_itself_is_not_doubled(traces, host, receiver, exporters):
    host()
    provider = trace.get_tracer_provider()
    provider.add_span_processor(BatchSpanProcessor(exporters.OTLPSpanExporter()))
    in_run(echo, 1)
    provider.shutdown()
    assert flush(60)
    assert sorted(span.span_id.hex() for span in receiver.spans) == sorted(span.id for span in traces.all())
    assert len(receiver.spans) == 2


def test_the_resource_names_the_tracer_and_its_release(traces):
    in_run(echo, 1)
    resource = json.loads(traces.text().splitlines()[-1])["resourceSpans"][0]["resource"]
    assert {item["key"]: item["value"]["stringValue"] for item in resource["attributes"]} == {
        "service.name": "swaycheck",
        "telemetry.sdk.language": "python",
        "telemetry.sdk.name": "swaycheck",
        "telemetry.sdk.version": version("swaycheck"),
    }


def test_without_the_grpc_exporter_one_warning_names_it(traces, monkeypatch, caplog):
    with receiving("grpc") as running:
        for name, value in running.variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(_network, "_senders", {})
        monkeypatch.setitem(sys.modules, "opentelemetry.exporter.otlp.proto.grpc", None)
        in_run(echo, 1)
        assert flush(60)
    (warning,) = caplog.messages
    assert "pip install opentelemetry-exporter-otlp-proto-grpc" in warning
    traces.assert_whole()


def test_the_hosts_sampling_never_thins_a_study(traces, host, receiver):
    _, exporter = host(sampler=ALWAYS_OFF)
    trace.get_tracer_provider().add_span_processor(SimpleSpanProcessor(over_http.OTLPSpanExporter()))
    in_run(echo, 1)
    with swaycheck.labels(study="retention"):
        in_run(echo, 1)
    assert flush(60)
    assert (len(exporter.get_finished_spans()), len(traces.all()), len(receiver.spans)) == (0, 4, 2)
    traces.assert_whole()


def test_a_generator_leaves_its_consumers_span_alone(host, caplog):
    tracer, exporter = host()

    @swaycheck.agent
    async def analyst():
        yield echo("one")
        yield "two"

    async def consume():
        with tracer.start_as_current_span("request") as request:
            pieces = analyst()
            await anext(pieces)
            assert trace.get_current_span() is request
            await asyncio.ensure_future(pieces.aclose())

    asyncio.run(consume())
    assert (len(exporter.get_finished_spans()), caplog.records) == (3, [])
