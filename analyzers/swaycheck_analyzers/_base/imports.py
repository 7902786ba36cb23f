"""Keeps the current folder, which may be someone else's input, from supplying modules."""

# Only what Python itself has loaded: any other module could come from that folder.
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import ParamSpec, TypeVar

    P = ParamSpec("P")
    R = TypeVar("R")


def call_outside_cwd(function: "Callable[P, R]", *args: "P.args", **kwargs: "P.kwargs") -> "R":
    """Return a call's result, without the entry that a notebook, a prompt or `-c` puts on `sys.path`."""
    places = [index for index, entry in enumerate(sys.path) if not entry]
    sys.path[:] = filter(None, sys.path)
    try:
        return function(*args, **kwargs)
    finally:
        for index in places:
            sys.path.insert(index, "")


def outside_cwd(function: "Callable[P, R]") -> "Callable[P, R]":
    """Return a function that always runs as `call_outside_cwd` runs it."""
    from functools import wraps

    return wraps(function)(lambda *args, **kwargs: call_outside_cwd(function, *args, **kwargs))
