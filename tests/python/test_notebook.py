"""The example notebook, on a real kernel."""

from pathlib import Path

import pytest

NOTEBOOK = Path(__file__).parents[2] / "examples" / "notebook.ipynb"


@pytest.mark.slow
def test_the_notebook_runs_and_shows_its_reports(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    # The client has been used by now, and keeps its connection open.
    again = 'analyst("It kept 70%.")\nprint("again:", sa.run(study, "before").verdict)'
    notebook.cells.append(nbformat.v4.new_code_cell(again))
    client = nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}})
    client.km = client.create_kernel_manager()
    client.km.ip = "127.0.0.1"
    client.execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = {one.data["text/plain"]: one.data.get("text/html") for one in outputs if "data" in one}
    assert shown["<Diff: diverges at score (simulated)>"].startswith("<iframe")
    assert [text for text in shown if text.startswith("<Compared")] == [
        "<Compared: better in score (simulated)>"
    ]
    printed = "".join(one.get("text", "") for one in outputs)
    assert "90/96 runs" in printed
    assert "Nothing was run" in printed
    assert "again: diverges" in printed
    assert "\x1b" not in printed
