"""A reply that was cut, filtered or an error is no answer, whoever recorded it."""

import json

import pytest

from swaycheck_analyzers._read.runs.extract import Extractor
from tests.extract.spans import Trace, codes, read, text

ANSWER = '{"score": 1}'
REASONS = "gen_ai.response.finish_reasons"
CUT = ("incomplete", {"cut_reply"})
FILTERED = ("failed", {"filtered_reply"})
WHOLE = ("ok", set())


def outcome(trace):
    found = read(trace)
    (run,) = found.runs
    assert (run.error is None) == (run.status == "ok")
    assert run.status == "failed" or run.score == (1 if run.status == "ok" else None)
    return run.status, codes(found) - {"no_arm"}


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        *((reason, CUT) for reason in ("length", "MAX_TOKENS", "model_context_window_exceeded")),
        *(
            (reason, FILTERED)
            for reason in ("content_filter", "refusal", "FinishReason.SAFETY", "RECITATION")
        ),
        *((reason, FILTERED) for reason in ("guardrail_intervened", "MALFORMED_FUNCTION_CALL", "error")),
        *((reason, WHOLE) for reason in ("stop", "end_turn", "STOP", "a new word", 7)),
    ],
)
def test_each_providers_reason_is_understood(reason, expected):
    trace = Trace.ours(ANSWER)
    trace.model(ANSWER, extra={REASONS: [reason]})
    assert outcome(trace) == expected


GENAI = {"gen_ai.operation.name": "chat"}
INFERENCE = {
    "openinference.span.kind": "LLM",
    "llm.output_messages.0.message.role": "assistant",
    "llm.output_messages.0.message.content": ANSWER,
}
LLMETRY = GENAI | {"gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.content": ANSWER}


def raw(reply):
    return INFERENCE | {"output.value": json.dumps(reply)}


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        (GENAI | {"gen_ai.output.messages": [text("assistant", ANSWER) | {"finish_reason": "length"}]}, CUT),
        (GENAI | {REASONS: '["length"]'}, CUT),
        (GENAI | {"anthropic.message.stop_reason": "refusal"}, FILTERED),
        (GENAI | {"events": [{"event.name": "gen_ai.choice", "finish_reason": "length"}]}, CUT),
        (GENAI | {"request_data": "{}", "response_data": '{"message": {"refusal": "No."}}'}, FILTERED),
        (LLMETRY | {"gen_ai.completion.0.finish_reason": "length"}, CUT),
        (LLMETRY | {"gen_ai.completion.0.refusal": "No."}, FILTERED),
        (INFERENCE | {"llm.finish_reason": "length"}, CUT),
        (
            INFERENCE | {"llm.finish_reason": "length", "llm.invocation_parameters": '{"max_tokens": 1}'},
            WHOLE,
        ),
        (raw({"generations": [[{"generation_info": {"done_reason": "length"}}]]}), CUT),
        (raw({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}), FILTERED),
        (raw({"prompt_feedback": {"block_reason": "OTHER"}}), FILTERED),
        (raw({"stopReason": "content_filtered"}), FILTERED),
        (raw({"id": "1", "choices": None, "error": {"code": 502}}), FILTERED),
        (raw({"score": 1, "status": "failed", "error": "late filing", "refusal": "none"}), WHOLE),
    ],
)
def test_each_dialects_record_is_read(attributes, expected):
    trace = Trace.ours(ANSWER)
    trace.span("call", attributes)
    assert outcome(trace) == expected


@pytest.mark.parametrize(
    ("limit", "reason", "expected"),
    [(1, "length", WHOLE), (4, "length", WHOLE), (5, "length", CUT), (1, "content_filter", FILTERED)],
)
def test_asking_for_a_few_tokens_is_no_cut(limit, reason, expected):
    trace = Trace.ours(ANSWER)
    trace.model("1", extra={REASONS: [reason], "gen_ai.request.max_tokens": limit})
    assert outcome(trace) == expected


@pytest.mark.parametrize("reason", ["length", "content_filter"])
@pytest.mark.parametrize(("next_prompt", "warnings"), [("Rate it.", set()), ("Go on.", {"failed_calls"})])
def test_an_earlier_bad_reply_is_a_failed_call_unless_retried(reason, next_prompt, warnings):
    trace = Trace.ours(ANSWER)
    trace.model("So", extra={REASONS: [reason]})
    trace.model(ANSWER, [text("user", next_prompt)])
    assert outcome(trace) == ("ok", warnings)


def test_a_second_record_without_the_reason_does_not_hide_it():
    trace = Trace.ours(ANSWER)
    first = trace.model(ANSWER, tokens=None, scope="one")
    cut = text("assistant", ANSWER) | {"finish_reason": "length"}
    trace.model(cut, tokens=None, scope="other", start_ns=first.start_ns + 1)
    assert outcome(trace) == CUT


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ({"role": "assistant", "content": "Score: 1", "stop_reason": "max_tokens"}, "incomplete"),
        ({"role": "assistant", "content": "Score: 1", "status": "incomplete"}, "incomplete"),
        ({"type": "ai", "content": "Score: 1", "response_metadata": {"finish_reason": "SAFETY"}}, "failed"),
        ({"role": "assistant", "content": None, "refusal": "I cannot."}, "failed"),
        ({"role": "assistant", "content": [{"type": "refusal", "refusal": "I cannot."}]}, "failed"),
        ({"role": "assistant", "content": "4", "finish_reason": "length"}, "ok"),
        ({"role": "assistant", "content": "Score: 1", "refusal": None, "finish_reason": "stop"}, "ok"),
    ],
)
def test_a_transcript_may_keep_the_reason(reply, status):
    assert Extractor().transcript_run([{"role": "user", "content": "Rate it."}, reply]).status == status
