"""Snapshots and swap evidence hold no secret and no media, and reading them runs no code."""

import datetime as dt
import enum
import gzip
import json
import pickle
import subprocess
import sys
import tempfile
from base64 import b64decode, b64encode
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import pandas as pd
import pydantic
import pytest

import swaycheck_analyzers as sa
from swaycheck._contract.hooks import Call, HttpReply
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.output import _redacted
from swaycheck_analyzers._engine.snapshot import _key
from swaycheck_analyzers._engine.stored_results import ABSENT, decode_result, encode_result
from tests.study.helpers import Project, warnings_of


class Kind(enum.Enum):
    NEWS = "news"


@dataclass(frozen=True, slots=True)
class Slotted:
    text: object
    password: object = None


class Model(pydantic.BaseModel):
    text: object
    password: object = None


class Row(NamedTuple):
    text: object
    password: object = None


class Struct(msgspec.Struct):
    text: object
    password: object = None


class Plain:
    def __init__(self, text, password=None):
        self.text, self.password = text, password

    def __repr__(self):
        return f"Plain({vars(self)})"


RECORDS = [Slotted, Model, Row, Struct, Plain, dict]
PICTURE = b"\x89PNG\r\n\x1a\n\x00\x00 a picture of a cat"


def as_0_1_0_stored(result):
    return json.dumps({"pickle": b64encode(pickle.dumps(result, protocol=5)).decode()})


def content_of(stored):
    entry = json.loads(stored)
    return stored.encode() + b64decode(entry.get("pickle") or entry.get("http", {}).get("body", ""))


@pytest.mark.parametrize("store", [encode_result, as_0_1_0_stored])
@pytest.mark.parametrize(
    "result",
    [
        *(record(text=[Kind.NEWS, "Sales were flat."]) for record in RECORDS),
        (dt.datetime(2025, 1, 6, tzinfo=ZoneInfo("UTC")), Decimal("1.5"), {1}, defaultdict(list, a=[b"\0"])),
        {"token": "ETH", "max_token": 4096},
        pd.DataFrame(
            {"close": [1.5, 2, 3], "name": list("abc"), "kind": pd.Categorical(list("xyx"))},
            index=pd.date_range("2025", periods=3, tz="America/New_York"),
        ),
        np.eye(4)[::2, ::2],
    ],
    ids=lambda result: type(result).__name__,
)
def test_data_comes_back_as_it_was(store, result):
    assert repr(decode_result(store(result))) == repr(result)


@pytest.mark.parametrize(
    "shape",
    [
        *(lambda text, key, record=record: [record(text=text, password=key)] for record in RECORDS),
        lambda text, key: {"text": text, "cookies": {"sid": key}},
        lambda text, key: {"text": text, "headers": [("X-Api-Key", key)]},
        lambda text, key: f"{text} [1] See https://a.example/report?token={key} or send Bearer {key}.",
        lambda text, key: {f"https://a.example/?sig={key}": text},
        lambda text, key: HttpReply(200, {"x-auth-token": key}, text.encode()),
        lambda text, key: HttpReply(200, {}, json.dumps({"é": text, "access_token": key}).encode()),
    ],
)
def test_a_run_gets_the_recorded_result_with_the_secret_of_its_own_call(shape):
    stored = encode_result(shape("Sales rose.", "first4Secret9value"))
    assert b"4Secret9" not in content_of(stored)
    filled = decode_result(stored, shape("Sales fell by half.", "second4Secret9value"))
    assert repr(filled) == repr(shape("Sales rose.", "second4Secret9value"))
    assert decode_result(stored, "Not found") is ABSENT
    assert "[REDACTED]" in repr(decode_result(stored))


@pytest.mark.parametrize(
    "media", [PICTURE, gzip.compress(b"password=hunter22", mtime=0), b"%PDF-1.4 and so on, in text"]
)
@pytest.mark.parametrize("shape", [Slotted, lambda media: HttpReply(200, {}, media)])
def test_only_the_same_media_fills_a_gap(shape, media):
    stored = encode_result(shape(media))
    assert media not in content_of(stored)
    assert decode_result(stored, shape(media)) == shape(media)
    assert decode_result(stored, shape(media + b"!")) is ABSENT


@pytest.mark.parametrize(
    "result",
    [
        pd.DataFrame({"password": ["plain words"]}),
        pd.Series(["https://a.example/?token=some4Secret9value"]),
        np.zeros((8, 8, 3), "uint8"),
        {"kind": Slotted},
    ],
)
def test_what_has_no_safe_form_is_not_stored(result):
    assert encode_result(result) is None


