"""No output replaces an input, or a file that swaycheck did not write."""

import os
import shutil
import tarfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

import swaycheck_analyzers as sa
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.output import write_output
from swaycheck_analyzers._cli.main import app
from swaycheck_analyzers._report.overwriting import refuse_overwriting, refuse_taken_folder
from tests.study.helpers import Project

STORED = Path(__file__).parents[1] / "stored" / "0.1.0"
WRITERS = [
    "diff in/runs.csv --json out.json",
    "diff in/runs.csv --html out.html",
    "diff in/runs.csv --markdown out.md",
    "show in/runs.csv --json out.json",
    "show in/runs.csv --table out.csv",
    "show in/runs.csv --table out.tsv",
    "show in/runs.csv --table out.parquet",
    "debate audit journal.jsonl --json out.json",
    "debate audit journal.jsonl --html out.html",
    "debate votes --agents 3 --rho 0.5 --accuracy 0.7 --json out.json",
]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    shutil.copy(STORED / "runs.csv", "in")
    shutil.copy(STORED / "journal.jsonl", ".")


def refusal(command):
    return str(CliRunner().invoke(app, command.split()).exception or "")


@pytest.mark.parametrize("command", WRITERS)
def test_a_command_replaces_its_own_output_and_no_other_file(command):
    out = Path(command.split()[-1])
    out.write_text('{"format": 1, "mine": true}')
    assert "is not a report of swaycheck's" in refusal(command)
    assert "mine" in out.read_text()
    out.write_text("")  # as mktemp leaves it
    assert [refusal(command), refusal(command)] == ["", ""]
    assert out.stat().st_size
    assert out.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("given", ["in", "in/*.csv", "in/runs.csv", "."])
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_our_own_table_is_not_replaced_while_it_is_an_input(given, link):
    Path("journal.jsonl").unlink()
    if link:
        link("in/runs.csv", "link.csv")
    assert "is an input" in refusal(f"show {given} --table {'link.csv' if link else 'in/runs.csv'}")


def test_what_an_earlier_release_wrote_is_ours():
    for name in ("study", "experiment"):
        with tarfile.open(STORED / f"{name}.tar.xz") as archive:
            archive.extractall(filter="data")
        refuse_taken_folder(Path(name, "finished"))
    refuse_overwriting(["study/finished"], Path("study/finished/report.json"), *STORED.glob("*.json"))
    with pytest.raises(sa.InputError, match="not a report"):
        refuse_overwriting(["study/finished"], Path("study/finished/manifest.json"))


@pytest.mark.parametrize("name", ["report.md", "report.json", "journals/debate.jsonl", "mitigations/a.json"])
def test_a_study_refuses_a_folder_with_the_users_file_before_any_run(tmp_path, name):
    project = Project(tmp_path, "def analyst(prompt):\n    note('ran', 1)")
    (project.out / name).parent.mkdir(parents=True)
    (project.out / name).write_text("mine")
    with pytest.raises(sa.InputError, match=Path(name).parts[0]):
        sa.run(project.file, project.out)
    assert Path(name).parts[0] in refusal("demo --out out")
    assert ((project.out / name).read_text(), project.notes("ran")) == ("mine", [])


def test_a_failed_write_leaves_the_earlier_report(tmp_path):
    write_output(report := tmp_path / "reports/one.md", b"earlier")
    with pytest.raises(TypeError):
        write_output(report, "not bytes")
    assert [file.read_bytes() for file in report.parent.iterdir()] == [b"earlier"]


def test_a_report_that_was_added_to_is_the_users(tmp_path):
    report = "### swaycheck: diverges\n\n**Next:** Look.\n"
    (file := tmp_path / "review.md").write_text(report)
    refuse_overwriting([], file)
    file.write_text(report + "\nSigned off.\n")
    with pytest.raises(InputError, match="not a report of swaycheck's"):
        refuse_overwriting([], file)
