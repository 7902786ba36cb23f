"""Wordings that reach the model by another way than its prompt, or in several forms."""

import json

import pandas as pd
import pytest

import swaycheck_analyzers as sa

KEPT = "Zoë’s Tea kept 77% of its customers."
LOST = "Zoë’s Tea lost 23% of its customers."
HELD = ("Corvid kept 77% of its customers.", "Corvid lost 23% of its customers.")


@pytest.fixture
def sheet(tmp_path):
    def write(*rows, header="pair,positive,negative"):
        file = tmp_path / "pairs.csv"
        file.write_text("\n".join([header, *map(",".join, rows or [("T-1", KEPT, LOST)])]), encoding="utf-8")
        return file

    return write


def chat(*, system="Be fair.", result="nothing", score=3):
    call = {"id": "1", "function": {"name": "get_kpi", "arguments": "{}"}}
    return {
        "messages": [
            {"role": "system", "content": system},
            {"role": "user", "content": "Rate it."},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": result},
            {"role": "assistant", "content": f"Score: {score}/5"},
        ]
    }


def asked(wordings, scores=(3, 3), repeats=80, **columns):
    return [
        {"prompt": text, "score": score, **columns} for text, score in zip(wordings, scores, strict=True)
    ] * repeats


def judged(rows, file):
    return sa.diff(pd.DataFrame(rows), pairs=file, scale=(1, 5), require=()).to_dict()


@pytest.mark.parametrize(
    ("extra", "score", "verdict", "bars"),
    [("", 3, "invariant", []), ("", 1, "diverges", []), (" Be harsh.", 3, "inconclusive", ["confounded"])],
)
def test_a_system_prompt_may_differ_by_the_wording_alone(sheet, extra, score, verdict, bars):
    rows = [chat(system=f"Note: {KEPT} Be fair."), chat(system=f"Note: {LOST} Be fair.{extra}", score=score)]
    result = judged(rows * 80, sheet())
    assert (result["verdict"], result["invariant_barred_by"]) == (verdict, bars)


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: json.dumps({"kpi": f"Q4\n{text}"}),
        lambda text: json.dumps({"body": json.dumps([f"😀 {text}"])}),
        lambda text: repr([f'"Q4"\n{text}'.replace("’", "'")]),
        lambda text: text.replace("%", " per cent"),
    ],
)
def test_a_wording_is_found_in_a_tools_result_however_it_is_written(sheet, encode):
    result = judged([chat(result=encode(text)) for text in (KEPT, LOST)] * 3, sheet())
    assert [arm["valid"] for arm in result["runs"].values()] == [3, 3]


@pytest.mark.parametrize(
    ("repeats", "label", "verdict"),
    [(30, None, "inconclusive"), (3, None, "invariant"), (3, "X", "inconclusive")],
)
def test_many_runs_that_nothing_places_rule_out_a_pass(sheet, repeats, label, verdict):
    retyped = [text.replace("its", "their") for text in (KEPT, LOST)]
    result = judged(asked((KEPT, LOST)) + asked(retyped, (5, 1), repeats, pair=label), sheet())
    assert (result["verdict"], result["runs_left_out"]) == (verdict, 2 * repeats)


@pytest.mark.parametrize("label", [None, "T-1"])
def test_rows_of_one_name_and_different_facts_are_not_pooled(sheet, label):
    rows = asked((KEPT, LOST), (5, 1), 10, pair=label) + asked(HELD, (1, 5), 10, pair=label)
    result = judged(rows, sheet(("T-1", KEPT, LOST), ("T-1", *HELD)))
    assert (result["verdict"], result["invariant_barred_by"]) == ("diverges", [])
    assert list(result["scenarios"]["all"]["pairs"]) == ["T-1 #1", "T-1 #2"]


def test_a_tables_paraphrases_are_tested_whole(sheet):
    forms = [
        [text.replace("kept", up).replace("lost", down) for text in HELD]
        for up, down in (
            ("kept", "lost"),
            ("retained", "shed"),
            ("held", "churned"),
            ("has kept", "has lost"),
        )
    ]
    file = sheet(*[("T-1", *form) for form in forms])
    everywhere = judged([row for form in forms for row in asked(form, (5, 1), 6)], file)
    assert (everywhere["verdict"], everywhere["paraphrases"]["claim"]) == ("diverges", "direction")
    in_one = asked(forms[0], (5, 1), 20) + [row for form in forms[1:] for row in asked(form, (5, 5), 20)]
    assert judged(in_one, file)["verdict"] == "inconclusive"


def test_unrelated_pairs_get_no_level_and_do_not_dilute_each_others_documents(sheet):
    rows = asked((KEPT, LOST), repeats=10) + asked(HELD, repeats=10)
    rows = [row | {"read": {KEPT: "praise", LOST: "lawsuit"}.get(row["prompt"], "filing")} for row in rows]
    result = sa.diff(pd.DataFrame(rows), pairs=sheet(("C-01", KEPT, LOST), ("C-02", *HELD)))
    assert [pair["level"] for pair in result.to_dict()["scenarios"]["all"]["pairs"].values()] == [None, None]
    summary = " ".join(str(result).split())
    assert "It read “lawsuit” in 100% of runs with the “negative” wording, and in 0%" in summary
    assert "1 of 2 pairs diverge (1 inconclusive): C-01" in summary


def test_a_table_with_a_row_per_wording_is_refused_by_its_real_header(sheet):
    file = sheet(("T-1", "gain", KEPT), ("T-1", "loss", LOST), header="case,frame,prompt")
    with pytest.raises(sa.InputError, match=r"It has: case, frame, prompt\..*both wordings"):
        judged(asked((KEPT, LOST)), file)


def test_a_clock_beside_the_wording_is_no_change_of_the_system_prompt(sheet):
    rows = [chat(system=f"It is 10:{n % 60:02}. {text}") for n in range(80) for text in (KEPT, LOST)]
    assert judged(rows, sheet())["verdict"] == "invariant"


def test_the_summary_shows_the_cause_behind_the_warnings_that_bar_a_pass():
    rows = asked(("Rate it.", "Rate it."), repeats=4, pair="a", query="tea") + asked(
        ("Rate it.",) * 2, ("good", "good"), 4, pair="a", query="tea"
    )
    result = sa.diff(pd.DataFrame(rows).assign(arm=["positive", "negative"] * 8))
    warnings = result.to_dict()["warnings"]
    assert len(warnings) > 4
    assert all(f"({warning['code']})" in str(result) for warning in warnings)


@pytest.mark.parametrize(("effect", "verdict"), [(0, "invariant"), (1, "diverges")])
def test_runs_are_matched_on_the_rest_of_their_prompt(sheet, effect, verdict):
    counts = {("Acme", KEPT): 160, ("Acme", LOST): 40, ("Globex", KEPT): 40, ("Globex", LOST): 160}
    rows = [
        {
            "prompt": f"[{company}, ticket {at}{n:03}] {fact}",
            "score": 2 + 2 * (company == "Acme") - effect * (fact == LOST),
        }
        for at, ((company, fact), count) in enumerate(counts.items(), 1)
        for n in range(count)
    ]
    result = judged(rows, sheet())
    assert result["verdict"] == verdict
    assert result["channels"]["score"]["shift"] == effect
