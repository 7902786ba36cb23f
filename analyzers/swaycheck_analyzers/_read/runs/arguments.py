"""What a run passed to the tools that are neither searches nor reads."""

import sys
from collections.abc import Iterator
from typing import Any

from swaycheck_analyzers._base.steady import without_clocks
from swaycheck_analyzers._read.actions.gather import Action
from swaycheck_analyzers._read.dialects.values import as_text, decoded
from swaycheck_analyzers._read.runs.record import NamedValue

_MAX_DEPTH = 6
_LARGEST = 1e300


def arguments_of(actions: list[Action]) -> tuple[NamedValue, ...]:
    """Return each distinct number and text, under a name such as `pay.amount`. A list's items share one."""
    found = (
        value
        for action in actions
        if action.role is None and action.arguments is not None
        for value in _flattened(action.name, action.arguments, 0)
    )
    return tuple(dict.fromkeys(found))


def _flattened(name: str, value: Any, depth: int) -> Iterator[NamedValue]:
    value = decoded(value)
    if depth < _MAX_DEPTH and isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(f"{name}.{key}", inner, depth + 1)
    elif depth < _MAX_DEPTH and isinstance(value, list | tuple):
        for inner in value:
            yield from _flattened(name, inner, depth + 1)
    elif type(value) in (int, float) and abs(value) < _LARGEST:
        yield sys.intern(name), float(value)
    else:
        yield sys.intern(name), sys.intern(without_clocks(as_text(value)).strip().casefold() or "none")
