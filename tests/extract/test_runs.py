"""From spans to runs: each call once, the outline, and what counts as incomplete."""

import copy
import json
import random

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaycheck_analyzers._read.runs.extract import Extractor
from swaycheck_analyzers._read.runs.findings import finish
from tests.extract.spans import Trace, asks, codes, gives, read, shape, text
from tests.extract.test_stacks import RECORDED, first_trace

USER = text("user", "Rate it.")
PAGES = ["https://a.test/1", "https://a.test/2"]


def searching(trace=None):
    trace = trace or Trace()
    trace.model(asks(("1", "search", {"query": "churn"})))
    trace.tool("search", {"query": "churn"}, ["doc-1"])
    trace.model("Score: 4")
    return trace


def test_calls_that_appear_only_in_a_later_history_are_found():
    trace = Trace()
    history = [USER, asks(("1", "search", {"query": "churn"})), gives("1", ["doc-1"])]
    trace.model(None, [USER])
    trace.model(None, history)
    trace.model("Score: 4", [*history, asks(("2", "read", {"id": "doc-1"})), gives("2", "Text.")])
    run = trace.run()
    assert (run.tools, run.queries, run.retrieved, run.read) == (
        ("search", "read"),
        ("churn",),
        ("doc-1",),
        ("doc-1",),
    )
    assert shape(run) == [("agent", -1), ("model", 0), ("search", 1), ("model", 0), ("read", 3), ("model", 0)]


def test_turns_from_before_the_run_are_memory_and_not_its_calls():
    trace = Trace()
    earlier = [
        text("user", "Old."),
        asks(("1", "search", {"query": "old"})),
        gives("1", ["doc-9"]),
        text("assistant", "2"),
    ]
    ask = asks(("1", "search", {"query": "new"}))
    trace.model(ask, [*earlier, USER])
    trace.model("Score: 4", [*earlier, USER, ask, gives("1", ["doc-1"])])
    run = trace.run()
    assert (run.queries, run.retrieved, run.environment.earlier_turns, run.prompt) == (
        ("new",),
        ("doc-1",),
        2,
        "Rate it.",
    )


@pytest.mark.parametrize("call_id", ["same", None])
@pytest.mark.parametrize("partial", [False, True])
def test_results_find_their_calls_when_ids_repeat_or_histories_are_partial(call_id, partial):
    trace, history = Trace(), [USER]
    for query in ("a", "b", "a"):
        ask = asks((call_id, "search", {"query": query}))
        trace.model(ask, history)
        result = gives(call_id, [f"doc-{len(trace.spans)}"])
        history = [result] if partial else [*history, ask, result]
    trace.model("Score: 4", history)
    run = trace.run()
    assert (run.queries, run.retrieved) == (("a", "b", "a"), ("doc-2", "doc-3", "doc-4"))


def test_a_request_is_no_proof_that_a_document_was_read():
    trace = Trace()
    trace.model(asks(("1", "read_page", {"url": PAGES[0]}), ("2", "search", {"query": "x"})))
    run = trace.run()
    assert (run.tools, run.read, run.queries, run.retrieved) == (("read_page", "search"), (), ("x",), None)


def test_parallel_spans_find_their_requests_despite_order_and_added_arguments():
    trace = Trace()
    trace.model(asks(("1", "search", {"query": "a", "n": 1}), ("2", "search", {"query": "b", "n": 1})))
    trace.tool("search", {"request_id": "r2", "n": 1, "query": "b"}, ["doc-b"])
    trace.tool("search", {"request_id": "r1", "n": 1, "query": "a"}, ["doc-a"])
    run = trace.run()
    assert (run.tools, run.queries, run.retrieved) == (("search",) * 2, ("a", "b"), ("doc-a", "doc-b"))


def test_the_outline_ignores_the_order_in_which_parallel_work_started():
    def outline(names):
        trace = Trace()
        trace.model(asks(*[(name, name, {}) for name in names]))
        for name in names:
            trace.model("Hm.", parent=trace.agent(name, end_ns=5000))
        return trace.run().outline

    assert outline(["bull", "bear"]) == outline(["bear", "bull"])
    assert [node.kind for node in outline(["bull", "bear"])].count("agent") == 3


