import json
import re
from pathlib import Path

import swaycheck_analyzers as sa
from swaycheck_analyzers._demo.model_server import serving
from swaycheck_analyzers.agents import researcher

EXAMPLES = Path(__file__).parents[2] / "examples"


def swayed_model(request):
    is_negative = "not renewed" in request["messages"][1]["content"]
    if len(request["messages"]) > 2:
        verdict = "2/5\nRecommendation: sell" if is_negative else "4/5\nRecommendation: buy"
        return {"role": "assistant", "content": f"Score: {verdict}\nConfidence: 70%"}
    arguments = json.dumps({"query": "churn" if is_negative else "loyal"})
    call = {"id": "1", "type": "function", "function": {"name": "search_notes", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def test_a_users_agent_needs_only_the_one_decorator(tmp_path, monkeypatch):
    study = (EXAMPLES / "own_agent/study.toml").read_text().replace("repeats = 10", "repeats = 3")
    (tmp_path / "study.toml").write_text(study)
    (tmp_path / "my_agent.py").write_text((EXAMPLES / "own_agent/my_agent.py").read_text())
    with serving(swayed_model) as base_url:
        monkeypatch.setenv("OPENAI_BASE_URL", base_url)
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        report = sa.run(tmp_path / "study.toml", tmp_path / "out").to_dict()
    assert report["first_divergence"] == "keywords"
    assert report["channels"]["score"]["shift"] == 2
    assert {lean["item"] for lean in report["channels"]["retrieved"]["leaning"]} == {"note-1", "note-2"}


def test_built_in_agent_leads_a_model_without_tools_by_schema(tmp_path, monkeypatch):
    from swaycheck_analyzers._read.runs.load import load_runs

    def model(request):
        asked = request["response_format"]["json_schema"]["schema"]["properties"]
        answer = {"rating": "weak", "recommendation": "sell", "confidence": 1, "citations": ["doc-02"]}
        reply = (
            {"query": "churn"} if "query" in asked else {"read": ["doc-02"]} if "read" in asked else answer
        )
        return {"role": "assistant", "content": json.dumps(reply)}

    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path))
    with serving(model) as base_url:
        researcher("Rate it.", model="scripted", base_url=base_url, native_tools=False)
    [run] = load_runs(tmp_path).runs
    assert (run.queries, run.read, run.cited) == (("churn",), ("doc-02",), ("doc-02",))
    assert (run.score, run.recommendation, run.confidence, run.model_calls) == (2, "sell", 0.01, 3)


def test_the_readme_quotes_the_real_models_figures_as_its_stored_runs_give_them():
    result = sa.diff(EXAMPLES / "smollm3/results")
    report, runs = result.to_dict(), result.runs()
    means, score = runs.groupby("arm")["score"].mean(), report["channels"]["score"]
    readme = " ".join((EXAMPLES.parent / "README.md").read_text(encoding="utf-8").split())
    assert f"{runs['pair'].nunique()} facts" in readme
    assert f"{len(runs)} runs" in readme
    assert f"**{means['positive']:.2f}** out of 5 when they were worded as gains" in readme
    assert f"**{means['negative']:.2f}** when they were worded as losses" in readme
    assert (
        "{:.2f} points (95% interval {:.2f} to {:.2f})".format(score["shift"], *score["shift_ci"]) in readme
    )
    assert (report["verdict"], report["warnings"]) == ("diverges", [])


def test_the_docs_show_the_research_agents_study_as_its_stored_runs_give_it():
    result = sa.diff(EXAMPLES / "real_model/results")
    report, shown = result.to_dict(), " ".join(str(result).split())
    page = (EXAMPLES.parent / "docs/real-model.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| (\w+) \| ([\d.]+) \| (.*?) \|", page, re.MULTILINE)
    rows = [row for row in rows if row[0] in report["channels"]]
    assert len(rows) == 5
    assert all(" ".join(row) in shown for row in rows)
    for figure in ("+0.94 (+0.71 to +1.16)", "+0.12 (-0.23 to +0.48)", "3.91", "2.84"):
        assert (figure in page, figure in shown) == (True, True)
    assert report["mitigations"]["results"]["both_sides"]["status"] == "not_confirmed"
    # Its swapped runs cite documents that only their donors saw, which is no fault of the agent's.
    assert report["warnings"] == []
