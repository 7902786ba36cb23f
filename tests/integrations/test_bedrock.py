import json
import os

import boto3
import pytest
from botocore.config import Config

from swaycheck_analyzers._designs.diagnostics.probe import Probe, question
from swaycheck_analyzers._designs.framing.delivery import ResultDelivery
from swaycheck_analyzers._engine.failures import trouble_of
from tests.integrations.canned import serving
from tests.integrations.hooks import Reword, as_agent, was_reworded_once

MODEL = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.amazon.nova-pro-v1:0"
ASK = [{"role": "user", "content": [{"text": "77% kept"}]}]
USE = {"toolUseId": "t1", "name": "search", "input": {"query": "churn"}}
TOOLS = {"tools": [{"toolSpec": {"name": "search", "inputSchema": {"json": {}}}}], "toolChoice": {"any": {}}}
USAGE = {"inputTokens": 10, "outputTokens": 5, "cacheReadInputTokens": 20, "cacheWriteInputTokens": 3}


def reply(block, reason="end_turn"):
    message = {"role": "assistant", "content": [block]}
    return {"output": {"message": message}, "stopReason": reason, "usage": USAGE}


def delta(**piece):
    return "contentBlockDelta", {"contentBlockIndex": 0, "delta": piece}


@pytest.fixture
def server():
    with serving() as canned:
        yield canned


@pytest.fixture
def bedrock(server, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    client = boto3.client(
        "bedrock-runtime",
        region_name="us-east-1",
        endpoint_url=server.url,
        aws_access_key_id="dummy",
        aws_secret_access_key="dummy",
        config=Config(retries={"total_max_attempts": 1}),
    )
    yield client
    client.close()


def test_a_conversation_is_seen_and_a_fact_reaches_its_tool_result(bedrock, server, traces):
    server.json(reply({"toolUse": USE}, "tool_use"), headers={"x-amzn-requestid": "r1"})
    server.json(reply({"text": "Score: 4/5"}))
    found = {"results": [{"id": "d1", "text": "Churn fell."}]}

    def agent():
        asked = bedrock.converse(modelId=MODEL, messages=ASK, toolConfig=TOOLS)["output"]["message"]
        result = {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "t1", "content": [{"json": found}]}}],
        }
        bedrock.converse(modelId=MODEL, messages=[*ASK, asked, result], toolConfig=TOOLS)

    as_agent(agent, ResultDelivery("23% left.", tool="search", in_document=True))
    (sent,) = server.bodies[1]["messages"][2]["content"][0]["toolResult"]["content"]
    assert sent == {"json": {"results": [{"id": "d1", "text": "Churn fell.\n\n23% left."}]}}
    assert found["results"][0]["text"] == "Churn fell."
    run, first = traces.run(), traces.spans("chat")[0]
    assert (run.queries, run.retrieved, run.score) == (("churn",), ("d1",), 4)
    assert traces.usage() == [(33, 5)] * 2
    assert first["gen_ai.response.id"] == "r1"
    assert (first["gen_ai.request.model"], first["gen_ai.usage.cache_write.input_tokens"]) == (MODEL, 3)


def test_a_streamed_tool_call_is_put_together(bedrock, server, traces):
    start = {"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": "t1", "name": "search"}}}
    server.frames(
        ("contentBlockStart", start),
        delta(toolUse={"input": '{"query": '}),
        delta(toolUse={"input": '"churn"}'}),
        ("messageStop", {"stopReason": "tool_use"}),
        ("metadata", {"usage": USAGE}),
    )
    assert len(as_agent(lambda: list(bedrock.converse_stream(modelId=MODEL, messages=ASK)["stream"]))) == 5
    (call,) = traces.only("chat").json("gen_ai.output.messages")[0]["parts"]
    assert call == {"type": "tool_call", "id": "t1", "name": "search", "arguments": {"query": "churn"}}
    assert traces.usage() == [(33, 5)]


def test_a_stream_left_early_is_incomplete(bedrock, server, traces):
    server.frames(delta(text="Score: 1"), delta(text="0"), ("messageStop", {"stopReason": "end_turn"}))

    def agent():
        stream = bedrock.converse_stream(modelId=MODEL, messages=ASK)["stream"]
        next(iter(stream))
        stream.close()

    as_agent(agent)
    assert (traces.answer(), traces.only("chat")["swaycheck.incomplete"]) == ("Score: 1", True)


