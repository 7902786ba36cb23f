"""The labels that the runs started in a block are to get."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import Enum
from types import MappingProxyType

active_labels: ContextVar[Mapping[str, str]] = ContextVar("swaycheck_labels", default=MappingProxyType({}))


@contextmanager
def added_labels(labels: Mapping[str, str]) -> Iterator[None]:
    """Add to the active labels inside the block."""
    token = active_labels.set({**active_labels.get(), **labels})
    try:
        yield
    finally:
        with suppress(ValueError):  # the block spans a `yield`, and was closed from another context
            active_labels.reset(token)


def as_labels(values: Mapping[str, object]) -> dict[str, str]:
    """Return each value as text, an enum as its value, and without those that are None."""
    return {
        key: str(value.value if isinstance(value, Enum) else value)
        for key, value in values.items()
        if value is not None
    }
