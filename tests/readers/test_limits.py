import gzip
import io
import json
import random

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import zstandard
from pyarrow import parquet

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.traces.read import iter_spans
from tests.readers.samples import agent_runs, make_span, otlp, otlp_lines, prefixed, protobuf

TRACES = otlp_lines(agent_runs(1))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("start", [TRACES + b'{"resourceSpans": "', b"arm,score\n"], ids=["traces", "table"])
def test_a_line_past_the_limit_is_refused(start, pack, save, monkeypatch, small_pieces):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", limits.MB)
    with pytest.raises(InputError, match="limit of 1 MB for one line"):
        load_runs(save(pack(start + b"x" * 3 * limits.MB)))


def test_a_message_that_claims_too_much_is_refused_before_it_is_read(save):
    with pytest.raises(InputError, match=r"message 2: .*limit of 256 MB"):
        load_runs(save(prefixed([protobuf(agent_runs(1))]) + b"\xff\xff\xff\xff\n"))


@pytest.mark.parametrize("start", [TRACES, b"arm,score\n"], ids=["traces", "table"])
def test_a_file_that_expands_without_end_is_refused(start, save, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", limits.MB)
    bomb = zstandard.compress(start) + zstandard.compress(b"\n" * limits.MB) * 100_000
    with pytest.raises(InputError, match="decompresses past the limit"):
        load_runs(save(bomb))


def test_a_table_too_large_to_hold_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", limits.MB)
    with pytest.raises(InputError, match="limit of 1 MB for a file that is read whole"):
        load_runs(save("arm,score\n" + "a,1\n" * limits.MB))


def test_a_table_with_too_many_columns_is_refused(save):
    with pytest.raises(InputError, match="more columns than the limit"):
        load_runs(save(",".join(f"c{number}" for number in range(17_000))))


@pytest.mark.parametrize("depth", [101, 100_000])
@pytest.mark.parametrize("template", ['{"score": 1, "more": %s}', "score,cited\n1,%s"])
def test_a_table_nested_too_deeply_is_refused(depth, template, save):
    with pytest.raises(InputError, match="limit of 100 levels"):
        load_runs(save(template % ("[" * depth + "]" * depth)))


def nested_attribute(depth):
    value = '{"arrayValue":{"values":[' * depth + '{"intValue":"7"}' + "]}}" * depth
    return json.dumps(otlp([make_span(1, 2, attributes={"a": "b"})])).replace('{"stringValue": "b"}', value)


def test_an_attribute_is_read_up_to_the_nesting_limit_and_no_further(save):
    [span] = iter_spans([save(nested_attribute(100))], [])
    assert str(span.attributes["a"]) == "[" * 100 + "7" + "]" * 100
    for depth in (101, 100_000):
        with pytest.raises(InputError, match=r"line 1: .*limit of 100 levels"):
            load_runs(save(nested_attribute(depth)))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_line_is_read_up_to_its_limit_and_not_a_byte_further(pack, save, monkeypatch, small_pieces):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", limits.MB)
    assert load_runs(save(pack(TRACES + b"{}".ljust(limits.MB) + b"\n" + TRACES))).runs
    with pytest.raises(InputError, match="for one line"):
        load_runs(save(pack(TRACES + b"{}".ljust(limits.MB + 1) + b"\n" + TRACES)))


def test_filler_is_refused_before_it_is_parsed_and_however_large_the_start(save, monkeypatch, small_pieces):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", limits.MB)
    start = zstandard.compress(TRACES + random.Random(1).randbytes(100_000).hex().encode() + b"\n")
    with pytest.raises(InputError, match="decompresses past the limit"):
        load_runs(save(start + zstandard.compress(b"no JSON\n" * limits.MB)))


def saved(frame, method):
    getattr(frame, method)(file := io.BytesIO(), index=False)
    return file.getvalue()


TABLES = {
    "csv": lambda frame: saved(frame, "to_csv"),
    "gzip": lambda frame: gzip.compress(saved(frame, "to_csv")),
    "xlsx": lambda frame: saved(frame, "to_excel"),
    "parquet": lambda frame: saved(frame, "to_parquet"),
    "json": lambda frame: frame.to_json(orient="records", indent=2),
    "json in an object": lambda frame: f'{{"runs": {frame.to_json(orient="records")}}}',
    "json lines": lambda frame: frame.to_json(orient="records", lines=True),
}


@pytest.mark.parametrize("write", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize(("name", "limit", "unit"), [("MAX_ROWS", 30, "rows"), ("MAX_VALUES", 90, "cells")])
def test_a_table_is_limited_by_its_rows_and_cells_not_their_text(write, name, limit, unit, save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 50)
    monkeypatch.setattr(limits, name, limit)
    frame = pd.DataFrame({"arm": "a", "score": range(40), "prompt": 'a, "b", [{c}],\n' * 9 + "\\"})
    assert len(load_runs(save(write(frame[:20]))).runs) == 20
    with pytest.raises(InputError, match=f"limit of {limit} {unit}"):
        load_runs(save(write(frame)))


@pytest.mark.parametrize("cell", [str, lambda text: [{"content": text}]], ids=["flat", "nested"])
def test_a_text_that_parquet_stores_once_counts_wherever_it_is_used(cell, save, monkeypatch):
    path = save("")
    parquet.write_table(pa.table({"score": [1] * 200, "notes": [cell("x" * 10_000)] * 200}), path)
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", 2_003_000)
    assert len(load_runs(path).runs) == 200
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", limits.MB)
    with pytest.raises(InputError, match="limit of 1 MB"):
        load_runs(path)


def test_the_gap_before_a_far_cell_of_a_sheet_counts(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 10_000)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD2"] = "score", 1
    book.save(path := save(""))
    with pytest.raises(InputError, match="limit of 10,000 cells"):
        load_runs(path)


def test_a_line_of_traces_with_too_many_values_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 10_000)
    with pytest.raises(InputError, match=r"line \d+: .*limit of 10,000 cells or values"):
        load_runs(save(TRACES + b'{"resourceSpans": [' + b"{}," * 10_001 + b"{}]}"))
