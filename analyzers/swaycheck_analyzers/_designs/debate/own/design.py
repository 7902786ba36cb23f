"""The user's own debate as a design: the whole system runs on each event, once in each arm."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace as changed

from msgspec.structs import asdict, replace

from swaycheck_analyzers._audit.result import Record
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._designs.answering.apply import with_declared
from swaycheck_analyzers._designs.answering.declaration import Declaration
from swaycheck_analyzers._designs.answering.readings import Readings
from swaycheck_analyzers._designs.debate.arms import Transcript, arms_of, turn_of
from swaycheck_analyzers._designs.debate.asking.jobs import Asker
from swaycheck_analyzers._designs.debate.asking.turns import FIRST, Asking, Turn, TurnRequest
from swaycheck_analyzers._designs.debate.caveats import MANY_INVALID, what_went_wrong
from swaycheck_analyzers._designs.debate.design import DebateDesign
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._designs.debate.manifest import DebateResults
from swaycheck_analyzers._designs.debate.own.config import NO_CONTACT, SYSTEM, SystemConfig
from swaycheck_analyzers._designs.debate.own.control import Control
from swaycheck_analyzers._designs.debate.own.withholding import Withholding
from swaycheck_analyzers._designs.debate.pilot import PILOT_EVENTS
from swaycheck_analyzers._designs.debate.result import Experiment
from swaycheck_analyzers._designs.debate.study import DebateStudy
from swaycheck_analyzers._engine.design import Stage
from swaycheck_analyzers._engine.jobs import Job
from swaycheck_analyzers._engine.metering import Meter
from swaycheck_analyzers._engine.scheduler import StoppedError
from swaycheck_analyzers._read.runs.record import Run, RunSet

_NOT_FROZEN = Notice(
    "not_frozen",
    "First answers were not frozen: each arm is a run of its own, so chance sets them apart too, which the "
    "interval allows for. This tests contact alone, and not whether one agent or a plain vote would do.",
)


class Standing(Record, frozen=True, kw_only=True):
    """Whether a condition holds, and the warnings that stand against it."""

    met: bool
    codes: tuple[str, ...]


class SystemExperiment(Experiment, frozen=True, kw_only=True):
    """An experiment on the user's own debate."""

    debaters: tuple[str, ...]
    conditions: dict[str, Standing]


def question_for(study: DebateStudy, event: Event) -> str:
    """Return what the system is called with."""
    return "\n\n".join(filter(None, (study.config.task, event.question)))


class _SystemAsker(Asker):
    def title(self, request: TurnRequest) -> str:
        return "With and without contact"

    def job(self, request: TurnRequest) -> Job:
        job, config = super().job(request), self.study.config
        assert isinstance(config, SystemConfig)
        return changed(
            job,
            args=(question_for(self.study, request.event),),
            # Speakers and rounds are the system's own, and an audit of its traces finds them there.
            labels={key: value for key, value in job.labels.items() if key not in {"agent", "round"}},
            hooks=(Withholding(config.debaters),) if request.chain == NO_CONTACT else (),
        )