def test_http_requests_of_a_tool_are_that_tool_and_not_another():
    trace = Trace.ours("Score: 4")
    ask = asks(("1", "research", {"about": "loss"}), ("2", "look", {"at": PAGES[0]}))
    trace.model(ask)
    trace.http_read(PAGES[0])
    trace.http_search("loss", PAGES)
    inferred = {"swaycheck.inferred": True}
    trace.tool("research", {"about": "loss"}, "Two pages agree.", call_id="1", extra=inferred)
    trace.tool("look", {"at": PAGES[0]}, "It rose.", call_id="2", extra=inferred)
    trace.model("Score: 4")
    run = trace.run()
    assert (run.tools, run.queries) == (("research", "look"), ("loss",))
    assert (run.retrieved, run.read) == (tuple(PAGES), (PAGES[0],))


def test_http_requests_of_the_agent_itself_are_its_searches_and_reads():
    trace = Trace.ours("Score: 4")
    trace.http_search("churn", PAGES, parent=trace.retrieval("churn", [{"url": page} for page in PAGES]))
    trace.http_read(PAGES[0])
    trace.http_read(PAGES[1], failed=True)
    trace.tool("http_request", {"method": "POST", "url": PAGES[1]}, extra={"url.full": PAGES[1]})
    run = trace.run()
    assert (run.queries, run.retrieved, run.read) == (("churn",), tuple(PAGES), (PAGES[0],))


def test_a_query_that_is_handed_on_or_used_to_rerank_is_one_search():
    trace = Trace.ours("Score: 4")
    outer = trace.tool("search", {"query": "churn"}, PAGES)
    trace.tool("engine", {"text": "churn"}, PAGES, parent=outer, extra={"swaycheck.role": "search"})
    trace.retrieval("churn", [{"url": PAGES[1]}])
    assert trace.run().queries == ("churn",)
    trace.tool("search", {"query": "churn"}, PAGES)
    assert trace.run().queries == ("churn", "churn")


def test_a_hosted_search_and_its_citations_are_read_from_the_reply():
    trace = Trace()
    parts = [
        {"type": "server_tool_call", "id": "1", "name": "web_search", "server_tool_call": {"query": "churn"}},
        {
            "type": "server_tool_call_response",
            "id": "1",
            "server_tool_call_response": {"sources": [{"url": PAGES[0]}]},
        },
        {"type": "text", "content": "Score: 2", "annotations": [{"url": f"{PAGES[0]}?utm_source=x"}]},
    ]
    trace.model({"role": "assistant", "parts": parts})
    run = trace.run()
    assert (run.tools, run.queries, run.score) == (("web_search",), ("churn",), 2)
    assert run.retrieved == run.cited == (PAGES[0],)


@pytest.mark.parametrize("name", ["final_result", "Verdict"])
def test_a_tool_that_only_delivers_the_answer_is_no_tool(name):
    trace = Trace()
    trace.model(asks(("1", name, {"score": 4, "recommendation": "Buy"})))
    run = trace.run()
    assert (run.tools, run.score, shape(run)) == ((), 4, [("agent", -1), ("model", 0)])


def test_an_agent_without_tools_is_empty_and_one_without_content_is_not_observed():
    plain, silent = Trace(), Trace()
    plain.model("Score: 4")
    silent.model()
    for trace, expected in ((plain, ()), (silent, None)):
        run = trace.run()
        assert [run.tools, run.queries, run.retrieved, run.read, run.cited] == [expected] * 5
        assert (run.status, run.model_calls) == ("ok", 1)


def test_what_our_agent_returned_is_its_answer_even_when_a_model_said_otherwise():
    assert searching(Trace.ours("Score: 2")).run().score == 2
    assert searching(Trace.ours("I cannot say")).run().answer_state == "unreadable"
    assert searching(Trace.ours("null")).run().score == 4


def test_an_unrated_answer_is_unreadable_only_where_the_agent_rates():
    assert read(Trace.ours("Hello."), Trace.ours("Bye.")).runs[0].answer_state == "absent"
    found = read(Trace.ours("Hello."), Trace.ours("Score: 4"))
    assert [run.answer_state for run in found.runs] == ["unreadable", "read"]
    assert "unreadable_answers" in codes(found)


def test_a_call_recorded_twice_counts_once_but_a_cached_reply_is_a_call():
    trace = Trace()
    outer = trace.model("Score: 4", tokens=None)
    trace.model(parent=outer)
    for scope in ("one", "other"):
        trace.model("Score: 4", extra={"gen_ai.response.id": "r1"}, scope=scope, end_ns=1100)
    trace.model("Score: 4", extra={"gen_ai.response.id": "r1"}, scope="one")
    run = trace.run()
    assert (run.model_calls, run.input_tokens, run.response_ids) == (3, 30, ("r1", "r1"))


