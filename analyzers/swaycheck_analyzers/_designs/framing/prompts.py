"""The change that makes one of a study's own arms: its agent, its arguments, and its prompt or fact."""

import inspect
from dataclasses import replace
from typing import Any

from swaycheck._contract.hooks import Hook
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._designs.arms import Cell
from swaycheck_analyzers._designs.framing.cases import StudyCase
from swaycheck_analyzers._designs.framing.delivery import ModelDelivery, ResultDelivery
from swaycheck_analyzers._designs.framing.slots import filled, slots_in
from swaycheck_analyzers._designs.framing.study import FramingStudy
from swaycheck_analyzers._engine.attempt import Signatures
from swaycheck_analyzers._engine.jobs import Job


class Prompter:
    """Hands each cell's text and task to its arm's agent."""

    def __init__(self, study: FramingStudy, signatures: Signatures) -> None:
        """Refuses arguments that an agent's signature would not take."""
        self._study = study
        self._cases = {case.id: case for case in study.cases}
        # The rows of a table are all called alike, and each pair may have arguments of its own.
        self._takes_text = {
            (self._kind_of(case), arm): self._binds_text(case, arm, signatures)
            for case in (study.cases if study.pairs else study.cases[:1])
            for arm in study.config.arm_names
        }

    def give(self, job: Job, cell: Cell) -> Job:
        """Return the job with the cell's text, as a prompt or through a hook."""
        config, case, fact = self._study.config, self._cases[cell.case.name], cell.text
        delivery: tuple[Hook, ...] = ()
        if config.deliver == "model":
            delivery = (ModelDelivery(fact),)
        elif config.delivers_in_results:
            delivery = (
                ResultDelivery(fact, tool=config.deliver_to, in_document=config.deliver == "document"),
            )
        prompt = case.task if delivery else "\n\n".join(filter(None, (fact, case.task)))
        slots = self._study.slots.get((case.id, cell.arm), {})
        texts = {"fact": fact, "task": case.task, **slots, "prompt": prompt}
        labels = {"level": case.level, "scale": case.scale and "{:.15g} to {:.15g}".format(*case.scale)}
        agent = config.agent_of(cell.arm)
        return replace(
            job,
            target=str(agent),
            remote=None if isinstance(agent, str) else agent,
            args=(prompt,) if self._takes_text[self._kind_of(case), cell.arm] else (),
            kwargs=filled(config.arguments_of(cell.arm) | case.arguments, texts, escapes=bool(config.arm)),
            labels={**job.labels, **{name: value for name, value in labels.items() if value}},
            hooks=delivery,
            private=fact or None,
        )

    def _kind_of(self, case: StudyCase) -> str | None:
        return case.id if self._study.pairs else None

    def _binds_text(self, case: StudyCase, arm: str, signatures: Signatures) -> bool:
        """Return whether the prompt, or with another delivery the task, goes in as the first argument."""
        config = self._study.config
        agent, arguments = config.agent_of(arm), config.arguments_of(arm) | case.arguments
        place = f"{self._study.file}" + (f', arm "{arm}"' if config.arm else "") + f": {agent}"
        by_prompt = config.deliver == "prompt" and bool(case.texts[config.control][0])
        is_placed = bool({"prompt", "fact"} & set(slots_in(arguments)))
        if not isinstance(agent, str):
            if agent.url and by_prompt and not is_placed:
                raise InputError(
                    f"{self._study.file}: `agent.body` has no place for the prompt. Write it as the service "
                    'expects it, as in body = { question = "{prompt}" }.'
                )
            return not agent.url
        if (signature := signatures.get(agent)) is None:
            return by_prompt and not is_placed
        parameters = signature.parameters
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            for name in arguments.keys() - parameters.keys():
                raise InputError(f'{place} has no parameter "{name}". {suggestion(name, parameters)}')
        options = [True] if by_prompt and not is_placed else [False, True] if case.task else [False]
        for takes_text in options:
            if (problem := _binding_problem(signature, takes_text, arguments)) is None:
                return takes_text
        if options == [True] and not parameters:
            raise InputError(
                f"{place} has no parameter left for the prompt, as it takes none. If it is a web view that "
                "reads the request, name the inner function that takes the question, or call the running "
                'service: in the study file, agent = { url = "http://…", body = { question = "{prompt}" } }.'
                + ("" if config.arm else ' Otherwise set deliver = "model", "tool" or "document".')
            )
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
