import inspect
import json
import uuid
from typing import Annotated

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel, FakeListLLM, GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import InjectedToolArg, ToolException, tool
from langchain_openai import ChatOpenAI

import swaycheck
from swaycheck._contract.hooks import Hook
from tests.integrations.hooks import Alter, Block, Reword, Snapshot, as_agent, was_reworded_once

ANSWER = "Retention is strong. Score: 4/5"


def text(reply):
    return reply if isinstance(reply, str) else reply.text


async def ainvoke(model, prompt):
    return text(await model.ainvoke(prompt))


async def astream(model, prompt):
    return "".join([text(chunk) async for chunk in model.astream(prompt)])


WAYS = {
    "invoke": lambda model, prompt: text(model.invoke(prompt)),
    "batch": lambda model, prompt: text(model.batch([prompt])[0]),
    "stream": lambda model, prompt: "".join(map(text, model.stream(prompt))),
    "ainvoke": ainvoke,
    "astream": astream,
}


def local_model():
    return GenericFakeChatModel(messages=iter([ANSWER]))


@pytest.mark.parametrize("way", WAYS)
def test_a_model_over_openai_counts_once(world, traces, way):
    model = ChatOpenAI(model="m", base_url=f"{world.url}/v1", api_key="FAKE")
    prompt = [HumanMessage("77% kept")]
    assert as_agent(lambda: WAYS[way](model, prompt), Reword()) == ANSWER
    assert traces.names() == ["chat m"]
    assert (traces.usage(), traces.answer()) == (world.usage, ANSWER)
    assert was_reworded_once(world.model_requests)
    assert prompt[0].content == "77% kept"
    assert "FAKE" not in traces.text()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("make", [local_model, lambda: FakeListLLM(responses=[ANSWER])])
def test_a_model_with_no_known_client_is_recorded_from_langchains_messages(traces, make, way):
    assert as_agent(lambda: WAYS[way](make(), "77% kept"), Reword()) == ANSWER
    assert len(traces.names()) == 1
    assert (traces.usage(), traces.answer()) == ([(None, None)], ANSWER)
    assert was_reworded_once(traces.only("chat")["gen_ai.input.messages"])


@pytest.mark.filterwarnings("ignore:.*beta")
def test_a_models_event_stream_is_one_call(traces):
    assert as_agent(lambda: "".join(local_model().stream_events("Hi", version="v3").text)) == ANSWER
    assert traces.answer() == ANSWER
    assert len(traces.names()) == 1


def test_a_local_models_tool_calls_and_tokens_are_recorded(traces):
    usage = {
        "input_tokens": 9,
        "output_tokens": 4,
        "total_tokens": 13,
        "input_token_details": {"cache_read": 5},
    }
    reply = AIMessage("", tool_calls=[{"id": "c", "name": "find", "args": {"q": "a"}}], usage_metadata=usage)
    as_agent(lambda: GenericFakeChatModel(messages=iter([reply])).invoke("Hi"))
    assert traces.usage() == [(9, 4)]
    assert traces.only("chat").json("gen_ai.output.messages")[0]["parts"] == [
        {"type": "tool_call", "id": "c", "name": "find", "arguments": {"q": "a"}}
    ]


def test_a_stream_left_early_keeps_its_text_so_far(traces):
    assert as_agent(lambda: next(local_model().stream("Hi")).text) == traces.answer() == "Retention"
    assert traces.only("chat")["swaycheck.incomplete"]


def test_a_cached_reply_shows_as_a_repeated_response_id(world, traces):
    model = ChatOpenAI(model="m", base_url=f"{world.url}/v1", api_key="none", cache=InMemoryCache())
    as_agent(lambda: [model.invoke("Hi"), model.invoke("Hi")])
    first, second = traces.spans("chat")
    assert len(world.model_requests) == 1
    assert first["gen_ai.response.id"] == second["gen_ai.response.id"]


def test_patched_methods_keep_their_shape():
    as_agent(lambda: None)
    assert inspect.isgeneratorfunction(BaseChatModel.stream)
    assert inspect.isasyncgenfunction(BaseChatModel.astream)
    assert inspect.iscoroutinefunction(BaseRetriever.ainvoke)
    assert "config" in inspect.signature(BaseRetriever.invoke).parameters


def asked(call_id, **arguments):
    return {"type": "tool_call", "id": call_id, "name": "find", "args": arguments}