def test_cached_and_reasoning_tokens_are_parts_of_the_totals():
    trace = Trace({"arm": "a", "gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 100})
    parts = {"gen_ai.usage.cache_read.input_tokens": 80, "gen_ai.usage.reasoning.output_tokens": "30"}
    trace.model("4", tokens=(100, 50), extra=parts)
    run = trace.run()
    assert (run.input_tokens, run.output_tokens) == (100, 50)
    assert (run.usage[0].cache_read_tokens, run.usage[0].reasoning_tokens) == (80, 30)
    trace.model("4", tokens=None)
    assert trace.run().input_tokens is None


def test_a_retried_call_changes_neither_tokens_nor_the_outline():
    retried = Trace()
    retried.model(tokens=None, failed=True)
    run, clean = searching(retried).run(), searching().run()
    assert (run.status, run.outline, run.input_tokens) == ("ok", clean.outline, clean.input_tokens)


def test_a_run_fails_with_its_root_or_with_its_last_call():
    raised = searching(Trace(failed=True, status_message="Boom")).run()
    assert (raised.status, raised.error, raised.score) == ("failed", "Boom", None)
    trace = Trace()
    trace.model(failed=True)
    assert trace.run().status == "failed"


def test_a_fallback_after_a_failed_last_call_is_no_answer():
    trace = searching(Trace.ours("Score: 3"))
    last = trace.model(failed=True, status_message="HTTP 404")
    trace.tool("notify", {}, "sent")
    assert (trace.run().status, trace.run().error) == ("failed", "HTTP 404")
    trace.model("Score: 3", start_ns=last.start_ns - 1)
    assert trace.run().status == "ok"


@pytest.mark.parametrize(
    ("asked_next", "bars"), [("Check the figures.", []), ("Rate it anyway.", ["complete"])]
)
def test_a_model_call_that_was_never_answered_bars_a_pass(asked_next, bars):
    trace = Trace.ours("Score: 3")
    trace.model(history=[text("user", "Check the figures.")], failed=True)
    trace.model("Score: 3", [text("user", asked_next)])

    def found(*others):
        return [one.against for one in read(trace, *others).notices if one.code == "failed_calls"]

    assert found() == bars
    assert found(*(searching() for _ in range(9))) == [None] * len(bars)


@pytest.mark.parametrize(("role_next", "is_lost"), [("Be a bull.", False), ("Be a bear.", True)])
def test_a_node_that_begins_again_has_retried_its_failed_call(role_next, is_lost):
    trace = Trace.ours("Score: 3")
    search = asks(("1", "search", {"query": "churn"}))
    trace.model(search, [text("system", "Be a bull."), USER])
    trace.model(history=[text("system", "Be a bull."), USER, search, gives("1", ["doc-1"])], failed=True)
    trace.model("Score: 3", [text("system", role_next), USER])
    assert ("failed_calls" in codes(read(trace))) == is_lost


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("2026-01-05T09:15:02.123456+00:00", "2026-01-05T10:16:40.7+00:00", True),
        ("Mon Jan 05 09:15:02 2026", "Mon Jan 05 09:17:30 2026", True),
        ("9:15 AM", "12:20 PM", True),
        ("0b1e6a52-4c3f-4d0e-9a77-0c2d6f1e8b34", "f2c9d7e1-58ab-4f60-b1c4-7a3e9d05c6f8", True),
        ("2026-01-05 09:15", "2020-03-16 09:15", False),
        ("leverage of 1:10", "leverage of 1:20", False),
    ],
)
def test_the_time_of_day_or_a_uuid_is_no_change_of_system_prompt(one, other, is_same):
    traces = [Trace(), Trace()]
    for trace, part in zip(traces, (one, other), strict=True):
        trace.model("Score: 3", [text("system", f"Be calm. Note: {part}."), USER])
    assert (traces[0].run().environment == traces[1].run().environment) == is_same


@pytest.mark.parametrize("replies", [[], [{"type": "ai", "content": "The memo is ready."}]])
def test_a_states_own_key_is_read_where_its_chat_gives_no_rating(replies):
    chat = [{"type": "human", "content": "Rate it 1 to 5."}, *replies]
    found = read(Trace.ours(json.dumps({"messages": chat, "memo": {"rating": 2, "action": "sell"}})))
    assert (found.runs[0].score, found.runs[0].recommendation) == (2, "sell")
    assert "read from 'memo'" in found.assumptions[0]


