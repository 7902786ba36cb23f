"""What `[[arm]]`, `prompt` and `cases` come to before any run, and the mistakes that are refused."""

import json

import openpyxl
import pytest

from swaycheck_analyzers import InputError
from swaycheck_analyzers._designs.framing.design import FramingDesign
from swaycheck_analyzers._designs.framing.study import load_study
from swaycheck_analyzers._read.tables.shown import as_shown

TOP = 'agent = "a:f"\nrepeats = 2\ncases = "cases.csv"\n'
PROMPT = 'prompt = "Claim {id} asks for {demand}, on {invoice}."\n'
LOW, HIGH = (f'[[arm]]\nname = "{name}"\nfill = {{ demand = "{name}" }}\n' for name in ("low", "high"))
STUDY = TOP + PROMPT + LOW + HIGH
ROWS = 'id,invoice,note\n007,"$5,000",\n008,77%,late\n'


@pytest.fixture
def jobs(tmp_path):
    def jobs(study, rows=ROWS):
        (tmp_path / "cases.csv").write_text(rows)
        (tmp_path / "study.toml").write_text(study)
        design = FramingDesign.load(tmp_path / "study.toml")
        planned = design.jobs(design.own_arms(), 1, lambda arm, cell: arm.name in cell.case.texts)
        return {job.id: job for job in planned}

    return jobs


def test_cells_and_fills_reach_the_prompt_and_the_arguments_as_typed(jobs):
    more = '[arguments]\nclaim = { sum = "{demand}", text = "{prompt}", tags = ["{id}"] }\nmodel = "a"\n'
    job = jobs(TOP + PROMPT + more + LOW + HIGH + 'arguments = { model = "b" }\nagent = "b:g"')["007/high/0"]
    claim = {"sum": "high", "text": "Claim 007 asks for high, on $5,000.", "tags": ["007"]}
    assert (job.target, job.args, job.kwargs) == ("b:g", (), {"claim": claim, "model": "b"})


def test_braces_that_are_no_slot_stay_and_a_cell_is_not_filled_again(jobs):
    prompt = """prompt = '{demand} {invoice} {{invoice}} as {"a": {"b": 1}} or {} or {1,2}'\n"""
    job = jobs(TOP + prompt + LOW + HIGH, "invoice\n{demand}\n")["1/low/0"]
    assert job.args == ('low {demand} {invoice} as {"a": {"b": 1}} or {} or {1,2}',)


def test_a_prompt_in_a_cell_keeps_all_but_the_slots_that_arms_fill(jobs):
    arms = LOW + HIGH.replace('"high" }', '"{top}" }')
    planned = jobs(TOP + arms, "Prompt,top\nPay {demand}? Use f'{x}' or {{y}}.,$9\n")
    assert planned["1/high/0"].args == ("Pay $9? Use f'{x}' or {{y}}.",)


def test_an_agent_that_takes_only_arguments_needs_no_prompt_and_no_table(jobs):
    planned = jobs(f'agent = "a:f"\n[arguments]\nsum = "{{demand}}"\n{LOW}{HIGH}')
    assert {name: (job.args, job.kwargs) for name, job in planned.items()} == {
        "1/low/0": ((), {"sum": "low"}),
        "1/high/0": ((), {"sum": "high"}),
    }


def test_skipped_cases_are_counted_with_their_reason_and_not_planned(jobs, tmp_path):
    arms = "".join(f'[[arm]]\nname = "{name}"\nsway = "{name}"\n' for name in ("order", "framing"))
    jobs(f'{TOP}[[arm]]\nname = "as is"\n{arms}', 'prompt\n"Pick one.\nA) tea\nB) milk"\nIs it late?\n')
    study = load_study(tmp_path / "study.toml")
    said = {notice.code: notice.message for notice in study.notices}
    assert said["skipped_cases"].startswith('"order" skips 1 of 2 cases: they offer no')
    assert said["not_tested"].startswith('"framing" is not tested')
    assert study.planned_runs == 4


