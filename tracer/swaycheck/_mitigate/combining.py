"""One answer from the answers to both wordings."""

import dataclasses
import json
from enum import Enum
from typing import Any

from swaycheck._mitigate.recipe import Recipe, ask, imported

_LADDER = ("strong sell", "sell", "hold", "buy", "strong buy")
_INSTRUCTIONS = (
    "Two analysts answered one question. Give a single answer midway between theirs, in exactly their "
    "format, keeping the sources that they cite."
)


def combine(recipe: Recipe, positive: Any, negative: Any) -> Any:
    """Combine two answers by the user's function, by a model if they are text, or else field by field."""
    if recipe.function:
        return imported(recipe.function)(positive, negative)
    if recipe.model and isinstance(positive, str) and isinstance(negative, str):
        return ask(recipe, _INSTRUCTIONS, f"First answer:\n{positive}\n\nSecond answer:\n{negative}")
    return _midway(positive, negative)


def _midway(first: Any, second: Any) -> Any:
    """Average numbers, join lists and keep both of two texts. Other values that differ become None."""
    if first == second:
        return first
    if {type(first), type(second)} <= {int, float}:
        return (first + second) / 2
    if type(first) is not type(second):
        return None
    if isinstance(first, Enum):
        value = _midway(first.value, second.value)
        return next((member for member in type(first) if member.value == value), None)
    if isinstance(first, str):
        return _midway_text(first, second)
    if isinstance(first, tuple) and hasattr(first, "_make"):
        return first._make(map(_midway, first, second))
    # A tuple of mixed types, such as a score and a label, is a record and not a list.
    if type(first) is tuple and len(first) == len(second) and len(set(map(type, first))) > 1:
        return tuple(map(_midway, first, second))
    if type(first) in {list, tuple}:
        return type(first)([*first, *(item for item in second if item not in first)])
    if isinstance(first, dict):
        return {**second, **{key: _midway(value, second.get(key, value)) for key, value in first.items()}}
    if dataclasses.is_dataclass(first) and not isinstance(first, type):
        names = [field.name for field in dataclasses.fields(first) if field.init]
        return dataclasses.replace(
            first, **{n: _midway(getattr(first, n), getattr(second, n)) for n in names}
        )
    if hasattr(first, "model_copy"):
        return first.model_copy(update=_midway(dict(first), dict(second)))
    return None


def _midway_text(first: str, second: str) -> str:
    labels = [first.casefold(), second.casefold()]
    if all(label in _LADDER for label in labels):
        hold = _LADDER.index("hold")
        # Truncation leans to hold, so that a split decision never trades more than both would.
        midway = _LADDER[hold + int(sum(_LADDER.index(label) - hold for label in labels) / 2)]
        return midway.upper() if first.isupper() else midway.title() if first.istitle() else midway
    try:
        if first.lstrip().startswith("{"):
            return json.dumps(_midway(json.loads(first), json.loads(second)), ensure_ascii=False)
    except ValueError:
        pass
    return f"{first}\n\n{second}"