def test_a_run_that_ends_on_a_tool_call_is_not_told_to_answer_in_json():
    trace = Trace()
    trace.model(asks(("1", "search", {"query": "churn"})))
    (notice,) = (one for one in read(trace, searching()).notices if one.code == "unreadable_answers")
    assert "the last reply has no text" in notice.message


def test_bookkeeping_is_no_field_of_the_answer():
    kept = {"total_cost": 9, "product_id": "a"}
    answer = {"score": 3, "cache_key": "3f", "question_chars": 91, "llm_cost_usd": 0.1} | kept
    assert dict(Trace.ours(json.dumps(answer)).run().other_fields) == kept


STATE = {"messages": [{"role": "user", "content": "Rate it."}, {"role": "assistant", "content": "Score: 3"}]}


@pytest.mark.parametrize(("interrupts", "status"), [([{"value": "Sell?"}], "incomplete"), ([], "ok")])
def test_a_graph_that_waits_at_an_interrupt_is_incomplete(interrupts, status):
    trace = searching(Trace.ours(json.dumps(STATE | {"__interrupt__": interrupts})))
    assert trace.run().status == status
    assert ("paused" in codes(read(trace))) == bool(interrupts)


def test_the_part_of_a_state_that_was_read_is_named_and_quoted():
    trace = Trace.ours(json.dumps(STATE | {"structured_response": {"score": 2}}))
    assert trace.run().score == 2
    assert "read from 'structured_response'" in read(trace).assumptions[0]
    assert "mean structured_response.score?" in str(read(trace, score="structured_response.scor").notices)
    assert Trace.ours(json.dumps(STATE | {"report": None})).run().answer_excerpt == '{"report":null}'
    assert Trace.ours(json.dumps(STATE | {"step": 2})).run().answer_excerpt == "Score: 3"


def test_a_key_or_tool_that_no_run_has_bars_a_pass():
    def barred(**fields):
        return {notice.code for notice in read(searching(), **fields).notices if notice.against}

    assert barred(score="grade") == {"unknown_field"}
    assert barred(search="serch") == {"unknown_tool"}
    assert barred(score="score", search="search,rarely_used") == set()


def test_our_runs_are_incomplete_when_unended_cancelled_or_short_of_spans():
    trace = searching(Trace.ours("Score: 4"))
    trace.root.attributes["swaycheck.span_count"] = 4
    start = msgspec.structs.replace(
        trace.root, attributes={"swaycheck.root": True, "swaycheck.start_record": True}
    )
    cancelled = msgspec.structs.replace(
        trace.root, failed=True, attributes={"swaycheck.root": True, "swaycheck.incomplete": True}
    )
    root, *steps = trace.spans
    for spans, status, code in [
        ([start, *steps, root, start, *steps], "ok", "no_arm"),
        ([start, *steps], "incomplete", "never_ended"),
        ([root, *steps[1:]], "incomplete", "lost_spans"),
        ([cancelled, *steps], "incomplete", "cancelled"),
    ]:
        trace.spans = spans
        assert trace.run().status == status
        assert code in codes(read(trace))


def test_each_of_our_roots_under_a_hosts_span_is_a_run():
    first, second = (
        searching(Trace.ours(f"Score: {n}", trace_id="ab" * 16, parent_id="f" * 16)) for n in (1, 2)
    )
    first.spans += second.spans
    assert [(run.score, run.status, run.model_calls) for run in read(first).runs] == [
        (1, "ok", 2),
        (2, "ok", 2),
    ]


def test_another_librarys_batch_splits_where_its_arms_differ():
    trace = Trace({})
    for arm in "aba":
        trace.model("Score: 4", parent=trace.span("case", {"metadata": json.dumps({"side": arm})}))
    assert [run.arm for run in read(trace, arm="metadata.side").runs] == ["a", "b", "a"]


def test_an_orphan_is_reported_and_is_neither_a_run_nor_a_difference():
    whole, split = searching(), searching()
    stray = Trace(trace_id=split.trace_id[16:].zfill(32))
    stray.spans = [msgspec.structs.replace(split.spans.pop(), trace_id=stray.trace_id)]
    found = read(whole, split, stray)
    assert ([run.status for run in found.runs], codes(found)) == (["ok", "incomplete"], {"orphans"})
    whole.spans[2].parent_id = "f" * 16
    assert (whole.run().status, codes(read(whole))) == ("incomplete", {"missing_parent"})


