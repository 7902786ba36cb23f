"""Other tools' exports give the runs that their spans would, and a file of unknown shape gives none."""

import gzip
import json
import uuid
import zipfile
from datetime import UTC, datetime

import pytest

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.dialects.bodies import usage_in
from swaycheck_analyzers._read.dialects.detect import step_of
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.steps import Usage
from swaycheck_analyzers._read.traces import split
from swaycheck_analyzers._read.traces.read import iter_spans
from tests.extract.recordings import scripted
from tests.extract.spans import Trace, asks, codes, text
from tests.extract.test_stacks import RECORDINGS, assert_as_scripted, first_trace, is_call, recorded


@pytest.fixture
def load(tmp_path):
    def read(*lines, arm="metadata.arm", indent=None):
        path = tmp_path / "export.json"
        path.write_text("\n".join(json.dumps(line, indent=indent) for line in lines))
        return load_runs(path, fields={"arm": arm} if arm else {})

    return read


def spans_of(stack):
    return list(iter_spans([RECORDINGS / f"{stack}.jsonl.gz"], []))


def lines_of(name):
    return gzip.decompress((RECORDINGS / name).read_bytes()).decode().splitlines()


def iso(time_ns):
    return datetime.fromtimestamp(time_ns / 1e9, UTC).isoformat()


def assert_both_runs(found):
    assert (found.notices, sorted(run.arm for run in found.runs)) == ([], ["negative", "positive"])
    for run in found.runs:
        assert_as_scripted(run)


def observation(span):
    fields = {key.removeprefix("langfuse.observation."): value for key, value in span.attributes.items()}
    return {
        "id": span.span_id,
        "traceId": span.trace_id,
        "parentObservationId": span.parent_id,
        "type": fields.get("type", "span").upper(),
        "name": span.name,
        "startTime": iso(span.start_ns),
        "endTime": iso(span.end_ns),
        "level": "DEFAULT",
        "input": fields.get("input"),
        "output": fields.get("output"),
        "model": fields.get("model.name"),
        "usageDetails": json.loads(fields.get("usage_details", "{}")),
        "metadata": {"arm": fields["test.arm"]} if "test.arm" in fields else {},
    }


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("stack", ["langfuse-openai", "langfuse-langchain"])
def test_a_page_of_langfuses_observations(load, stack, indent):
    assert_both_runs(load({"data": [*map(observation, spans_of(stack))], "meta": {}}, indent=indent))


def test_langfuses_blob_storage_has_other_spellings(load):
    names = {"traceId": "trace_id", "parentObservationId": "parent_observation_id", "startTime": "start_time"}
    names |= {"endTime": "end_time", "model": "provided_model_name", "usageDetails": "usage_details"}
    rows = [
        {names.get(key, key): value for key, value in observation(span).items()}
        | {"start_time": iso(span.start_ns).replace("T", " ").removesuffix("+00:00")}
        for span in spans_of("langfuse-openai")
    ]
    assert_both_runs(load(*rows))


def older_langfuse_traces():
    """Its second SDK made up ids, and put each step directly under the trace."""
    rows = [*map(observation, spans_of("langfuse-openai"))]
    for root in (row for row in rows if row["metadata"]):
        steps = [
            row | {"id": str(uuid.uuid4()), "parentObservationId": None}
            for row in rows
            if row["traceId"] == root["traceId"] and row["type"] in ("GENERATION", "TOOL")
        ]
        yield {"id": root["traceId"], "name": "run", "metadata": root["metadata"]}, steps


def test_steps_directly_under_a_langfuse_trace_are_one_run(load):
    (one, first), (other, second) = older_langfuse_traces()
    assert_both_runs(load({"trace": one, "observations": first}, other | {"observations": second}))


def test_such_steps_without_their_trace_are_no_runs(load):
    with pytest.raises(InputError, match="no runs were found"):
        load(*(step for _, steps in older_langfuse_traces() for step in steps))


def test_a_langfuse_traces_metadata_labels_its_root_span(load):
    rows = [*map(observation, spans_of("langfuse-langchain"))]
    traces = [
        {"id": root["traceId"], "metadata": json.dumps(root["metadata"])}
        | {"observations": [row | {"metadata": None} for row in rows if row["traceId"] == root["traceId"]]}
        for root in rows
        if root["metadata"]
    ]
    assert_both_runs(load(traces, indent=1))


