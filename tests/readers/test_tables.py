import csv
import gzip
import io
import json
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.files.sources import open_source
from swaycheck_analyzers._read.files.text import read_text
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.tables.numbers import as_number
from swaycheck_analyzers._read.tables.read import read_table, table_from_lines
from swaycheck_analyzers._read.traces.split import streamed_lines

ROWS = [
    {"arm": "positive", "score": 4.5, "confidence": 0.8, "query": "café, thé", "cited": ["a", "b"]},
    {"arm": "negative", "score": 2, "confidence": 0.65, "query": "churn", "cited": []},
    {"arm": "negative", "score": 1, "confidence": 1, "query": "loss", "cited": None},
]
EXPECTED = [
    ("positive", 4.5, 0.8, ("café, thé",), ("a", "b")),
    ("negative", 2, 0.65, ("churn",), ()),
    ("negative", 1, 1, ("loss",), None),
]
CLEAN = """\
arm,score,confidence,query,cited
positive,4.5,0.8,"café, thé",a|b
negative,2,0.65,churn,[]
negative,1,1,loss,
"""
GERMAN = (
    "Studie 3;;;;\r\n;;;;\r\n Arm ;SCORE (1-5);Confidence;Query;Cited;\r\n"
    "Positive ;4,5;80 %;café, thé;a, b;\r\n"
    ";;;;\r\nNEGATIVE;2,0;65%;churn;none;\r\nnegative;1;100%;loss;n/a;\r\nSumme;7,5;;;;\r\n"
)


def seen(inputs, **options):
    runs = load_runs(inputs, **options).runs
    return [(run.arm, run.score, run.confidence, run.queries, run.cited) for run in runs]


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Runs")
    for row in [["Results"], [], [None, *ROWS[0]]]:
        sheet.append(row)
    for row in ROWS:
        sheet.append([None, *(json.dumps(cell) if isinstance(cell, list) else cell for cell in row.values())])
    book.save(content := io.BytesIO())
    return content.getvalue()


SAVED = {
    "clean": lambda: CLEAN,
    "gzip": lambda: gzip.compress(CLEAN.encode()),
    "German Excel": lambda: GERMAN.encode("cp1252"),
    "Unicode text": lambda: GERMAN.replace(";", "\t").encode("utf-16"),
    "byte-order mark": lambda: CLEAN.encode("utf-8-sig"),
    "old Mac": lambda: CLEAN.replace("\n", "\r"),
    "separator hint": lambda: "sep=,\n" + CLEAN,
    "row of units": lambda: CLEAN.replace("cited\n", "cited\n,points,-,,\n"),
    "code fence": lambda: f"```csv\n{CLEAN}```\n",
    "joined files": lambda: CLEAN.replace("\nnegative,2", "\n" + CLEAN.split()[0] + "\nnegative,2"),
    "pandas CSV": lambda: pd.DataFrame(ROWS).to_csv(),
    "pandas JSON": lambda: pd.DataFrame(ROWS).to_json(),
    "pandas split JSON": lambda: pd.DataFrame(ROWS).to_json(orient="split"),
    "Parquet": lambda: pd.DataFrame(ROWS).to_parquet(),
    "Excel": workbook,
    "JSON": lambda: json.dumps(ROWS, indent=2),
    "JSON Lines": lambda: "\n".join(map(json.dumps, ROWS)),
    "show": lambda: json.dumps({"format": 1, "runs": ROWS, "warnings": [{"code": "x"}]}),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(name, save):
    assert seen(save(SAVED[name]())) == EXPECTED


def test_a_dataframe_is_an_input():
    frame = pd.DataFrame(ROWS)
    frame.at[0, "cited"] = np.array(["a", "b"])
    assert seen(frame) == seen([frame.set_index("arm")]) == EXPECTED


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Größe", "cp1252"), ("Отток клиентов", "cp1251"), ("客户流失率很高", "gbk"), ("顧客の解約率", "cp932")],
)
def test_a_code_page_is_recognised_and_named(word, encoding, save):
    notices = []
    assert read_text(save(f'task = "{word}"\r\n'.encode(encoding)), notices) == f'task = "{word}"\n'
    assert [notice.code for notice in notices] == ["encoding"]


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ('["a,1", "b"]', ("a,1", "b")),
        ("['a', 'b']", ("a", "b")),
        ("['a' 'b']", ("a", "b")),
        ("[a, b]", ("a", "b")),
        ("[1, 2]", ("1", "2")),
        ("a; b", ("a", "b")),
        ("a\nb", ("a", "b")),
        ("https://X.org/a,b?utm_source=c, https://x.org/d#e", ("https://x.org/a,b", "https://x.org/d")),
        ('[{"id": "a", "title": "T"}]', ("a",)),
    ],
)
def test_a_list_may_be_written_in_many_ways(cell, items):
    assert load_runs(pd.DataFrame({"read": [cell]})).runs[0].read == items


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234,5", "1.234", "1,234"], [1234.5, 1234, 1.234]),
        (["1,234.5", "1,234", "1.234"], [1234.5, 1234, 1.234]),
        (["1\u00a0234,5", "1'234.5", "−3", "(4)", "5-"], [1234.5, 1234.5, -3, -4, -5]),
        (["$1,200.00", "７", "1e3", "7%", "n/a", "1,234,567"], [1200, 7, 1000, 0.07, None, 1234567]),
    ],
)
def test_a_column_settles_its_decimal_mark(cells, numbers):
    assert read_table(pd.DataFrame({"x": cells})).numbers("x") == numbers


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]))
def test_any_number_reads_back_in_any_country(cents, marks):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert as_number(written) == cents / 100


