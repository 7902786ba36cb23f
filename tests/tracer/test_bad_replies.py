"""Each wire format's way to withhold an answer reaches the run's status."""

import json

import pytest

import swaycheck
from swaycheck._integrations.web.spans import model_reader
from swaycheck._model_apis.known import recognise
from swaycheck._record.model_steps import start_model
from swaycheck_analyzers._read.runs.load import load_runs
from tests.tracer.model_server import ASK, chunk, completion

CHAT, RESPONSES, MESSAGES, OLLAMA = "/chat/completions", "/responses", "/messages", "/api/chat"
GEMINI = "/models/m:generateContent"
ERROR = {"error": {"message": "Overloaded"}}


def run_of(ask, tmp_path):
    @swaycheck.agent
    def analyst():
        ask()
        return {"score": 3}

    analyst()
    (run,) = load_runs(tmp_path / "traces").runs
    return run


def over_http(path, reply, **options):
    body = ({"model": "m", "input": "Rate it."} if path == RESPONSES else ASK | {"contents": []}) | options
    api, _ = recognise(path, body)
    step = start_model(None, "m")
    api.record_request(step, body)
    events = reply if isinstance(reply, list) else None
    sent = "".join(f"data: {json.dumps(event)}\n\n" for event in events) if events else json.dumps(reply)
    model_reader(step, api)(sent.encode(), "")
    step.end()


@pytest.mark.parametrize(
    ("path", "reply", "status"),
    [
        (CHAT, completion(), "ok"),
        (CHAT, completion(finish="length"), "incomplete"),
        (CHAT, [chunk({"content": "Buy"}), chunk({}, "length")], "incomplete"),
        (CHAT, [chunk({"refusal": "No."}), chunk({}, "stop")], "failed"),
        (CHAT, {"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]}, "failed"),
        (CHAT, {"choices": [{"finish_reason": "stop", "native_finish_reason": "MAX_TOKENS"}]}, "incomplete"),
        (CHAT, completion(finish="error"), "failed"),
        (CHAT, {"choices": []}, "failed"),
        (RESPONSES, {"status": "incomplete", "output": []}, "incomplete"),
        (RESPONSES, [{"type": "response.incomplete", "response": {"status": "incomplete"}}], "incomplete"),
        (RESPONSES, {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "failed"),
        (RESPONSES, {"status": "failed"}, "failed"),
        (RESPONSES, {"status": "completed", "output": [{"content": [{"type": "refusal"}]}]}, "failed"),
        (MESSAGES, {"stop_reason": "model_context_window_exceeded"}, "incomplete"),
        (MESSAGES, [{"type": "message_delta", "delta": {"stop_reason": "refusal"}}], "failed"),
        (GEMINI, {"candidates": [{"finishReason": "STOP"}], "promptFeedback": {"safetyRatings": []}}, "ok"),
        (GEMINI, [{"candidates": [{}]}, {"candidates": [{"finishReason": "MAX_TOKENS"}]}], "incomplete"),
        (GEMINI, {"promptFeedback": {"blockReason": "OTHER"}}, "failed"),
        (OLLAMA, {"message": {"content": "Buy"}, "done_reason": "length"}, "incomplete"),
        (OLLAMA, [{"message": {"content": "Buy"}}, {"error": "out of memory"}], "failed"),
        *((path, ERROR, "failed") for path in (CHAT, RESPONSES, MESSAGES, GEMINI, OLLAMA)),
    ],
)
@pytest.mark.parametrize("content", ["true", "false"])
def test_a_reply_that_is_no_answer_spoils_the_run(path, reply, status, content, tmp_path, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", content)
    assert run_of(lambda: over_http(path, reply), tmp_path).status == status


def test_ollamas_limit_of_one_token_is_no_cut(tmp_path):
    reply = {"message": {"content": "3"}, "done_reason": "length"}
    assert run_of(lambda: over_http(OLLAMA, reply, options={"num_predict": 1}), tmp_path).score == 3


def test_the_agent_still_gets_an_error_body_as_the_sdk_gives_it(server, client, tmp_path):
    server.will(ERROR)
    got = []
    run = run_of(lambda: got.append(client.chat.completions.create(**ASK)), tmp_path)
    assert (got[0].error, run.status) == (ERROR["error"], "failed")
    assert "Overloaded" in run.error


def test_a_model_function_may_return_bedrocks_reply(tmp_path):
    converse = swaycheck.model(lambda prompt: {"output": {}, "stopReason": "guardrail_intervened"})
    assert "guardrail_intervened" in run_of(lambda: converse("Rate it."), tmp_path).error


def test_langchain_keeps_each_providers_own_key(tmp_path):
    messages = pytest.importorskip("langchain_core.messages")  # it needs more than our lowest releases
    from swaycheck._integrations.langchain_messages import record_replies

    def ask():
        step = start_model(None, "m")
        record_replies(step, [messages.AIMessage("Score: 1", response_metadata={"stopReason": "max_tokens"})])
        step.end()

    run = run_of(ask, tmp_path)
    assert (run.status, run.score) == ("incomplete", None)
