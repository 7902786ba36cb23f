"""The labels that the runs started in a block are to get."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import Enum
from types import MappingProxyType

from swaycheck._record.steps import active_step, current_step

NO_LABELS: Mapping[str, str] = MappingProxyType({})
active_labels: ContextVar[Mapping[str, str]] = ContextVar("swaycheck_labels", default=NO_LABELS)


def current_labels() -> Mapping[str, str]:
    """Return the labels in force. A thread or task that outlives its run has none, as it may serve others."""
    return NO_LABELS if active_step.get() and not current_step() else active_labels.get()


@contextmanager
def added_labels(labels: Mapping[str, str]) -> Iterator[None]:
    """Add to the active labels inside the block."""
    token = active_labels.set({**current_labels(), **labels})
    outlived = active_step.set(None) if active_step.get() and not current_step() else None
    try:
        yield
    finally:
        with suppress(ValueError):  # the block spans a `yield`, and was closed from another context
            active_labels.reset(token)
            if outlived:
                active_step.reset(outlived)


def as_labels(values: Mapping[str, object]) -> dict[str, str]:
    """Return each value as text, an enum as its value, and without those that are None."""
    return {
        key: str(value.value if isinstance(value, Enum) else value)
        for key, value in values.items()
        if value is not None
    }
