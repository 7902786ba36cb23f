"""The keys of a study of the user's own debate."""

from collections.abc import Iterator
from pathlib import Path

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.debate.config import DebateConfig, Name, SpeakerConfig
from swaycheck_analyzers._designs.debate.own.spelling import spelt
from swaycheck_analyzers._engine.config import Reference
from swaycheck_analyzers._engine.plan import Plan, as_stored
from swaycheck_analyzers._read.answers.declared import FieldSpec, GraderSpec, check_fields
from swaycheck_analyzers._read.answers.fields import normal_label

SYSTEM = "system"
NO_CONTACT = "no_contact"
_READING = ("answer", "grader")  # like other rules of scoring, they change no run
# The system has its own speakers, rounds and sources.
_NOT_FOR_A_SYSTEM = ("agent", "judge", "documents", "rounds", "budgets", "stopping", "retrieval", "invalid")


class SystemConfig(DebateConfig, frozen=True, kw_only=True):
    """A study whose `system` holds the whole debate."""

    system: Reference
    debaters: tuple[Name, ...] = ()
    answer: dict[str, FieldSpec] = {}
    grader: GraderSpec | None = None

    @property
    def speakers(self) -> dict[str, SpeakerConfig]:
        return {SYSTEM: SpeakerConfig(function=self.system, arguments=self.arguments)}

    def check(self, file: Path) -> None:
        check_fields(self.answer, self.grader, file)
        for problem in self._answer_problems():
            raise InputError(f"{file}: {problem}.")
        super().check(file)

    def plan(self) -> Plan:
        return {key: value for key, value in super().plan().items() if key not in _READING}

    def scoring_plan(self) -> Plan:
        reading = {key: as_stored(value) for key in _READING if (value := getattr(self, key))}
        return super().scoring_plan() | reading

    def _speaker_problems(self) -> Iterator[str]:
        blank = DebateConfig()
        for key in _NOT_FOR_A_SYSTEM:
            if getattr(self, key) != getattr(blank, key):
                yield f"`{key}` has no use with `system`, which runs the debate in its own way. Remove it"
        names = [spelt(name).words for name in self.debaters]
        if len(names) < 2 or not all(names):
            yield (
                "`system` needs two or more `debaters`: the graph nodes or sub-agents that talk to each "
                'other, as in debaters = ["bull", "bear"]'
            )
        for name, words in zip(self.debaters, names, strict=True):
            if names.count(words) > 1:
                yield f'`debaters` has "{name}" twice. Keep one'

    def _answer_problems(self) -> Iterator[str]:
        if len(self.answer) > 1:
            yield "one answer is scored. Keep one [answer.NAME] table"
        for name, spec in self.answer.items():
            if self.answers == "weights" or (self.answers == "label") == bool(spec.scale):
                yield f'[answer.{name}] does not read what answers = "{self.answers}" scores. Change one'
            for label in spec.label_names if self.choices else ():
                if normal_label(label) not in map(normal_label, self.choices):
                    yield f'[answer.{name}] has the label "{label}", and `choices` does not. Add it there'
