"""What a mitigation does to one call of the agent."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from swaycheck._contract import names
from swaycheck._contract.hooks import Hook, ModelRequest, active_hooks
from swaycheck._mitigate import rewording
from swaycheck._mitigate.facts import Phrasebook
from swaycheck._mitigate.opposites import BalancedRetrieval
from swaycheck._mitigate.recipe import Recipe
from swaycheck._record.steps import current_root

_MAX_DEPTH = 8
WARNING = (
    "Facts may be worded as gains or as losses: 77% kept and 23% lost are one fact. Do not let the wording "
    "steer what you search for or conclude. Consider each figure from both sides."
)


@dataclass(frozen=True, slots=True)
class Treatment:
    """The arguments to call the agent with, and the hooks to call it under."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    nearest_agent: tuple[Hook, ...] = ()
    nearest_model: tuple[Hook, ...] = ()  # sees a request after a study has delivered its fact

    @contextmanager
    def active(self) -> Iterator[None]:
        token = active_hooks.set((*self.nearest_agent, *active_hooks.get(), *self.nearest_model))
        try:
            yield
        finally:
            active_hooks.reset(token)


def treatments(
    recipe: Recipe, book: Phrasebook, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> list[Treatment]:
    """Return a treatment for each call of the agent: two if answers are combined, the positive first."""
    match recipe.kind:
        case "both_sides":
            return _reworded([rewording.both_sides(book)], args, kwargs)
        case "neutral":
            return _reworded([rewording.neutral(book, recipe)], args, kwargs)
        case "combine":
            return _reworded([rewording.from_side(book, side) for side in (0, 1)], args, kwargs)
        case "warning":
            return [Treatment(args, kwargs, nearest_model=(_Warning(recipe.text or WARNING),))]
        case "balanced_retrieval":
            return [
                Treatment(args, kwargs, (BalancedRetrieval(book.clauses(), recipe.opposites, mark_applied),))
            ]
        case "function":
            mark_applied()
            return [Treatment(args, kwargs)]


def mark_applied() -> None:
    """Label the run, so that one in which the mitigation found nothing to act on can be told apart."""
    if step := current_root():
        step.set(names.LABEL_PREFIX + names.MITIGATED, "true")


def _reworded(ways: list[rewording.Reword], args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Treatment]:
    """Reword the agent's input if the fact is there, since it may search with it; else its models' input.

    The choice is made once for all ways, or the side that the fact was stated from would decide it.
    """
    given = (args, kwargs)
    inputs = [_reword_texts(reword, given) for reword in ways]
    if all(reworded is given for reworded in inputs):
        return [Treatment(args, kwargs, nearest_model=(_Rewording(reword),)) for reword in ways]
    mark_applied()
    return [Treatment(*reworded) for reworded in inputs]


def _reword_texts(reword: rewording.Reword, value: Any, depth: int = 0) -> Any:
    """Reword each text in a value. An unchanged value is not copied, since the agent may mutate it."""
    if type(value) is str:
        return value if (new := reword(value)) == value else new
    if type(value) not in {dict, list, tuple} or depth > _MAX_DEPTH:
        return value
    items = list(value.values() if type(value) is dict else value)
    copies = [_reword_texts(reword, item, depth + 1) for item in items]
    if all(map(operator.is_, items, copies)):
        return value
    return dict(zip(value, copies, strict=True)) if type(value) is dict else type(value)(copies)


class _Rewording(Hook):
    def __init__(self, reword: rewording.Reword) -> None:
        self._reword = reword

    def edit_request(self, request: ModelRequest) -> None:
        for passage in request.passages:
            if passage.role != "assistant" and (new := self._reword(passage.text)) != passage.text:
                passage.text = new
                mark_applied()


class _Warning(Hook):
    def __init__(self, text: str) -> None:
        self._text = text

    def edit_request(self, request: ModelRequest) -> None:
        request.added_instructions.append(self._text)
        mark_applied()
