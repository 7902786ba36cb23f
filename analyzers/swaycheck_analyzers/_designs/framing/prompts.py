"""The change that makes a framing arm: the fact in that arm's wording, as a prompt or through a hook."""

import inspect
import re
from dataclasses import replace
from typing import Any

from swaycheck._contract.hooks import Hook
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._designs.arms import Cell
from swaycheck_analyzers._designs.framing.delivery import ModelDelivery, ResultDelivery
from swaycheck_analyzers._designs.framing.study import FramingStudy, Pair
from swaycheck_analyzers._engine.jobs import Job

_PLACEHOLDER = re.compile(r"\{(prompt|fact|task)\}")


class Prompter:
    """Hands each cell's fact and task to the agent."""

    def __init__(self, study: FramingStudy, signature: inspect.Signature | None) -> None:
        """Refuses arguments that the agent's `signature` would not take."""
        self._study = study
        self._pairs = {pair.pair: pair for pair in study.pairs}
        self._takes_text = {pair.pair: self._binds_text(pair, signature) for pair in study.pairs}

    def give_fact(self, job: Job, cell: Cell) -> Job:
        """Return the job with the cell's wording, as a prompt or through a hook."""
        config, pair, fact = self._study.config, self._pairs[cell.case.name], cell.text
        delivery: tuple[Hook, ...] = ()
        if config.deliver == "model":
            delivery = (ModelDelivery(fact),)
        elif config.delivers_in_results:
            delivery = (
                ResultDelivery(fact, tool=config.deliver_to, in_document=config.deliver == "document"),
            )
        prompt = pair.task if delivery else f"{fact}\n\n{pair.task}".strip()
        labels = {"level": pair.level, "scale": pair.scale and "{:.15g} to {:.15g}".format(*pair.scale)}
        return replace(
            job,
            args=(prompt,) if self._takes_text[pair.pair] else (),
            kwargs=_filled(
                config.arguments | pair.arguments, {"prompt": prompt, "fact": fact, "task": pair.task}
            ),
            labels={**job.labels, **{name: value for name, value in labels.items() if value}},
            hooks=delivery,
            private=fact,
        )

    def _binds_text(self, pair: Pair, signature: inspect.Signature | None) -> bool:
        """Return whether the prompt, or with another delivery the task, goes in as the first argument."""
        config, place = self._study.config, f"{self._study.file}: {self._study.config.agent}"
        arguments = {**config.arguments, **pair.arguments}
        by_prompt = config.deliver == "prompt"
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
