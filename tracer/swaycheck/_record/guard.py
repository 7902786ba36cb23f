"""Keep the tracer's own faults away from the agent."""

import functools
import logging
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

logger = logging.getLogger("swaycheck")
# Tests set this, so that a fault fails them and is not merely logged.
strict = False
_warned: set[str] = set()


def warn_once(topic: str, message: str) -> None:
    """Log a warning, unless this process has already warned on the topic."""
    if topic not in _warned:
        _warned.add(topic)
        logger.warning("swaycheck: %s", message)


def report_fault(place: str, error: Exception) -> None:
    """Note a fault in recording code. Its message is left out, since it may quote the agent's data."""
    if strict:
        raise error
    warn_once(
        place, f"could not record part of a run ({type(error).__name__} in {place}); the agent goes on."
    )


def guarded(function: Callable[P, R]) -> Callable[P, R | None]:
    """Make recording code return None where it would raise."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R | None:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            report_fault(getattr(function, "__qualname__", type(function).__name__), error)
            return None

    return call
