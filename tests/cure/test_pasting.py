"""The report shows what each mitigation does, and its code and commands work as printed."""

import html
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import swaycheck_analyzers as sa
from swaycheck._mitigate.recipe import Recipe
from swaycheck_analyzers._designs.framing.whereabouts import Whereabouts
from swaycheck_analyzers._report.comparison import fixes
from swaycheck_analyzers._report.comparison.changes import in_brackets
from swaycheck_analyzers._report.comparison.summary import to_markdown
from tests.study.helpers import Project

# Simulated: a fact that is stated only as a loss costs four points.
DESK = """
import re

class Desk:
    def rate(self, prompt):
        share = int(re.search(r"(\\d+)%", prompt)[1])
        return {"score": 4 * ("kept" in prompt) + max(share, 100 - share) / 5 - 14}

desk = Desk()
"""
PAIRS = 'suite = "retention"\nlevels = [70, 90]\nscale = [0, 8]\nsimulated = true\n'


def printed_code(result):
    """The program under "In production", which every form must print alike."""
    code = html.unescape(re.search('<pre id="production">(.*?)</pre>', result.to_html(), re.DOTALL)[1])
    assert code in str(result)
    assert f"```python\n{code}\n```" in to_markdown(result._report)
    return code


def score_after(code):
    program = f"{code}\nprint(agent('Acme lost 10% of its customers.')['score'])"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return float(done.stdout)


@pytest.mark.slow
def test_the_printed_code_runs_where_the_study_was_run_and_where_it_is_read_later(tmp_path, monkeypatch):
    (studies := tmp_path / "project/my studies").mkdir(parents=True)
    (studies / "ratings.py").write_text(DESK)
    study = f'agent = "ratings:desk.rate"\n{PAIRS}repeats = 12\nmitigations = ["both_sides"]'
    (studies / "s.toml").write_text(study)
    monkeypatch.chdir(studies.parent)
    result = sa.run("my studies/s.toml", "out")
    assert score_after(printed_code(result)) == 8  # 4 without the cure
    assert "Apply both_sides with the code under “In production”" in str(result)
    assert re.search(r"After: .*«kept 70%.*» lost 30%", str(result))

    monkeypatch.chdir(tmp_path)
    (tmp_path / "project").rename("moved")
    later = sa.diff("moved/out")
    assert score_after(printed_code(later)) == 8
    assert shlex.split(fixes.check_a_change(later._report).command)[2] == "moved/my studies/s.toml"

    packed = sa.diff(shutil.make_archive("sent", "zip", "moved", "out"))
    assert "In production" not in packed.to_html()
    assert "sent.zip-" in fixes.check_a_change(packed._report).command


@pytest.mark.parametrize(
    ("agent", "lines"),
    [
        ("app.agents:rate", ["from app.agents import rate", "", 'rate = swaycheck.mitigate(rate, "m.json")']),
        ("given:rate", ["", 'rate = swaycheck.mitigate(rate, "m.json")']),
    ],
)
def test_a_function_keeps_its_name(agent, lines):
    where = Whereabouts(folder=Path(), study_file=None, code_folder=Path(), recipes={"m": Path("m.json")})
    code = fixes.production_code(agent, Recipe(kind="warning", name="m", format=1), where)
    assert code.splitlines() == ["import swaycheck", *lines]


@pytest.mark.slow
def test_each_mitigation_is_shown_by_what_the_agent_really_got(tmp_path):
    code = """
    @swaycheck.retriever
    def search(query):
        note("searched", query)
        return [{"id": query, "text": query}]

    def analyst(prompt):
        search("customer churn")
        return ask(prompt)

    def calmly(agent, prompt):
        return agent(prompt + " Stay calm.")
    """
    keys = """
    mitigations = [
        "both_sides", "neutral", "combine", "balanced_retrieval", {kind = "warning", text = "Be fair."},
        {kind = "function", function = "my_agent:calmly"},
    ]"""
    project = Project(tmp_path, code, keys, pairs=PAIRS, repeats=2)
    result = sa.run(project.file, project.out)
    shown = result._report.illustrations
    for name in ("both_sides", "neutral", "combine", "function"):
        assert shown[name].before != shown[name].after
        assert {shown[name].before, shown[name].after} <= set(project.notes("asked"))
    assert {shown["balanced_retrieval"].before, shown["balanced_retrieval"].after} == set(
        project.notes("searched")
    )
    assert in_brackets(fixes.example(shown["function"])[1].stretches).endswith("«Stay calm.»")
    page = result.to_html()
    assert "customer <mark>retention</mark>" in page
    assert "function calls your function my_agent:calmly" in page
    assert "warning adds an instruction to each of the agent's model calls." in str(result)
