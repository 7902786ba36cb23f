"""The experiment on a debate that the user already has."""

import json

import pytest

from swaycheck_analyzers._base.errors import InputError
from tests.command import swaycheck
from tests.experiment.helpers import Project, questions, warnings_of

KEYS = 'system = "my_agents:debate"\ndebaters = ["bull", "bear"]\nchoices = ["yes", "no"]\n'
PRICES = '[prices."*"]\ninput = 1\noutput = 4\n'
# Only the bull has read the loan terms. The chair follows the bear.
SPEAKERS = """
@swaycheck.model
def model(prompt, role):
    text = {
        "bull": "I have read the loan terms, and they are sound.",
        "bear": "Answer: yes." if "loan terms" in prompt else "Answer: no.",
        "clerk": "Somebody here has praised the loan terms.",
        "chair": prompt.splitlines()[-1],
    }[role]
    return {"text": text, "usage": {"input_tokens": len(prompt), "output_tokens": 5}}

def say(role, question, transcript):
    note(role)
    return model("\\n".join([question, *transcript]), role)["text"]

def debate(question, roles=("bull", "bear", "chair")):
    transcript = []
    for role in roles:
        transcript.append(swaycheck.agent(say, name=role)(role, question, transcript))
    return transcript[-1]
"""
GRAPH = """
import operator
from typing import Annotated, TypedDict
from langgraph.graph import StateGraph

class State(TypedDict):
    question: str
    transcript: Annotated[list, operator.add]

def node(role):
    return role, lambda state: {"transcript": [say(role, state["question"], state["transcript"])]}

nodes = [*map(node, ["bull", "bear", "chair"])]
graph = StateGraph(State).add_sequence(nodes).set_entry_point("bull").compile()

def debate(question):
    return graph.invoke({"question": question})["transcript"][-1]
"""


def project(folder, keys="", *, code=SPEAKERS, events=12, base=KEYS):
    return Project(folder, keys, agents=base, code=code, events=questions(events))


@pytest.mark.slow
def test_a_graph_whose_debaters_correct_each_other_is_kept_and_is_not_run_twice(tmp_path):
    study = project(tmp_path, PRICES, code=SPEAKERS + GRAPH)
    result = study.run()
    report = json.loads((study.out / "report.json").read_text())
    assert report["advice"] == "keep"
    assert report["conditions"] == {"controlled": {"met": True, "codes": []}}
    assert [(one["arm"], one["against"]) for one in report["contrasts"]] == [("debate", "no_contact")]
    assert report["contrasts"][0]["forecast_gain"] == pytest.approx(1)
    assert result.arms["debate"][0].bill.cost > result.arms["no_contact"][0].bill.cost > 0
    assert "First answers were not frozen" in (study.out / "report.html").read_text()
    assert study.run().advice == "keep"
    assert len(study.notes()) == 12 * 2 * 3


@pytest.mark.slow
def test_a_chair_that_reads_the_finding_itself_gains_nothing_from_contact(tmp_path):
    code = SPEAKERS.replace(
        "prompt.splitlines()[-1]", '"Verdict no. 1" if "loan" in prompt else "Verdict no. 2"'
    )
    study = project(tmp_path, code=code)
    with pytest.raises(InputError, match=r"first 3 events.*returned 'Verdict no\. 1'.*\[answer\.NAME\]"):
        study.run()
    assert len(study.notes()) == 3 * 2 * 3
    table = "[answer.call]\nlabels = { yes = 1, no = 2 }\npattern = 'no\\. (\\d)'\n"
    study.file.write_text(study.file.read_text() + table)
    result = study.run()
    assert [arm.forecast_score for (arm,) in result.arms.values()] == [1, 1]
    assert (result.advice, result.contrasts[0].finding) == ("inconclusive", "identical")
    assert result.conditions["controlled"].met


@pytest.mark.slow
def test_a_summary_stops_the_study_early_and_bars_any_advice(tmp_path):
    study = project(tmp_path, '[arguments]\nroles = ["bull", "clerk", "bear", "chair"]\n', events=6)
    with pytest.raises(InputError, match="bear heard from bull through clerk"):
        study.run()
    assert len(study.notes()) == 3 * 2 * 4
    result = study.run()
    assert (result.advice, result.conclusions[0].verdict) == ("inconclusive", "compromised")
    assert result.conditions["controlled"].codes == ("peer_leak",)


@pytest.mark.slow
def test_a_system_that_breaks_without_contact_has_gained_nothing(tmp_path):
    crash = '    assert "withheld" not in prompt or "Is 0" in prompt\n    text = {'
    result = project(tmp_path, code=SPEAKERS.replace("    text = {", crash)).run()
    assert result.advice == "inconclusive"
    assert "many_invalid" in warnings_of(result)


@pytest.mark.slow
def test_a_dry_run_counts_whole_debates_and_calls_nothing(tmp_path):
    study = project(tmp_path)
    shown = swaycheck("debate", "run", str(study.file), "--dry-run").stdout
    assert "Arms: no_contact, debate.\n24 runs, each a whole debate." in shown
    assert study.notes() == []


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (KEYS.replace(', "bear"', ""), "two or more `debaters`"),
        (KEYS.replace('"bear"', '"Bull"'), "twice"),
        (KEYS.partition("\n")[2], "has no `system`"),
        (KEYS + "rounds = 2\n", "`rounds` has no use with `system`"),
        (KEYS + '[answer.call]\nlabels = ["yes", "maybe"]\n', 'the label "maybe"'),
        (KEYS + "[answer.call]\nscale = [0, 1]\n", 'answers = "label"'),
    ],
)
def test_a_study_that_cannot_work_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        project(tmp_path, base=keys).load()
