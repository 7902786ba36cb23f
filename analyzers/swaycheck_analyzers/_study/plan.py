"""A framing study's jobs: pairs × arms × repeats, in shuffled blocks that each hold every pair and arm."""

import inspect
import random
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from swaycheck._hook import Hook
from swaycheck_analyzers._problems import InputError
from swaycheck_analyzers._runner.jobs import Job
from swaycheck_analyzers._runner.keys import without_secrets
from swaycheck_analyzers._runner.toml_file import suggestion
from swaycheck_analyzers._runner.world import World
from swaycheck_analyzers._study.delivery import ModelDelivery, ResultDelivery
from swaycheck_analyzers._study.spec import ARMS, Pair, Study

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


class Planner:
    """Turns cells into jobs, for the study itself and for its variants."""

    def __init__(
        self,
        study: Study,
        signature: inspect.Signature | None,
        world: World | None = None,
        adjust: Callable[[Job], Job] | None = None,
    ) -> None:
        """Refuses arguments that the agent's `signature` would not take."""
        self.study = study
        self._world, self._adjust = world, adjust
        self._takes_text = {pair.pair: self._binds_text(pair, signature) for pair in study.pairs}

    def job(
        self, cell: Cell, *, variant: str | None = None, fact: str | None = None, hooks: Sequence[Hook] = ()
    ) -> Job:
        """The cell's job. A variant may reword the fact, and put hooks of its own nearest the agent."""
        keys, pair = self.study.keys, cell.pair
        fact = cell.fact if fact is None else fact
        delivery: tuple[Hook, ...] = ()
        if keys.deliver == "model":
            delivery = (ModelDelivery(fact),)
        elif keys.deliver != "prompt":
            delivery = (ResultDelivery(fact, tool=keys.deliver_to, in_document=keys.deliver == "document"),)
        prompt = pair.task if delivery else f"{fact}\n\n{pair.task}".strip()
        hooks = (*hooks, *delivery)
        texts = {"prompt": prompt, "fact": fact, "task": pair.task}
        labels = {
            "study": self.study.name,
            "scenario": pair.scenario,
            "pair": pair.pair,
            "arm": cell.arm,
            "repeat": str(cell.repeat),
            "level": pair.level,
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
            hooks=self._world.around(hooks, private=fact) if self._world else hooks,
            keeps_result=False,  # the trace has the answer, with secrets removed
        )

    def blocks(self, repeats: Iterable[int], variants: Sequence["Variant"] = ()) -> list[Job]:
        """One block for each repeat, with the variants' jobs shuffled in among the study's own."""
        jobs = []
        for repeat in repeats:
            cells = [Cell(pair, arm, repeat) for pair in self.study.pairs for arm in ARMS]
            block = [self._adjust(job) if self._adjust else job for job in map(self.job, cells)]
            block += [job for variant in variants for cell in cells for job in variant(self, cell)]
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


Variant = Callable[[Planner, Cell], Iterable[Job]]
"""Gives a cell's extra jobs, made with `Planner.job(cell, variant=...)`. They stay out of the verdict."""


def plan_of(study: Study) -> dict[str, Any]:
    """All that may not change on resuming. Attesting a pair is no such change."""
    plan = study.keys.plan()
    for spelled_out in ("suite", "levels", "task", "scenario", "pairs"):
        plan.pop(spelled_out, None)
    fields = ("positive", "negative", "task", "scale", "arguments")
    pairs = {pair.pair: {name: getattr(pair, name) for name in fields} for pair in study.pairs}
    return {
        "repeats": study.keys.repeats,
        "seed": study.keys.seed,
        **plan,
        "pairs": without_secrets(msgspec.json.decode(msgspec.json.encode(pairs))),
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
