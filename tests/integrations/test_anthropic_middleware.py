"""The SDK's middleware may make several requests for one call, and hand the agent a reply of its own."""

import asyncio
import json

import anthropic
import httpx2
import pytest
from anthropic.lib.middleware import BetaAutoResumeMiddleware, BetaRefusalFallbackMiddleware

from tests.integrations import replies
from tests.integrations.hooks import as_agent

ASK = {"model": "m", "max_tokens": 99, "messages": [{"role": "user", "content": "77% kept"}]}


def scripted(*turns):
    """A transport that answers each request with the next text and reason for stopping."""
    remaining = list(turns)

    def answer(request):
        text, reason = remaining.pop(0)
        head = {"id": f"msg_{len(remaining)}", "type": "message", "role": "assistant", "model": "m"}
        block, usage = {"type": "text", "text": text}, {"input_tokens": 10, "output_tokens": 5}
        stop = {"stop_reason": reason, "stop_sequence": None}
        if reason == "max_tokens":
            stop["stop_details"] = {"type": reason, "resumption": {"type": "available", "token": "t"}}
        if not json.loads(request.content).get("stream"):
            return httpx2.Response(200, json=head | stop | {"content": [block] * bool(text), "usage": usage})
        events = [
            {"type": "message_start", "message": head | {"content": [], "usage": usage}},
            *(event | {"index": 0} for event in replies.block_events(block) if text),
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ]
        body = "".join(replies.server_events(events)).encode()
        return httpx2.Response(
            200, stream=httpx2.ByteStream(body), headers={"content-type": "text/event-stream"}
        )

    return httpx2.MockTransport(answer)


def reply(transport, middleware, *, streamed):
    client = anthropic.Anthropic(
        api_key="none",
        base_url="http://model.test",
        http_client=httpx2.Client(transport=transport),
        middleware=[middleware],
    )
    if not streamed:
        return client.beta.messages.create(**ASK)
    with client.beta.messages.stream(**ASK) as stream:
        return stream.get_final_message()


def reply_async(transport, middleware, *, streamed):
    client = anthropic.AsyncAnthropic(
        api_key="none",
        base_url="http://model.test",
        http_client=httpx2.AsyncClient(transport=transport),
        middleware=[middleware],
    )

    async def call():
        if not streamed:
            return await client.beta.messages.create(**ASK)
        async with client.beta.messages.stream(**ASK) as stream:
            return await stream.get_final_message()

    return asyncio.run(call())


@pytest.mark.parametrize("ask", [reply, reply_async])
@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("middleware", "first"),
    [
        (BetaRefusalFallbackMiddleware([{"model": "other"}]), ("", "refusal")),
        (BetaAutoResumeMiddleware(max_resumes=1), ("Strong. ", "max_tokens")),
    ],
)
def test_the_span_holds_the_reply_that_the_agent_got(traces, ask, streamed, middleware, first):
    transport = scripted(first, ("Score: 4", "end_turn"))
    message = as_agent(lambda: ask(transport, middleware, streamed=streamed))
    text = "".join(block.text for block in message.content if block.type == "text")
    assert traces.names() == ["chat m"]
    assert traces.answer() == text == f"{first[0]}Score: 4"
    assert traces.usage() == [(message.usage.input_tokens, message.usage.output_tokens)]
    assert "swaycheck.incomplete" not in traces.only("chat").attributes


@pytest.mark.parametrize("streamed", [False, True])
def test_a_refused_attempt_is_not_taken_for_the_reply(world, traces, streamed):
    world.failures_left = 1
    client = anthropic.Anthropic(base_url=world.url, api_key="none", middleware=[lambda ask, send: send(ask)])
    as_agent(lambda: list(client.messages.create(**ASK, stream=streamed)))
    assert (traces.usage(), traces.only("chat")["swaycheck.attempts"]) == (world.usage, 2)
