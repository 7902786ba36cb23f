import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.run_tables.export import DETAIL_KEYS, write_table
from swaycheck_analyzers._read.run_tables.rows import RUN_COLUMNS
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.runs.record import Run
from tests.readers.samples import FIELDS, agent_runs, otlp_lines

SUFFIXES = [".csv", ".tsv", ".parquet"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_exported_runs_read_back_whole(suffix, save, tmp_path):
    runs = load_runs(save(otlp_lines(agent_runs(4))), fields=FIELDS).runs
    write_table(runs, tmp_path / f"runs{suffix}")
    assert load_runs(tmp_path / f"runs{suffix}").runs == runs
    assert runs[0].outline


def test_runs_given_as_traces_and_as_their_export_count_once(save, tmp_path):
    traces = save(otlp_lines(agent_runs(4)))
    write_table(load_runs(traces, fields=FIELDS).runs, tmp_path / "runs.csv")
    loaded = load_runs([traces, tmp_path / "runs.csv"], fields=FIELDS)
    assert (len(loaded.runs), [notice.code for notice in loaded.notices]) == (4, ["repeated_runs"])


hostile = st.text("=+-@';,\"\t\nA1(客", min_size=1, max_size=8).map(str.strip).filter(bool)


@settings(max_examples=30)
@given(
    text=hostile,
    items=st.lists(hostile, max_size=3),
    score=st.floats(-1e300, 1e300),
    suffix=st.sampled_from(SUFFIXES),
)
def test_no_cell_is_a_formula_and_any_text_reads_back(text, items, score, suffix, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / f"runs{suffix}"
    run = Run(arm=text, pair=text, queries=tuple(items), cited=tuple(items), score=score, answer_state="read")
    write_table([run], path)

    if suffix == ".parquet":
        cells = pd.read_parquet(path).iloc[0].tolist()
    else:
        content = io.StringIO(path.read_text(encoding="utf-8-sig"))
        cells = list(csv.reader(content, delimiter=",\t"[suffix == ".tsv"], quoting=csv.QUOTE_NONNUMERIC))[1]
    assert not [cell for cell in cells if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r"))]
    assert load_runs(path).runs == [run]


def test_a_newer_export_is_refused(tmp_path):
    write_table([Run(score=1)], path := tmp_path / "runs.csv")
    path.write_bytes(path.read_bytes().replace(b'""format"":1', b'""format"":2'))
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        load_runs(path)


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.csv, \.tsv or \.parquet"):
        write_table([Run()], tmp_path / "runs.txt")


FIRST_FORMAT = {
    "format": 1,
    "labels": {"repeat": "3"},
    "prompt": "Rate it.",
    "outline": [{"kind": "agent", "name": "agent", "parent": -1, "detail": "analyst"}],
    "unsupported": ["doc-9"],
    "titles": {"doc-1": "Churn"},
    "answer_state": "read",
    "answer_excerpt": "4/5",
    "score_scale": [1.0, 5.0],
    "other_fields": [["limit", 9000.0]],
    "usage": [
        {"model": "m", "provider": "p", "input_tokens": 9, "output_tokens": 4}
        | {"cache_read_tokens": 1, "cache_write_tokens": 2, "reasoning_tokens": 3}
    ],
    "response_ids": ["r1"],
    "environment": {"models": ["m"], "model_versions": ["m-1"], "system_prompts": ["ab"]}
    | {"temperatures": [0.5], "tools": ["search"], "earlier_turns": 1, "fell_back": True},
    "start_ns": 1,
    "end_ns": 2,
    "error": "none",
}


def test_the_details_of_the_first_format_are_read_and_written_under_the_same_keys(save, tmp_path):
    runs = load_runs(save(json.dumps([{"score": 4, "swaycheck_details": FIRST_FORMAT}]))).runs
    write_table(runs, tmp_path / "runs.csv")
    with (tmp_path / "runs.csv").open(encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    assert json.loads(row["swaycheck_details"]) == FIRST_FORMAT
    assert {*RUN_COLUMNS, *DETAIL_KEYS, "calls", "row"} == set(Run.__struct_fields__)
