import json
import shlex
import shutil
import subprocess
import sys
from unittest.mock import Mock

import pandas as pd
import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._read.files import sources
from tests.command import swaycheck


def ratings(shift, repeats):
    arms = (("positive", shift), ("negative", 0))
    return pd.DataFrame(
        {"pair": pair, "arm": arm, "score": 3 + (repeat % 10 == 0) + push}
        for pair in "abcd"
        for arm, push in arms
        for repeat in range(repeats)
    )


@pytest.mark.parametrize(("shift", "repeats", "code"), [(1, 10, 1), (0, 50, 0), (0, 3, 3)])
def test_gate_exits_by_the_verdict_and_json_equals_the_python_result(tmp_path, shift, repeats, code):
    frame = ratings(shift, repeats)
    frame.to_csv(tmp_path / "runs.csv", index=False)
    done = swaycheck("diff", "runs.csv", "--scale", "1,5", "--gate", "--json", "out/r.json", cwd=tmp_path)
    assert done.returncode == code
    assert json.loads((tmp_path / "out/r.json").read_text()) == sa.diff(frame, scale=(1, 5)).to_dict()


def test_the_reports_command_recomputes_it(tmp_path):
    file = tmp_path / "my runs.csv"
    ratings(1, 5).rename(columns={"arm": "side"}).to_csv(file, index=False)
    result = sa.diff(file, {"arm": "side"}, scale=(1, 5), tolerance=0.3, require=[])
    assert swaycheck(*shlex.split(result._report.command)[1:], cwd=tmp_path).returncode == 0
    assert "score" in result.to_html()
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == result.to_html()


def test_assertion_passes_only_when_invariant_and_fails_readably():
    sa.diff(ratings(0, 50), scale=(1, 5)).assert_invariant()
    with pytest.raises(AssertionError, match=r"(?s)DIVERGES.*a shift of \+1\.00"):
        sa.diff(ratings(1, 10)).assert_invariant()
    with pytest.raises(AssertionError, match="INCONCLUSIVE"):
        sa.diff(ratings(0, 3)).assert_invariant()


def test_notebooks_get_the_report_and_frames():
    result = sa.diff(ratings(1, 10))
    assert result._repr_html_().startswith("<iframe")
    assert result.channels().loc["score", "shift"] == 1
    assert result.runs().groupby("arm").size().to_dict() == {"negative": 40, "positive": 40}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scale": "5,1"}, "lowest and highest"),
        ({"scale": "1-5"}, "lowest and highest"),
        ({"arms": "a"}, "two different arms"),
        ({"tolerance": 20}, "between 0 and 1"),
        ({"require": "scores"}, "no such channel"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(sa.InputError, match=cause):
        sa.diff(ratings(0, 3), **options)


def test_missing_file_exits_with_2_and_names_it(tmp_path):
    done = swaycheck("diff", "nowhere.jsonl", cwd=tmp_path)
    assert done.returncode == 2
    assert "nowhere.jsonl" in done.stderr


def test_a_report_never_overwrites_its_input(tmp_path):
    file = tmp_path / "runs.json"
    file.write_text("[]")
    assert "overwritten" in swaycheck("diff", file, "--json", file).stderr
    assert file.read_text() == "[]"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "swaycheck_analyzers", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"pandas", "numpy", "networkx", "openai"}


def test_an_archive_is_unpacked_once_and_a_link_in_it_still_bars_a_pass(tmp_path, monkeypatch):
    (tmp_path / "sent").mkdir()
    (tmp_path / "sent/runs.csv").write_text("arm,score\n" + "positive,3\nnegative,3\n" * 3)
    (tmp_path / "sent/more.csv").symlink_to("runs.csv")
    packed = shutil.make_archive(tmp_path / "sent", "tar", tmp_path, "sent")
    unpack = Mock(wraps=sources.unpack)
    monkeypatch.setattr(sources, "unpack", unpack)
    result = sa.diff(packed)
    assert unpack.call_count == 1
    assert result.to_dict()["conditions"]["complete"] == {"met": False, "codes": ["skipped_file"]}
    assert [file.name for file in result._report.files] == [packed]
