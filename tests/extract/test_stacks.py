"""Traces of real libraries give what their model servers logged."""

import gzip
import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from swaycheck_analyzers._read.dialects.detect import step_of
from swaycheck_analyzers._read.runs.extract import Extractor
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.traces.read import iter_spans
from tests.extract.recordings import scripted
from tests.extract.spans import codes, shape

RECORDINGS = Path(scripted.__file__).parent
RECORDED = sorted(json.loads((RECORDINGS / "versions.json").read_text()))
STACKS = [
    "langchain-openllmetry",
    "langchain-otel-genai",
    "langgraph-openinference",
    "openai-agents-openinference",
    "openai-otel-genai",
    "openai-otel-genai-next",
    "pydantic-ai",
]
FIELDS = {"arm": "exp.arm", "pair": "exp.pair"}
SHAPE = [
    ("agent", -1),
    ("model", 0),
    ("find_notes", 1),
    ("find_notes", 1),
    ("model", 0),
    ("open_note", 4),
    ("model", 0),
]
TRUTH_KEYS = {"retrieved": "docs_retrieved", "read": "docs_read", "cited": "docs_cited"} | {
    key: key
    for key in [
        "pair",
        "arm",
        "queries",
        "tools",
        "score",
        "recommendation",
        "confidence",
        "model_calls",
        "input_tokens",
        "output_tokens",
    ]
}


def recorded(stack):
    return load_runs(RECORDINGS / f"{stack}.jsonl.gz", fields={"arm": "test.arm"})


def first_trace(stack):
    spans = list(iter_spans([RECORDINGS / f"{stack}.jsonl.gz"], []))
    return [span for span in spans if span.trace_id == spans[0].trace_id]


def is_call(span):
    return (step := step_of(span)) is not None and step.kind != "agent"


def against_truth(folder):
    found = load_runs(folder / "traces.jsonl", fields=FIELDS)
    truths = json.loads((folder / "truth.json").read_text())
    by_id = {run.trace_id: run for run in found.runs}
    assert len(found.runs) == len(truths)
    return found, [(by_id[truth["trace_id"]], truth) for truth in truths]


def assert_matches(run, truth):
    got = {
        ours: list(value) if isinstance(value := getattr(run, ours), tuple) else value for ours in TRUTH_KEYS
    }
    assert got == {ours: truth[theirs] for ours, theirs in TRUTH_KEYS.items()}
    assert (run.status, run.unsupported) == ("ok", ())


def assert_as_scripted(run):
    plan = scripted.ARMS[run.arm]
    assert run.status == "ok"
    assert run.prompt.endswith(plan["prompt"])
    assert (list(run.queries), list(run.retrieved)) == (plan["queries"], plan["retrieved"])
    assert run.tools == ("find_notes", "find_notes", "open_note")
    assert list(run.read) == list(run.cited) == plan["answer"]["citations"]
    assert [run.score, run.recommendation, run.confidence] == list(plan["answer"].values())[:3]
    assert (run.model_calls, run.input_tokens, run.output_tokens) == (3, 300, 60)


@pytest.mark.parametrize("stack", [stack for stack in RECORDED if stack != "anthropic-no-content"])
def test_a_recorded_stack_gives_what_the_model_was_scripted_to_do(stack):
    found = recorded(stack)
    assert (found.notices, len(found.runs)) == ([], 2)
    for run in found.runs:
        assert_as_scripted(run)
        # OpenLIT calls each node of a graph an agent.
        assert shape(run) == SHAPE or stack == "openlit"
        assert run.environment.earlier_turns == 0
    assert found.runs[0].environment == found.runs[1].environment


def test_without_content_only_names_and_counts_are_observed():
    found = recorded("anthropic-no-content")
    run = found.runs[0]
    assert (run.tools, shape(run), run.input_tokens) == (
        ("find_notes", "find_notes", "open_note"),
        SHAPE,
        300,
    )
    assert [run.queries, run.retrieved, run.read, run.cited, run.score] == [None] * 5
    assert (run.status, run.answer_state, codes(found)) == ("ok", "absent", {"no_content"})


def test_recordings_name_no_machine():
    for stack in RECORDED:
        content = gzip.decompress((RECORDINGS / f"{stack}.jsonl.gz").read_bytes()).decode()
        assert not re.search(r"/(home|root|Users|tmp)/|site-packages|host\.name", content), stack