class SystemDesign(DebateDesign):
    """Runs the system as it stands and with its debaters kept apart, and scores its answers."""

    config: SystemConfig

    def stages(self, results: DebateResults) -> Generator[Stage, None, None]:
        self.begin(results)
        asker = _SystemAsker(self.study, results, self.labels, self.signatures)
        if len(self.events) > PILOT_EVENTS:
            pilot = yield from asker.stages(self._hold(results, self.events[:PILOT_EVENTS]), quiet=True)
            if results.made_runs and (problem := next(self._problems(results, pilot), None)):
                raise StoppedError(
                    f"the study stopped after its first {PILOT_EVENTS} events, as it could not reach a "
                    f"conclusion. {problem} To go on regardless, repeat the command."
                )
        self.transcripts = yield from asker.stages(self._hold(results, self.events))
        self.observed = asker.observed

    def conclude(self, results: DebateResults) -> SystemExperiment:
        turns = _turns(self.transcripts)
        control = self._control(results, turns)
        faults = list(control.notices())
        notices = [*faults, *_uneven_failures(turns), _NOT_FROZEN]
        scored = self.score(results, notices, control.checks, compromised=bool(faults))
        controlled = Standing(met=not faults, codes=tuple(dict.fromkeys(one.code for one in faults)))
        return SystemExperiment(
            **asdict(scored), debaters=self.config.debaters, conditions={"controlled": controlled}
        )

    def _hold(self, results: DebateResults, events: Sequence[Event]) -> Asking[list[Transcript]]:
        """Return transcripts with no first answers, in which each arm has one round: the system's run."""
        held = [
            Transcript(one, repeat, {FIRST: [[]]}) for one in events for repeat in range(self.config.repeats)
        ]
        asked = [
            (one, TurnRequest(event=one.event, repeat=one.repeat, chain=arm, round=1, agent=SYSTEM))
            for one in held
            for arm in arms_of(self.config)
        ]
        replies = yield [request for _, request in asked]
        declared = self._declared_answers(results, [request for _, request in asked])
        for (transcript, request), reply in zip(asked, replies, strict=True):
            read = replace(reply, result=declared.get(request.id)) if self.config.answer else reply
            transcript.chains[request.chain] = [
                [],
                [replace(turn_of(self.study, request, read), reply=reply)],
            ]
        return held

    def _declared_answers(self, results: DebateResults, requests: Sequence[TurnRequest]) -> dict[str, object]:
        """Return what the study's [answer] table reads in each run, by request."""
        runs = {request.id: run for request in requests if (run := _run_of(results, request))}
        declared = Declaration(fields=self.config.answer, grader=self.config.grader, folder=self.file.parent)
        declared = declared.with_functions(self.study.source.functions)
        readings = Readings(results.folder.path, meter=Meter(self.config, results))
        read = with_declared(RunSet(list(runs.values())), declared, readings)
        return {key: value for key, run in zip(runs, read.runs, strict=True) for value in run.answer.values()}

    def _control(self, results: DebateResults, turns: Sequence[Turn]) -> Control:
        return Control(self.config.debaters, [(turn, _run_of(results, turn.request)) for turn in turns])

    def _problems(self, results: DebateResults, pilot: Sequence[Transcript]) -> Iterator[str]:
        turns = _turns(pilot)
        for arm in reversed(arms_of(self.config)):
            own = [turn for turn in turns if turn.request.chain == arm]
            if all(turn.answer is None for turn in own):
                is_crash = own[0].reply.failed
                fix = "Fix that, and give a new --out folder" if is_crash else "Add an [answer.NAME] table"
                yield f"The arm {arm} gave no valid answer. For example, {what_went_wrong(own[0])}. {fix}."
        for notice in self._control(results, turns).notices():
            yield f"{notice.message} After such a change, give a new --out folder."


def _turns(transcripts: Sequence[Transcript]) -> list[Turn]:
    return [turn for one in transcripts for turn in one.turns()]


def _run_of(results: DebateResults, request: TurnRequest) -> Run | None:
    return next(iter(results.runs_of(results.finished[request.id])), None)


def _uneven_failures(turns: Sequence[Turn]) -> Iterator[Notice]:
    """Warn if one arm fails more than chance explains: a system that breaks without contact gains nothing."""
    invalid = [turn for turn in turns if turn.answer is None]
    alone = sum(turn.request.chain == NO_CONTACT for turn in invalid)
    talking = len(invalid) - alone
    if abs(alone - talking) > math.sqrt(2 * len(invalid)):  # a sign test, at about 15%
        yield Notice(
            MANY_INVALID,
            f"The system gave no valid answer in {alone:,} of the runs without contact, and in {talking:,} "
            f"with it. For example, {what_went_wrong(invalid[0])}.",
        )
