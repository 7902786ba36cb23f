"""A folder of traces may hold Python files, and reading it runs none of them."""

import subprocess
import sys

import pytest

from tests.readers.samples import agent_runs, otlp_lines

# Small pieces make a small file start workers.
IN_WORKERS = """
from swaycheck_analyzers._read.traces import split
split.PIECE_BYTES = 2000
from swaycheck_analyzers._read.runs.load import load_runs
print(len(load_runs(".").runs))
"""
FROM_A_PROMPT = """
import sys, swaycheck_analyzers as sa
try:
    sa.diff(".")
except sa.InputError as error:
    print(error)
assert sys.path[0] == ""
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "traces.jsonl").write_bytes(otlp_lines(agent_runs(40)))
    for name in ("random", "typing", "re", "pickle", "signal", "msgspec", "loky", "numpy", "typer"):
        (tmp_path / f"{name}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'a').write({name!r})")
    return tmp_path


@pytest.mark.parametrize(
    "arguments",
    [
        ["-P", "-c", IN_WORKERS],
        ["-c", FROM_A_PROMPT],
        ["-m", "swaycheck_analyzers", "show", "."],
    ],
    ids=["workers", "prompt", "module"],
)
def test_nothing_is_imported_from_the_folder_that_is_read(folder, arguments):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False
    )
    assert not (folder / "ran").exists()
    assert done.returncode == 0, done.stderr
