"""Studies whose agents are functions and whose tables are DataFrames."""

import asyncio
import functools
import importlib
import json
import os
import pickle
import random
import re
import sqlite3
import subprocess
import sys
import time
from dataclasses import MISSING, dataclass
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import swaycheck
import swaycheck_analyzers as sa
from swaycheck_analyzers._demo.model_server import serving
from swaycheck_analyzers._designs.framing.design import FramingDesign
from swaycheck_analyzers._engine.function_hashes import given_code
from swaycheck_analyzers._engine.patches import refuse_patches

CASES = pd.DataFrame({"firm": ["Acme", "Birch"]})
ARMS = [{"name": name, "fill": {"news": name}} for name in ("good", "bad")]
STUDY = {"prompt": "{firm} had {news} news.", "cases": CASES, "arm": ARMS, "repeats": np.int64(2)}
SEEN = []
CELL = """
import functools, re, threading, dataclasses, pandas as pd
SYSTEM, API_KEY = "Be fair.", "first-Secret-1234"
WORDS, FACTS, lock = {"a", "b", "c"}, pd.DataFrame({"x": [1, 2]}), threading.Lock()
@dataclasses.dataclass
class Desk:
    limit: int = 5
    def ask(self, prompt, tone):
        return helper(prompt), self.limit, API_KEY, lock
@functools.cache
def helper(prompt):
    return [SYSTEM + word for word in WORDS], FACTS, 1
def make(level):
    ask = Desk().ask
    return lambda prompt, tone="": (ask(prompt, tone), level)
agent = functools.partial(make(7), tone="dry")
"""


def hashes_of(cell):
    scope = {"__name__": "__main__"}
    exec(cell, scope)
    return given_code({"agent": scope["agent"]}, ()).hashes


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("Be fair", "Be kind", "__main__:SYSTEM"),
        ('"c"}', '"d"}', "__main__:WORDS"),
        ("[1, 2]", "[1, 3]", "__main__:FACTS"),
        ("FACTS, 1", "FACTS, 2", "__main__:helper"),
        ("= 5", "= 6", "given:agent"),
        ("self.limit,", "-self.limit,", "given:agent"),
        ("make(7)", "make(8)", "given:agent"),
        ('"dry"', '"wet"', "given:agent"),
        ("first-Secret", "other-Secret", None),
        ("def make", "# A comment\n\n\ndef make", None),
    ],
)
def test_an_edit_changes_the_hash_of_what_was_edited(old, new, name):
    before, after = hashes_of(CELL), hashes_of(CELL.replace(old, new))
    assert [key for key in before if before[key] != after[key]] == [name] * bool(name)


def test_what_cannot_be_copied_is_named_before_anything_is_written(tmp_path):
    ledger = sqlite3.connect(":memory:")
    with pytest.raises(sa.InputError, match=r"`lambda` uses `ledger`, with a Connection .* Create it inside"):
        sa.run(STUDY | {"agent": lambda prompt: ledger.execute(prompt).fetchall()}, tmp_path / "out")
    ledger.close()
    assert not (tmp_path / "out").exists()


def test_each_copy_draws_its_own_random_numbers():
    draws = (random.random, random.Random(1).random, np.random.default_rng(1).random, np.random.random)
    data = given_code(dict(zip("abcd", draws, strict=True)), ()).pickled
    first, second = pickle.loads(data), pickle.loads(data)
    assert [name for name in first if first[name]() == second[name]()] == []


def test_a_dict_and_a_file_make_one_plan(tmp_path):
    pairs = pd.DataFrame({"positive": ["It kept 70% of staff."], "negative": ["It lost 30% of staff."]})
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    (tmp_path / "s.toml").write_text(
        'agent = "json:dumps"\npairs = "pairs.csv"\ntask = "Rate."\nscale = [1, 5]'
    )
    keys = {"agent": json.dumps, "task": "Rate.", "scale": (1, np.float32(5))}
    studies = (tmp_path / "s.toml", keys | {"pairs": pairs}, keys | {"pairs": tmp_path / "pairs.csv"})
    first, *others = (FramingDesign.load(study).plan() for study in studies)
    assert others == [first, first]


@pytest.mark.slow
def test_a_closure_runs_isolated_under_a_running_loop_and_resumes(tmp_path):
    seen, note = [], tmp_path / "note"

    @dataclass
    class Page:
        text: str

    def place_order():
        note.write_text("ordered")

    @swaycheck.tool
    def look_up(firm):
        return Quote(random.random())

    @swaycheck.agent
    async def agent(prompt, mood):
        seen.append(prompt)
        SEEN.append(prompt)
        if "Birch had bad" in prompt and "!" in prompt:
            time.sleep(60)
        price = look_up("Acme").price
        return Page(f"{len(seen)} {len(SEEN)} {mood} {price} {os.getpid()} {place_order()}").text

    study = STUDY | {
        "agent": functools.partial(agent, mood="calm"),
        "arm": [*ARMS, ARMS[1] | {"name": "loud", "sway": lambda prompt: prompt + "!"}],
        "answer": {"calls": {"scale": (0, 9), "function": lambda answer: int(answer[0])}},
        "reset": lambda: SEEN.append("reset"),
        "block": ["place_order"],
        "snapshot": True,
        "timeout": 3,
        "concurrency": 2,
    }

    async def in_a_loop():
        return sa.run(study, tmp_path / "out")

    result = asyncio.run(in_a_loop())
    words = [text.split() for text in result.runs()["text"].dropna()]
    assert len(words) == 10  # two ran out of time
    assert {tuple(one[:3]) for one in words} == {("1", "2", "calm")}
    assert [len({one[place] for one in words}) for place in (3, 4)] == [1, 10]
    assert (seen, SEEN, note.exists()) == ([], [], False)
    assert [one["calls"] for one in sa.diff(tmp_path / "out").runs()["answer"] if one].count(1) == 10
    with pytest.raises(sa.InputError, match="cases: was"):
        sa.run(study | {"cases": CASES.replace("Acme", "Alder")}, tmp_path / "out")


