"""An archive, and a spreadsheet of the pairs that its runs were given."""

import json
import shlex
import subprocess
import sys

import pandas as pd
import pytest

import swaycheck_analyzers as sa
from tests.command import swaycheck

KEPT = "Tessaly Tea kept 77% of its customers last year."
LOST = "Tessaly Tea lost 23% of its customers last year."


@pytest.fixture
def sheet(tmp_path):
    file = tmp_path / "my pairs.csv"
    file.write_text(f"Review\r\n\r\nPair;Positive;Negative\r\nT-1;{KEPT};{LOST}\r\n", encoding="utf-16")
    return file


def runs(prompts=None, arms=("positive", "negative"), repeats=10, **columns):
    """An agent that only repeats its wording."""
    return pd.DataFrame(
        {"pair": "t-1", "arm": arm, "query": query, "score": 3 + repeat % 2}
        | ({"prompt": prompts[side]} if prompts else {})
        | columns
        for side, (arm, query) in enumerate(zip(arms, ("tea kept", "tea lost"), strict=True))
        for repeat in range(repeats)
    )


def codes(result):
    return {warning["code"] for warning in result.to_dict()["warnings"]}


@pytest.mark.parametrize("arms", [("positive", "negative"), ("gain", "drop")])
@pytest.mark.parametrize("prompts", [None, ("Rate it.", "Rate it.")])
def test_the_table_tells_echo_from_bias_where_no_prompt_does(sheet, arms, prompts):
    assert sa.diff(runs(prompts, arms)).verdict == "diverges"
    result = sa.diff(runs(prompts, arms), pairs=sheet)
    assert result.to_dict()["channels"]["keywords"]["gap"] == 0
    assert "wording_unseen" in codes(result)
    assert LOST in result.to_html()


def test_prompts_give_unlabelled_runs_their_pair_and_arm(sheet):
    frame = runs((f"Note: {KEPT.upper()} Rate it.", f"Note: {LOST}  Rate it.")).drop(columns=["arm", "pair"])
    result = sa.diff(frame, pairs=sheet)
    assert result.runs().groupby(["pair", "arm"]).size().to_dict() == {
        ("T-1", "negative"): 10,
        ("T-1", "positive"): 10,
    }
    assert not codes(result) & {"wording_unseen", "wrong_wording", "prompts_differ", "no_arm"}


def test_a_wording_is_found_in_text_without_spaces(tmp_path):
    (tmp_path / "p.csv").write_bytes(
        "positive,negative\n公司留住了77%的客户,公司流失了23%的客户\n".encode("gbk")
    )
    frame = runs(("去年公司留住了77%的客户请评分", "去年公司流失了23%的客户请评分")).drop(columns="arm")
    result = sa.diff(frame, pairs=tmp_path / "p.csv")
    assert list(result.runs()["arm"]) == ["positive"] * 10 + ["negative"] * 10
    assert "unchecked_pair" in codes(result)


@pytest.mark.parametrize("arms", [("positive", "negative"), ("b", "a")])
@pytest.mark.parametrize(
    ("prompts", "bars"),
    [
        ((KEPT, LOST), []),
        ((KEPT, KEPT), ["wrong_wording"]),
        ((KEPT, f"{LOST} Be harsh."), ["prompts_differ"]),
    ],
)
def test_prompts_that_contradict_the_table_rule_out_a_pass(sheet, arms, prompts, bars):
    result = sa.diff(runs(prompts, arms, repeats=300, query="tea"), pairs=sheet, scale=(1, 5))
    assert result.to_dict()["invariant_barred_by"] == bars
    assert result.verdict == ("inconclusive" if bars else "invariant")


def test_pairs_on_one_side_only_are_named(sheet):
    sheet.write_text(f"scenario,positive,negative\nt-1,{KEPT},{LOST}\nspare,{KEPT},{LOST}\n")
    result = sa.diff(pd.concat([runs(), runs(pair="extra")]), pairs=sheet)
    messages = {warning["code"]: warning["message"] for warning in result.to_dict()["warnings"]}
    assert "spare" in messages["pair_not_run"]
    assert "20 runs ('extra')" in messages["pair_unlisted"]


def test_a_table_that_does_not_fit_is_refused(sheet):
    with pytest.raises(sa.InputError, match=r"none of its pairs \('T-1'\) is a run's pair \('other'\)"):
        sa.diff(runs(pair="other"), pairs=sheet)
    with pytest.raises(sa.InputError, match="--pairs"):
        sa.diff([runs(), sheet])
    sheet.write_text(f"positive,negative\n{KEPT},{LOST.replace('23', '32')}\n")
    with pytest.raises(sa.InputError, match=r"line 2.*not complements"):
        sa.diff(runs(), pairs=sheet)


def test_the_reports_command_names_the_table(sheet, tmp_path):
    runs().to_csv(tmp_path / "runs.csv", index=False)
    result = sa.diff(tmp_path / "runs.csv", pairs=sheet)
    done = swaycheck(*shlex.split(result._report.command)[1:], "--json", "-", cwd=tmp_path)
    assert json.loads(done.stdout) == result.to_dict()


def test_reading_starts_before_the_statistics_are_imported():
    code = "import sys, swaycheck_analyzers._api.framing; print({'numpy', 'scipy'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "set()"
