"""What our own tracer writes, read back."""

import os
import subprocess
import sys

import pytest

from swaycheck_analyzers._read.runs.load import load_runs
from tests.extract.recordings import scripted
from tests.extract.spans import shape
from tests.extract.test_stacks import SHAPE

AGENTS = """
import dataclasses, json, os
import openai, swaycheck
from tests.extract.recordings.scripted import ARMS, Model, find_notes, open_note

model = Model()

def loop(prompt, tools):
    client = openai.OpenAI(base_url=model.url, api_key="unused")
    messages = [{"role": "user", "content": prompt}]
    while True:
        reply = client.chat.completions.create(model="scripted", messages=messages).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply)
        for call in reply.tool_calls:
            result = tools[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

@swaycheck.agent
def plain(prompt):
    return loop(prompt, {"find_notes": find_notes, "open_note": open_note})

@swaycheck.agent
def marked(prompt):
    tools = {"find_notes": swaycheck.retriever(find_notes), "open_note": swaycheck.reader(open_note)}
    return loop(prompt, tools)

@swaycheck.retriever
def look(words, limit=3):
    return find_notes(words)

@swaycheck.reader
def get(key):
    return json.loads(open_note(key))["text"]

@swaycheck.agent
def renamed(prompt):
    return loop(prompt, {"find_notes": lambda query: look(query), "open_note": lambda note_id: get(note_id)})

@dataclasses.dataclass
class View:
    score: int
    recommendation: str

@swaycheck.model
def think(prompt):
    return "Looks bad."

@swaycheck.agent
def coded(prompt):
    look("churn")
    think(get("note-3"))
    swaycheck.cite("note-3")
    return View(2, "Sell")

@swaycheck.agent
def raising(prompt):
    raise ValueError("no data")

for agent in (plain, marked, renamed, coded, raising):
    model.play("negative")
    with swaycheck.labels(arm="negative", pair=agent.__name__, level=77):
        try:
            agent(ARMS["negative"]["prompt"])
        except ValueError:
            pass
"""


def traced(folder, root, **variables):
    environment = os.environ | {"SWAYCHECK_DIR": str(folder), **variables}
    subprocess.run([sys.executable, "-c", AGENTS], cwd=root, env=environment, check=True)
    return {run.pair: run for run in load_runs(folder).runs}


@pytest.fixture(scope="module")
def runs(tmp_path_factory, pytestconfig):
    return traced(tmp_path_factory.mktemp("traces"), pytestconfig.rootpath)


@pytest.mark.parametrize("agent", ["plain", "marked", "renamed"])
def test_a_tool_loop_reads_alike_however_its_tools_are_marked(runs, agent):
    run, plan = runs[agent], scripted.ARMS["negative"]
    assert (run.status, run.arm, run.labels, run.prompt) == (
        "ok",
        "negative",
        {"level": "77"},
        plan["prompt"],
    )
    assert (list(run.queries), list(run.retrieved)) == (plan["queries"], plan["retrieved"])
    assert (run.read, run.cited, run.score, run.input_tokens) == (("note-3",), ("note-3",), 2, 300)
    assert shape(run) == SHAPE


def test_an_agent_that_calls_its_tools_from_code(runs):
    run = runs["coded"]
    assert (run.tools, run.queries, run.retrieved) == (("look", "get"), ("churn",), ("note-3",))
    assert (run.read, run.cited, run.score, run.recommendation) == (("note-3",), ("note-3",), 2, "sell")
    assert (run.model_calls, run.input_tokens) == (1, None)


def test_an_agent_that_raises_has_failed(runs):
    assert (runs["raising"].status, runs["raising"].score) == ("failed", None)
    assert "no data" in runs["raising"].error


@pytest.mark.slow
def test_with_content_off_nothing_reads_as_empty(tmp_path, pytestconfig):
    silent = traced(
        tmp_path, pytestconfig.rootpath, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="false"
    )
    for agent in ("plain", "marked", "coded"):
        run = silent[agent]
        assert (run.status, run.queries, run.retrieved, run.read, run.score) == ("ok", None, None, None, None)
    assert (silent["plain"].input_tokens, shape(silent["marked"])) == (300, SHAPE)
