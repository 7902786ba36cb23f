"""What lets a later release, another Python or another machine open and resume a folder."""

import json
import shutil
from collections import OrderedDict

import pytest

import swaycheck_analyzers as sa
from swaycheck._contract.hooks import Call, HttpReply
from swaycheck_analyzers._designs.framing.config import FramingConfig
from swaycheck_analyzers._engine import snapshot
from swaycheck_analyzers._engine.code_files import CodeFingerprint
from swaycheck_analyzers._engine.jobs import file_stem
from swaycheck_analyzers._engine.plan import plan_hash
from swaycheck_analyzers._engine.stored_results import ABSENT, decode_result, encode_result
from tests.study.helpers import Project, warnings_of

PLAIN = "def analyst(prompt, **options):\n    return ask(prompt)\n"
SEARCHES = """
@swaycheck.retriever
def search(query):
    note("live", query)
    return [{"id": f"doc-{time.time_ns()}", "text": "Sales were flat."}]

def analyst(prompt):
    spent = HERE / "spent"
    if spent.exists() and (HERE / "asked").read_text().count("\\n") >= int(spent.read_text()):
        raise type("AuthenticationError", (Exception,), {})()
    search("kept" in prompt)
    return ask(prompt)
"""
# Python 3.12 changed how each of these is parsed, or written back as source.
SOURCE = """
class Desk:
    async def rate(self, prompt, /, *more, width=0, **options) -> "str":
        for name, value in options.items():
            print(f"{name!r:>{width}} {options['key']}" "tail" f"{value=}", u"é", b"x", 1e3, None, ...)
        return {**options, None: [one async for one in more if not one], "f": f"{width:}"}
"""


def code_hash(folder, source):
    (folder / "desk.py").write_text(source, encoding="utf-8")
    return CodeFingerprint({"desk": str(folder / "desk.py")}).hashes["desk"]


def test_the_formulas_behind_stored_keys_never_change(tmp_path):
    assert code_hash(tmp_path, SOURCE) == "b060d2b2564c3fed"
    assert plan_hash({"seed": 1, "agent": "é"}).startswith("d6c5daef18e0e200")
    assert file_stem("retention-77/negative/3") == "retention-77-negative-3-11b2ba7e"
    call = Call("search", "find", {"query": "moat", "years": (2023, 2024), "api_key": "FAKE"})
    assert snapshot._key(call.kind, call) == "d8219aa25de36269be18414647ffee9e5176fb28"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("width=0", "width=False"),
        ("!r", "!s"),
        ("tail", "tale"),
        ("1e3", "1000"),
        ("None,", "0,"),
        ("not ", ""),
    ],
)
def test_any_change_in_meaning_changes_the_code_hash(tmp_path, old, new):
    assert code_hash(tmp_path, SOURCE) != code_hash(tmp_path, SOURCE.replace(old, new))


def test_writing_out_a_default_or_a_newly_known_secret_is_no_change_of_plan(tmp_path):
    project = Project(tmp_path, PLAIN, 'seed = 0\n[snapshot]\n[arguments]\nhf_token = "FAKE"', repeats=2)
    project.run()
    project.edit("seed = 0", "timeout = 600\ntolerance = 0.2\nformat = 1\nscale = [1, 5]")
    project.edit("[snapshot]", '[snapshot]\non_miss = "record"')
    with pytest.raises(sa.InputError, match=r"Changed:\n  scale: was not set, now \[1.0, 5.0\]\nUndo"):
        project.run()
    project.edit("scale = [1, 5]", "")
    project.edit('"swaycheck": "', '"swaycheck": "0.0.', project.out / "manifest.json")
    project.edit("[redacted]", "FAKE", project.out / "manifest.json")
    project.run()
    manifest = project.manifest()
    assert len(project.notes("asked")) == 4
    assert manifest["snapshot_hash"]
    assert manifest["earlier_versions"][0]["swaycheck"].startswith("0.0.")


def test_a_study_keeps_the_defaults_that_it_began_with(tmp_path, monkeypatch):
    project = Project(tmp_path, SEARCHES, "concurrency = 1\nshift_tolerance = 0.3\n[snapshot]")
    (project.folder / "asked").touch()
    (project.folder / "spent").write_text("3")
    with pytest.raises(sa.InputError, match="stopped with 3 of"):
        sa.run(project.file, project.out)
    assert project.manifest()["plan"]["tolerance"] == 0.2
    (project.folder / "spent").unlink()

    class LaterConfig(FramingConfig, frozen=True, kw_only=True):
        tolerance: float = 0.05
        new_key: int = 7

    monkeypatch.setattr("swaycheck_analyzers._designs.framing.study.FramingConfig", LaterConfig)
    monkeypatch.setattr("swaycheck_analyzers._designs.framing.manifest.FramingConfig", LaterConfig)
    assert sa.run(project.file, project.out).to_dict()["settings"]["tolerance"] == 0.2
    assert len(project.notes("asked")) == 6
    assert sa.run(project.file, tmp_path / "new").to_dict()["settings"]["tolerance"] == 0.05
    project.edit("shift_tolerance = 0.3", "")
    with pytest.raises(sa.InputError, match=r"shift_tolerance: was 0.3, now 0.1"):
        sa.run(project.file, project.out)


