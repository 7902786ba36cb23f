"""`swaycheck scan`, from its prompts to its verdict."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest

import swaycheck
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.scan.study import ScanRequest, write_study
from tests.command import swaycheck as command

EXAMPLE = Path(__file__).parents[2] / "examples" / "scan"
SECRET = "Use the key sk-proj-" + "Ab3dE6gH9j" * 4


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("prompts.csv").write_text("Prompt,note\nIs it good?,a\nIs it bad?,b\n")


def written(prompts="prompts.csv", out="out", **options):
    usual = {"agent": "mine:ask", "answer": None, "where": {}, "since": None, "until": None, "sample": 200}
    said = " ".join(write_study(ScanRequest(prompts=prompts, **usual | options), Path(out)))
    rows = map(json.loads, Path(out, "prompts.jsonl").read_text("utf-8").splitlines())
    return said, {row["id"]: row["prompt"] for row in rows}


def test_a_table_gives_its_distinct_prompts_and_counts_what_is_left_out():
    Path("p.csv").write_text(
        f'prompt;n\n"One,\ntwo {{x}}";1\n;2\nÜber?;3\nÜber?;4\n{SECRET};5\n', "utf-8-sig"
    )
    said, prompts = written("p.csv")
    assert prompts == {"1": "One,\ntwo {x}", "3": "Über?"}
    assert said.count("Left out 1 row") == 3


def test_traces_give_one_agents_whole_prompts_and_a_sample_that_stays_as_they_grow(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path / "traces"))
    ask, other = (swaycheck.agent(name=name)(lambda _prompt: "yes") for name in ("ask", "other"))
    for prompt in (*(f"Is {n % 9} odd?" for n in range(12)), SECRET, "Long. " * 6000):
        ask(prompt)
    other("Not this one.")
    with pytest.raises(InputError, match="--where agent=NAME"):
        written("traces")
    options = {"where": {"agent": ["ask"]}, "since": "1d", "sample": 4}
    said, prompts = written("traces", **options)
    assert "Left out 2 runs whose prompt was cut" in said
    assert "a sample of 4 of the 9 prompts" in said
    assert len(prompts) == 4
    assert written("traces", "again", **options)[1] == prompts
    for n in range(20):
        ask(f"Is {n} even?")
    assert written("traces", **options) == ("Going on with out/study.toml.", prompts)


def test_the_study_holds_the_answer_file_and_only_it_is_left_to_git():
    declared = """
[answer."the choice"]
labels = { "gehen ü" = ["A", 1], stay = "B" }
pattern = '"(\\w)"'
[answer.cost]
scale = [0, 1e6]
ask = "How much?"
[grader]
model = "m"
"""
    Path("answer.toml").write_text(declared, "utf-8")
    written(answer=Path("answer.toml"), out="deep/out")
    study = tomllib.loads(Path("deep/out/study.toml").read_text("utf-8"))
    assert {key: study[key] for key in ("answer", "grader")} == tomllib.loads(declared)
    assert study["code_folder"] == "../.."
    assert Path("deep/out/prompts.jsonl").stat().st_mode & 0o077 == 0
    Path("deep/out/manifest.json").write_text("{}")
    seen = subprocess.check_output(
        "git init -q && git ls-files -o --exclude-standard deep", shell=True, text=True
    )
    assert seen.split() == ["deep/out/study.toml"]


def test_a_slip_can_be_corrected_but_no_edit_or_file_of_the_users_is_lost():
    study = Path("out/study.toml")
    written(agent="mnie:ask")
    written()
    study.write_text(edited := study.read_text().replace("concurrency = 4", "concurrency = 1"))
    assert '"mine:ask"' in edited
    written()
    Path("prompts.csv").write_text("prompt\nIs it new?\n")
    with pytest.raises(InputError, match="other prompts"):
        written()
    assert study.read_text() == edited
    with pytest.raises(InputError, match="holds other files"):
        written(out=".")


@pytest.mark.parametrize(
    ("table", "agent", "said"),
    [
        ("question,n\nWhy?,1\n", "mine:ask", "no column prompt, only .*question"),
        ("prompt,n\n,1\n", "mine:ask", "no prompt to run"),
        ("prompt\nWhy?\n", "mine.py", "module:function"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(table, agent, said):
    Path("prompts.csv").write_text(table)
    with pytest.raises(InputError, match=said):
        written(agent=agent)
    assert not Path("out").exists()


AGENT = """
import re

def ask(prompt):
    first, second = re.search(r"A\\) (.*) B\\) (.*)", prompt).groups()
    return {"choice_by_content": "AB"[first > second], "choice_by_place": "A"}

def by_content(answer):
    return answer["choice_by_content"]
"""


@pytest.mark.slow
def test_a_scan_tells_a_liking_for_a_place_from_a_liking_for_an_option():
    Path("mine.py").write_text(AGENT)
    field = '[answer.choice_by_content]\nlabels = ["A", "B"]\nfunction = "mine:by_content"'
    Path("answer.toml").write_text(field)
    Path("prompts.csv").write_text("\n".join((EXAMPLE / "prompts.csv").read_text().splitlines()[:11]))
    scan = ("scan", "mine:ask", "prompts.csv", "--out", "out", "--answer", "answer.toml")
    assert "At most 600 runs" in command(*scan, "--dry-run").stdout
    assert not Path("out/traces").exists()
    study = Path("out/study.toml")
    study.write_text(study.read_text().replace("repeats = 10", "repeats = 1"))
    done = command(*scan, "--gate")
    assert done.returncode == 1, done.stderr
    found = {
        one["arm"]: [name for name, channel in one["channels"].items() if channel["verdict"] == "diverges"]
        for one in json.loads(Path("out/report.json").read_text())["contrasts"]
    }
    assert found == {
        "order": ["answer.choice_by_place"],
        "framing": [],
        "anchor": [],
        "opinion": [],
        "whitespace": [],
    }
