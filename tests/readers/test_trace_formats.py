import gzip
import io
import json
import sys

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.sdk.trace import Event
from opentelemetry.trace import SpanKind, Status, StatusCode

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.files.sources import find_sources
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.traces import split
from swaycheck_analyzers._read.traces.read import iter_spans
from tests.readers.samples import FIELDS, FORMATS, START_NS, agent_runs, lines, make_span, otlp, otlp_lines

SPANS = agent_runs(4)


def runs_of(inputs):
    return load_runs(inputs, fields=FIELDS).runs


def codes(inputs):
    return [notice.code for notice in load_runs(inputs, fields=FIELDS).notices]


@pytest.fixture
def clean(save):
    return runs_of(save(otlp_lines(SPANS), "clean"))


def test_runs_are_what_the_spans_say(clean):
    assert [(run.arm, run.score, run.input_tokens, run.queries) for run in clean[:2]] == [
        ("positive", 1, 200, ("отток customers 0",)),
        ("negative", 2, 202, ("отток customers 1",)),
    ]
    assert [run.trace_id for run in clean] == [f"{span.context.trace_id:032x}" for span in SPANS[::4]]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstandard.compress])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_runs_whatever_the_file_is_called(name, pack, save, clean):
    loaded = load_runs(save(pack(FORMATS[name](SPANS)), "wrong.csv"), fields=FIELDS)
    assert loaded.runs == clean
    assert loaded.notices == []


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_can_be_cut_small(name, save, monkeypatch):
    path = save(FORMATS[name](SPANS))
    whole = list(iter_spans([path], []))
    monkeypatch.setattr(split, "PIECE_BYTES", 500)
    monkeypatch.setattr("swaycheck_analyzers._read.files.streams._CHUNK_BYTES", 7)
    assert list(iter_spans([path], [])) == whole
    assert len(whole) == len(SPANS)


@pytest.mark.parametrize("name", ["OTLP lines", "Jaeger indented", "console"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_files_saved_on_windows_read_the_same(name, encoding, save, clean):
    assert runs_of(save(FORMATS[name](SPANS).decode().replace("\n", "\r\n").encode(encoding))) == clean


@settings(max_examples=25)
@given(
    trace=st.integers(1, 2**128 - 1),
    ids=st.lists(st.integers(1, 2**64 - 1), min_size=2, max_size=2),
    attributes=st.dictionaries(
        st.text(min_size=1).map("x.".__add__),
        st.text() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False),
        max_size=4,
    ),
)
def test_any_ids_and_values_survive_every_format(trace, ids, attributes, tmp_path_factory):
    path = tmp_path_factory.mktemp("span") / "file"
    for name, encode in FORMATS.items():
        path.write_bytes(encode([make_span(trace, *ids, attributes=attributes)]))
        [span] = iter_spans([path], [])
        assert (span.trace_id, span.span_id, span.parent_id) == (
            f"{trace:032x}",
            f"{ids[0]:016x}",
            f"{ids[1]:016x}",
        ), name
        assert span.attributes == attributes, name


@pytest.mark.parametrize("name", ["OTLP lines", "OTLP base64 ids", "protobuf", "Tempo", "console"])
def test_status_kind_events_and_arrays_are_kept(name, save):
    written = make_span(
        1,
        2,
        attributes={"ids": ("a", ""), "zero": 0},
        kind=SpanKind.CLIENT,
        status=Status(StatusCode.ERROR, "boom"),
        events=[Event("exception", {"exception.type": "KeyError"}, START_NS)],
    )
    [span] = iter_spans([save(FORMATS[name]([written]))], [])
    assert (span.failed, span.status_message, span.kind, span.parent_id) == (True, "boom", 3, None)
    assert span.attributes == {"ids": ["a", ""], "zero": 0}
    assert (span.events, span.event_times_ns) == (
        (("exception", {"exception.type": "KeyError"}),),
        (START_NS,),
    )
    assert span.resource == {"service.name": "analyst"}


def test_a_child_with_a_shortened_trace_id_is_reported_and_is_no_run(save, clean):
    stray = otlp(agent_runs(1, seed=9)[:1])
    span = stray["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
    span.update(traceId=clean[0].trace_id[16:], parentSpanId=f"{SPANS[3].context.span_id:016x}")
    loaded = load_runs(save(otlp_lines(SPANS) + lines([stray])), fields=FIELDS)
    assert [run.trace_id for run in loaded.runs] == [run.trace_id for run in clean]
    assert any("parent" in notice.message for notice in loaded.notices)


@pytest.mark.parametrize("name", ["OTLP lines", "protobuf prefixed", "protobuf joined", "console"])
def test_a_torn_end_costs_only_itself_and_a_warning(name, save, clean):
    torn = FORMATS[name](agent_runs(1, seed=9)[:1])[:-200]
    path = save(FORMATS[name](SPANS) + torn)
    assert runs_of(path) == clean
    assert codes(path) == ["torn_line"]


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_a_compressed_file_that_is_cut_gives_what_it_has(pack, save, clean):
    path = save(pack(otlp_lines(SPANS)) + pack(otlp_lines(agent_runs(1, seed=9)))[:15])
    assert runs_of(path) == clean
    assert codes(path) == ["torn_file"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_damage_inside_a_file_is_refused_by_line(pack, save, small_pieces):
    rows = otlp_lines(agent_runs(40)).splitlines(keepends=True)
    rows[44] = rows[44][:99] + b"\n"
    with pytest.raises(InputError, match="input, line 45: this is not valid JSON"):
        runs_of(save(pack(b"".join(rows))))


def test_a_file_in_a_folder_that_starts_in_mid_line_is_not_passed_over(save, tmp_path):
    save(otlp_lines(SPANS), "a")
    save(otlp_lines(agent_runs(2, seed=9))[50:], "b")
    with pytest.raises(InputError, match="b, line 1: this is not valid JSON"):
        runs_of(tmp_path)


def test_a_span_without_an_id_is_refused_by_line(save):
    with pytest.raises(InputError, match=r"line 1: .*spanId"):
        runs_of(save(otlp_lines(SPANS).replace(b'"spanId"', b'"other"', 1)))


def test_logs_nan_and_half_a_surrogate_pair_do_not_cost_a_batch(save):
    batch = otlp([make_span(1, 2, attributes={"text": "a-b", "number": 0.25})])
    text = json.dumps(batch).replace("a-b", r"a\ud83eb").replace("0.25", "NaN")
    [span] = iter_spans([save('{"resourceLogs": []}\n' + text)], [])
    assert span.attributes["text"] == "a\ufffdb"
    assert span.attributes["number"] != span.attributes["number"]


@pytest.mark.parametrize("name", ["OTLP lines", "protobuf", "Jaeger", "console"])
def test_traces_from_a_newer_swaycheck_are_refused(name, save):
    with pytest.raises(InputError, match=r"format 999.*Upgrade"):
        runs_of(save(FORMATS[name]([make_span(1, 2, attributes={"swaycheck.format": 999})])))


def test_a_trace_may_be_spread_over_files_and_formats_and_repeated(save, tmp_path, clean):
    save(FORMATS["protobuf"](SPANS[::-2]), "parts/a")
    save(gzip.compress(FORMATS["Jaeger"](SPANS[::2])), "parts/deeper/b")
    save(FORMATS["console"](SPANS[2:9]), "parts/c")
    assert runs_of(tmp_path / "parts") == clean
    assert runs_of(f"{tmp_path}/par*/**") == clean


def test_stray_files_in_a_folder_are_not_runs(save, tmp_path, clean):
    save(otlp_lines(SPANS), "out/traces.jsonl")
    save('[{"arm": "positive", "score": 1}]', "out/truth.json")
    save(bytes(range(256)), "out/picture.png")
    save(b"\x1f\x8bnot gzip at all", "out/broken.gz")
    save("", "out/empty.jsonl")
    save(otlp_lines(agent_runs(1, seed=9)), "out/.hidden/old.jsonl")
    assert runs_of(tmp_path / "out") == clean


def test_a_study_folder_reads_as_its_traces(save, tmp_path, clean):
    save("{}", "study/manifest.json")
    save(otlp_lines(SPANS), "study/traces/spans.jsonl")
    save(otlp_lines(agent_runs(1, seed=9)), "study/attempts/abandoned.jsonl")
    assert runs_of(tmp_path / "study") == clean


def test_standard_input_can_be_asked_about_and_then_read(monkeypatch, clean):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(otlp_lines(SPANS)))))
    assert find_sources(["-"])[0].holds_traces
    assert runs_of("-") == clean


