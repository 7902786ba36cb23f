"""A run's record holds what ran, whatever the model asked for and however it wrote that."""

import json
import uuid

import pytest

from swaycheck._integrations.hits import hit_of
from swaycheck_analyzers._read.actions.documents import documents_in
from tests.extract.spans import Trace, asks, gives, read, shape, text

PROMPT = text("user", "Rate it.")
HITS = json.dumps([{"id": "note-1"}, {"id": "note-2"}])
SEARCH = asks(("c1", "search", {"query": "churn"}))


def offered(*names):
    return {"gen_ai.tool.definitions": json.dumps([{"name": name} for name in names])}


def test_an_edited_call_has_the_arguments_that_it_ran_with():
    trace = Trace.ours("Rating: Hold")
    trace.model(asks(("c1", "pay", {"amount": 900, "to": "acme"})))
    trace.tool("pay", {"amount": 90, "to": "acme"}, "paid", call_id="c1")
    assert dict(trace.run().arguments) == {"pay.amount": 90, "pay.to": "acme"}


def test_a_call_that_was_edited_into_another_tool_is_that_tool():
    trace = Trace.ours("Rating: Hold")
    trace.model(SEARCH)
    trace.tool("read_note", {"doc_id": "note-7"}, "Margins held.", call_id="c1")
    trace.model("Rating: Hold", [PROMPT, SEARCH, gives("c1", "Margins held.")])
    run = trace.run()
    assert (run.tools, run.queries, run.read) == (("read_note",), (), ("note-7",))


@pytest.mark.parametrize(
    ("result", "tools"),
    [
        ("User rejected the tool call for `search` with reason: too dear", ()),
        ("Tool execution was not approved.", ()),
        ('{"error": "This tool call is rejected."}', ()),
        ("The loan request was denied.", ("search",)),
    ],
)
def test_a_refused_call_did_not_run(result, tools):
    trace = Trace.ours("Rating: Hold")
    trace.model(SEARCH)
    trace.tool("search", {"query": "churn"}, result, call_id="c1", extra={"swaycheck.inferred": True})
    trace.model("Rating: Hold", [PROMPT, SEARCH, gives("c1", result)])
    run = trace.run()
    assert (run.tools, run.unseen) == (tools, ())
    assert bool(run.queries) == bool(run.retrieved) == (("search", 1) in shape(run)) == bool(tools)


@pytest.mark.parametrize(
    ("call_id", "error", "count"), [("c1", "Timeout", 1), (None, "GraphInterrupt", 1), (None, "Timeout", 2)]
)
def test_a_call_that_is_taken_up_again_counts_once(call_id, error, count):
    trace = Trace.ours("Rating: Hold")
    if call_id:
        trace.model(SEARCH)
    trace.tool("search", {"query": "churn"}, call_id=call_id, extra={"error.type": error}, failed=True)
    trace.tool("search", {"query": "churn"}, HITS, call_id=call_id)
    run = trace.run()
    assert (run.queries, run.retrieved) == (("churn",) * count, ("note-1", "note-2"))


def test_a_call_that_the_model_asks_for_again_counts_twice():
    trace = Trace.ours("Rating: Hold")
    for failed in (True, False):
        trace.model(SEARCH)
        trace.tool("search", {"query": "churn"}, None if failed else HITS, call_id="c1", failed=failed)
    assert trace.run().tools == ("search", "search")


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        ('Thought: Look.\nAction: search\nAction Input: {"query": "churn"}', "Observation: {}"),
        ("Action: search\nAction Input: churn\nObservation: made up", "Observation: {}\nThought:"),
        ("Thought 1: Look.\nAction 1: search[churn]", "Observation 1: {}"),
        ('Action:\n```json\n{"action": "search", "action_input": "churn"}\n```', "Observation: {}"),
        (
            '<tool_call>\n{"name": "search", "arguments": {"q": "churn"}}\n</tool_call>',
            "<tool_response>{}</tool_response>",
        ),
        (
            '[[ ## next_tool_name ## ]]\nsearch\n\n[[ ## next_tool_args ## ]]\n{"q": "churn"}',
            "[[ ## observation_0 ## ]]\n{}\n\nRespond with the fields.",
        ),
    ],
)
def test_calls_and_results_in_text_are_read(reply, result):
    opening = [text("system", "Use this format.\nObservation: the result"), PROMPT]
    trace = Trace.ours("Rating: Hold")
    trace.model(reply, opening)
    trace.model(
        "Action: Finish[Hold]", [*opening, text("assistant", reply), text("user", result.format(HITS))]
    )
    run = trace.run()
    assert (run.tools, run.queries, run.retrieved, run.unseen) == (
        ("search",),
        ("churn",),
        ("note-1", "note-2"),
        (),
    )


def test_a_call_in_text_whose_result_never_shows_is_unseen():
    opening = [text("system", "Observation: the result"), PROMPT]
    trace = Trace.ours("Rating: Hold")
    trace.model("Action: search\nAction Input: churn", opening)
    trace.model("Rating: Hold", opening)
    run = trace.run()
    assert (run.retrieved, run.unseen) == (None, ("retrieved.search",))


def test_an_answer_that_names_an_action_is_no_call():
    trace = Trace.ours("Action: Buy")
    trace.model("Action: Buy\nReason: renewals held.")
    assert trace.run().tools == ()