def test_langsmiths_runs(load):
    runs = [
        {
            "id": str(uuid.UUID(span.span_id * 2)),
            "trace_id": str(uuid.UUID(span.trace_id)),
            "parent_run_id": span.parent_id and str(uuid.UUID(span.parent_id * 2)),
            "name": span.name,
            "run_type": span.attributes.get("langsmith.span.kind", "chain"),
            "start_time": iso(span.start_ns),
            "end_time": iso(span.end_ns),
            "status": "success",
            "inputs": json.loads(span.attributes.get("gen_ai.prompt", "{}")),
            "outputs": json.loads(span.attributes.get("gen_ai.completion", "null")),
            "extra": {"metadata": {"arm": span.attributes.get("test.arm")}},
        }
        for span in spans_of("langsmith-langchain")
    ]
    assert_both_runs(load(*runs, arm="langsmith.metadata.arm"))
    unended = load(*(run if run["parent_run_id"] else run | {"end_time": None} for run in runs), arm=None)
    assert [run.status for run in unended.runs] == ["failed", "failed"]


def plain_row(span):
    ids = {"trace_id": span.trace_id, "span_id": span.span_id, "parent_span_id": span.parent_id}
    return ids | {"name": span.name, "attributes": span.attributes, "status": {"code": "STATUS_CODE_OK"}}


def test_mlflows_traces(load):
    spans = spans_of("mlflow-openai")
    rows = [
        plain_row(one) | {"start_time_unix_nano": one.start_ns, "end_time_unix_nano": one.end_ns}
        for one in spans
    ]
    assert_both_runs(load({"info": {"state": "OK"}, "data": {"spans": rows}}, arm="test.arm"))