CLAUDE = {"anthropic_version": "bedrock-2023-05-31", "messages": [{"role": "user", "content": "77% kept"}]}
COUNTS = {"input_tokens": 33, "output_tokens": 5}
METRICS = {"amazon-bedrock-invocationMetrics": {"inputTokenCount": 33, "outputTokenCount": 5}}
INVOKED = {
    "claude": (
        CLAUDE,
        {"content": [{"type": "text", "text": "Buy"}], "stop_reason": "end_turn", "usage": COUNTS},
        [
            {"type": "message_start", "message": {"usage": COUNTS}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Buy"}},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": COUNTS},
        ],
    ),
    "nova": (
        {"messages": ASK},
        reply({"text": "Buy"}),
        [
            dict([delta(text="Buy")]),
            {"messageStop": {"stopReason": "end_turn"}},
            {"metadata": {"usage": USAGE}},
        ],
    ),
    "openai": (
        {"messages": CLAUDE["messages"]},
        {"choices": [{"message": {"content": "Buy"}, "finish_reason": "stop"}], "usage": COUNTS},
        [{"choices": [{"delta": {"content": "Buy"}, "finish_reason": "stop"}], "usage": COUNTS}],
    ),
    "llama": (
        {"prompt": "77% kept"},
        {"generation": "Buy", "prompt_token_count": 33, "generation_token_count": 5, "stop_reason": "stop"},
        [{"generation": "B", "stop_reason": None}, {"generation": "uy", "stop_reason": "stop", **METRICS}],
    ),
    "titan": (
        {"inputText": "77% kept"},
        {"inputTextTokenCount": 33, "results": [{"outputText": "Buy", "tokenCount": 5}]},
        [{"outputText": "Buy", "completionReason": "FINISH", **METRICS}],
    ),
}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("maker", INVOKED)
def test_invoke_model_is_seen_and_edited_in_each_format(bedrock, server, traces, maker, streamed):
    body, whole, chunks = INVOKED[maker]
    request = {"modelId": maker, "body": json.dumps(body)}
    if streamed:
        server.chunks(*chunks)
        events = as_agent(
            lambda: list(bedrock.invoke_model_with_response_stream(**request)["body"]), Reword()
        )
        assert [json.loads(event["chunk"]["bytes"]) for event in events] == chunks
    else:
        server.json(whole)
        assert as_agent(lambda: json.load(bedrock.invoke_model(**request)["body"]), Reword()) == whole
    assert was_reworded_once(server.bodies)
    assert "23% lost" in traces.only("chat")["gen_ai.input.messages"]
    assert (traces.answer(), traces.usage()) == ("Buy", [(33, 5)])


def test_embeddings_are_no_model_call(bedrock, server, traces):
    server.json({"embedding": [0.5]})
    request = {"modelId": "amazon.titan-embed-text-v2:0", "body": '{"inputText": "77% kept"}'}
    as_agent(lambda: json.load(bedrock.invoke_model(**request)["body"]), Reword())
    assert (traces.names(), server.bodies) == ([], [{"inputText": "77% kept"}])


def test_the_probe_asks_without_tools(bedrock, server):
    server.json(reply({"text": '{"score": 4}'}))
    as_agent(
        lambda: bedrock.converse(modelId=MODEL, messages=ASK, toolConfig=TOOLS),
        Probe("77% kept", question({}, None)),
    )
    assert list(server.bodies[0]) == ["messages"]
    assert "first impression" in str(server.bodies)


@pytest.mark.parametrize(
    ("status", "code", "expected"),
    [
        (429, "ThrottlingException", ("rate_limit", 7)),
        (408, "ModelTimeoutException", ("server_error", 7)),
        (403, "ExpiredTokenException", ("refused", None)),
        (400, "ValidationException", (None, None)),
    ],
)
def test_an_error_status_is_told_from_the_agents_failure(bedrock, server, traces, status, code, expected):
    server.json({"message": "No"}, status, {"x-amzn-errortype": code, "retry-after": "7"})
    with pytest.raises(bedrock.exceptions.ClientError) as caught:
        as_agent(lambda: bedrock.converse(modelId=MODEL, messages=ASK))
    assert trouble_of(caught.value) == expected
    assert traces.only("chat").failed


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("throttlingException", "rate_limit"),
        ("serviceUnavailableException", "server_error"),
        ("validationException", None),
    ],
)
def test_an_error_inside_a_stream_fails_the_call(bedrock, server, traces, kind, expected):
    server.frames(delta(text="Bu"), (kind, {"message": "No"}))

    def agent():
        stream = bedrock.converse_stream(modelId=MODEL, messages=ASK)["stream"]
        try:
            list(stream)
        finally:
            stream.close()

    with pytest.raises(bedrock.exceptions.ClientError) as caught:
        as_agent(agent)
    assert trouble_of(caught.value)[0] == expected
    assert traces.only("chat").failed
