"""Of several choices in one reply, the agent follows one."""

import json

import pytest

from tests.extract.spans import Trace, asks, gives, text

FIRST, SECOND = asks(("a", "search", {"query": "renewals"})), asks(("b", "search", {"query": "churn"}))
TWO = {"gen_ai.request.choice.count": 2}


def reply_with(trace, messages, marks):
    trace.model(
        history=[text("user", "Rate it.")], extra={"gen_ai.output.messages": json.dumps(messages)} | marks
    )


@pytest.mark.parametrize("marks", [TWO, {"gen_ai.response.finish_reasons": ["tool_call"] * 2}])
@pytest.mark.parametrize("has_span", [True, False])
@pytest.mark.parametrize("followed", [FIRST, SECOND])
def test_only_the_followed_choices_calls_are_actions(followed, has_span, marks):
    trace, (call,) = Trace(), followed["parts"]
    reply_with(trace, [FIRST, SECOND], marks)
    if has_span:
        trace.tool("search", call["arguments"], [])
    trace.model("Sell", [text("user", "Rate it."), followed, gives(call["id"], "[]")])
    run = trace.run()
    assert (run.tools, run.queries) == (("search",), (call["arguments"]["query"],))


@pytest.mark.parametrize(
    ("messages", "marks", "queries"),
    [
        ([FIRST, SECOND], TWO, ("renewals",)),
        ([text("assistant", "Sell"), SECOND], TWO, ()),
        ([FIRST, SECOND], {}, ("renewals", "churn")),
    ],
)
def test_where_no_call_ran_the_first_choice_counts_but_parts_of_one_reply_all_do(messages, marks, queries):
    trace = Trace()
    reply_with(trace, messages, marks)
    assert trace.run().queries == queries