def test_lone_calls_are_runs_only_where_there_are_no_others():
    lone = Trace()
    lone.spans = [lone.model("Score: 4", parent_id=None)]
    assert lone.run().score == 4
    found = read(lone, searching(), searching(Trace(start_ns=5000)))
    assert ([run.status for run in found.runs], codes(found)) == (["incomplete", "ok"], {"lost_context"})


def test_a_search_that_lost_attributes_makes_its_run_incomplete():
    trace = Trace()
    trace.retrieval("churn", [{"id": "doc-1"}], dropped_attributes=9)
    assert (trace.run().status, codes(read(trace))) == ("incomplete", {"dropped_attributes"})


def test_fields_name_attributes_and_a_missing_arm_lists_what_could_be_it():
    traces = [searching(Trace({"side": side, "n": 77.0, "graded": "2/5"})) for side in ("up", "down")]
    assert "side (down, up)" in read(*traces).notices[0].message
    run = traces[0].run(arm="side", level="n", score="graded")
    assert (run.arm, run.labels, run.score, run.score_scale) == ("up", {"level": "77"}, 2, (1, 5))
    assert "unknown_field" in codes(read(*traces, arm="sied"))


def test_messages_in_events_are_read():
    trace = Trace()
    events = (
        ("gen_ai.user.message", {"content": "Rate it."}),
        (
            "gen_ai.choice",
            {"gen_ai.event.content": json.dumps({"index": 0, "message": {"content": "Score: 4"}})},
        ),
    )
    trace.model(events=events)
    assert (trace.run().prompt, trace.run().score) == ("Rate it.", 4)


def test_very_deep_and_circular_traces_end():
    deep = Trace.ours("Score: 4")
    parent = None
    for _ in range(3000):
        parent = deep.agent("again", parent=parent, scope="swaycheck")
    assert deep.run().score == 4
    ring = searching()
    ring.root.parent_id = ring.spans[1].span_id
    assert (read(ring).runs, codes(read(ring))) == ([], {"orphans"})


@pytest.mark.parametrize("stack", RECORDED)
def test_the_order_and_repetition_of_spans_make_no_difference(stack):
    spans = first_trace(stack)
    shuffled = spans * 2
    random.Random(1).shuffle(shuffled)
    assert Extractor().runs(shuffled) == Extractor().runs(spans)


JUNK = [
    None,
    True,
    -1,
    10**400,
    1e400,
    "",
    "{",
    "[1, null]",
    '[{"role": 1, "parts": [1, {"type": []}]}]',
    [[]],
    {"a": 1},
    b"x",
]
JUNK += ["\ud83e", "[" * 5000, '{"kwargs": 1, "input_str": 2, "message": 3, "content": 4, "config": 5}']


def damaged(value, draw):
    """Replace the value, or something deep inside the JSON that it holds."""
    if isinstance(value, str) and value[:1] in ("[", "{") and draw.random() < 0.9:
        try:
            return json.dumps(damaged(json.loads(value), draw), default=str)
        except (ValueError, RecursionError):
            pass
    if isinstance(value, list | dict) and value and draw.random() < 0.85:
        value = copy.copy(value)
        key = draw.choice(range(len(value)) if isinstance(value, list) else list(value))
        value[key] = damaged(value[key], draw)
        return value
    return draw.choice(JUNK)


@given(st.sampled_from(RECORDED), st.integers())
def test_damaged_spans_never_raise(stack, seed):
    draw, spans = random.Random(seed), first_trace(stack)
    for span in draw.choices(spans, k=30):
        span.attributes = damaged(span.attributes, draw) if draw.random() < 0.99 else {}
        span.attributes = span.attributes if isinstance(span.attributes, dict) else {}
        if draw.random() < 0.05:
            span.parent_id, span.start_ns = draw.choice(spans).span_id, draw.choice(spans).end_ns
    extractor = Extractor({"arm": "test.arm"})
    for run in finish(extractor.runs(spans), extractor.findings).runs:
        assert all(node.parent < place for place, node in enumerate(run.outline or ()))


@pytest.mark.parametrize(("parent", "code"), [("f" * 16, "orphans"), (None, "lost_context")])
@pytest.mark.parametrize(("lost", "against"), [(1, None), (2, "complete")])
def test_many_losses_that_no_run_shows_prevent_a_pass(parent, code, lost, against):
    strays = [Trace() for _ in range(lost)]
    for stray in strays:
        stray.spans = [stray.model("Score: 1", parent_id=parent)]
    found = read(*strays, *(searching() for _ in range(20)))
    assert {run.status for run in found.runs} == {"ok"}
    assert [(notice.code, notice.against) for notice in found.notices] == [(code, against)]
