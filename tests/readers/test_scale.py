import gzip
import random
import subprocess
import sys
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read import limits
from swaycheck_analyzers._read.files import streams
from swaycheck_analyzers._read.files.sources import find_sources
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.traces import split
from swaycheck_analyzers._read.traces.read import map_traces
from tests.readers.samples import FIELDS, agent_runs, lines, otlp, otlp_lines
from tests.readers.test_tables import CHAT

SPANS = agent_runs(60)
LINES = [lines([otlp([span])]) for span in SPANS]


def span_ids(traces):
    return [[span.span_id for span in spans] for spans in traces]


@settings(max_examples=30)
@given(
    seed=st.integers(),
    moved=st.sampled_from([0, 2, 20, 500]),
    repeated=st.sampled_from([0, 3, 240]),
    files=st.integers(1, 4),
    piece_bytes=st.sampled_from([1000, 50_000, 90_000]),
)
def test_each_trace_comes_whole_and_once_however_its_spans_lie(
    seed, moved, repeated, files, piece_bytes, tmp_path_factory
):
    rng, rows, folder = random.Random(seed), LINES + LINES[:repeated], tmp_path_factory.mktemp("spread")
    for _ in range(moved):
        rows.insert(rng.randrange(len(rows)), rows.pop(rng.randrange(len(rows))))
    share = len(rows) // files + 1
    for number in range(files):
        pack = rng.choice([bytes, gzip.compress])
        (folder / str(number)).write_bytes(pack(b"".join(rows[number * share : (number + 1) * share])))

    with mock.patch.object(split, "PIECE_BYTES", piece_bytes):
        results = map_traces(span_ids, find_sources([folder]), [], parallel=False)

    ids = [f"{span.context.span_id:016x}" for span in SPANS]
    expected = [[ids[start + 3], *ids[start : start + 3]] for start in range(0, len(ids), 4)]
    assert sorted(trace for result in results for trace in result) == sorted(expected)


def test_workers_give_what_one_process_gives_even_when_a_span_comes_late(save, monkeypatch):
    path = save(b"".join(LINES[:25] + LINES[26:] + LINES[25:26]))
    alone = load_runs(path, fields=FIELDS)
    monkeypatch.setattr(split, "PIECE_BYTES", 35_000)
    assert load_runs(path, fields=FIELDS) == alone
    assert [run.status for run in alone.runs] == ["ok"] * 60


def test_a_file_that_is_rotated_while_it_is_read_is_refused(save):
    [source] = find_sources([save(otlp_lines(SPANS))])
    [piece] = split.pieces_of(source, [])
    save(otlp_lines(agent_runs(70, seed=1)))
    with pytest.raises(InputError, match="changed while it was being read"):
        piece.spans([])


def test_one_reading_gives_the_runs_and_their_calls_however_the_file_is_split(save, monkeypatch):
    path = save(b"".join(LINES[:25] + LINES[26:] + LINES[25:26]))
    expected = load_runs(path, fields=FIELDS, with_calls=True)
    monkeypatch.setattr(split, "PIECE_BYTES", 70_000)
    runs = load_runs(path, fields=FIELDS, with_calls=True).runs
    assert runs == expected.runs
    assert all(len(run.calls.models) == run.model_calls for run in runs)


def test_a_large_file_of_transcripts_is_streamed_to_the_same_runs(save, monkeypatch):
    rows = lines({"arm": "ab"[number % 2], "reward": number, "traj": CHAT} for number in range(300))
    fields = {"messages": "traj", "score": "reward"}
    whole = load_runs(path := save(gzip.compress(rows + b'{"arm": "a", "tr')), fields=fields)
    monkeypatch.setattr(split, "PIECE_BYTES", 40_000)
    monkeypatch.setattr(streams, "_CHUNK_BYTES", 4000)
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", 50_000)

    assert load_runs(path, fields=fields) == whole
    assert [run.score for run in whole.runs] == list(range(300))
    assert "line 301 is cut short" in whole.notices[0].message
    with pytest.raises(InputError, match="line 251: this is not valid JSON"):
        load_runs(save(rows.replace(b": 250,", b": ,")), fields=fields)


@pytest.mark.slow
def test_a_script_without_a_main_guard_runs_once(save):
    script = f"""
import swaycheck_analyzers as sa
from swaycheck_analyzers._read.traces import split
split.PIECE_BYTES = 20_000
print("started")
print(sa.diff({str(save(otlp_lines(SPANS)))!r}, fields={FIELDS}).to_dict()["runs"]["positive"]["valid"])
"""
    done = subprocess.run(
        [sys.executable, save(script, "mine.py")], capture_output=True, text=True, check=True
    )
    assert (done.stdout, done.stderr) == ("started\n30\n", "")


def test_reading_traces_and_csv_imports_no_table_library(save):
    inputs = [str(save(otlp_lines(SPANS[:4]))), str(save("arm,score\na,1\n", "table"))]
    script = f"""
import sys
from swaycheck_analyzers._read.runs.load import load_runs
print(len(load_runs({inputs}).runs), {{"pandas", "pyarrow", "openpyxl", "loky"}} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2 set()\n"