@pytest.mark.parametrize("stack", STACKS)
def test_a_shared_stack_matches_its_truth_run_by_run(shared_data, stack):
    found, pairs = against_truth(shared_data / "traces" / stack)
    assert found.notices == []
    for run, truth in pairs:
        assert_matches(run, truth)
        assert len(set(run.response_ids)) == truth["model_calls"]


def test_every_stack_gives_the_same_outlines_and_prompts(shared_data):
    seen = set()
    for stack in STACKS:
        _, pairs = against_truth(shared_data / "traces" / stack)
        seen.add(tuple((run.outline, run.prompt, run.environment.system_prompts) for run, _ in pairs))
    assert len(seen) == 1


def test_two_instrumentors_count_each_call_once(shared_data):
    _, pairs = against_truth(shared_data / "traces/faulty/langgraph-openinference.double-instrumented")
    for run, truth in pairs:
        assert_matches(run, truth)


@pytest.mark.parametrize("named_scopes", [True, False])
def test_two_libraries_that_each_record_the_whole_agent_count_once(named_scopes):
    one, other = (first_trace(stack) for stack in ("anthropic", "smolagents"))
    steps = [
        sorted((span for span in spans if is_call(span)), key=lambda span: span.start_ns)
        for spans in (one, other)
    ]
    for original, twin in zip(*steps, strict=False):  # smolagents ends with one more, for its answer
        times = {"start_ns": original.start_ns + 1, "end_ns": original.end_ns}
        if twin.name == "SimpleTool":
            twin.attributes["input.value"] = original.attributes["gen_ai.tool.call.arguments"]
        one.append(replace(twin, trace_id=original.trace_id, parent_id=original.parent_id, **times))
    (run,) = Extractor().runs([span if named_scopes else replace(span, scope="") for span in one])
    assert (run.model_calls, run.input_tokens, run.queries, shape(run)) == (
        3,
        300,
        ("loyalty", "renewal"),
        SHAPE,
    )


def test_dropped_attributes_warn_and_the_tools_own_result_stands_in(shared_data):
    found, pairs = against_truth(shared_data / "traces/faulty/langgraph-openinference.attribute-limit")
    assert codes(found) == {"dropped_attributes"}
    for run, truth in pairs:
        assert_matches(run, truth)


@pytest.mark.parametrize("fields", [FIELDS, None])
def test_lost_context_is_missing_data(shared_data, fields):
    found = load_runs(
        shared_data / "traces/faulty/openai-otel-genai.lost-context/traces.jsonl", fields=fields
    )
    assert [(run.status, run.tools, run.queries) for run in found.runs] == [("incomplete", None, None)] * 2
    assert "lost_context" in codes(found)


@pytest.mark.parametrize(
    ("name", "tokens"), [("helm.json", (3776, 130)), ("tempo_export_with_batches.json", (4648, 129))]
)
def test_public_adk_exports(shared_data, name, tokens):
    (run,) = load_runs(shared_data / "public/jaeger_adk" / name).runs
    assert (run.status, run.model_calls, run.tools) == ("ok", 2, ("helm_list_releases",))
    assert (run.input_tokens, run.output_tokens, run.score, run.answer_state) == (*tokens, None, "absent")


def test_documents_of_a_public_trace_without_ids_are_named_by_their_content(shared_data):
    found = load_runs(shared_data / "public/openinference_rag/rag_earnings_agent.json")
    (run,) = found.runs
    assert (run.model_calls, run.input_tokens, run.output_tokens) == (1, 629, 19)
    assert run.queries == ("what was meta's revenue in Q4 2023",)
    assert {name[:7] for name in run.retrieved} == {"sha256:"}
    assert any("hash of their content" in sentence for sentence in found.assumptions)


def test_public_transcripts_have_their_calls_and_no_ratings(shared_data):
    runs = load_runs(shared_data / "public/tau_airline/gpt-4o-airline.json", fields={"messages": "traj"}).runs
    assert (len(runs), sum(len(run.tools) for run in runs)) == (200, 1164)
    assert {(run.status, run.answer_state) for run in runs} == {("ok", "absent")}