def calling(function, *arguments, state=None):
    return type("Call", (), {"__reduce__": lambda _: (function, arguments, state)})()


def test_a_pickle_calls_nothing_and_imports_nothing(tmp_path, monkeypatch):
    made, kept = tmp_path / "made", tmp_path / "kept"
    kept.touch()
    (tmp_path / "sent_module.py").write_text(f"open({str(made)!r}, 'w').close()\nclass Thing: ...")
    monkeypatch.syspath_prepend(tmp_path)
    code = f"open({str(made)!r}, 'w').close()"
    pickles = [
        pickle.dumps(calling(exec, code)),
        pickle.dumps(calling(subprocess.Popen, [sys.executable, "-c", code])),
        pickle.dumps(calling(getattr, calling(type(kept), made), "touch")),
        pickle.dumps(calling(pd.read_pickle, str(kept))),
        pickle.dumps(calling(tempfile._TemporaryFileCloser, None, str(kept))),
        b"csent_module\nThing\n.",
    ]
    for data in pickles:
        assert decode_result(json.dumps({"pickle": b64encode(data).decode()})) is ABSENT
    assert (made.exists(), kept.exists()) == (False, True)
    assert vars(decode_result(as_0_1_0_stored(calling(Plain, "for its __init__")))) == {}


SIGNS_IN = """
@swaycheck.retriever
def search(query):
    return [{"id": "doc-1", "text": f"As of {time.time_ns()}", "api_key": f"key4{os.getpid()}Secret9"}]

def analyst(prompt):
    found = search("sales")[0]
    note("seen", [found["text"], found["api_key"].replace(f"key4{os.getpid()}Secret9", "its own")])
    return ask(prompt)
"""


@pytest.mark.slow
def test_every_run_sees_one_world_with_a_working_key_and_the_folder_is_private(tmp_path):
    project = Project(tmp_path, SIGNS_IN, '[snapshot]\nfolder = "frozen"', repeats=2)
    assert "3 of 4 calls were made again" in warnings_of(project.run())["snapshot"].message
    ((text, key),) = set(map(tuple, project.notes("seen")))
    assert key == "its own"
    (entry,) = (tmp_path / "frozen").glob("?" * 40)
    assert b"Secret9" not in content_of(entry.read_text())
    assert [path.stat().st_mode & 0o077 for path in (entry, entry.parent)] == [0, 0]
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert not subprocess.check_output(["git", "status", "--porcelain", "frozen"], cwd=tmp_path)

    project.edit('"frozen"', '"frozen"\non_miss = "fail"')
    project.out = tmp_path / "offline"
    assert warnings_of(project.run())["snapshot_marked"].against == "controlled"
    assert project.notes("seen")[4:] == [[text, "[REDACTED]"]] * 4


def test_a_folder_of_other_files_is_not_taken_for_a_snapshot(tmp_path):
    with pytest.raises(InputError, match="which is no recorded result"):
        Project(tmp_path, SIGNS_IN, '[snapshot]\nfolder = "."').run()


@pytest.mark.slow
def test_diff_loads_no_model_that_only_the_folder_names(tmp_path):
    project = Project(tmp_path, SIGNS_IN, repeats=2)
    project.run()
    manifest = project.manifest()
    manifest["plan"]["embedding_model"] = "out/model"
    (project.out / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="'out/model', which is loaded only if you name it"):
        sa.diff(project.out)


class Picture:
    def __init__(self, pixels):
        self._pixels = pixels


class BrokerClient(Picture):
    pass


def test_calls_differ_by_what_their_arguments_hold_but_not_by_a_client_or_a_key():
    def key(**arguments):
        return _key("tool", Call("tool", "read", arguments))

    assert key(chart=Picture(b"a")) == key(chart=Picture(b"a")) != key(chart=Picture(b"b"))
    assert key(authorization="merger") != key(authorization="buyback")
    assert key(client=BrokerClient(1), authorization="Bearer a1") == key(
        client=BrokerClient(2), authorization="Bearer b2"
    )


def test_colours_do_not_hide_a_password_from_the_redactor():
    assert _redacted(b"\x1b[36mpassword\x1b[0m=\x1b[35mmadeUp1\x1b[0m") == "password=[REDACTED]"