def test_a_replayed_tool_answers_the_new_call_and_keeps_its_artifact(world, traces):
    @tool(description="Search.", response_format="content_and_artifact")
    def find(query: str):
        return json.dumps(world.search(query)), {"pages": 1}

    snapshot = Snapshot()
    live = as_agent(lambda: find.invoke(asked("first", query="churn")), snapshot)
    replayed = as_agent(lambda: find.ainvoke(asked("second", query="churn")), snapshot)
    assert replayed == live.model_copy(update={"tool_call_id": "second"})
    assert world.queries == ["churn"]
    assert [span["gen_ai.tool.call.id"] for span in traces.spans("execute_tool")] == ["first", "second"]


def test_injected_arguments_reach_an_altered_tool_but_no_span(traces):
    @tool(description="Search.")
    def find(query: str, user: Annotated[str, InjectedToolArg]):
        return [query, len(user)]

    assert as_agent(lambda: find.invoke({"query": "a", "user": "private"}), Alter(query="b")) == ["b", 7]
    assert traces.only("execute_tool").json("gen_ai.tool.call.arguments") == {"query": "a"}


def test_a_tool_with_our_decorator_too_counts_once_and_takes_its_role(traces):
    @tool(description="Search.")
    @swaycheck.retriever
    def find(words: str):
        return "Nothing"

    snapshot = Snapshot()
    assert as_agent(lambda: find.invoke("churn"), snapshot) == "Nothing"
    assert traces.only("execute_tool")["swaycheck.role"] == "search"
    assert [call.arguments for call in snapshot.calls] == [{"words": "churn"}]


def test_a_tools_error_is_raised_or_handled_as_before(traces):
    @tool(description="Search.")
    def find(query: str):
        raise ToolException("down")

    with pytest.raises(ToolException):
        as_agent(lambda: find.invoke("a"))
    with pytest.raises(PermissionError):
        as_agent(lambda: find.invoke("a"), Block())
    find.handle_tool_error = True
    assert as_agent(lambda: find.invoke(asked("c", query="a"))).status == "error"
    assert [span.failed for span in traces.spans("execute_tool")] == [True] * 3


def test_a_retriever_is_recorded_altered_and_replayed(world, traces):
    class Library(BaseRetriever):
        def _get_relevant_documents(self, query):
            return [Document(hit["content"], metadata={"source": hit["url"]}) for hit in world.search(query)]

    snapshot = Snapshot()
    live = as_agent(lambda: Library().invoke("churn rate"), snapshot)
    assert (list(traces.run().queries), list(traces.run().retrieved)) == (world.queries, world.results)
    snapshot.results = json.loads(json.dumps(snapshot.results))
    assert as_agent(lambda: Library().ainvoke("churn rate"), snapshot) == live
    as_agent(lambda: Library().invoke("churn rate"), Alter(query="loyalty"))
    assert world.queries == ["churn rate", "loyalty"]


def test_a_documents_own_id_is_kept_unless_it_is_random(traces):
    url = "https://a.example/1"

    class Library(BaseRetriever):
        def _get_relevant_documents(self, query):
            return [Document("x", id=own, metadata={"url": url}) for own in ("doc-17", str(uuid.uuid4()))]

    as_agent(lambda: Library().invoke("churn"))
    assert [hit["id"] for hit in traces.only("retrieval").json("gen_ai.retrieval.documents")] == [
        "doc-17",
        url,
    ]


def test_hosted_search_under_an_unknown_client_is_read_from_the_content_blocks(traces):
    source = {"url": "https://a.example/1", "title": "A"}
    blocks = [
        {"type": "server_tool_call", "id": "s", "name": "web_search", "args": {"query": "churn"}},
        {"type": "server_tool_result", "tool_call_id": "s", "status": "success", "output": [source]},
        {"type": "text", "text": ANSWER, "annotations": [{"type": "citation", **source}]},
    ]
    as_agent(lambda: GenericFakeChatModel(messages=iter([AIMessage(blocks)])).invoke("Hi").text)
    run = traces.run()
    assert (run.queries, run.retrieved, run.cited) == (("churn",), (source["url"],), (source["url"],))


def test_a_hook_that_wants_only_text_removes_the_bound_tools(world):
    class TextOnly(Hook):
        def edit_request(self, request):
            request.text_only = True

    offered = [{"type": "function", "function": {"name": "web_lookup"}}]
    model = ChatOpenAI(model="m", base_url=f"{world.url}/v1", api_key="none").bind_tools(offered)
    assert as_agent(lambda: model.invoke("Hi").text, TextOnly()) == ANSWER
    assert "tools" not in world.model_requests[0]