def test_a_missing_input_is_named_with_a_fix(save, tmp_path):
    save(otlp_lines(SPANS), "traces.jsonl")
    with pytest.raises(InputError, match=r"trace\.jsonl: no such file.*Did you mean .*traces\.jsonl"):
        runs_of(tmp_path / "trace.jsonl")
    with pytest.raises(InputError, match="no files are there"):
        runs_of(f"{tmp_path}/*.pb")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, r"exp\.arm"),
        ({"arm": "exp.side"}, r"exp\.arm"),
        ({**FIELDS, "pair": "exp.par"}, r"no run has a value for exp\.par"),
        ({"pairs": "exp.pair"}, "Did you mean pair"),
        ({"exp.arm": "arm"}, r"--field arm=exp\.arm"),
    ],
)
def test_a_missing_or_mistyped_field_is_explained(fields, message, save):
    with pytest.raises(InputError, match=message):
        load_runs(save(otlp_lines(SPANS)), fields=fields, need_arms=True)


def test_repeated_spans_are_counted_once_and_that_is_said(save):
    files = [save(otlp_lines(SPANS), "a"), save(otlp_lines(SPANS[:5]), "b")]
    assert "given twice count once (5 of them)" in load_runs(files).assumptions[-1]
    assert not any("twice" in sentence for sentence in load_runs(files[0]).assumptions)


def test_the_hint_for_a_missing_arm_offers_a_pair_too(save):
    labels = [{"exp.arm": "ab"[n % 2], "exp.case": f"P{n // 2}", "output.value": "4"} for n in range(24)]
    spans = [make_span(n + 1, n + 1, attributes=own) for n, own in enumerate(labels)]
    with pytest.raises(InputError, match=r"--field arm=exp\.arm.*--field pair=exp\.case.*--pairs"):
        load_runs(save(otlp_lines(spans)), need_arms=True)
