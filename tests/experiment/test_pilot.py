"""A study that cannot answer says so before its money is spent."""

import pytest

from swaycheck_analyzers._engine.scheduler import StoppedError
from swaycheck_analyzers._report.experiment import tables
from tests.experiment.helpers import Project, questions, warnings_of
from tests.study.helpers import completion, serving

FAST = 'isolation = "none"\nconcurrency = 1\n'
CRASHING = """
    def debater(prompt, turn):
        note(turn["event"])
        assert not ({when}), "broken"
        return "yes"
"""


@pytest.mark.parametrize(
    ("when", "said"),
    [
        ("turn['round']", "ann gave no valid answer in round 1 of self_review"),
        ("turn['peers']", "ann gave no valid answer in round 1 of debate"),
        ("turn['round'] == 2 and turn['agent'] == 'bob'", "bob gave no valid answer in round 2"),
        ("turn['agent'] == 'bob'", "bob gave no valid first answer"),
    ],
)
def test_a_turn_that_always_fails_stops_the_study_after_three_events(tmp_path, when, said):
    project = Project(tmp_path, FAST + "rounds = 2", code=CRASHING.format(when=when), events=questions(100))
    with pytest.raises(StoppedError, match=f"{said}.*AssertionError: broken"):
        project.run()
    assert sorted(project.notes()) == ["q0"] * 10 + ["q1"] * 10 + ["q2"] * 10


def test_repeating_the_command_goes_on_and_the_report_says_what_failed(tmp_path):
    project = Project(tmp_path, FAST, code=CRASHING.format(when="turn['round']"), events=questions(10))
    with pytest.raises(StoppedError):
        project.run()
    result = project.run()
    assert len(project.notes()) == 60
    assert result.summary.startswith("Debate did not run, as no round gave a valid answer.")
    assert "as were many in debate" in warnings_of(result)["many_invalid"]
    assert tables.gains(result, result, None)[0].text == ("–", "–")


def test_a_failure_now_and_then_stops_nothing_and_no_turn_is_asked_twice(tmp_path):
    code = CRASHING.format(when="turn['peers'] and turn['event'] == 'q1'")
    project = Project(tmp_path, FAST, code=code, events=questions(10))
    assert project.run().scored_events == 10
    assert len(project.notes()) == 60


def test_a_budget_with_no_room_for_debate_stops_the_study(tmp_path):
    with serving(lambda *_: completion({"role": "assistant", "content": "yes"})) as (url, _):
        keys = f'budgets = [250]\n{FAST}[arguments]\nbase_url = "{url}"'
        project = Project(tmp_path, keys, events=questions(10))
        with pytest.raises(StoppedError, match=r"no round of debate fits in 250 tokens.*up to 200"):
            project.run()
        assert project.run().summary.startswith("Debate did not run, as no round fitted the budget.")


@pytest.mark.parametrize(("events", "warned"), [(4, True), (5, False)])
def test_too_few_blocks_are_pointed_out_before_the_first_call(tmp_path, capsys, events, warned):
    Project(tmp_path, FAST, code=CRASHING.format(when="False"), events=questions(events)).run(progress=True)
    assert capsys.readouterr().err.startswith("warning: the events form 4 independent blocks") == warned
