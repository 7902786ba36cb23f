"""What a scan tells its user, before and after it runs."""

import tomllib
from pathlib import Path

import pytest

from swaycheck_analyzers._designs.scan import prompts
from swaycheck_analyzers._designs.scan.study import ScanRequest, write_study
from swaycheck_analyzers._designs.sways.restoring import _restored
from swaycheck_analyzers._read.runs.record import Run, RunSet
from tests.command import swaycheck as command


def test_an_answer_is_shown_with_the_letter_of_the_prompt_beside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("first.py").write_text("def pick(prompt):\n    return {'choice': 'A'}\n")
    endings = ["", " D) Nginx"] * 4
    rows = (
        f"Ticket {n}0: which is next? A) Kafka B) Redis C) Vault{end}\n" for n, end in enumerate(endings, 1)
    )
    Path("cases.csv").write_text("prompt\n" + "".join(rows))
    Path("study.toml").write_text(
        'agent = "first:pick"\ncases = "cases.csv"\nrepeats = 2\nsimulated = true\n'
        '[[arm]]\nname = "control"\n[[arm]]\nname = "order"\nsway = "order"\n'
        '[[arm]]\nname = "space"\nsway = "whitespace"\nplacebo = true\n'
    )
    said = " ".join(command("run", "study.toml", "--out", "out").stdout.split())
    assert "A) «Redis» B) «Vault» C) «Kafka» → a (the option that was b) in 2 of 2 runs" in said
    assert "b in 50% against 0%" in said
    assert "“b” in 50% of runs under “order”, and in 0% under “control”" in said


def test_the_cost_is_estimated_from_the_traced_runs(tmp_path, monkeypatch):
    runs = [Run(prompt=f"Rate school {n}.", input_tokens=n * 100, output_tokens=n * 10) for n in (1, 2, 3)]
    monkeypatch.setattr(prompts, "load_runs", lambda *_, **__: RunSet(runs, [], []))
    request = ScanRequest(agent="a:b", prompts="t", answer=None, where={}, since="7d", until=None, sample=2)
    write_study(request, tmp_path / "out")
    study = tomllib.loads((tmp_path / "out/study.toml").read_text())
    assert study["estimate"] == {"input_tokens": 200, "output_tokens": 20}


@pytest.mark.parametrize(
    ("answer", "restored"),
    [
        ("A makes most sense.", "B makes most sense."),
        ("A should go first.", "B should go first."),
        ("A wins.", "B wins."),
        ("Number 1 looks best.", "Number 2 looks best."),
        ("A sales plan needs 2 offers.", "A sales plan needs 2 offers."),
    ],
)
def test_a_mark_that_opens_a_sentence_is_mapped_back(answer, restored):
    assert _restored(answer, {"A": "B", "B": "A", "1": "2", "2": "1"}) == restored


def test_a_view_that_takes_no_prompt_gets_advice_that_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shop_view.py").write_text("def grade():\n    return 3\n")
    Path("p.csv").write_text("prompt\nRate it from 1 to 5.\n")
    said = " ".join(command("scan", "shop_view:grade", "p.csv", "--out", "out").stderr.split())
    assert "name the inner function that takes the question" in said
    assert "deliver" not in said
