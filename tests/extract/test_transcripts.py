import json

import pandas as pd
import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._read.runs.extract import Extractor
from swaycheck_analyzers._read.transcripts import is_transcript
from tests.extract.spans import shape

QUERY = {"query": "churn"}
HITS = [{"url": "https://a.test/1", "title": "Churn"}]
ANSWER = "Score: 2, see https://a.test/1"
USER = {"role": "user", "content": "Rate it."}
CALL = {"name": "web_search", "arguments": json.dumps(QUERY)}
TRANSCRIPTS = {
    "openai chat": [
        USER,
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "1", "type": "function", "function": CALL}],
        },
        {"role": "tool", "tool_call_id": "1", "content": json.dumps(HITS)},
        {"role": "assistant", "content": ANSWER},
    ],
    "openai functions": [
        USER,
        {"role": "assistant", "content": None, "function_call": CALL},
        {"role": "function", "name": "web_search", "content": json.dumps(HITS)},
        {"role": "assistant", "content": ANSWER},
    ],
    "openai responses": [
        {"role": "user", "content": [{"type": "input_text", "text": "Rate it."}]},
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "id": "fc_1", "call_id": "1", **CALL},
        {"type": "function_call_output", "call_id": "1", "output": json.dumps(HITS)},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]},
    ],
    "anthropic": [
        USER,
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Score: 5"},
                {"type": "tool_use", "id": "1", "name": "web_search", "input": QUERY},
            ],
        },
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "1",
                    "content": [{"type": "text", "text": json.dumps(HITS)}],
                }
            ],
        },
        {"role": "assistant", "content": [{"type": "text", "text": ANSWER}]},
    ],
    "langchain": [
        {"type": "human", "data": {"type": "human", "content": "Rate it."}},
        {
            "type": "ai",
            "data": {
                "type": "ai",
                "content": "",
                "tool_calls": [{"id": "1", "name": "web_search", "args": QUERY}],
            },
        },
        {"type": "tool", "data": {"type": "tool", "tool_call_id": "1", "content": json.dumps(HITS)}},
        {"type": "ai", "data": {"content": ANSWER}},
    ],
}
HOSTED = {
    "openai": [
        USER,
        {
            "type": "web_search_call",
            "id": "1",
            "action": {"type": "search", "query": "churn", "sources": HITS},
        },
        {"role": "assistant", "content": [{"type": "output_text", "text": "Score: 2", "annotations": HITS}]},
    ],
    "anthropic": [
        USER,
        {
            "role": "assistant",
            "content": [
                {"type": "server_tool_use", "id": "1", "name": "web_search", "input": QUERY},
                {"type": "web_search_tool_result", "tool_use_id": "1", "content": HITS},
                {"type": "text", "text": "Score: 2", "citations": HITS},
            ],
        },
    ],
}


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_every_providers_transcript_gives_the_same_run(name):
    assert is_transcript(TRANSCRIPTS[name])
    run = Extractor().transcript_run(TRANSCRIPTS[name], system="Be brief.")
    assert (run.prompt, run.tools, run.queries, run.score) == ("Rate it.", ("web_search",), ("churn",), 2)
    assert run.retrieved == run.cited == ("https://a.test/1",)
    assert shape(run) == [("agent", -1), ("model", 0), ("web_search", 1), ("model", 0)]
    assert (run.model_calls, run.input_tokens, len(run.environment.system_prompts)) == (2, None, 1)


@pytest.mark.parametrize("name", HOSTED)
def test_a_hosted_search_is_part_of_one_model_call(name):
    run = Extractor().transcript_run(HOSTED[name])
    assert (run.tools, run.queries, run.model_calls, run.score) == (("web_search",), ("churn",), 1, 2)
    assert run.retrieved == run.cited == ("https://a.test/1",)


def test_a_transcript_shows_unsupported_citations_too():
    messages = [*TRANSCRIPTS["openai chat"][:-1], {"role": "assistant", "content": "See https://made.up/x"}]
    assert Extractor().transcript_run(messages).unsupported == ("https://made.up/x",)


@pytest.mark.parametrize("role", [" assistant ", "Assistant.", "ａｓｓｉｓｔａｎｔ", "AI"])
def test_a_role_may_be_typed_loosely(role):
    assert Extractor().transcript_run([USER, {"role": role, "content": "Score: 2"}]).score == 2


def test_a_transcript_without_a_reply_is_incomplete():
    assert Extractor().transcript_run([USER]).status == "incomplete"


@pytest.mark.parametrize("value", [[], "text", [1], [{"role": "chair", "name": "Ann"}], [{"score": 1}]])
def test_other_lists_are_no_transcript(value):
    assert not is_transcript(value)


@pytest.mark.parametrize("after", [0, 9_000])
def test_long_prompts_that_differ_anywhere_stay_apart(after):
    rows = [
        {
            "arm": fact,
            "messages": [
                {"role": "user", "content": f"{'Go on. ' * 5_000}It {fact}.{' Go on.' * after}"},
                {"role": "assistant", "content": "Score: 3"},
            ],
        }
        for fact in ("won", "lost") * 2
    ]
    report = sa.diff(pd.DataFrame(rows))
    prompts = set(report.runs()["prompt"])
    assert [len(prompt) for prompt in prompts] == [30_000, 30_000]
    assert after or {prompt.split()[-1] for prompt in prompts} == {"won.", "lost."}
    assert "same_prompt" not in [warning["code"] for warning in report.to_dict()["warnings"]]
