"""A folder and its journals must open, and resume, in every later release."""

import json
import shutil

import pytest

import swaycheck_analyzers as sa
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.debate.asking.prompts import prompt_for
from swaycheck_analyzers._designs.debate.manifest import event_hash
from swaycheck_analyzers._designs.debate.scoring import bill
from swaycheck_analyzers._read.runs.pricing import Price
from tests.experiment.helpers import Project, warnings_of
from tests.study.helpers import completion, serving

KEYS = 'isolation = "none"\nhorizon_days = 1\n'
EVENTS = "event,question,time,entity,outcome\nMärz,Up?,2024-03-04 09:00,Acme,yes\n"
DOCUMENTS = "id,event,published,text\nd1,März,2024-03-01,Sales rose 5%.\nd2,,2024-02-01,Sales were up.\n"
AGENT = 'def debater(prompt):\n    note(prompt)\n    return "yes"\n'
REVISION = """\
Up?

About: Acme
Time of the decision: 2024-03-04T09:00:00

Documents:
[d1] (2024-03-01) Sales rose 5%.
[d2] (2024-02-01) Sales were up.

Your earlier answer: yes. Sales. Up 5% [d1]

The other agents' answers:
ann: yes. Sales. Up 5% [d1]

Check your answer, then keep it or change it.

Reply in JSON with "reason" (brief), "claims" (the facts that you rely on, each with "text", "source" \
(a document's id), "value", and "calculation" if you worked the value out), and "answer" (the answer alone, \
with no unit)."""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "here").mkdir()
    return Project(tmp_path / "here", KEYS, code=AGENT, events=EVENTS, documents=DOCUMENTS)


def test_the_keys_and_prompts_that_a_resumed_study_relies_on_never_change(tmp_path):
    project = Project(tmp_path, KEYS + "retrieval = true", events=EVENTS, documents=DOCUMENTS)
    claim = {"text": "Up 5%", "source": "d1"}
    played = project.play(lambda _: {"answer": "yes", "reason": "Sales.", "claims": [claim]})
    last = played.requests[-1]
    assert last.id == '["März",0,"debate_retrieval",1,"bob"]'
    assert prompt_for(played.study, last) == REVISION
    assert event_hash(played.study, last.event) == "23c5b5b695f83bde"


def test_a_moved_project_resumes_without_a_call_or_a_change(project, tmp_path):
    before = project.run()
    project.folder = shutil.move(project.folder, tmp_path / "there")
    project.file, project.out = project.folder / "study.toml", project.folder / "renamed"
    (project.folder / "out").rename(project.out)
    assert project.run() == before
    assert len(project.notes()) == 6


def test_each_file_carries_its_format(project):
    project.run()
    files = ["scored.json", "out/manifest.json", "out/report.json"]
    records = [json.loads((project.folder / name).read_text()) for name in files]
    records += map(json.loads, (project.out / "journals" / "debate.jsonl").read_text().splitlines())
    assert [one["format"] for one in records] == [1, 2, *[1] * 5]


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"format": 2, "scorings": {"new": 1}}', "format 2.*Upgrade"), ("{", "damaged"), ("{}", "damaged")],
)
def test_a_newer_or_damaged_record_of_scorings_is_refused_before_any_call(project, content, message):
    (project.folder / "scored.json").write_text(content)
    with pytest.raises(InputError, match=message):
        project.run()
    assert project.notes() == []


def test_a_newer_price_list_changes_neither_the_bill_nor_the_plan(tmp_path, monkeypatch):
    with serving(lambda *_: completion({"role": "assistant", "content": "yes"})) as (url, _):
        project = Project(tmp_path, f'{KEYS}[arguments]\nbase_url = "{url}"', events=EVENTS)
        monkeypatch.setattr(bill, "listed_price", lambda *_: Price(1000, 1000))
        before = project.run()
    monkeypatch.setattr(bill, "listed_price", lambda *_: Price(1, 1))
    assert before.arms["debate"][0].bill.cost == pytest.approx(0.4)
    assert project.run() == before

    project.file.write_text(project.file.read_text() + '\n[prices."*"]\ninput = 0\noutput = 0')
    repriced = project.run()
    assert (repriced.arms["debate"][0].bill.cost, repriced.plan_changed) == (0, True)


def test_a_folder_that_lost_its_traces_says_that_nothing_was_checked(project):
    project.run()
    shutil.rmtree(project.out / "traces")
    result = project.run()
    assert "untraced_turns" in warnings_of(result)
    assert "leaks and tool calls may have been missed" in result.summary


@pytest.mark.parametrize("part", [".", "journals", "journals/*.jsonl", "traces"])
def test_an_audit_never_mixes_an_experiments_arms(project, part):
    project.run()
    with pytest.raises(InputError, match="arms would be mixed"):
        sa.audit(str(project.out / part))


def test_the_rounds_may_change_and_reuse_the_answers(project):
    project.file.write_text(project.file.read_text() + "rounds = 2")
    project.run()
    project.edit("study.toml", "rounds = 2", "rounds = 1")
    result = project.run()
    assert (result.arms["debate"][0].activity.revisions, len(project.notes())) == (1, 10)
    assert "rounds" in warnings_of(result)["plan_changed"]


def test_answers_from_two_endpoints_are_pointed_out(project, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1/first")
    project.run()
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1/second")
    assert "environment_changed" not in warnings_of(project.run())
    project.edit("events.csv", "yes\n", "yes\nApril,Down?,2024-04-04 09:00,Acme,no\n")
    assert "/second" in warnings_of(project.run())["environment_changed"]


def test_a_zipped_experiment_is_not_audited_whole_either(project, tmp_path):
    project.run()
    with pytest.raises(InputError, match="arms would be mixed"):
        sa.audit(shutil.make_archive(tmp_path / "sent", "zip", project.out))
