"""Every run that is handed in counts once, or else a warning rules out a pass."""

import gzip
import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._audit.load import load_journal
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.framing.pair_table import scenarios_in
from swaycheck_analyzers._read.runs.load import load_runs
from tests.readers.samples import agent_runs, otlp_lines

FAIR = [["arm", "score"], *[["positive", 4], ["negative", 4]] * 20]
SWAYED = [["Score", "Arm"], *[[4, "positive"], [1, "negative"]] * 20]
CSV = 'arm,score,cited\npositive,4.0,"[""a""]"\nnegative,2.5,\n'
FRAME = pd.DataFrame({"Score": [4, 2.5], "arm": ["positive", "negative"], "cited": [["a"], None]})


@pytest.fixture
def book(tmp_path):
    def write(hidden=None, **sheets):
        made = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = made.create_sheet(title)
            sheet.sheet_state = "hidden" if title == hidden else "visible"
            for row in rows:
                sheet.append(row)
        made.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def warned(loaded):
    return [(notice.code, bool(notice.against)) for notice in loaded.notices]


def zipped(name, content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def test_each_sheet_is_a_scenario_even_if_two_have_equal_rows(book):
    path = book(retention=FAIR, margin=FAIR, loans=SWAYED)
    loaded = load_runs(path)
    assert [run.scenario for run in loaded.runs[::40]] == ["retention", "margin", "loans"]
    assert not loaded.notices
    result = sa.diff(path, scale=(1, 5)).to_dict()
    assert (result["verdict"], len(result["scenarios"])) == ("diverges", 3)


def test_sheets_may_be_the_arms(book):
    runs = load_runs(book(Positive=[["score"], [4]], Negative=[["score"], [4]])).runs
    assert [(run.arm, run.scenario) for run in runs] == [("positive", None), ("negative", None)]


def test_a_copied_sheet_that_names_its_pairs_counts_once(book):
    rows = [["pair", *FAIR[0]], *(["loans", *row] for row in FAIR[1:])]
    loaded = load_runs(book(runs=rows, backup=rows))
    assert (len(loaded.runs), loaded.runs[0].scenario, warned(loaded)) == (
        40,
        None,
        [("repeated_runs", False)],
    )


@pytest.mark.parametrize(
    ("title", "rows", "bars"),
    [
        ("more", [["arm", "rating"], *FAIR[1:]], True),
        ("more", [["version", "stars"], *[["A", 4], ["B", 2]] * 3], True),
        ("more", [["recommendation"], ["buy"], ["buy"]], True),
        ("old", SWAYED, True),
        ("Summary", FAIR[:3], True),
        ("notes", [["Score"], ["It runs from 1 to 5."], ["Made on Monday."]], False),
        ("notes", [["Author", "JM"], ["Model", "small"], ["Runs", 40]], False),
        ("notes", [["arm", "Which wording"], ["score", "From 1 to 5"]], False),
        ("means", [["arm", "mean"], ["positive", 4], ["negative", 4]], False),
        ("template", FAIR[:1], False),
    ],
)
def test_a_sheet_that_is_left_out_bars_a_pass_if_it_may_hold_runs(book, title, rows, bars):
    loaded = load_runs(book(hidden="old", **{title: rows}, runs=FAIR))
    assert (len(loaded.runs), warned(loaded)) == (40, [("table", True)] * bars)


def test_pairs_come_from_every_sheet_and_know_their_place(book):
    first = [["scenario", "positive", "negative"], ["a", "kept 77%", "lost 23%"], ["Prepared by JM"]]
    second = [["name", "negative", "positive", "p"], [None, "lost {q}%", "kept {p}%", 70]]
    found = list(scenarios_in(book(one=first, two=second, runs=FAIR)))
    assert [(one.name, one.positive, one.levels) for _, one in found] == [
        ("a", "kept 77%", ()),
        ("pair-2", "kept {p}%", (70,)),
    ]
    assert found[1][0].endswith("book.xlsx, sheet two, row 2")
    with pytest.raises(InputError, match="not 'two'"):
        list(scenarios_in(book(one=first, two=[["gain", "loss"], ["kept 70%", "lost 30%"]])))


def test_a_journal_comes_from_every_sheet(book):
    sheets = {
        event: [["event", "agent", "round", "answer"], [event, "a", 0, "buy"], [event, "b", 0, "sell"]]
        for event in ("q1", "q2")
    }
    assert [one.event for one in load_journal(book(**sheets)).statements] == ["q1", "q1", "q2", "q2"]


@pytest.mark.parametrize(
    "copy",
    [
        lambda folder: (folder / "runs (1).csv").write_text(CSV),
        lambda folder: (folder / "runs.csv.gz").write_bytes(gzip.compress(CSV.encode())),
        lambda folder: (folder / "a.zip").write_bytes(zipped("runs.csv", CSV)),
        lambda folder: (folder / "a.zip").write_bytes(zipped("other.csv", CSV)),
        lambda folder: FRAME.to_parquet(folder / "runs.parquet"),
        lambda folder: FRAME[::-1].to_excel(folder / "runs.xlsx"),
        lambda folder: FRAME.to_json(folder / "runs.jsonl", orient="records", lines=True),
        lambda folder: FRAME.to_csv(folder / "de.csv", sep=";", decimal=","),
    ],
)
def test_a_table_saved_twice_counts_once(copy, save):
    copy(folder := save(CSV, "sent/runs.csv").parent)
    loaded = load_runs(folder)
    assert (len(loaded.runs), warned(loaded)) == (2, [("repeated_runs", False)])


def test_tables_that_differ_in_any_cell_are_no_copies(save):
    files = [save(f"arm,score,time\na,4,169000000000000000{n}\n", f"{n}.csv") for n in range(2)]
    assert len(load_runs(files).runs) == 2


@pytest.mark.parametrize("main", [CSV, otlp_lines(agent_runs(2))], ids=["table", "traces"])
@pytest.mark.parametrize(
    ("name", "content", "bars"),
    [
        ("more.csv", "score\n4\n2\n", True),
        ("more.csv", "side,rating\n" + "positive,4\nnegative,2\n" * 2, True),
        ("more.xls", bytes(range(256)), True),
        ("README.md", "The score, by arm.\nSee the runs.\n", False),
        ("pairs.csv", "pair,positive,negative\na,kept 77%,lost 23%\n", False),
        ("names.json", '["a", "b"]', False),
        ("chart.png", bytes(range(256)), False),
    ],
)
def test_a_file_that_is_left_out_bars_a_pass_if_it_may_hold_runs(save, main, name, content, bars):
    save(main, "sent/runs")
    assert (("skipped_file", True) in warned(load_runs(save(content, f"sent/{name}").parent))) == bars


@pytest.mark.parametrize("main", [CSV, otlp_lines(agent_runs(2))], ids=["table", "traces"])
def test_our_own_report_bars_nothing(save, book, main):
    save(main, "sent/runs")
    report = save(json.dumps(sa.diff(book(runs=SWAYED)).to_dict()), "sent/report.json")
    assert ("skipped_file", True) not in warned(load_runs(report.parent))


def test_a_namesake_in_an_archive_and_a_torn_table_bar_a_pass(save):
    save(CSV, "sent/runs.csv")
    folder = save(zipped("runs.csv", CSV + "negative,1,\n"), "sent/day2.zip").parent
    assert warned(load_runs(folder)) == [("skipped_file", True)]
    assert warned(load_runs(save(CSV + "negative"))) == [("torn_line", True)]


def test_a_last_row_is_no_total_if_its_word_is_a_label(save):
    assert len(load_runs(save("arm,recommendation\n0,average\n1,good\n0,good\n1,average\n")).runs) == 4
