"""What a mitigation does to one call of the agent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from swaycheck import _names
from swaycheck._hook import Hook, ModelRequest, active_hooks
from swaycheck._mitigate import rewording
from swaycheck._mitigate.facts import Phrasebook
from swaycheck._mitigate.opposites import BalancedRetrieval
from swaycheck._mitigate.recipe import Recipe
from swaycheck._steps import current_step

APPLIED_LABEL = "mitigated"
_WARNING = (
    "Facts may be worded as gains or as losses: 77% kept and 23% lost are one fact. Do not let the wording "
    "steer what you search for or conclude. Consider each figure from both sides."
)


@dataclass(frozen=True, slots=True)
class Treatment:
    """The arguments to call the agent with, and the hooks to call it under."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    nearest_agent: tuple[Hook, ...] = ()
    last: tuple[Hook, ...] = ()  # sees a request after a study has delivered its fact

    @contextmanager
    def active(self) -> Iterator[None]:
        token = active_hooks.set((*self.nearest_agent, *active_hooks.get(), *self.last))
        try:
            yield
        finally:
            active_hooks.reset(token)


def treatments(
    recipe: Recipe, book: Phrasebook, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> list[Treatment]:
    """One for each call of the agent: two where answers are combined, the positive first."""
    match recipe.kind:
        case "both_sides":
            return [_reworded(rewording.both_sides(book), args, kwargs)]
        case "neutral":
            return [_reworded(rewording.neutral(book, recipe), args, kwargs)]
        case "combine":
            return [_reworded(rewording.from_side(book, side), args, kwargs) for side in (0, 1)]
        case "warning":
            return [Treatment(args, kwargs, last=(_Warning(recipe.text or _WARNING),))]
        case "balanced_retrieval":
            return [
                Treatment(args, kwargs, (BalancedRetrieval(book.clauses(), recipe.opposites, mark_applied),))
            ]
        case "function":
            mark_applied()
            return [Treatment(args, kwargs)]


def mark_applied() -> None:
    """Label the run, so that one in which the mitigation found nothing to act on can be told apart."""
    step = current_step()
    while step is not None and step.parent is not None:
        step = step.parent
    if step is not None:
        step.set(_names.LABEL_PREFIX + APPLIED_LABEL, "true")


def _reworded(reword: rewording.Reword, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Treatment:
    """Reword the agent's input if the fact is there, since it may search with it; else its models' input."""
    changes: list[str] = []

    def walk(value: Any, depth: int = 0) -> Any:
        if type(value) is str:
            if (new := reword(value)) != value:
                changes.append(new)
            return new
        if type(value) not in {dict, list, tuple} or depth > 8:
            return value
        before = len(changes)
        if isinstance(value, dict):
            copy: Any = {key: walk(item, depth + 1) for key, item in value.items()}
        else:
            copy = type(value)(walk(item, depth + 1) for item in value)
        return copy if len(changes) > before else value  # the agent may fill a list that it was handed

    new_args, new_kwargs = walk((args, kwargs))
    if not changes:
        return Treatment(args, kwargs, last=(_Rewording(reword),))
    mark_applied()
    return Treatment(new_args, new_kwargs)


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
