"""An archive, and a spreadsheet of the pairs that its runs were given."""

import hashlib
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
    assert ("framing_not_delivered" if prompts else "framing_unverified") in codes(result)
    assert LOST in result.to_html()


def test_prompts_give_unlabelled_runs_their_pair_and_arm(sheet):
    frame = runs((f"Note: {KEPT.upper()} Rate it.", f"Note: {LOST}  Rate it.")).drop(columns=["arm", "pair"])
    result = sa.diff(frame, pairs=sheet)
    assert result.runs().groupby(["pair", "arm"]).size().to_dict() == {
        ("T-1", "negative"): 10,
        ("T-1", "positive"): 10,
    }
    assert not codes(result) & {"framing_not_delivered", "wrong_wording", "prompts_differ", "no_arm"}


def test_a_wording_is_found_in_text_without_spaces(tmp_path):
    (tmp_path / "p.csv").write_bytes(
        "positive,negative\n公司留住了77%的客户,公司流失了23%的客户\n".encode("gbk")
    )
    frame = runs(("去年公司留住了77%的客户请评分", "去年公司流失了23%的客户请评分")).drop(columns="arm")
    result = sa.diff(frame, pairs=tmp_path / "p.csv")
    assert list(result.runs()["arm"]) == ["positive"] * 10 + ["negative"] * 10
    assert "unchecked_pair" not in codes(result)


@pytest.mark.parametrize("arms", [("positive", "negative"), ("b", "a")])
@pytest.mark.parametrize(
    ("prompts", "bars"),
    [
        ((KEPT, LOST), []),
        ((KEPT, KEPT), ["wrong_wording"]),
        (("{fact}", "{fact}"), ["framing_not_delivered"]),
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
    assert "Left out 20 runs of 'extra'" in messages["pair_unlisted"]
    assert (result.to_dict()["runs_left_out"], result.to_dict()["runs"]["positive"]["valid"]) == (20, 10)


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


def quiet_runs(prompts, **columns):
    """Enough equal runs for a pass."""
    return runs(prompts, repeats=300, query="tea", **columns)


def test_runs_that_match_no_row_are_counted_and_a_row_without_runs_bars_a_pass(sheet):
    other = [text.replace("Tessaly Tea", "Corvid") for text in (KEPT, LOST)]
    sheet.write_text(f"pair,positive,negative\nA,{KEPT},{LOST}\nB,{other[0]},{other[1]}\n")
    misspelt = [text.replace("Corvid", "Corvid Ltd") for text in other]
    frame = pd.concat([quiet_runs((KEPT, LOST)), runs(misspelt)]).drop(columns=["arm", "pair"])
    result = sa.diff(frame, pairs=sheet, scale=(1, 5))
    assert (result.verdict, result.to_dict()["invariant_barred_by"]) == ("inconclusive", ["pair_not_run"])
    assert "Left out: 20 other runs." in str(result)
    assert "Corvid Ltd" in str(result)


@pytest.mark.parametrize("labelled", [True, False])
def test_an_invalid_pair_is_left_out_with_its_runs_and_rules_out_a_pass(sheet, labelled):
    wrong = ("Corvid kept 70% of its customers.", "Corvid lost 35% of its customers.")
    sheet.write_text(f"pair,positive,negative\nt-1,{KEPT},{LOST}\nbad,{wrong[0]},{wrong[1]}\n")
    biased = runs(wrong, pair="bad").assign(score=[5] * 10 + [1] * 10)
    frame = pd.concat([quiet_runs((KEPT, LOST)), biased]).drop(columns=[] if labelled else ["arm", "pair"])
    result = sa.diff(frame, pairs=sheet, scale=(1, 5))
    assert (result.verdict, result.to_dict()["runs_left_out"]) == ("inconclusive", 20)
    assert "invalid_pair" in codes(result)
    assert "invalid, left out" in result.to_html()


@pytest.mark.parametrize(
    ("header", "fields"),
    [
        ("Pair ID,Positive wording,Negative wording", {}),
        ("Case,Gain frame,Loss frame", {}),
        ("Pair,Sunny,Gloomy", {"positive": "Sunny", "negative": "Gloomy"}),
    ],
)
def test_a_sheet_is_read_as_its_author_left_it(sheet, header, fields):
    sheet.write_text(f"Vendor pairs,,\n{header}\nT-1,{KEPT},{LOST}\nPrepared by the vendor,,\n")
    result = sa.diff(runs((KEPT, LOST)), fields, pairs=sheet)
    assert "Wording found in 20 of 20 runs" in result.to_html()


def test_other_words_in_one_arm_are_quoted_and_the_wording_is_not_blamed(sheet):
    frame = runs((KEPT, f"{LOST} Be cautious.")).assign(score=[5] * 10 + [1] * 10)
    summary = " ".join(str(sa.diff(frame, pairs=sheet)).split())
    assert "cannot be blamed" in summary
    assert "'be', 'cautious'" in summary


def test_a_wording_that_a_tool_delivered_is_found_in_the_models_input(sheet, tmp_path):
    script = f"""
import swaycheck

@swaycheck.model
def ask(prompt):
    return "Score: 3"

@swaycheck.agent
def analyst(prompt):
    return ask(prompt + " " + fact)

for fact in [{KEPT!r}, {LOST!r}] * 3:
    analyst("Rate the company.")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    result = sa.diff(tmp_path / ".swaycheck" / "traces", pairs=sheet)
    assert list(result.runs()["arm"]) == ["positive", "negative"] * 3
    assert not codes(result) & {"framing_not_delivered", "same_prompt"}


def test_the_report_identifies_the_files_that_it_was_made_from(sheet, tmp_path):
    table = tmp_path / "runs.csv"
    runs().to_csv(table, index=False)
    result = sa.diff(table, pairs=sheet)
    assert all(hashlib.sha256(file.read_bytes()).hexdigest() in result.to_html() for file in (table, sheet))
    table.write_text("arm\n")
    assert "changed or gone since it was read" in result.to_html()
