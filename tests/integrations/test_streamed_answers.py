"""An agent that hands on its model's stream still has an answer."""

import pytest

import swaycheck
from swaycheck._model_apis.anthropic_messages import _with_compaction
from swaycheck._record.model_steps import start_model
from swaycheck_analyzers._read.runs.load import load_runs


class Stream:
    def __init__(self):
        self.headers = {"server": "plumbing"}

    def __iter__(self):
        return self

    def __next__(self):
        raise StopIteration


def ask():
    step = start_model("openai", "m")
    step.set_response([{"role": "assistant", "parts": [{"type": "text", "content": "Rating: Sell"}]}])
    step.end()


def returns_the_stream():
    ask()
    return Stream()


def yields_events():
    ask()
    yield from ({"token": "Rating: "}, {"token": "Sell"}, {"type": "done"})


def yields_server_sent_events():
    ask()
    yield from ('data: "Rat"\n\n', 'data: "ing: Sell"\n\n')


@pytest.mark.parametrize("agent", [returns_the_stream, yields_events, yields_server_sent_events])
def test_the_answer_is_then_the_models_last_reply(agent, tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path / "runs"))
    list(swaycheck.agent(agent)())
    assert [run.recommendation for run in load_runs(tmp_path / "runs").runs] == ["sell"]


def test_anthropics_compaction_is_billed_too():
    spent = [{"type": kind, "input_tokens": 90, "output_tokens": 7} for kind in ("compaction", "message")]
    usage = _with_compaction({"input_tokens": 10, "output_tokens": 3, "iterations": spent})
    assert (usage["input_tokens"], usage["output_tokens"]) == (100, 10)