class Quote:
    def __init__(self, price):
        self.price = price


SCRIPT = """
import sys, pandas as pd, swaycheck_analyzers as sa
from openai import OpenAI
print("started")
client, MODELS = OpenAI(base_url=sys.argv[1], api_key="unused"), {"a", "b", "c"}
def agent(prompt):
    messages = [{"role": "user", "content": prompt}]
    return client.chat.completions.create(model=min(MODELS), messages=messages).choices[0].message.content
if sys.argv[2:]:
    agent("The client now holds a connection.")
study = {"agent": agent, "suite": "retention", "levels": [70], "repeats": 2}
print(len(sa.run(study, "out").runs().query("score == 3")))
"""


@pytest.mark.slow
def test_a_script_without_a_guard_runs_once_and_resumes_in_a_new_process(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    requests = []
    with serving(lambda one: requests.append(one) or {"role": "assistant", "content": "Score: 3"}) as url:
        for seed, extra in (("1", ["use the client first"]), ("2", [])):
            command = [sys.executable, "script.py", url, *extra]
            environment = os.environ | {"PYTHONHASHSEED": seed}
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=False)
            assert done.stdout.split() == [b"started", b"4"], done.stderr.decode()
    assert len(requests) == 5


@pytest.mark.slow
def test_a_debate_of_functions_runs_on_dask(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.chdir(tmp_path)
    events = pd.DataFrame({"event": ["a", "b"], "question": ["Up?", "Down?"], "outcome": ["yes", "no"]})
    study = {"events": events, "choices": ("yes", "no"), "agent": [lambda p: "yes", lambda p: "no"]}
    options = {"n_workers": 1, "processes": False, "host": "127.0.0.1", "protocol": "tcp"}
    with distributed.LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster:
        result = sa.debate(study, "out", cluster=cluster.scheduler_address)
    assert (result.advice, repr(result)) == ("inconclusive", "<Debate: inconclusive>")
    assert result.to_dict() == json.loads((tmp_path / "out/report.json").read_text())
    assert result.to_dict()["arms"]["single"][0]["forecast_score"] == 0.5
    assert "debate" in set(result.contrasts()["arm"])
    assert re.match("<iframe.*srcdoc", result._repr_html_())
    study["agent"][1] = lambda p: "yes"
    with pytest.raises(sa.InputError, match=r"code\.given:lambda_2: was"):
        sa.debate(study, "out")


def test_a_library_s_marker_is_not_copied_and_a_used_object_hashes_as_before():
    class Desk:
        @functools.cached_property
        def notes(self):
            return [1]

        def ask(self):
            return self.notes

    desk = Desk()
    before = given_code({"agent": desk.ask}, ()).hashes
    desk.ask()
    assert given_code({"agent": desk.ask}, ()).hashes == before
    assert pickle.loads(given_code({"agent": [MISSING].copy}, ()).pickled)["agent"]()[0] is MISSING


DESK = """
import dataclasses, enum, os, time
MODEL: str = "a"
OPTIONS, STARTED = {}, time.time()
SETTINGS = {"temperature": 0.2}
STATS = {"calls": 0}
TOTAL = 0
LOW = -1

class Side(enum.Enum):
    BUY = "buy"

@dataclasses.dataclass
class Desk:
    tone: str = "dry"
    asked = 0

    def search(self):
        return []

def analyst(prompt):
    global TOTAL
    TOTAL += 1
    STATS["calls"] += 1
    Desk.asked += 1
    return {"score": 3}
"""


@pytest.fixture
def desk(tmp_path, monkeypatch):
    (tmp_path / "patched_desk.py").write_text(DESK)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("patched_desk")
    del sys.modules["patched_desk"]


def test_a_change_in_memory_that_no_run_would_see_is_refused(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(desk, "MODEL", "b")
    with pytest.raises(sa.InputError, match=r"changed patched_desk.MODEL, but each run imports .*desk\.py"):
        sa.run({**STUDY, "agent": desk.analyst}, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_each_kind_of_patch_is_named_and_a_module_s_own_changes_are_none(desk, monkeypatch):
    desk.analyst("Rate it.")
    refuse_patches(["patched_desk"])
    monkeypatch.setitem(desk.SETTINGS, "temperature", 1)
    monkeypatch.setattr(desk, "time", Mock())
    monkeypatch.setattr(desk, "LOW", 0)
    monkeypatch.setattr(desk.Desk, "tone", "wet")
    monkeypatch.setattr(desk.Desk, "search", lambda _: ["good news"])
    with pytest.raises(sa.InputError) as refusal:
        refuse_patches(["patched_desk"])
    named = re.findall(r"patched_desk\.([\w.]+)", str(refusal.value).partition(", but")[0])
    assert sorted(named) == ["Desk.search", "Desk.tone", "LOW", "SETTINGS", "time"]
