import json
import subprocess
import textwrap

from swaycheck_analyzers._api.experiment import run_experiment
from swaycheck_analyzers._designs.debate.arms import hold_rounds
from swaycheck_analyzers._designs.debate.asking.turns import TurnReply
from swaycheck_analyzers._designs.debate.scoring.bill import Biller
from swaycheck_analyzers._designs.debate.scoring.facts import FactChecker, mark_idle_rounds
from swaycheck_analyzers._designs.debate.scoring.period import score_period
from swaycheck_analyzers._designs.debate.study import load_study
from swaycheck_analyzers._read.steps import Usage
from tests.study.helpers import COMMAND

MODELS = 'agent = [{ name = "ann", model = "m" }, { name = "bob", model = "m" }]\n'
FUNCTIONS = (
    'agent = [{ name = "ann", function = "my_agents:debater", cost = 0 },'
    ' { name = "bob", function = "my_agents:debater", cost = 0 }]\n'
)
QUESTIONS = "event,question,outcome\nq1,Is it up?,yes\nq2,Is it down?,no\n"
USAGE = (Usage("m", None, 80, 20),)
PRELUDE = """
import json, os, pathlib, time, uuid
import swaycheck

HERE = pathlib.Path(__file__).parent

def note(value):
    with (HERE / "notes").open("a") as file:
        file.write(json.dumps(value) + "\\n")

def notes():
    file = HERE / "notes"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

@swaycheck.model
def ask(prompt):
    return "ok"
"""


class Project:
    """A folder with a debate study, its tables and perhaps its agents."""

    def __init__(self, folder, keys="", *, agents=None, code=None, events=QUESTIONS, **tables):
        self.folder, self.file, self.out = folder, folder / "study.toml", folder / "out"
        head = 'events = "events.csv"\n' + ('documents = "documents.csv"\n' if "documents" in tables else "")
        agents = agents or (FUNCTIONS if code else MODELS)
        self.file.write_text(head + agents + textwrap.dedent(keys))
        for name, text in {"events": events, **tables}.items():
            (folder / f"{name}.csv").write_text(textwrap.dedent(text), encoding="utf-8")
        if code:
            (folder / "my_agents.py").write_text(PRELUDE + textwrap.dedent(code))

    def edit(self, name, old, new):
        file = self.folder / name
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def load(self):
        return load_study(self.file)

    def run(self, **options):
        return run_experiment(self.file, self.out, **options)

    def command(self, *arguments):
        return subprocess.run(
            [*COMMAND, *arguments], cwd=self.folder, capture_output=True, text=True, check=False
        )

    def notes(self):
        file = self.folder / "notes"
        return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []

    def play(self, speak):
        return Played(self.load(), speak)


class Played:
    """A study in memory. `speak(request)` gives a reply's result, or a whole Reply."""

    def __init__(self, study, speak):
        self.study, self.requests = study, []

        def ask(requests):
            self.requests += requests
            said = map(speak, requests)
            return [one if isinstance(one, TurnReply) else TurnReply(result=one, usage=USAGE) for one in said]

        asking, replies = hold_rounds(study, study.events), None
        try:
            while True:
                replies = ask(asking.send(replies))
        except StopIteration as end:
            self.transcripts = end.value
        if study.config.stopping:
            mark_idle_rounds(study, self.transcripts)
        self.biller = Biller(study.config, (turn for one in self.transcripts for turn in one.turns()))
        self.period = score_period(
            study, "all", self.transcripts, self.biller, facts_of=FactChecker(study).facts_of
        )

    def arm(self, name, at=-1):
        return self.period.arms[name][at]

    def contrast(self, arm="debate", against="ensemble"):
        return [one for one in self.period.contrasts if (one.arm, one.against) == (arm, against)][-1]


def warnings_of(result):
    return {one.code: one.message for one in result.warnings}


def questions(count):
    return "event,question,outcome\n" + "".join(f"q{n},Is {n} fine?,yes\n" for n in range(count))
