"""What a run passed to its tools, beside queries and the ids of documents."""

import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from swaycheck_analyzers._base.steady import without_clocks
from swaycheck_analyzers._read.actions.gather import Action
from swaycheck_analyzers._read.actions.roles import queries_in, targets_in
from swaycheck_analyzers._read.dialects.values import as_text, decoded
from swaycheck_analyzers._read.runs.record import NamedValue

_MAX_DEPTH = 6
_LARGEST = 1e300
_MOST_GROUPS = 50
_SHORTEST_ID = 24


def arguments_of(actions: list[Action]) -> tuple[NamedValue, ...]:
    """Return each distinct number and text, under a name such as `pay.amount`. A list's items share one."""
    found = (
        value
        for action in actions
        if action.arguments is not None
        for value in _flattened(action.name, action.arguments, 0)
    )
    return tuple(dict.fromkeys(found))


def options_of(actions: list[Action]) -> tuple[NamedValue, ...]:
    """Return the same for searches and readers, without what `keywords` and `read` compare."""
    found: dict[NamedValue, None] = {}
    for action in actions:
        if action.role and action.name and type(given := action.arguments) is dict and len(given) > 1:
            compared = " ".join((queries_in(given) or ()) if action.role == "search" else targets_in(given))
            rest = {key: value for key, value in given.items() if not _is_in(value, compared)}
            found |= dict.fromkeys(_flattened(action.name, rest, 0))
    return tuple(found)


def _is_in(value: Any, compared: str) -> bool:
    if isinstance(value, list | dict):
        return any(
            _is_in(inner, compared) for inner in (value.values() if isinstance(value, dict) else value)
        )
    return value.strip() in compared if isinstance(value, str) else str(value) == compared


def groups_of(actions: list[Action]) -> tuple[tuple[NamedValue, ...], ...]:
    """Return the values that belong together, where one name has several: who was hired, and who was not."""
    calls: dict[str, list[Any]] = {}
    for action in actions:
        if action.arguments is not None:
            calls.setdefault(action.name, []).append(action.arguments)
    groups = (group for name, given in calls.items() for group in _groups(name, given, 0))
    return tuple(dict.fromkeys(islice(groups, _MOST_GROUPS)))


def _groups(name: str, values: list[Any], depth: int) -> Iterator[tuple[NamedValue, ...]]:
    records = [record for record in map(decoded, values) if isinstance(record, dict)]
    for record in records if depth < _MAX_DEPTH else ():
        if len(records) > 1 and len(record) > 1:
            yield tuple(_flattened(name, record, depth))
        for key, inner in record.items():
            yield from _groups(f"{name}.{key}", inner if isinstance(inner, list) else [inner], depth + 1)


def _flattened(name: str, value: Any, depth: int) -> Iterator[NamedValue]:
    value = decoded(value)
    if depth < _MAX_DEPTH and isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(f"{name}.{key}", inner, depth + 1)
    elif depth < _MAX_DEPTH and isinstance(value, list | tuple):
        for inner in value:
            yield from _flattened(name, inner, depth + 1)
        if len(value) > 1 and isinstance(value[0], str):  # it may be a ranking
            yield from _flattened(f"{name}.first", value[0], depth + 1)
    elif type(value) in (int, float) and abs(value) < _LARGEST:
        yield sys.intern(name), float(value)
    else:
        text = as_text(value).strip()
        # An id on its own may be a choice, as of a queue. One that never repeats is left out later.
        steady = without_clocks(text).strip() or (text if len(text) >= _SHORTEST_ID else "none")
        yield sys.intern(name), sys.intern(steady.casefold())