@pytest.mark.parametrize("time", [iso, int, lambda time_ns: time_ns // 1000, lambda time_ns: time_ns / 1e9])
def test_plain_rows_of_spans(load, time):
    spans = spans_of("smolagents")
    rows = [
        plain_row(one) | {"start_time": time(one.start_ns), "end_time": time(one.end_ns)} for one in spans
    ]
    found = load(rows, arm="test.arm", indent=2)
    assert_both_runs(found)
    assert found.runs[0].start_ns == pytest.approx(recorded("smolagents").runs[0].start_ns, abs=2000)


def zipkin(span, annotation="{{{name}: {fields}}}"):
    tags = {key: value if type(value) is str else json.dumps(value) for key, value in span.attributes.items()}
    return {
        "traceId": span.trace_id,
        "id": span.span_id,
        "parentId": span.parent_id,
        "name": span.name,
        "timestamp": span.start_ns // 1000,
        "duration": (span.end_ns - span.start_ns) // 1000,
        "localEndpoint": {"serviceName": "desk"},
        "tags": tags | {"otel.scope.name": span.scope},
        "annotations": [
            {
                "timestamp": 1,
                "value": annotation.format(name=json.dumps(name), bare=name, fields=json.dumps(fields)),
            }
            for name, fields in span.events
        ],
    }


@pytest.mark.parametrize("annotation", ["{{{name}: {fields}}}", "{name}:{fields}", "{bare}|{fields}|0"])
def test_zipkins_spans_with_their_events(load, annotation):
    assert_both_runs(load([[zipkin(span, annotation) for span in spans_of("strands")]], arm="test.arm"))


def test_zipkins_error_tag_fails_a_run_even_when_empty(load):
    trace = Trace({"arm": "a", "error": ""})
    trace.model("Rating: Buy")
    assert load([*map(zipkin, trace.spans)], arm="arm").runs[0].status == "failed"


@pytest.mark.parametrize("name", ["inspect.eval", "inspect.json.gz"])
def test_an_inspect_log_gives_each_sample_without_its_grader(name):
    assert_both_runs(load_runs(RECORDINGS / name, fields={"arm": "metadata.arm"}))


def test_one_inspect_log_in_both_formats_counts_once():
    assert len(load_runs([RECORDINGS / "inspect.eval", RECORDINGS / "inspect.json.gz"]).runs) == 2


def test_a_sample_that_met_an_error_or_a_limit_is_failed(load):
    log = json.loads("".join(lines_of("inspect.json.gz")))
    log["samples"][0]["error"], log["samples"][1]["limit"] = {"message": "Boom"}, {"type": "token"}
    assert [(run.status, run.error) for run in load(log).runs] == [
        ("failed", "Boom"),
        ("failed", "The sample stopped at its token limit"),
    ]


def test_a_sample_without_events_is_read_from_its_messages(tmp_path):
    with zipfile.ZipFile(tmp_path / "log.eval", "w") as archive:
        for sample in json.loads("".join(lines_of("inspect.json.gz")))["samples"]:
            archive.writestr(f"samples/{sample['id']}.json", json.dumps(sample | {"events": []}))
    for run in load_runs(tmp_path / "log.eval", fields={"arm": "metadata.arm"}).runs:
        plan = scripted.ARMS[run.arm]
        assert (list(run.retrieved), run.score) == (plan["retrieved"], plan["answer"]["score"])
        assert (run.input_tokens, run.start_ns) == (None, None)


@pytest.mark.parametrize("piece_bytes", [2000, 2**23])
@pytest.mark.parametrize("stack", ["openai-logs", "openai-logs-older"])
def test_log_records_join_their_spans_from_any_file_and_count_once(tmp_path, monkeypatch, stack, piece_bytes):
    monkeypatch.setattr(split, "PIECE_BYTES", piece_bytes)
    spans, logs = lines_of(f"{stack}.jsonl.gz")
    for name, line in {"a-logs": logs, "b-traces": spans, "c-logs": logs}.items():
        (tmp_path / name).write_text(line + "\n")
    found, whole = load_runs(tmp_path, fields={"arm": "test.arm"}), recorded(stack)
    assert_both_runs(found)
    assert (found.runs, found.assumptions) == (whole.runs, whole.assumptions)
    assert len(spans_of(stack)) == 8


def test_log_records_without_content_are_not_empty_messages(load):
    spans, logs = lines_of("openai-logs-older.jsonl.gz")
    found = load(json.loads(spans), json.loads(logs.replace('"content"', '"other"')), arm="test.arm")
    assert (codes(found), found.runs[0].answer_state, found.runs[0].context) == (
        {"no_content"},
        "absent",
        None,
    )


def test_log_records_alone_are_no_runs(load):
    with pytest.raises(InputError, match="no runs were found"):
        load(json.loads(lines_of("openai-logs.jsonl.gz")[1]))


@pytest.mark.parametrize(
    "content",
    [
        {"status": "success", "version": 7, "payload": {"steps": 3}},
        {"name": "assistant", "tools": [{"name": "search", "description": "Searches."}]},
        [{"trace_id": "a" * 32, "operation": name, "status": {"code": 0}} for name in "ab"],
        [{"traceId": "a" * 32, "id": n, "parentId": n - 1, "query": "tea", "arm": "a"} for n in (1, 2)],
        [
            {
                "traceId": "a" * 32,
                "id": "b" * 16,
                "localEndpoint": {},
                "tags": {"http.method": "GET"},
                "kind": "SERVER",
            }
        ],
    ],
)
def test_a_file_of_unknown_shape_is_refused(load, content):
    with pytest.raises(InputError, match=r"export\.json: .*(neither traces nor runs|are spans|no runs)"):
        load(content, arm=None)


def generation(trace, reply, **more):
    attributes = {"type": "generation", "input": "Rate it.", "output": json.dumps(reply), **more}
    return trace.span("call", {f"langfuse.observation.{key}": value for key, value in attributes.items()})


@pytest.mark.parametrize(
    "reply",
    [
        {"role": "assistant", "content": [{"type": "text", "text": "Score: 4"}], "stop_reason": "end_turn"},
        {
            "output": [
                {
                    "type": "message",
                    "role": "assistant",
                    "content": [{"type": "output_text", "text": "Score: 4"}],
                }
            ]
        },
        {"output": {"message": {"role": "assistant", "content": [{"text": "Score: 4"}]}}},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Score: 4"}]}}]},
        {"generations": [[{"text": "Score: 4"}]]},
        "Score: 4",
    ],
)
def test_a_platforms_reply_is_read_in_any_providers_shape(reply):
    generation(trace := Trace(), reply)
    assert (trace.run().score, trace.run().prompt, trace.run().unseen) == (4, "Rate it.", ())


def test_a_reply_of_unknown_shape_is_unseen():
    generation(trace := Trace(), {"payload": {"said": "Score: 4"}})
    assert (trace.run().score, trace.run().unseen) == (None, ("reply",))


def test_a_cut_or_filtered_reply_is_no_answer():
    cut, filtered = Trace(), Trace()
    generation(cut, {"choices": [{"message": {"content": "Score: 1"}, "finish_reason": "length"}]})
    filtered.span(
        "ai", {"ai.operationId": "ai.streamText.doStream", "ai.response.finishReason": "content-filter"}
    )
    assert (cut.run().status, cut.run().score, filtered.run().status) == ("incomplete", None, "failed")


def test_langsmiths_retriever_is_a_search_and_its_prompt_template_no_model_call():
    trace = Trace()
    trace.span("template", {"langsmith.span.kind": "prompt", "gen_ai.operation.name": "chat"})
    documents = {"documents": [{"id": "note-1", "page_content": "Loyalty rose.", "metadata": {}}]}
    content = {"gen_ai.prompt": '{"query": "tea"}', "gen_ai.completion": json.dumps(documents)}
    trace.span(
        "notes", {"langsmith.span.kind": "retriever", "gen_ai.operation.name": "embeddings", **content}
    )
    assert (trace.run().queries, trace.run().retrieved, trace.run().model_calls) == (
        ("tea",),
        ("note-1",),
        None,
    )


@pytest.mark.parametrize(
    "counts",
    [
        {"input": 70, "input_cache_read": 30, "output": 15, "output_reasoning": 5, "total": 120},
        {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 20, "reasoning_tokens": 5},
        {"input": 70, "input_cached_tokens": 30, "output": 15, "reasoning_tokens": 5, "total": 120},
        {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 30}}
        | {
            "completion_tokens": 20,
            "completion_tokens_details": {"reasoning_tokens": 5},
            "total_tokens": 120,
        },
    ],
)
def test_cached_and_reasoning_tokens_end_up_inside_the_totals(counts):
    assert usage_in(counts, "m") == Usage("m", None, 100, 20, 30, None, 5)


@pytest.mark.parametrize("output", [2, 42])
def test_reasoning_that_a_span_counts_apart_is_added(output):
    extra = {"gen_ai.usage.reasoning.output_tokens": 40, "gen_ai.usage.total_tokens": 52}
    assert step_of(Trace().model("Buy", tokens=(10, output), extra=extra)).usage.output_tokens == 42


@pytest.mark.parametrize("name", ["cache_write", "cache_creation"])
def test_tokens_written_to_the_cache_have_two_names(name):
    span = Trace().model("Buy", extra={f"gen_ai.usage.{name}.input_tokens": 7})
    assert step_of(span).usage.cache_write_tokens == 7


@pytest.mark.parametrize(
    ("reply", "model", "calls"),
    [
        (asks(("c1", "search", {"query": "tea"})), "m", 1),
        (None, "m-2026", 1),
        (None, "other", 2),
        (text("assistant", "Something else."), "m", 2),
    ],
)
def test_a_streamed_call_without_id_or_counts_is_counted_once(reply, model, calls):
    trace = Trace()
    trace.model(
        asks((None, "search", {"query": "tea"})), tokens=None, scope="one", start_ns=2000, end_ns=3000
    )
    for scope in ("two", "three"):
        extra = {"gen_ai.request.model": model}
        trace.model(reply, tokens=None, extra=extra, scope=scope, start_ns=2010, end_ns=2990)
    assert (trace.run().model_calls, trace.run().tools) == (calls, ("search",))


def test_two_tools_that_each_exported_one_agent_count_each_call_once():
    one, other = (
        sorted((span for span in first_trace(stack) if is_call(span)), key=lambda span: span.start_ns)
        for stack in ("langfuse-langchain", "mlflow-openai")
    )
    trace = Trace()
    for place, pair in enumerate(zip(one, other, strict=True)):
        for lag, span in enumerate(pair):
            times = {"start_ns": 2000 + 100 * place + lag, "end_ns": 2050 + 100 * place}
            trace.span(span.name, span.attributes, scope=span.scope, **times)
    run = trace.run()
    assert (run.model_calls, run.input_tokens, run.queries) == (3, 300, ("loyalty", "renewal"))
