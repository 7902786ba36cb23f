"""Files that real tools wrote."""

import pytest

from swaycheck_analyzers import diff
from swaycheck_analyzers._read.run_tables.export import write_table
from swaycheck_analyzers._read.run_tables.rows import RUN_COLUMNS
from swaycheck_analyzers._read.runs.load import load_runs
from tests.readers.samples import FIELDS


def runs_and_diff(path, fields=FIELDS):
    loaded = load_runs(path, fields=fields)
    runs = [[getattr(run, name) for name in (*RUN_COLUMNS, "outline")] for run in loaded.runs]
    result = diff(path, fields).to_dict()
    return runs, result["verdict"], result["channels"]


@pytest.mark.parametrize("name", ["traces.pb", "traces.console.txt", "traces.jaeger.json", ""])
def test_every_format_and_their_folder_give_the_same_runs_and_diff(name, shared_data):
    folder = shared_data / "traces" / "langgraph-openinference"
    runs, verdict, channels = runs_and_diff(folder / name)
    assert (runs, verdict, channels) == runs_and_diff(folder / "traces.jsonl")
    assert len(runs) == 12
    assert channels["read"]["gap"] == pytest.approx(0.5548, abs=1e-4)


def test_every_stack_gives_the_same_whole_diff(shared_data):
    files = sorted(shared_data.glob("traces/*/traces.jsonl"))
    first, *others = (runs_and_diff(file)[1:] for file in files)
    assert others == [first] * 6
    assert first[1]["graph"]["within"] > 0


def test_an_export_gives_the_same_diff(shared_data, tmp_path):
    folder = shared_data / "traces" / "pydantic-ai"
    write_table(load_runs(folder, fields=FIELDS).runs, tmp_path / "runs.csv")
    assert runs_and_diff(tmp_path / "runs.csv", {}) == runs_and_diff(folder)


def test_the_airline_transcripts_give_their_known_counts(shared_data):
    runs = load_runs(shared_data / "public" / "tau_airline", fields={"messages": "traj"}).runs
    assert (len(runs), sum(len(run.tools) for run in runs)) == (200, 1164)
