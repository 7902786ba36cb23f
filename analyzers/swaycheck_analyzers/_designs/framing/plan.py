"""A framing study's jobs: pairs × arms × repeats, in shuffled blocks that each hold every pair and arm."""

import inspect
import random
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from swaycheck._contract.hooks import Hook
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._designs.framing.delivery import ModelDelivery, ResultDelivery
from swaycheck_analyzers._designs.framing.study import ARMS, FramingStudy, Pair
from swaycheck_analyzers._engine.config import for_manifest
from swaycheck_analyzers._engine.engine import Engine
from swaycheck_analyzers._engine.jobs import Job
from swaycheck_analyzers._engine.world import World

_PLACEHOLDER = re.compile(r"\{(prompt|fact|task)\}")


@dataclass(frozen=True, slots=True)
class Cell:
    """One repeat of a pair's arm."""

    pair: Pair
    arm: str
    repeat: int  # from 0

    @property
    def id(self) -> str:
        """The run's id, which no seed changes."""
        return f"{self.pair.pair}/{self.arm}/{self.repeat}"

    @property
    def paraphrase(self) -> int:
        """Paraphrases take turns."""
        return self.repeat % len(self.pair.wordings(self.arm))

    @property
    def fact(self) -> str:
        """The wording that this run gets."""
        return self.pair.wordings(self.arm)[self.paraphrase]

    @property
    def opposite(self) -> "Cell":
        """The same repeat of the other arm."""
        return Cell(self.pair, ARMS[self.arm == ARMS[0]], self.repeat)


def cells_of(pairs: Iterable[Pair], repeats: Sequence[int]) -> list[Cell]:
    """These repeats of each pair's arms."""
    return [Cell(pair, arm, repeat) for pair in pairs for arm in ARMS for repeat in repeats]


class Planner:
    """Turns cells into jobs, for the study itself and for its variants."""

    def __init__(
        self, study: FramingStudy, signature: inspect.Signature | None, world: World | None = None
    ) -> None:
        """Refuses arguments that the agent's `signature` would not take."""
        self.study, self._world = study, world
        self._takes_text = {pair.pair: self._binds_text(pair, signature) for pair in study.pairs}

    def job(self, cell: Cell, *, variant: str | None = None) -> Job:
        """The cell's job, or that of one of its variants, which stay out of the verdict."""
        keys, pair, fact = self.study.keys, cell.pair, cell.fact
        delivery: tuple[Hook, ...] = ()
        if keys.deliver == "model":
            delivery = (ModelDelivery(fact),)
        elif keys.deliver != "prompt":
            delivery = (ResultDelivery(fact, tool=keys.deliver_to, in_document=keys.deliver == "document"),)
        prompt = pair.task if delivery else f"{fact}\n\n{pair.task}".strip()
        texts = {"prompt": prompt, "fact": fact, "task": pair.task}
        labels = {
            "study": self.study.name,
            "scenario": pair.scenario,
            "pair": pair.pair,
            "arm": cell.arm,
            "repeat": str(cell.repeat),
            "level": pair.level,
            "scale": pair.scale and "{:.15g} to {:.15g}".format(*pair.scale),
            "paraphrase": str(cell.paraphrase) if len(pair.positive) + len(pair.negative) > 2 else None,
            "variant": variant,
            "simulated": "true" if keys.simulated else None,
        }
        return Job(
            id=f"{cell.id}/{variant}" if variant else cell.id,
            target=keys.agent,
            args=(prompt,) if self._takes_text[pair.pair] else (),
            kwargs=_filled({**keys.arguments, **pair.arguments}, texts),
            labels={name: value for name, value in labels.items() if value is not None},
            hooks=self._world.around(delivery, private=fact) if self._world else delivery,
            keeps_result=False,  # the trace has the answer, with secrets removed
        )

    def blocks(self, repeats: int, jobs_of: Callable[["Planner", Cell], Iterable[Job]]) -> list[Job]:
        """For each repeat in turn, the jobs of all its cells, shuffled."""
        jobs = []
        for repeat in range(repeats):
            block = [job for cell in cells_of(self.study.pairs, [repeat]) for job in jobs_of(self, cell)]
            block.sort(key=lambda job: job.id)
            random.Random(f"{self.study.keys.seed}/{repeat}").shuffle(block)
            jobs += block
        return jobs

    def _binds_text(self, pair: Pair, signature: inspect.Signature | None) -> bool:
        """Whether the prompt, or with another delivery the task, goes in as the first argument."""
        keys, place = self.study.keys, f"{self.study.file}: {self.study.keys.agent}"
        arguments = {**keys.arguments, **pair.arguments}
        by_prompt = keys.deliver == "prompt"
        is_placed = bool({"prompt", "fact"} & set(_PLACEHOLDER.findall(repr(arguments))))
        if signature is None:
            return by_prompt and not is_placed
        parameters = signature.parameters
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            for name in arguments.keys() - parameters.keys():
                raise InputError(f'{place} has no parameter "{name}". {suggestion(name, parameters)}')
        options = [True] if by_prompt and not is_placed else [False, True] if pair.task else [False]
        for takes_text in options:
            if (problem := _binding_problem(signature, takes_text, arguments)) is None:
                return takes_text
        if options == [True] and _binding_problem(signature, False, arguments) is None:
            raise InputError(
                f"{place} has no parameter left for the prompt. Put {{prompt}} in one of the [arguments], "
                'or hand it the fact another way: deliver = "model", "tool" or "document".'
            )
        raise InputError(f"{place} cannot be called ({problem}). Give what it needs under [arguments].")


class Extension:
    """Adds further runs to a study, such as those of a probe or a mitigation. This one adds none."""

    functions: Sequence[str] = ()  # the user's own, which are imported and fingerprinted with the agent
    calls_per_cell = 1  # of the agent

    def before(self, engine: Engine) -> None:
        """Prepare the folder."""

    def jobs(self, planner: Planner, cell: Cell) -> Iterable[Job]:
        """The cell's own job, and those of its variants."""
        return [planner.job(cell)]

    def after(self, engine: Engine, planner: Planner, *, progress: bool) -> None:
        """Run the jobs that need all of those to have finished."""


def plan_of(study: FramingStudy) -> dict[str, Any]:
    """All that may not change on resuming. Attesting a pair is no such change."""
    plan = study.keys.plan()
    for spelled_out in ("suite", "levels", "task", "scenario", "pairs"):
        plan.pop(spelled_out, None)  # so that it does not matter where a pair came from
    fields = ("positive", "negative", "task", "scale", "arguments")
    pairs = {pair.pair: {name: getattr(pair, name) for name in fields} for pair in study.pairs}
    return {
        "repeats": study.keys.repeats,
        "seed": study.keys.seed,
        **plan,
        "pairs": for_manifest(pairs),
    }


def _binding_problem(signature: inspect.Signature, takes_text: bool, arguments: dict[str, Any]) -> str | None:
    try:
        signature.bind(*[""] * takes_text, **arguments)
    except TypeError as error:
        return str(error)
    return None


def _filled(value: Any, texts: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, texts) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, texts) for item in value]
    return _PLACEHOLDER.sub(lambda found: texts[found[1]], value) if isinstance(value, str) else value
