"""The record of what each model call was given, and runs that are read in parts."""

import copy
import json
import tarfile
from pathlib import Path

import pytest

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.runs.bill import Spend, spend_of
from swaycheck_analyzers._read.runs.extract import Extractor
from swaycheck_analyzers._read.runs.load import join_parts, load_runs, read_part
from swaycheck_analyzers._read.runs.pricing import Price
from swaycheck_analyzers._read.steps import Usage
from tests.extract.spans import Trace, asks, gives, text

STORED = Path(__file__).parents[1] / "stored" / "0.1.0"


def calls_in(trace):
    (run,) = Extractor(with_calls=True).runs(trace.spans)
    return run.calls


def searching():
    trace = Trace()
    history = [text("system", "Be brief."), text("user", "Rate it.")]
    request = asks(("c1", "search", {"query": "churn"}))
    trace.model(request, history)
    trace.tool("search", {"query": "churn"}, [{"id": "d1", "text": "Churn rose."}], call_id="c1")
    history = [*history, request, gives("c1", "1. Churn rose.")]
    trace.model("A draft.", history)
    trace.model("Score: 2", [*history, text("user", "A draft."), text("user", "A note from memory.")])
    return trace


def test_each_message_is_put_down_to_its_origin_whatever_its_role():
    last = calls_in(searching()).models[-1]
    origins = [passage.origin for passage in last.passages]
    assert origins == ["system", "prompt", "model", "tool", "model", "unexplained"]
    assert (last.system_prompt, last.reply) == ("Be brief.", "Score: 2")


def test_turns_from_before_the_run_are_unexplained():
    trace = Trace()
    earlier = [
        text("user", "Hello."),
        asks(("c0", "search", {})),
        gives("c0", "Old."),
        text("assistant", "Hi."),
    ]
    trace.model("Hi.", [*earlier, text("user", "Rate it.")])
    (call,) = calls_in(trace).models
    assert [passage.origin for passage in call.passages] == ["unexplained"] * 4 + ["prompt"]


def test_repeated_history_is_held_once():
    first, _, last = calls_in(searching()).models
    assert first.passages[1] is last.passages[1]


def test_only_tools_that_ran_are_listed_with_their_documents():
    trace = searching()
    trace.model(asks(("c2", "open_page", {"id": "d1"})))
    (tool,) = calls_in(trace).tools
    assert (tool.name, [one.text for one in tool.documents]) == ("search", ["Churn rose."])


def test_calls_are_kept_only_when_asked_for(tmp_path):
    chat = [{"role": "user", "content": "Rate it."}, {"role": "assistant", "content": "Score: 4"}]
    path = tmp_path / "runs.jsonl"
    path.write_text(json.dumps({"arm": "a", "messages": chat}))
    assert load_runs(path).runs[0].calls is None
    assert load_runs(path, with_calls=True).runs[0].calls.models[0].reply == "Score: 4"


@pytest.mark.parametrize("name", ["study", "experiment"])
def test_parts_join_into_what_one_read_gives_and_stay_unchanged(name, tmp_path):
    with tarfile.open(STORED / f"{name}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / name / "finished" / "traces"
    parts = [read_part([file]) for file in sorted(folder.iterdir(), reverse=True)]
    before = copy.deepcopy(parts)
    whole = load_runs(folder, with_calls=True)
    assert join_parts(parts) == join_parts(parts) == whole
    assert parts == before
    assert spend_of(one for part in parts for one in part.usage) == spend_of(
        one for run in whole.runs for one in run.usage
    )


def test_an_attempt_without_a_span_is_an_empty_part(tmp_path):
    (tmp_path / "empty.jsonl").touch()
    parts = [read_part([]), read_part([tmp_path / "empty.jsonl"])]
    assert [(part.runs, part.usage) for part in parts] == [([], ())] * 2
    with pytest.raises(InputError, match="no runs were found"):
        join_parts(parts)


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ([], Spend()),
        ([Usage("m", None, 10, 2), Usage("m", None, 30, 3)], Spend(40, 5, 0.05)),
        ([Usage("m", None, 10, 2), Usage("m")], Spend()),
        ([Usage("m", None, 10, 2), Usage("m", None, 30)], Spend(40)),
        ([Usage("m", None, 10, 2), Usage("other", None, 30, 3)], Spend(40, 5)),
    ],
)
def test_an_unknown_count_or_price_makes_its_total_unknown(usage, expected):
    assert spend_of(usage, {"m": Price(1000, 2000)}, listed=False) == expected
