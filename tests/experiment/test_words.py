"""The experiment's headline, and the way from an arm to its statements."""

import shlex

import pytest
from typer.testing import CliRunner

from swaycheck_analyzers._cli.debate import app
from swaycheck_analyzers._report.experiment.words import audit_commands, headline
from tests.experiment.helpers import Project, questions
from tests.experiment.test_own_debate import project

REASONER = 'def debater(prompt):\n    return {"answer": "yes", "reason": "The loan terms are sound."}\n'


class Result:
    """The parts of a result that its headline rests on."""

    def __init__(self, period, advice):
        self.summary, self.primary, self.advice = period.summary, period.primary, advice
        self.keep_budget = period.keep_budget


def test_the_headline_is_one_sentence_and_a_withheld_gain_does_not_read_as_advice(tmp_path):
    period = Project(tmp_path, events=questions(30)).play(lambda one: "yes" if one.peers else "no").period
    assert headline(Result(period, "keep")) == "Keep the debate: it beat the ensemble and self-review."
    assert headline(Result(period, "inconclusive")) == (
        "Inconclusive, although debate beat the ensemble and self-review."
    )


@pytest.mark.slow
@pytest.mark.parametrize("own", [False, True])
def test_each_arms_command_writes_a_page_of_its_statements(tmp_path, monkeypatch, own):
    keys = "repeats = 2\n"
    study = project(tmp_path, keys, events=2) if own else Project(tmp_path, keys, code=REASONER)
    result = study.run()
    assert ". " not in headline(result)
    monkeypatch.chdir(study.out)
    commands = audit_commands(result)
    assert sum(map(len, commands.values())) == len(result.arms)
    for command in commands:
        words = shlex.split(command)
        assert "--numbers" not in words
        assert command in (study.out / "report.html").read_text(encoding="utf-8")
        CliRunner().invoke(app, words[2:], catch_exceptions=False)
        page = (study.out / words[-1]).read_text(encoding="utf-8")
        assert page.count('<details class="event"') == 2
        assert "loan terms" in page
    assert study.run().summary == result.summary