@given(
    rows=st.lists(st.tuples(*[st.text('ab,;|\t"\n 1', max_size=6)] * 2), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_cells_read_back_under_any_separator(rows, separator, encoding, tmp_path_factory):
    writer = csv.writer(text := io.StringIO(), delimiter=separator)
    writer.writerows([("arm", "query", "prompt"), *(("x", *row) for row in rows)])
    path = tmp_path_factory.mktemp("table") / "file"
    path.write_bytes(text.getvalue().encode(encoding))
    table = read_table(path, expected=["arm", "query", "prompt"])
    assert list(zip(table.texts("query"), table.texts("prompt"), strict=True)) == [
        tuple(cell.strip() or None for cell in row) for row in rows
    ]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-02-13"],
        ["01/02/2024", "13/02/2024"],
        ["2/1/2024", "2/13/24"],
        ["01.02.2024", "2024/2/13"],
        ["1 Feb 2024", "February 13, 2024"],
        ["45323", "20240213"],
    ],
)
def test_dates_read_in_the_order_that_the_column_shows(cells):
    days = read_table(pd.DataFrame({"x": cells})).times("x")
    assert [day.isoformat() for day in days] == ["2024-02-01T00:00:00", "2024-02-13T00:00:00"]


def test_times_keep_their_zone():
    cells = ["2024-02-01T15:00:00Z", "2024-02-01 16:00:00+0100", "2024-02-01 3:00 PM UTC", "1706799600000"]
    assert set(read_table(pd.DataFrame({"x": cells})).times("x")) == {datetime(2024, 2, 1, 15, tzinfo=UTC)}


def test_a_date_that_could_be_either_is_refused():
    with pytest.raises(InputError, match=r"row 1, column x: '01/02/2024' could have the day or the month"):
        read_table(pd.DataFrame({"x": ["01/02/2024", "03/04/2024"]})).times("x")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('arm,score\na,"1,234"\n', r"line 2, column score: '1,234' could be 1\.234 or 1234"),
        ("arm,confidence\na,4\nb,5\n", "line 2, column confidence: 4 is not between 0 and 1"),
        ("arm,confidence\na,0.8\nb,80\n", "line 3, column confidence: 80 is not between"),
        ("arm,score\na,4,5\n", "line 2: it has 3 cells"),
        ('arm,query\na,"open\nb,x\nc,y\n', "line 2: a quoted value is not closed"),
        ("arm,score,score\na,1,2\n", "two columns have this name"),
        ("arm,score\na,yes\nb,no\n", "--field recommendation=score"),
        ("arm,score,status\na,1,maybe\n", "'maybe' is not ok, failed or incomplete"),
        ("arm,score\n", "no rows"),
        ("", "empty"),
        ("date,price\n2024-01-01,3\n", "neither traces nor runs"),
        ("framing,score\ngain,1\nloss,2\n", r"could be it: framing \(gain, loss\)"),
        ('{"score": 1}\n{"score": }\n{"score": 3}\n', "line 2: this is not valid JSON"),
        ('{"format": 2, "runs": []}', "format 2.*Upgrade"),
        (b"PAR1 and no more", "Parquet file is damaged"),
        (b"PK\x03\x04 and no more", "archive is damaged or cut short"),
        (b"PK\x03\x04".ljust(30) + b"xl/ and no more", "not a readable Excel workbook"),
        (bytes(range(256)), "not one that swaycheck reads"),
    ],
)
def test_a_bad_or_ambiguous_table_is_refused_by_place_and_cause(content, message, save):
    with pytest.raises(InputError, match=message):
        load_runs(save(content), need_arms=True)


def test_confidence_in_whole_percent_is_a_share(save):
    assert [run.confidence for run in load_runs(save("arm,confidence\na,80\nb,5\n")).runs] == [0.8, 0.05]


def test_an_unreadable_or_missing_score_is_counted_and_never_zero(save):
    loaded = load_runs(save("arm,score\na,4/5\na,#DIV/0!\nb,\n"))
    assert [(run.score, run.answer_state) for run in loaded.runs] == [
        (4, "read"),
        (None, "unreadable"),
        (None, "unreadable"),
    ]
    assert "line 3: the score '#DIV/0!'" in loaded.notices[0].message


@pytest.mark.parametrize(
    "content", [CLEAN + "positive,3", CLEAN + 'positive,3,1,"ca', SAVED["JSON Lines"]() + '\n{"ar']
)
def test_a_torn_last_row_costs_only_itself(content, save):
    assert seen(save(content)) == EXPECTED
    assert [notice.code for notice in load_runs(save(content)).notices] == ["torn_line"]