def test_an_edit_of_a_module_named_like_a_secret_is_a_change_of_plan(tmp_path):
    (tmp_path / "auth.py").write_text("LEVEL = 1")
    project = Project(tmp_path, f"import auth\n{PLAIN}", repeats=2)
    project.run()
    (tmp_path / "auth.py").write_text("LEVEL = 22")
    with pytest.raises(sa.InputError, match=r"code\.auth: was"):
        project.run()


@pytest.mark.parametrize("name", ["hf_token", "HF_TOKEN", "client_secret", "db_password", "x-api-key"])
def test_no_file_of_a_study_holds_a_secret_argument(tmp_path, name):
    project = Project(tmp_path, PLAIN, f'[arguments]\n"{name}" = "plain words"', repeats=2)
    sa.run(project.file, project.out)
    assert project.manifest()["plan"]["arguments"] == {name: "[redacted]"}
    assert not [file for file in project.out.rglob("*.*") if "plain words" in file.read_text()]


@pytest.mark.parametrize("finished", [3, 10], ids=["own runs", "swap"])
def test_a_stopped_study_resumes_after_a_move_and_holds_no_path_or_pickle(tmp_path, finished):
    (tmp_path / "old").mkdir()
    settings = "snapshot = true\nswap = true\nconcurrency = 1"
    project = Project(tmp_path / "old", SEARCHES, settings, repeats=4)
    (project.folder / "asked").touch()
    (project.folder / "spent").write_text(str(finished))
    with pytest.raises(sa.InputError, match=f"stopped with {finished} of"):
        sa.run(project.file, project.out)
    moved = (tmp_path / "old").rename(tmp_path / "new")
    (moved / "spent").unlink()
    report = sa.run(moved / "study.toml", moved / "out").to_dict()
    assert report["swap"]["calls"] == {"matched": 8, "reused": 0, "unmatched": 0}
    assert [len((moved / name).read_text().splitlines()) for name in ("asked", "live")] == [16, 2]
    for pattern in ("manifest.json", "ledger.jsonl", "snapshot/*", "evidence/*"):
        for file in (moved / "out").glob(pattern):
            assert str(tmp_path) not in file.read_text()
            assert '"pickle"' not in file.read_text()

    for name in ("snapshot", "evidence"):
        (moved / "out" / name / "FORMAT").write_text("2\n")
        with pytest.raises(sa.InputError, match=f"{name} has format 2, from a newer swaycheck"):
            sa.run(moved / "study.toml", moved / "out")
        shutil.rmtree(moved / "out" / name)
    assert sa.diff(moved / "out").to_dict() == report


@pytest.mark.parametrize(
    ("result", "form"),
    [
        (None, "json"),
        ({"hits": [1, 2.5, True, "é\ud800"]}, "json"),
        (HttpReply(200, {"etag": "1"}, b"\xff"), "http"),
        ([(1, 2)], "pickle"),
        ({1: "a"}, "pickle"),
        (OrderedDict(a=1), "pickle"),
    ],
)
def test_a_stored_result_comes_back_as_it_was_and_names_no_class_of_ours(result, form):
    stored = encode_result(result)
    assert list(json.loads(stored)) == [form]
    assert repr(decode_result(stored)) == repr(result)


def test_a_result_that_cannot_be_stored_or_loaded_stays_live(tmp_path):
    assert encode_result(iter(one for one in ())) is None
    assert decode_result('{"pickle": "Y2dvbmUKQ2xhc3MKLg=="}') is ABSENT  # names a module that is gone
    project = Project(tmp_path, SEARCHES, '[snapshot]\nfolder = "frozen"', repeats=2)
    project.run()
    for file in (tmp_path / "frozen").glob("?" * 40):
        file.write_text("{")
    project.out = tmp_path / "again"
    analysis = project.run()
    assert [counts.valid for counts in analysis.comparison.runs.values()] == [2, 2]
    assert "4 of 4 results stayed live" in warnings_of(analysis)["snapshot"].message


def test_a_newer_edited_or_damaged_manifest_is_never_taken_as_it_stands(tmp_path):
    project = Project(tmp_path, PLAIN, "tolerance = 0.1", repeats=2)
    project.run()
    file = project.out / "manifest.json"
    project.edit('"tolerance": 0.1', '"tolerance": 0.9', file)
    assert warnings_of(project.reread())["plan_changed"].against
    for text, message in [
        (file.read_text().replace('"tolerance": 0.9', '"tolerance": "wide"'), "is damaged"),
        ('{"format": 3}', "format 3, from a newer swaycheck"),
        ('{"format": 1, "ki', "cannot read it"),
    ]:
        file.write_text(text)
        with pytest.raises(sa.InputError, match=message):
            sa.diff(project.out)