@pytest.mark.parametrize(
    ("name", "others", "returned", "is_schema"),
    [
        ("ResearchPlan", (), "Rating: Hold", True),
        ("hand_in", ("search",), '{"plan": {"side": "short"}}', True),
        ("PlaceOrder", ("search",), "Rating: Hold", False),
        ("place_order", (), "Rating: Hold", False),
    ],
)
def test_an_output_schema_is_no_tool_but_its_values_are_compared(name, others, returned, is_schema):
    trace = Trace.ours(returned)
    trace.model(asks(("c1", name, {"side": "short"})), extra=offered(name, *others))
    trace.model("Done.")
    run = trace.run()
    assert (run.tools, run.unseen) == (((), ()) if is_schema else ((name,), (f"results.{name}",)))
    assert run.arguments == ((f"{name}.side", "short"),)


def test_a_feed_of_news_is_a_search_and_each_article_a_document():
    feed = "## ACME News:\n\n### Plant shut (source: Wire)\nIt closed.\nLink: https://news.example/1\n\n"
    feed += "### No link\nSales fell.\n"
    trace = Trace.ours("Rating: Hold")
    trace.tool("get_news", {"ticker": "ACME", "start_date": "2024-05-01"}, feed)
    run = trace.run()
    assert (run.queries, run.retrieved[0]) == (("ACME",), "https://news.example/1")
    assert list(run.titles.values()) == ["Plant shut (source: Wire)", "No link"]


@pytest.mark.parametrize(
    ("message", "retrieved"),
    [
        ("Context:\nRenewals fell.\n\nRate it.", None),
        ("[note-1] Renewals fell.\n\nRate it.", None),
        ("<documents>Renewals fell.</documents> Rate it.", None),
        ("Rate it. Answer in JSON.", ()),
    ],
)
def test_pasted_documents_make_the_search_unknown(message, retrieved):
    trace = Trace.ours("Rating: Hold")
    trace.model("Rating: Hold", [text("user", message)])
    run = trace.run()
    assert run.queries == run.retrieved == retrieved


def test_a_hit_with_a_random_id_is_the_same_document_in_every_run():
    first, second = (documents_in([hit_of(str(uuid.uuid4()), "Renewals fell.", {})]) for _ in range(2))
    assert first == second
    assert documents_in([hit_of(0, None, {})])[0].id == "0"


@pytest.mark.parametrize(
    ("returned", "status"),
    [
        ({"final_output": None, "raw_responses": [], "interruptions": [{"tool_name": "pay"}]}, "incomplete"),
        ({"output": {"calls": [], "approvals": [{"tool_name": "pay"}]}}, "incomplete"),
        ({"output": "Rating: Buy", "steps": [], "timing": {}, "state": "max_steps_error"}, "failed"),
        ({"history": [], "termination_reason": "parse_error"}, "failed"),
        ({"score": 2, "history": [], "termination_reason": "submit"}, "ok"),
        ({"score": 2, "interruptions": ["the strike in May"], "state": "billing_error"}, "ok"),
    ],
)
def test_a_result_says_whether_the_run_paused_or_failed(returned, status):
    assert Trace.ours(json.dumps(returned)).run().status == status


def test_a_results_bookkeeping_is_no_answer_and_its_other_fields_stay():
    returned = {
        "output": "Rating: Buy",
        "steps": [],
        "timing": {"duration": 3},
        "state": "success",
        "size": 5,
    }
    run = Trace.ours(json.dumps(returned)).run()
    assert (run.recommendation, dict(run.other_fields)["size"]) == ("buy", 5)
    assert not {"state", "timing.duration"} & dict(run.other_fields).keys()


def test_the_text_beside_a_call_that_never_ran_is_no_answer():
    reply = {"role": "assistant", "parts": [{"type": "text", "content": "Rating: Buy"}, *SEARCH["parts"]]}
    trace = Trace.ours()
    trace.model(reply, extra={"gen_ai.response.finish_reasons": ["tool_call"]})
    run = trace.run()
    assert (run.recommendation, run.unseen) == (None, ("retrieved.search",))


def test_the_warning_about_conflicting_ratings_names_their_keys():
    returned = {
        "decisions": {"ACME": {"action": "short", "quantity": 25}},
        "analyst_signals": {"value_agent": {"ACME": {"signal": "bullish", "confidence": 80}}},
    }
    (notice,) = [
        one for one in read(Trace.ours(json.dumps(returned))).notices if one.code == "ambiguous_answers"
    ]
    assert "'analyst_signals.value_agent.ACME.signal', 'decisions.ACME.action'" in notice.message
    assert Trace.ours(json.dumps(returned)).run(recommendation="decisions.ACME.action").answer_state == "read"


def test_a_call_that_is_sent_back_under_another_id_counts_once():
    trace = Trace.ours("Rating: Hold")
    history = [PROMPT, asks(("item-1", "search", {"query": "churn"})), gives("item-1", HITS)]
    trace.model(SEARCH)
    trace.model("A draft.", history)
    trace.model("Rating: Hold", history)
    run = trace.run()
    assert (run.queries, run.retrieved, run.unseen) == (("churn",), ("note-1", "note-2"), ())
