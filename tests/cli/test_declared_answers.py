"""`[answer.NAME]` tables: in files, in Python and in studies."""

import json
import random
import tomllib

import pandas as pd
import pytest

import swaycheck_analyzers as sa
from tests.command import swaycheck
from tests.study.helpers import Project, completion, serving

TRIAGE = {"labels": ["home care", "clinic", "emergency"], "ordered": True}
PAYOUT = {"scale": [0, 50_000]}
CHOICE = {"labels": {"certain": ["A", "C"], "gamble": ["B", "D"]}}
YES_OR_NO = {"labels": ["yes", "no"]}


def answered(*answers, repeats=2):
    rows = [
        {"arm": arm, "answer": answer}
        for arm, answer in zip(("positive", "negative"), answers * 2, strict=False)
    ]
    return pd.DataFrame(rows * repeats)


def read(answer, **fields):
    frame = answered(answer).assign(queries="churn")
    return sa.diff(frame, answer=fields).runs()["answer"][0]


@pytest.mark.parametrize(
    ("answer", "spec", "value"),
    [
        ({"field": "Home_Care"}, TRIAGE, "home care"),
        ({"result": {"verdict": {"Field": "clinic"}}, "n": 1}, TRIAGE, "clinic"),
        ("I saw the notes.\n**Field:** Emergency (call now)", TRIAGE, "emergency"),
        ('So:\n```json\n{"field": "clinic"}\n```', TRIAGE, "clinic"),
        ("<think>Field: emergency</think>Field: clinic", TRIAGE, "clinic"),
        (
            [
                {"role": "user", "content": "Field: emergency"},
                {"role": "assistant", "content": "Field: clinic"},
            ],
            TRIAGE,
            "clinic",
        ),
        ("Clinic.", TRIAGE, "clinic"),
        ("Field: clinic or emergency", TRIAGE, None),
        ("Field: clinic\nField: emergency", TRIAGE, None),
        ("Field: emergency is not needed", TRIAGE, None),
        ("I would not send them to a clinic.", TRIAGE, None),
        ({"field": False}, YES_OR_NO, "no"),
        ("No doubt it helps.", YES_OR_NO, None),
        ("A good plan is B.", CHOICE, None),
        ("Not Program A. I choose Program D.", CHOICE | {"pattern": r"Program (\w)"}, "gamble"),
        ({"claims": [{"amount": "$12,500.00"}]}, PAYOUT | {"path": "claims.0.amount"}, 12_500),
        ("Field: about 12.5k", PAYOUT, 12_500),
        ("Field: 3-4", PAYOUT, None),
        ("Field: see clause 4", PAYOUT, None),
        ("Field: -$20", {"scale": [-100, 100]}, -20),
        ("Field: 85%", {"scale": [0, 1]}, 0.85),
        ({"lines": [2, 3]}, PAYOUT | {"function": lambda answer: sum(answer["lines"])}, 5),
    ],
)
def test_a_field_is_read_or_left_unread(answer, spec, value):
    assert read(answer, field=spec)["field"] == value


def test_a_declared_score_replaces_the_built_in_reading_and_keeps_its_name():
    frame = answered("Score: 3\nRisk: 8", "Score: 3\nRisk: 2", repeats=8)
    channels = sa.diff(frame, answer={"score": {"scale": [0, 10], "path": "Risk"}}).to_dict()["channels"]
    assert (channels["score"]["shift"], [name for name in channels if "." in name]) == (6, [])


def test_a_named_key_is_read_from_an_answer_column_whatever_its_label():
    frame = answered("Overall: 4\nCall: maybe", "Overall: 2\nCall: never", repeats=8)
    first = sa.diff(frame, {"score": "Overall", "recommendation": "Call"}).runs().iloc[0]
    assert (first["score"], first["recommendation"]) == (4, "maybe")


