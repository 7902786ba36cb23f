"""The labels that the runs started in a block are to get."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import Enum
from types import MappingProxyType

from swaycheck import _integrations

active_labels: ContextVar[Mapping[str, str]] = ContextVar("swaycheck_labels", default=MappingProxyType({}))


@contextmanager
def labels(**values: object) -> Iterator[None]:
    """Label the runs and sub-agents called inside the block, as in `labels(pair="a", arm="negative")`.

    Values are stored as text, and None is left out. Inner blocks add to outer ones. An async or generator
    agent that is called inside the block keeps the labels, wherever it is awaited or advanced.
    """
    _integrations.install()
    texts = {
        key: str(value.value if isinstance(value, Enum) else value)
        for key, value in values.items()
        if value is not None
    }
    token = active_labels.set({**active_labels.get(), **texts})
    try:
        yield
    finally:
        with suppress(ValueError):  # the block spans a `yield`, and was closed from another context
            active_labels.reset(token)
