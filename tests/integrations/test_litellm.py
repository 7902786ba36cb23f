from types import ModuleType

import pytest

from swaycheck._integrations.litellm import install
from swaycheck._record import guard as _guard
from swaycheck._record import unpatched
from tests.integrations.hooks import Block, Reword, as_agent, was_reworded_once

MESSAGES = [{"role": "user", "content": "77% kept"}]
ANSWER = "Retention is strong. Score: 4/5"

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*ReadOnly")]


@pytest.fixture
def litellm():
    """It takes seconds to import, which collecting the other tests should not cost."""
    import litellm

    return litellm


def text_of(chunks):
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)


def ask(litellm, model, *, is_async, stream, **options):
    def call():
        reply = litellm.completion(model, MESSAGES, stream=stream, **options)
        return text_of(reply) if stream else reply.choices[0].message.content

    async def call_async():
        reply = await litellm.acompletion(model=model, messages=MESSAGES, stream=stream, **options)
        return text_of([chunk async for chunk in reply]) if stream else reply.choices[0].message.content

    return call_async if is_async else call


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(("provider", "path"), [("openai", "/v1"), ("anthropic", ""), ("hosted_vllm", "/v1")])
def test_a_call_counts_once_whatever_carries_it(litellm, world, traces, provider, path, is_async, stream):
    agent = ask(
        litellm, f"{provider}/m", is_async=is_async, stream=stream, api_base=world.url + path, api_key="FAKE"
    )
    assert as_agent(agent, Reword(), Block()) == ANSWER
    assert traces.names() == ["chat m"]
    assert (traces.usage(), traces.answer()) == (world.usage, ANSWER)
    assert "swaycheck.incomplete" not in traces.only("chat").attributes
    assert was_reworded_once(world.model_requests)
    assert MESSAGES[0]["content"] == "77% kept"
    assert "FAKE" not in traces.text()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_call_that_no_inner_layer_sees_is_recorded_from_litellms_reply(litellm, traces, is_async, stream):
    assert (
        as_agent(ask(litellm, "openai/m", is_async=is_async, stream=stream, mock_response=ANSWER), Reword())
        == ANSWER
    )
    assert traces.names() == ["chat m"]
    assert traces.answer() == ANSWER
    assert was_reworded_once(traces.only("chat")["gen_ai.input.messages"])


def test_the_responses_api_and_the_router_count_once_each(litellm, world, traces):
    served = {"model": "openai/m", "api_base": f"{world.url}/v1", "api_key": "none"}
    router = litellm.Router([{"model_name": "best", "litellm_params": served}])
    as_agent(lambda: [litellm.responses("Hello", **served), router.completion("best", MESSAGES)])
    assert traces.names() == ["chat m"] * 2
    assert traces.usage() == world.usage


def test_an_error_passes_through_and_is_one_failed_span(litellm, world, traces):
    world.failures_left = 1
    agent = ask(
        litellm, "openai/m", is_async=False, stream=False, api_base=world.url, api_key="none", max_retries=0
    )
    with pytest.raises(litellm.RateLimitError):
        as_agent(agent)
    assert traces.only("chat").failed


def test_a_release_that_cannot_be_patched_is_warned_of(caplog, monkeypatch):
    monkeypatch.setattr(_guard, "_warned", set())
    monkeypatch.setattr(unpatched, "libraries", set())
    install(ModuleType("older_litellm"))
    assert "older_litellm cannot be traced whole" in caplog.text
    assert unpatched.libraries == {"older_litellm"}
