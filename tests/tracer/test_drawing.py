"""What a viewer draws: each step once, and a run's arm in its name."""

import json
import sys
import urllib.request

import pytest

import swaycheck
from tests.servers.loopback import Reply, serving
from tests.tracer.model_server import completion
from tests.tracer.spans import in_run, run_script

ASK = [{"role": "user", "content": "Rate Acme."}]


@pytest.fixture
def site():
    with serving(lambda _: Reply(b"<title>Churn</title>It is rising.", content_type="text/html")) as url:
        yield url


def open_page(url):
    with urllib.request.urlopen(url) as page:
        return page.read().decode()


def one_turn(client, run_tool, *, answers=True):
    asked = client.chat.completions.create(model="small", messages=ASK).choices[0].message
    results = [
        {"role": "tool", "tool_call_id": call.id, "content": run_tool(**json.loads(call.function.arguments))}
        for call in reversed(asked.tool_calls)
    ]
    if answers:
        client.chat.completions.create(model="small", messages=[*ASK, asked, *results])


def callers(traces):
    """For each page that was read, the id of the tool call above the request."""
    by_id = {span.id: span for span in traces.all()}
    return {
        span["url.full"].rpartition("/")[2]: by_id[span.parent].attributes.get("gen_ai.tool.call.id")
        for span in traces.all("execute_tool http_read")
    }


def test_each_request_is_below_the_undecorated_tool_that_made_it(traces, server, client, site):
    server.will(completion(None, [("c1", "read", {"page": "doc1"}), ("c2", "read", {"page": "doc10"})]))
    in_run(one_turn, client, lambda page: open_page(f"{site}/{page}") + open_page(f"{site}/{page}-notes"))
    assert callers(traces) == {"doc1": "c1", "doc1-notes": "c1", "doc10": "c2", "doc10-notes": "c2"}
    assert ["rising" in span.result for span in traces.all("execute_tool read")] == [True, True]
    traces.assert_whole()


def test_a_request_that_either_tool_could_have_made_is_below_neither(traces, server, client, site):
    server.will(completion(None, [("c1", "read", {"number": 1}), ("c2", "read", {"number": 2})]))
    in_run(one_turn, client, lambda number: open_page(f"{site}/p{number}"))
    assert callers(traces) == {"p1": None, "p2": None}
    traces.assert_whole()


def test_a_request_keeps_its_parent_if_no_result_goes_back(traces, server, client, site):
    server.will(completion(None, [("c1", "read", {"url": f"{site}/churn"})]))
    in_run(one_turn, client, open_page, answers=False)
    assert traces.one("execute_tool read").attributes == {}
    traces.assert_whole()


def test_a_call_of_an_earlier_turn_takes_no_later_request(traces, server, client, site):
    server.will(completion(None, [("c1", "read", {"page": "a"})]))

    def analyst():
        for _ in range(2):
            client.chat.completions.create(model="small", messages=ASK)
        open_page(f"{site}/a")

    in_run(analyst)
    assert traces.one("execute_tool").parent == traces.one("invoke_agent").id


def test_a_hosts_tracer_has_the_request_below_the_tool_too(tmp_path, server, client, site):
    server.will(completion(None, [("c1", "read", {"url": f"{site}/churn"})]))
    done = run_script(
        tmp_path,
        f"""
        import sys; sys.path[:0] = {sys.path!r}
        from openai import OpenAI
        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider, export
        from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
        from tests.tracer.test_drawing import in_run, one_turn, open_page
        provider, kept = TracerProvider(), InMemorySpanExporter()
        provider.add_span_processor(export.SimpleSpanProcessor(kept))
        trace.set_tracer_provider(provider)
        in_run(one_turn, OpenAI(base_url="{client.base_url}", api_key="none"), open_page)
        _, request, tool, _, root = kept.get_finished_spans()
        assert (request.parent, tool.parent) == (tool.context, root.context)
        print(tool.attributes["gen_ai.tool.name"])
        """,
    )
    assert done.stdout == "read\n"


@pytest.mark.parametrize(
    ("labels", "ending"),
    [({"pair": "p"}, ""), ({"arm": "b"}, " [b]"), ({"arm": "b", "variant": "probe"}, " [b, probe]")],
)
def test_a_runs_name_ends_in_its_arm(traces, labels, ending):
    with swaycheck.labels(**labels):
        in_run(swaycheck.agent(abs), 1)
    assert [span.name for span in traces.all()] == ["invoke_agent abs", f"invoke_agent run{ending}"]
