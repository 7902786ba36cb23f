"""A study through the real Collector and Jaeger, started with the files in collector-config/."""

import json
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import requests
from typer.testing import CliRunner

from swaycheck._contract import names
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._cli.main import app
from swaycheck_analyzers._export.send import send_spans
from swaycheck_analyzers._read.files.jaeger_api import PAGE_TRACES, fetch_traces
from swaycheck_analyzers._read.span import Span
from tests.servers.programs import eventually, swaycheck

pytestmark = pytest.mark.servers

STUDY = """
agent = "analyst:analyst"
repeats = 6
seed = 1

[[scenario]]
name = "renewals"
positive = "Last year {p}% of the contracts due for renewal were renewed."
negative = "Last year {q}% of the contracts due for renewal were not renewed."
task = "Rate the company's customer relationships from 1 to 5."
levels = [70, 85]
"""
RUNS = 24
LONG_AGO_NS = 1_600_000_000 * 10**9


def run_study(folder, **variables):
    shutil.copy(Path(__file__).with_name("analyst.py"), folder)
    (folder / "study.toml").write_text(STUDY)
    if variables:  # as shipped, but for the address
        lines = (Path(__file__).parents[2] / "collector-config" / "agent.env").read_text().splitlines()
        variables = dict(line.split("=") for line in lines if not line.startswith("#")) | variables
    done = swaycheck("run", "study.toml", "--out", "out", cwd=folder, **variables)
    assert done.returncode == 0, done.stderr
    return folder / "out" / "traces"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The traces of a study that was sent nowhere."""
    return run_study(tmp_path_factory.mktemp("study"))


def result(command, source):
    done = CliRunner().invoke(app, [command, str(source), "--json", "-"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def runs(source):
    return sorted(result("show", source)["runs"], key=lambda run: run["trace_id"])


def span_ids(folder):
    lines = [json.loads(line) for file in folder.rglob("*.jsonl") for line in file.read_bytes().splitlines()]
    resources = [resource for line in lines for resource in line["resourceSpans"]]
    return {span["spanId"] for each in resources for scope in each["scopeSpans"] for span in scope["spans"]}


def in_jaeger(url):
    try:
        return [span["spanID"] for trace in fetch_traces(url) for span in trace["spans"]]
    except InputError as error:
        if "no such traces" not in str(error):
            raise
        return []


def wait_for(servers, expected):
    eventually(lambda: set(in_jaeger(servers.ui)) == expected, "every span to reach Jaeger")


def single_span_runs(count, *, step_ns, attributes=None):
    return [
        Span(
            trace_id=f"{n + 1:032x}",
            span_id=f"{n + 1:016x}",
            parent_id=None,
            name="invoke_agent analyst",
            start_ns=LONG_AGO_NS + n * step_ns,
            end_ns=LONG_AGO_NS + n * step_ns + 1000,
            attributes=attributes or {},
            resource={"service.name": "analyst"},
        )
        for n in range(count)
    ]


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_local_files_collector_files_and_jaeger_give_one_diff(servers, tmp_path, protocol):
    endpoint = servers.grpc if protocol == "grpc" else servers.http
    local = run_study(tmp_path, OTEL_EXPORTER_OTLP_ENDPOINT=endpoint, OTEL_EXPORTER_OTLP_PROTOCOL=protocol)
    wait_for(servers, span_ids(local))

    expected = result("diff", local)
    assert (expected["verdict"], expected["first_divergence"]) == ("diverges", "keywords")
    assert [arm["valid"] for arm in expected["runs"].values()] == [RUNS / 2] * 2
    assert result("diff", servers.files) == expected
    assert result("diff", servers.ui) == expected
    assert len(in_jaeger(servers.ui)) == len(span_ids(local))


@pytest.mark.parametrize("protocol", ["grpc", "http"])
def test_every_stored_line_reaches_jaeger_through_export(servers, stored, protocol):
    url = servers.grpc.replace("http:", "grpc:") if protocol == "grpc" else servers.http
    done = swaycheck("export", stored, "--to", url)
    assert done.returncode == 0, done.stderr
    assert f"{len(span_ids(stored))} spans" in done.stdout
    wait_for(servers, span_ids(stored))
    assert len(in_jaeger(servers.ui)) == len(span_ids(stored))
    assert runs(servers.ui) == runs(stored)


def test_jaeger_finds_both_runs_of_a_pair_and_runs_by_their_answers(servers, stored):
    assert swaycheck("export", stored, "--to", servers.jaeger_http).returncode == 0
    pair = fetch_traces(f"{servers.ui}?tag=swaycheck.label.pair:renewals-70&tag=swaycheck.label.repeat:0")
    tops = [span["operationName"] for trace in pair for span in trace["spans"] if not span["references"]]
    assert sorted(tops) == [f"invoke_agent analyst [renewals-70, {arm}]" for arm in ("negative", "positive")]
    everything = runs(stored)
    score = everything[0]["score"]
    scored = runs(f"{servers.ui}?tag=swaycheck.answer.score:{score:g}")
    assert scored == [run for run in everything if run["score"] == score] != everything


def test_the_collector_keeps_log_records_beside_the_spans(servers):
    record = {"traceId": "ab" * 16, "spanId": "cd" * 8, "body": {"stringValue": "Rate Acme."}}
    sent = {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}
    assert requests.post(f"{servers.http}/v1/logs", json=sent, timeout=60).ok
    kept = json.loads((servers.files / "logs.jsonl").read_text())
    assert kept["resourceLogs"][0]["scopeLogs"][0]["logRecords"] == [record]


def test_the_collectors_files_refill_a_restarted_jaeger(servers, stored):
    for _ in range(2):  # A second line, and every span twice, as after a retry.
        assert swaycheck("export", stored, "--to", servers.http).returncode == 0
    wait_for(servers, span_ids(stored))
    servers.collector.kill()
    servers.jaeger.kill()
    servers.jaeger.start()
    assert in_jaeger(servers.ui) == []
    assert len((servers.files / "spans.jsonl").read_bytes().splitlines()) > 1

    assert swaycheck("export", servers.files, "--to", servers.jaeger_http).returncode == 0
    assert runs(servers.ui) == runs(stored)


def test_a_run_that_never_ended_is_still_incomplete_after_export(servers, stored, tmp_path):
    lines = [line for file in sorted(stored.rglob("*.jsonl")) for line in file.read_bytes().splitlines(True)]
    lines.remove(next(line for line in lines if names.SPAN_COUNT.encode() in line))
    (tmp_path / "cut.jsonl").write_bytes(b"".join(lines))
    assert swaycheck("export", tmp_path / "cut.jsonl", "--to", servers.jaeger_http).returncode == 0
    found = runs(servers.ui)
    assert Counter(run["status"] for run in found) == {"ok": RUNS - 1, "incomplete": 1}
    assert found == runs(tmp_path / "cut.jsonl")


def test_runs_are_searchable_by_study_pair_and_arm(servers, stored):
    assert swaycheck("export", stored, "--to", servers.jaeger_http).returncode == 0
    traces = list(fetch_traces(servers.ui))
    tags = [tag for trace in traces for span in trace["spans"] for tag in span["tags"]]
    (study,) = {tag["value"] for tag in tags if tag["key"] == "swaycheck.label.study"}
    everything = runs(stored)
    pair = everything[0]["pair"]

    def found(**labels):
        query = json.dumps({f"swaycheck.label.{name}": value for name, value in labels.items()})
        return {trace["traceID"] for trace in fetch_traces(f"{servers.ui}/search?tags={query}")}

    assert len(found(study=study)) == RUNS
    assert len(found(pair=pair)) == len(found(arm="positive")) == RUNS / 2
    chosen = {run["trace_id"] for run in everything if (run["pair"], run["arm"]) == (pair, "negative")}
    assert len(chosen) == RUNS / 4
    assert {each.zfill(32) for each in found(study=study, pair=pair, arm="negative")} == chosen
    with pytest.raises(InputError, match="no such traces"):
        found(study="another")


def test_detailed_names_tell_the_arms_apart_in_jaeger(servers, tmp_path):
    local = run_study(tmp_path, OTEL_EXPORTER_OTLP_ENDPOINT=servers.http, SWAYCHECK_SPAN_NAMES="detailed")
    wait_for(servers, span_ids(local))
    url = f"{servers.ui}?operation=execute_tool search: отток churn warning signs"
    assert Counter(run["arm"] for run in runs(url)) == {"negative": RUNS / 2}


@pytest.mark.parametrize("step_ns", [10**6, 0])
def test_reading_goes_past_jaegers_limit_and_its_two_days(servers, step_ns):
    spans = single_span_runs(2 * PAGE_TRACES + 500, step_ns=step_ns)
    send_spans(spans, servers.jaeger_http)

    def plain_search(**parameters):
        answer = requests.get(f"{servers.ui}/api/traces", {"service": "analyst", **parameters}, timeout=60)
        return answer.json()["data"]

    assert (len(plain_search()), len(plain_search(start=0))) == (0, 100)
    assert sorted(in_jaeger(f"{servers.ui}/search?service=analyst&limit=20")) == [s.span_id for s in spans]


def test_the_queue_outlives_a_killed_collector_while_jaeger_is_down(servers):
    spans = single_span_runs(50, step_ns=10**6)
    servers.jaeger.kill()
    assert send_spans(spans[:40], servers.http).accepted == 40
    servers.collector.kill()
    servers.collector.start()
    send_spans(spans[40:], servers.http)
    servers.jaeger.start()
    wait_for(servers, {span.span_id for span in spans})
    assert span_ids(servers.files) == {span.span_id for span in spans}


def test_a_span_over_the_default_grpc_limit_arrives_whole(servers):
    text = os.urandom(3 * 2**20).hex()
    spans = single_span_runs(1, step_ns=0, attributes={"gen_ai.input.messages": text})
    assert send_spans(spans, servers.grpc.replace("http:", "grpc:")).accepted == 1
    wait_for(servers, {spans[0].span_id})
    (trace,) = fetch_traces(servers.ui)
    assert text in [tag["value"] for tag in trace["spans"][0]["tags"]]


def test_export_speaks_mutual_tls(servers, tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-out", certificate, "-keyout", key], check=True)
    tls = {"cert_file": str(certificate), "key_file": str(key), "client_ca_file": str(certificate)}
    protocols = {"grpc": {"tls": tls}, "http": {"tls": tls}}
    servers.collector.kill()
    servers.collector.start("--config=yaml:" + json.dumps({"receivers": {"otlp": {"protocols": protocols}}}))
    first, second = single_span_runs(2, step_ns=1000)
    https = servers.http.replace("http:", "https:")
    with pytest.raises(InputError, match="TLS handshake failed"):
        send_spans([first], https)

    for name, path in {
        "CERTIFICATE": certificate,
        "CLIENT_CERTIFICATE": certificate,
        "CLIENT_KEY": key,
    }.items():
        monkeypatch.setenv(f"OTEL_EXPORTER_OTLP_{name}", str(path))
    send_spans([first], https)
    send_spans([second], servers.grpc.replace("http:", "grpcs:"))
    assert span_ids(servers.files) == {first.span_id, second.span_id}


def test_the_wrong_port_is_an_error_either_way(servers):
    with pytest.raises(InputError, match="nothing was stored"):
        send_spans(single_span_runs(1, step_ns=0), servers.ui)
    with pytest.raises(InputError, match="does not look like Jaeger"):
        list(fetch_traces(servers.http))


def test_both_listen_on_loopback_only(servers):
    for program, ports in ((servers.collector, 2), (servers.jaeger, 4)):
        assert program.listening_hosts() == ["127.0.0.1"] * ports