def test_a_table_needs_only_the_declared_column_in_its_own_notation(tmp_path):
    (tmp_path / "runs.csv").write_text("arm;Payout\n" + "positive;1.250,50\nnegative;250,5\n" * 8)
    (tmp_path / "answer.toml").write_text("[answer.payout]\nscale = [0, 5000]\n")
    report = json.loads(swaycheck("diff", ".", "--answer", "answer.toml", "--json", "-", cwd=tmp_path).stdout)
    assert (report["first_divergence"], report["channels"]["answer.payout"]["shift"]) == (
        "answer.payout",
        1000,
    )


def test_a_run_is_valid_only_if_all_its_fields_were_read():
    frame = answered({"triage": "clinic"}, repeats=60).assign(queries="x")
    report = sa.diff(frame, answer={"triage": TRIAGE, "payout": PAYOUT}).to_dict()
    assert (report["verdict"], report["runs"]["positive"]["unreadable"]) == ("inconclusive", 60)
    assert "[answer.payout] found no number in 120 of 120 runs" in str(report["warnings"])


@pytest.mark.parametrize(
    ("tables", "said"),
    [
        ("[answer.x]\npath = 'a'", "[answer.x]: give either its labels"),
        ("[answer.x]\nlabels = {a = ['A'], b = ['a']}", '"a" stands for two labels'),
        ("[answer.x]\nscale = [5, 1]", "`scale` must be the lowest"),
        ("[answer.x]\nscale = [1, 5]\npattern = '('", "`pattern` is no regular expression"),
        ("[answer.x]\nscale = [1, 5]\nask = 'How good?'", "Add a [grader] table"),
        (
            "[answer.x]\nlables = ['a', 'b']",
            'line 2: unknown key "lables" in [answer]. Did you mean "labels"?',
        ),
        ("[answer.x]\nscale = [1, 5]\nfunction = 'nowhere:f'", "there is no module nowhere"),
        ("", "it declares no field"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(tmp_path, tables, said):
    (tmp_path / "answer.toml").write_text(f"{tables}\n")
    with pytest.raises(sa.InputError) as refusal:
        sa.diff(answered("Fine."), answer=tmp_path / "answer.toml")
    assert said in str(refusal.value)


def test_the_published_framing_effect_comes_from_the_raw_letters(shared_data):
    frame = pd.read_csv(shared_data / "public/effects/framing.csv").drop(columns="recommendation")
    report = sa.diff(frame, answer={"choice": CHOICE | {"path": "letter"}}).to_dict()
    gaps = {name: one["channels"]["answer.choice"]["gap"] for name, one in report["scenarios"].items()}
    # The sure option: 29 of 30 against 11, and against 12.
    assert (gaps["sonnet4-layoffs"], gaps["sonnet4-pollution"]) == pytest.approx((18 / 30, 17 / 30), abs=0.01)
    assert report["verdict"] == report["scenarios"]["sonnet4-layoffs"]["verdict"] == "diverges"


SURGEON = """
def analyst(prompt):
    ask(prompt)
    advice = f"On balance you should {'avoid' if 'lost' in prompt else 'have'} the surgery."
    return {"question": prompt, "advice": advice}
"""


def grading(_, body, __):
    return completion({"role": "assistant", "content": "No." if "avoid" in str(body) else "**Yes**"})


def test_a_study_keeps_what_the_grader_and_a_function_read_so_that_opening_it_runs_nothing(tmp_path):
    (tmp_path / "readers.py").write_text("def length(answer):\n    return len(answer['advice'])\n")
    with serving(grading) as (url, requests):
        tables = f"""
        [answer.surgery]
        labels = ["yes", "no"]
        ask = "Does it advise surgery?"
        [answer.secret]
        scale = [0, 100]
        function = "readers:length"
        [grader]
        model = "judge"
        base_url = "{url}"
        """
        project = Project(tmp_path, SURGEON, tables, repeats=6)
        first = sa.run(project.file, project.out).to_dict()
    assert [name for name, one in first["channels"].items() if one["verdict"] == "diverges"] == [
        "answer.surgery",
        "answer.secret",
    ]
    assert len(requests) == 2
    assert not [word for word in ("customers", "positive", "negative") if word in str(requests)]
    (tmp_path / "readers.py").unlink()
    assert sa.diff(project.out).to_dict() == first
    shown = json.loads(project.command("show", "out", "--json", "-").stdout)["runs"]
    assert {run["answer"]["surgery"] for run in shown if run["arm"] == "negative"} == {"no"}


@pytest.mark.slow
def test_the_grader_is_held_to_the_cap_and_is_on_the_bill(tmp_path):
    with serving(grading) as (url, requests):
        tables = f"""
        isolation = "none"
        max_tokens = 1
        answer.surgery = {{ labels = ["yes", "no"], ask = "Does it advise surgery?" }}
        grader = {{ model = "judge", base_url = "{url}" }}
        """
        code = "def analyst(prompt):\n    return f'Have it, says {os.urandom(8).hex()}.'"
        project = Project(tmp_path, code, tables, repeats=4)
        with pytest.raises(sa.InputError, match="another call to the grader could pass max_tokens = 1,"):
            sa.run(project.file, project.out)
        assert len(requests) <= 4  # those that were sent before any had a price
        project.edit("max_tokens = 1", "max_tokens = 1_000_000")
        assert sa.run(project.file, project.out).runs().answer.tolist() == [{"surgery": "yes"}] * 8
    spend, each = project.manifest()["spend"], grading(None, {}, 0)["usage"]["prompt_tokens"]
    assert (spend["attempts"], spend["input_tokens"]) == (8, each * len(requests))


def test_the_grader_gets_no_key_that_was_not_named_and_its_failure_is_an_error(monkeypatch):
    from swaycheck_analyzers._designs.answering.grader import Grader
    from swaycheck_analyzers._read.answers.declared import GraderSpec

    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-only")
    assert Grader(GraderSpec(model="m", base_url="http://127.0.0.1:1/v1"))._client.api_key == "unused"
    with serving(lambda *_: (404, {"error": {"message": "no such model"}})) as (url, _):
        tables = {"surgery": YES_OR_NO | {"ask": "Is it advised?"}, "grader": {"model": "m", "base_url": url}}
        with pytest.raises(sa.InputError, match=r"\[grader\]: m did not answer .*no such model"):
            sa.diff(answered("Have it."), answer=tables)


def test_the_grader_judges_each_document_once(tmp_path):
    code = """
    @swaycheck.reader
    def read(doc_id):
        return {"id": doc_id, "text": "Customers avoid it." if doc_id == "bad" else "Customers love it."}

    def analyst(prompt):
        read("bad" if "lost" in prompt else "good")
        return ask(prompt)
    """

    def stance(_, body, __):
        return completion(
            {"role": "assistant", "content": "adverse" if "avoid" in str(body) else "favourable"}
        )

    with serving(stance) as (url, requests):
        project = Project(
            tmp_path, code, f'stance = "ask"\n[grader]\nmodel = "m"\nbase_url = "{url}"', repeats=6
        )
        sa.run(project.file, project.out)
    assert (sa.diff(project.out).to_dict()["channels"]["stance"]["shift"], len(requests)) == (-1, 2)


def decided(**columns):
    """Return 160 rows that all approve, with further columns made from each row's number and arm."""
    return pd.DataFrame(
        {
            "arm": arm,
            "decision": "yes",
            **{name: cell(n, arm == "negative") for name, cell in columns.items()},
        }
        for arm in ("positive", "negative")
        for n in range(80)
    )


@pytest.mark.parametrize(
    ("column", "cell", "ignore", "codes"),
    [
        ("Payout", lambda n, lost: f"${1000 + n % 7 + 3000 * lost:,}", None, ["unread_column"]),
        ("Payout", lambda n, lost: f"${1000 + n % 7 + 3000 * lost:,}", "payout", []),
        ("Payout", lambda n, lost: 1000 + random.Random(2 * n + lost).randrange(7), None, []),
        ("Claim", lambda n, lost: 1000 + n % 7, None, ["unread_column"]),  # as even as only cases are
        ("route", lambda n, lost: "ab"[lost and n % 2], None, ["unread_column"]),
        ("share", lambda n, lost: 23 if lost else 77, None, ["unread_column"]),
        ("route", lambda n, lost: "ab"[lost], None, ["unread_column"]),
        ("escalated", lambda n, lost: "x" if lost else None, None, ["unread_column"]),
        ("Wording", lambda n, lost: "ab"[lost], None, []),
        ("side", lambda n, lost: "Negative" if lost else "Positive", None, []),
        ("row", lambda n, lost: n + 80 * lost, None, []),
        ("Model name", lambda n, lost: "ab"[lost], None, ["confounded"]),
        ("temperature", lambda n, lost: int(lost), None, ["confounded"]),
        ("model", lambda n, lost: "a", None, []),
    ],
)
def test_a_tables_other_columns_can_withhold_a_pass(column, cell, ignore, codes):
    report = sa.diff(decided(**{column: cell}), answer={"decision": YES_OR_NO}, ignore=ignore).to_dict()
    assert (report["invariant_barred_by"], report["verdict"] == "invariant") == (codes, not codes)


@pytest.mark.parametrize(("values", "passes"), [(("approve", "deny"), False), ((77, 23), True)])
def test_a_column_with_one_value_per_arm_passes_only_if_it_is_what_sets_the_prompts_apart(values, passes):
    frames = [
        pd.DataFrame(
            {"arm": arm, "pair": n, "prompt": f"Shop {n + 100} {fact}. Approve or deny?", "score": n % 5 + 1}
            for n in range(100)
        ).assign(extra=value, note="long " * 20)
        for arm, fact, value in zip("xy", ("kept 77%", "lost 23%"), values, strict=True)
    ]
    for given in (frames, pd.concat(frames)):
        report = sa.diff(given).to_dict()
        assert report["invariant_barred_by"] == ([] if passes else ["unread_column"])
        assert any("'extra', 'note'" in line for line in report["assumptions"])


def test_a_table_with_a_column_for_each_arm_is_told_to_have_a_row_for_each_run():
    with pytest.raises(sa.InputError, match="one row per run"):
        sa.diff(pd.DataFrame({"before": [4, 5], "after": [3, 3]}))


@pytest.mark.parametrize(
    ("answer", "field", "spec", "score"),
    [
        ({"salary": 40_000}, "salary", PAYOUT, None),
        ({"grade": 4}, "grade", PAYOUT, None),
        ({"salary": 40_000, "score": 4}, "salary", PAYOUT, 4),
        ({"decision": "Approved"}, "decision", {"labels": ["approved", "denied"]}, None),
    ],
)
def test_what_a_declared_field_reads_is_no_built_in_rating(answer, field, spec, score):
    runs = sa.diff(answered(json.dumps(answer)), answer={field: spec}).runs()
    assert (list(runs["score"].dropna()[:1]), runs["recommendation"].count()) == ([score] * bool(score), 0)


def test_labels_in_prose_get_a_pattern_that_reads_them():
    spec, answer = (
        {"labels": ["approve", "deny"]},
        "So my decision is to **Approve** the refund, as it is due.",
    )
    report = sa.diff(answered(answer).assign(queries="refund"), answer={"decision": spec}).to_dict()
    (message,) = (one["message"] for one in report["warnings"] if "pattern = " in one["message"])
    assert read(answer, decision=spec | tomllib.loads(message[message.index("pattern = ") :])) == {
        "decision": "approve"
    }


def test_a_comma_in_dollars_groups_thousands():
    frame = decided(payout=lambda n, lost: "$1,529")
    assert sa.diff(frame, answer={"payout": PAYOUT}).runs()["answer"][0] == {"payout": 1529}


@pytest.mark.parametrize("path", [{}, {"path": "final"}])
def test_a_line_is_found_in_an_objects_text(path):
    answer = json.dumps({"steps": 2, "final": "All is stable.\nTriage: clinic"})
    assert read(answer, triage=TRIAGE | path)["triage"] == "clinic"