def test_a_column_of_answers_is_parsed():
    runs = load_runs(pd.DataFrame({"answer": ["**Rating:** Sell", '{"score": 4}', "I cannot say"]})).runs
    assert [(run.recommendation, run.score, run.answer_state, run.tools) for run in runs] == [
        ("sell", None, "read", None),
        (None, 4, "read", None),
        (None, None, "unreadable", None),
    ]


def test_fields_name_columns_and_nested_keys(save):
    path = save('{"meta": {"side": "B"}, "Rating": 3}\n{"meta": {"side": "A"}, "rating": 4}\n')
    runs = load_runs(path, fields={"arm": "meta.side", "score": "rating"}).runs
    assert [(run.arm, run.score) for run in runs] == [("B", 3), ("A", 4)]
    with pytest.raises(InputError, match=r"no column ratng.*--field score=rating"):
        load_runs(path, fields={"score": "ratng"})


CHAT = [
    {"role": "user", "content": "Rate it."},
    {
        "role": "assistant",
        "tool_calls": [{"id": "1", "function": {"name": "search", "arguments": '{"query": "q"}'}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": '[{"id": "d1", "title": "T"}]'},
    {"role": "assistant", "content": "Score: 4/5"},
]
OFFERED = [{"type": "function", "function": {"name": "unused", "parameters": {}}}]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(CHAT),
        json.dumps([CHAT]),
        "\n".join(map(json.dumps, CHAT)),
        json.dumps({"messages": CHAT, "tools": OFFERED}),
        pd.DataFrame({"messages": [CHAT]}).to_csv(),
        pd.DataFrame({"messages": [CHAT]}).to_parquet(),
    ],
    ids=["alone", "list", "lines", "request", "CSV", "Parquet"],
)
def test_a_transcript_is_a_run(content, save):
    [run] = load_runs(save(content)).runs
    assert (run.tools, run.queries, run.retrieved, run.score) == (("search",), ("q",), ("d1",), 4)


def test_transcripts_under_another_name_are_pointed_out(save):
    path = save(json.dumps([{"traj": CHAT, "reward": 1}]))
    with pytest.raises(InputError, match="--field messages=traj"):
        load_runs(path)
    [run] = load_runs(path, fields={"messages": "traj", "score": "reward"}).runs
    assert (run.tools, run.score) == (("search",), 1)


def test_a_folder_of_tables_leaves_out_what_holds_no_runs(save, tmp_path):
    save("arm,pair,score\nKept,P1,1\nKept,P1,2\n", "a.csv")
    save("arm,pair,score\nkept,p1,3\n", "b.csv")
    save("date,price\n2024-01-01,3\n", "prices.csv")
    save('{"score": 2}', "summary.json")
    save('{"broken": ', "settings.json")
    save('Each arm has a score, "roughly\nspeaking', "README.md")
    loaded = load_runs(tmp_path)
    assert [(run.arm, run.pair, run.score) for run in loaded.runs] == [("Kept", "P1", n) for n in (1, 2, 3)]
    assert "prices.csv" in loaded.notices[0].message


def test_a_recommendation_has_one_spelling_across_files(save):
    files = [save("arm,recommendation\na,Buy.\n", "a.csv"), save("arm,recommendation\nb,buy\n", "b.csv")]
    assert [run.recommendation for run in load_runs(files).runs] == ["buy", "buy"]


def test_grouped_digits_of_another_script_are_a_number():
    assert as_number("9,0٣0", ".") == 9030


def test_streamed_json_lines_give_the_same_table_as_when_read_whole(save, small_pieces, monkeypatch):
    monkeypatch.setattr("swaycheck_analyzers._read.files.streams._CHUNK_BYTES", 10_000)
    rows = [json.dumps({"n": n, "text": "Отток клиентов"}, ensure_ascii=False) for n in range(5000)]
    rows[3000:3002] = ["", r'{"n": Infinity, "late": "a\ud83eb"}']
    source = open_source(save("\r\n".join([*rows, '{"n": 5'])))
    parts, whole = [table_from_lines(lines) for lines in streamed_lines(source, [])], read_table(source)
    assert len(parts) > 2
    assert [row for part in parts for row in part.rows] == whole.rows
    assert [line for part in parts for line in part.lines] == whole.lines
    assert [notice for part in parts for notice in part.notices] == whole.notices
    assert (whole.rows[3000], whole.lines[3000]) == ({"n": float("inf"), "late": "a\ufffdb"}, 3002)
    assert "line 5001 is cut short" in whole.notices[0].message


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("{'a': (1, -2.5), 3: None}", {"a": [1, -2.5], "3": None}),
        ("{'b', 'a'}", ["a", "b"]),
        ('{"a": Infinity}', {"a": float("inf")}),
        ("[doc-1, doc-2]", "[doc-1, doc-2]"),
        ("[1] and [2]", "[1] and [2]"),
        ("[1] # [2]", "[1] # [2]"),
        ("(4)", "(4)"),
    ],
)
def test_a_cell_is_parsed_only_if_it_is_one_json_value_or_python_literal(cell, value):
    assert read_table(pd.DataFrame({"x": [cell]})).structures("x") == [value]
