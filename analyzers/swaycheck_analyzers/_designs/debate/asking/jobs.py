"""Puts requests to the speakers as jobs of the engine, and reads back what came of them."""

import random
from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from typing import Any, TypeVar

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.debate.asking.observed import Observed, observed_in
from swaycheck_analyzers._designs.debate.asking.prompts import prompt_for, schema_for, turn_for
from swaycheck_analyzers._designs.debate.asking.turns import FIRST, Asking, TurnReply, TurnRequest
from swaycheck_analyzers._designs.debate.config import JUDGE, DebateConfig
from swaycheck_analyzers._designs.debate.manifest import DebateResults, freeze_first_answers, note_endpoint
from swaycheck_analyzers._designs.debate.study import DebateStudy
from swaycheck_analyzers._engine.attempt import Signatures
from swaycheck_analyzers._engine.design import Stage
from swaycheck_analyzers._engine.jobs import Job, Outcome

Said = TypeVar("Said")
_MODEL_SPEAKER = f"{__package__}.speaker:speak"


def targets_of(config: DebateConfig) -> list[str]:
    """Return the functions that the study calls."""
    return list(dict.fromkeys(one.function or _MODEL_SPEAKER for one in config.speakers.values()))


def check_signatures(study: DebateStudy, signatures: Signatures) -> None:
    """Refuse a function that cannot take the prompt and its arguments."""
    for name, speaker in study.config.speakers.items():
        if speaker.function and (signature := signatures[speaker.function]):
            turn: dict[str, Any] = {"turn": None} if "turn" in signature.parameters else {}
            try:
                signature.bind("", **(speaker.arguments | turn))
            except TypeError as error:
                raise InputError(
                    f"{study.file}: {speaker.function} cannot be called for {name} ({error}). It gets the "
                    "prompt first, then its `arguments` by name, and `turn` if it has such a parameter."
                ) from None


class Asker:
    """Turns requests into stages of jobs. A finished turn is read from the folder, and never asked again."""

    def __init__(
        self, study: DebateStudy, results: DebateResults, labels: Mapping[str, str], signatures: Signatures
    ) -> None:
        self.study, self._results, self._labels, self._signatures = study, results, labels, signatures
        self._rank = {event.name: rank for rank, event in enumerate(study.events)}
        self.observed: dict[str, Observed] = {}  # by request

    def stages(self, asking: Asking[Said], *, quiet: bool = False) -> Generator[Stage, None, Said]:
        """Yield a stage for each batch of requests, and return what `asking` makes of the replies."""
        try:
            requests = next(asking)
            while True:
                replies = yield from self._ask(requests, quiet=quiet)
                requests = asking.send(replies)
        except StopIteration as end:
            said: Said = end.value
            return said

    def _ask(
        self, requests: Sequence[TurnRequest], *, quiet: bool
    ) -> Generator[Stage, None, list[TurnReply]]:
        if not requests:
            return []
        finished = self._results.finished
        if any(request.id not in finished for request in requests):
            note_endpoint(self._results)
        jobs = [self.job(request) for request in sorted(requests, key=self._place)]
        try:
            yield Stage(jobs, title=self.title(requests[0]), quiet=quiet)
        finally:
            freeze_first_answers(self._results, [request for request in requests if request.chain == FIRST])
        attempts: dict[str, list[Outcome]] = defaultdict(list)
        for outcome in self._results.attempts:
            if outcome.status != "interrupted":  # the study's own stop is no cost of an arm
                attempts[outcome.job].append(outcome)
        return [self._reply(finished[request.id], attempts[request.id]) for request in requests]

    def _place(self, request: TurnRequest) -> tuple[int, float]:
        """Return a sort key: events by time, and each one's turns shuffled, so that drift hits all arms."""
        return self._rank[request.event.name], random.Random(
            f"{self.study.config.seed}|{request.id}"
        ).random()

    def title(self, request: TurnRequest) -> str:
        """Return the name of the stage that has this request."""
        return {FIRST: "First answers", JUDGE: "The judge"}.get(request.chain, f"Round {request.round}")

    def job(self, request: TurnRequest) -> Job:
        """Return the job that puts this request to its speaker."""
        study, speaker = self.study, self.study.config.speakers[request.agent]
        arguments = dict(speaker.arguments)
        if speaker.function is None:
            declared = {name: value for name in ("model", "role") if (value := getattr(speaker, name))}
            arguments = study.config.arguments | arguments | declared | {"schema": schema_for(study, request)}
        elif (signature := self._signatures[speaker.function]) and "turn" in signature.parameters:
            arguments["turn"] = turn_for(request)
        labels = {
            "event": request.event.name,
            "agent": request.agent,
            "round": str(request.round),
            "arm": request.chain,
            "repeat": str(request.repeat),
        }
        return Job(
            id=request.id,
            target=speaker.function or _MODEL_SPEAKER,
            args=(prompt_for(study, request),),
            kwargs=arguments,
            labels={**self._labels, **labels},
            keeps_result=True,
        )

    def _reply(self, final: Outcome, attempts: Sequence[Outcome]) -> TurnReply:
        seen = {one.attempt: observed_in(self._results.runs_of(one)) for one in attempts}
        if last := seen[final.attempt]:
            self.observed[final.job] = last
        return TurnReply(
            result=final.result,
            usage=tuple(entry for one in attempts for entry in one.billed),
            tools=tuple(name for one in seen.values() if one for name in one.tools),
            seconds=sum(one.seconds or 0 for one in attempts),
            retries=len(attempts) - 1,
            failed=final.status != "ok",
            error=final.error,
            timed_out=final.status == "late",
            found=last.found if last else (),
        )
