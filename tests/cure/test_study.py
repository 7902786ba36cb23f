import gzip
import json
import shutil
from pathlib import Path

import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._demo.model_server import serving
from swaycheck_analyzers._demo.simulated_analyst import SimulatedAnalyst
from swaycheck_analyzers._designs.framing.design import FramingDesign
from tests.browser import opened
from tests.command import swaycheck
from tests.study.helpers import Project

# Simulated: the wording picks the search (worth 2 points) and also pushes the judgment (1 point).
PIPELINE = """
import re
import swaycheck

@swaycheck.retriever
def search(query):
    return [{"id": query, "text": query, "points": 0 if "churn" in query else 2}]

async def analyst(prompt):
    share = int(re.search(r"(\\d+)%", prompt)[1])
    is_negative = "kept" not in prompt
    points = search("churn" if is_negative else "retention")[0]["points"]
    score = points + (not is_negative) + max(share, 100 - share) / 5 - 14
    return {"score": score, "recommendation": "buy" if score > 4 else "sell"}

async def always_hold(agent, prompt):
    return {"score": 3, "recommendation": "hold"}
"""
STUDY = (
    'agent = "pipeline:analyst"\nsuite = "retention"\nlevels = [70, 90]\nscale = [0, 8]\nsimulated = true\n'
)


@pytest.mark.slow
def test_a_study_splits_the_shift_confirms_a_cure_and_ships_it(tmp_path):
    (tmp_path / "pipeline.py").write_text(PIPELINE)
    listed = (
        '["both_sides", "warning", {kind = "function", function = "pipeline:always_hold", name = "hold"}]'
    )
    (tmp_path / "s.toml").write_text(
        f"{STUDY}repeats = 12\nswap = true\nsnapshot = true\nmitigations = {listed}"
    )
    assert "240 runs" in swaycheck("run", "s.toml", "--dry-run", cwd=tmp_path).stdout
    done = swaycheck("run", "s.toml", "--out", "out", cwd=tmp_path)
    report = json.loads((tmp_path / "out/report.json").read_text())

    swap = report["swap"]
    assert (swap["attribution"], swap["evidence"], swap["judgment"]) == ("both", 2, 1)
    assert swap["calls"] == {"matched": 48, "reused": 0, "unmatched": 0}
    results = report["mitigations"]["results"]
    statuses = {name: result["status"] for name, result in results.items()}
    assert statuses == {"both_sides": "confirmed", "warning": "not_applied", "hold": "rejected"}
    assert results["both_sides"]["shift_change"] == -3
    assert "mitigations/both_sides.json" in done.stdout

    import swaycheck as tracer

    shipped = tracer.mitigate(lambda prompt: prompt, tmp_path / "out/mitigations/both_sides.json")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SWAYCHECK_DIR", "")
        assert "Acme kept 95% of its customers." in shipped("Acme lost 5% of its customers.")

    # The report needs no pickled result, so a folder can be shared without them.
    shutil.rmtree(tmp_path / "out/evidence")
    assert sa.diff(tmp_path / "out").to_dict() == report
    with opened(tmp_path / "out/report.html", 375) as page:
        assert "lost 30%" in page.locator("#record").text_content()
        assert "+2.00" in page.locator("#swap").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_each_call_of_a_combined_agent_is_given_a_fact_that_comes_from_a_tool(tmp_path):
    code = """
    @swaycheck.tool
    def fundamentals(ticker):
        return {"pe": 12}

    async def analyst(ticker):
        return ask(fundamentals(ticker).get("note", "no fact"))
    """
    keys = 'deliver = "tool"\nmitigations = ["combine"]\narguments = {ticker = "ACME"}'
    project = Project(tmp_path, code, keys, pairs='suite = "retention"\nlevels = [70, 90]\n', repeats=2)
    report = sa.run(project.file, project.out).to_dict()
    assert report["mitigations"]["results"]["combine"]["applied"] == 1
    assert len(project.notes("asked")) == 24
    assert "no fact" not in project.notes("asked")

    shipped = project.out / "mitigations/combine.json"
    project.edit("kept {p}%", "held on to {p}%", shipped)
    sa.run(project.file, project.out)
    assert "held on to" in shipped.read_text()  # a user's edit outlasts a repeated command


def test_probe_asks_the_agents_model_once_with_its_instructions_and_no_tools(tmp_path, monkeypatch):
    requests, model = [], SimulatedAnalyst("judgment")
    study = (
        'agent = "swaycheck_analyzers.agents:researcher"\nsuite = "retention"\nlevels = [77]\nrepeats = 4\n'
    )
    (tmp_path / "s.toml").write_text(f'{study}probe = true\n[arguments]\nmodel = "simulated"')
    with serving(lambda request: requests.append(request) or model(request)) as base_url:
        monkeypatch.setenv("OPENAI_BASE_URL", base_url)
        report = sa.run(tmp_path / "s.toml", tmp_path / "out").to_dict()
    probes = [request for request in requests if "first impression" in json.dumps(request)]
    assert len(probes) == 8
    assert not any("tools" in probe for probe in probes)
    assert len({request["messages"][0]["content"] for request in requests}) == 1
    assert report["probe"]["shift"] > 0
    assert report["runs"]["positive"]["valid"] == 4

    files = list((tmp_path / "out/traces").iterdir())
    (tmp_path / "out/traces/all.jsonl.gz").write_bytes(gzip.compress(b"".join(map(Path.read_bytes, files))))
    for file in files:
        file.unlink()
    assert sa.diff(tmp_path / "out").to_dict()["probe"] == report["probe"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('mitigations = ["both_side"]', 'Did you mean "both_sides"'),
        ('mitigations = ["warning", "warning"]', "is taken"),
        ('mitigations = ["function"]', "name it"),
        ('mitigations = [{kind = "warning", model = "m"}]', "takes no `model`"),
        ('mitigations = [{kind = "warning", txet = "m"}]', "txet"),
        ('mitigations = [{kind = "warning", name = "../x"}]', "letters, digits"),
        ('mitigations = [{kind = "neutral", text = "Fine."}]', "must keep the fact"),
        ('swap = true\ndeliver = "tool"', "swap the wording too"),
        ("swap = true\nsequential = true", "overstate"),
    ],
)
def test_a_plan_that_could_not_work_is_refused_before_any_run(tmp_path, keys, cause):
    (tmp_path / "s.toml").write_text(STUDY + keys)
    with pytest.raises(sa.InputError, match=cause):
        FramingDesign.load(tmp_path / "s.toml")