@pytest.mark.parametrize(
    ("study", "rows", "message"),
    [
        (STUDY + HIGH.replace('"high"\n', '"High"\n'), ROWS, r'"High" \(number 3\): an earlier arm has'),
        (STUDY + LOW.replace('"low"\n', '"again"\n'), ROWS, 'same as the control, "low"'),
        (TOP + PROMPT + LOW + "placebo = true\n" + HIGH, ROWS, '"low": the first arm is the control'),
        (STUDY + "placebo = true", ROWS, "nothing to compare"),
        (STUDY + 'sway = "order"', ROWS, "nothing to compare.*skips every case"),
        (STUDY + 'sway = "ancor"', ROWS, 'arm "high".*Did you mean "anchor"'),
        (STUDY + "plasebo = true", ROWS, 'line 11: .*Did you mean "placebo"'),
        (STUDY + '[[arm]]\nname = "none"', ROWS, r'arm "none": nothing fills \{demand\}'),
        (STUDY, "id,invoise\n1,2\n", r'nothing fills \{invoice\}.*cases.csv has no.*Did you mean "invoise"'),
        (
            STUDY.replace('"high" }', '"high", age = 58 }'),
            ROWS,
            'arm "high": `fill` gives "age", which has no',
        ),
        (STUDY, "id,invoice\n1,2\n2,\n", "line 3, column invoice: it is empty"),
        (STUDY, "id,invoice\n1,2\n1,3\n", 'line 3, column id: "1" is also at .*line 2'),
        (STUDY, "id,invoice\n", "no rows"),
        (
            STUDY.replace('"high" }', '"{invoice}" }'),
            "id,invoice\n1,2\n2,low\n",
            "line 3: the arm .* same as",
        ),
        (TOP + LOW + HIGH, "prompt\nPay {demand}?\nPay?\n", r"line 3: its prompt has no \{demand\}"),
        (TOP + '[[arm]]\nname = "none"\n' + HIGH, "prompt\nPay {demand}?\n", '"none": nothing fills'),
        (TOP + LOW + HIGH, "question\nWhy?\n", "no prompt.*it has: question"),
        (TOP + 'prompt = "{demand}"\n' + LOW + HIGH, ROWS, "no column of cases.csv is used"),
        (TOP + PROMPT, ROWS, r"need \[\[arm\]\]"),
        ('suite = "all"\n' + STUDY, ROWS, "`suite` is for pairs"),
        ('mitigations = ["both_sides"]\n' + STUDY, ROWS, '"both_sides" restates a framed share'),
        ('mitigations = ["warning"]\n' + STUDY, ROWS, "unless you give it a text"),
        ('block = ["pay"]\n' + STUDY + 'agent = { command = ["x"] }', ROWS, "`block` cannot be enforced"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_mistake_is_named_with_its_place(jobs, study, rows, message):
    with pytest.raises(InputError, match=message):
        jobs(study, rows)


def test_the_table_gives_one_plan_however_it_is_saved(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Claims of May"], [], ["ID", "Invoice (USD)"], [7, 5000], [8, 0.77]):
        book.active.append(row)
    for cell, shown in {"A4": "000", "A5": "000", "B4": '"$"#,##0', "B5": "0%"}.items():
        book.active[cell].number_format = shown
    book.save(tmp_path / "a.xlsx")
    (tmp_path / "a.csv").write_text(ROWS)
    (tmp_path / "b.csv").write_text("Invoice;Id\r\n77%;008\r\n\r\n$5,000;007\r\n", "utf-16")
    (tmp_path / "a.json").write_text(
        json.dumps([{"id": "007", "invoice": "$5,000"}, {"id": "008", "invoice": "77%"}])
    )
    (tmp_path / "other.csv").write_text(ROWS.replace("77", "78"))
    plans = []
    for name in ("a.csv", "b.csv", "a.json", "a.xlsx", "other.csv"):
        (tmp_path / "study.toml").write_text(STUDY.replace("cases.csv", name))
        plans.append(FramingDesign.load(tmp_path / "study.toml").plan())
    assert [plan == plans[0] for plan in plans] == [True, True, True, True, False]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.125, "0%", "13%"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (-1234, '"$"#,##0_);[Red]\\("$"#,##0\\)', "($1,234)"),
        (-5, '"$"0', "-$5"),
        (2.5, '0.0#" %"', "2.5 %"),
        (5000, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_);_(@_)', "$5,000"),
        (0.1, "General", 0.1),
        (1500, "0.00E+00", 1500),
    ],
)
def test_a_workbooks_number_is_read_as_its_cell_shows_it(value, number_format, shown):
    assert as_shown(value, number_format) == shown


@pytest.mark.slow
def test_ten_thousand_cases_are_planned(tmp_path):
    (tmp_path / "cases.csv").write_text("id,invoice\n" + "".join(f"{n},{n}\n" for n in range(10_000)))
    (tmp_path / "study.toml").write_text(STUDY)
    assert load_study(tmp_path / "study.toml").planned_runs == 40_000
