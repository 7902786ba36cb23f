"""The public functions that wrap a callable."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast, overload

from swaycheck import _integrations
from swaycheck._record.decorated import MARK, Decorated, Kind
from swaycheck._record.wrappers import starts_later, wrap

F = TypeVar("F", bound=Callable[..., Any])
_DECORATORS = {"search": "retriever", "read": "reader"}


@overload
def agent(function: F, /, *, name: str | None = None) -> F: ...
@overload
def agent(*, name: str | None = None) -> Callable[[F], F]: ...
def agent(function: Any = None, /, *, name: str | None = None) -> Any:
    """Record each call as a run, with the model calls, tool calls, searches and page reads made inside it.

    It takes any callable, and changes neither what that returns nor what it raises. Called inside another
    agent, it is a sub-agent of the same run.
    """
    return decorate("agent", name, function)


@overload
def tool(function: F, /, *, name: str | None = None) -> F: ...
@overload
def tool(*, name: str | None = None) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, name: str | None = None) -> Any:
    """Record each call inside a run as a tool call, with its arguments and result."""
    return decorate("tool", name, function)


@overload
def retriever(function: F, /, *, name: str | None = None) -> F: ...
@overload
def retriever(*, name: str | None = None) -> Callable[[F], F]: ...
def retriever(function: Any = None, /, *, name: str | None = None) -> Any:
    """Like `tool`, for a search: it takes a query and returns documents."""
    return decorate("search", name, function)


@overload
def reader(function: F, /, *, name: str | None = None) -> F: ...
@overload
def reader(*, name: str | None = None) -> Callable[[F], F]: ...
def reader(function: Any = None, /, *, name: str | None = None) -> Any:
    """Like `tool`, for a function that opens a document by its id or URL."""
    return decorate("read", name, function)


@overload
def model(function: F, /, *, name: str | None = None) -> F: ...
@overload
def model(*, name: str | None = None) -> Callable[[F], F]: ...
def model(function: Any = None, /, *, name: str | None = None) -> Any:
    """Record each call inside a run as a call to a model, for a client that is not traced by itself.

    The prompt is a text argument or a list of chat messages, and `name` is the model's. If the function
    turns out to call a client that is traced, that call is recorded instead.
    """
    return decorate("model", name, function)


def mitigate(agent: F, file: str | os.PathLike[str]) -> F:
    """Return `agent` with a mitigation from a study's `mitigations` folder applied, and traced.

    Unlike tracing, this is meant to change what the agent does. A run in which the mitigation found
    something to act on gets the label `mitigated`. Raises ValueError if the file cannot be used.
    """
    # Loaded on first use, so that tracing alone does not pay for them.
    from swaycheck._mitigate.applying import mitigated
    from swaycheck._mitigate.recipe import load_recipe

    # The inner decorator adds no span. With tracing off, it starts the unrecorded run that hooks need.
    treated = mitigated(load_recipe(Path(file)), decorate("agent", None, agent))
    return cast("F", decorate("agent", None, treated))


def decorate(kind: Kind, name: str | None, function: Any) -> Any:
    if function is None:
        return functools.partial(decorate, kind, name)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(kind, name, function.__func__))
    _check(kind, name, function)
    _integrations.install()
    decorated = Decorated(function, kind, name)
    traced = wrap(function, decorated)
    needs_labels = kind == "agent" and starts_later(traced)
    if type(function) is FunctionType:
        functools.update_wrapper(traced, function)
        setattr(traced, MARK, decorated)
        if not needs_labels and found_by_name(function) is not function:
            return traced
    from swaycheck._record.callable_proxy import TracedCallable

    return TracedCallable(function, traced, decorated, needs_labels=needs_labels)


def _check(kind: Kind, name: object, function: object) -> None:
    decorator = f"swaycheck.{_DECORATORS.get(kind, kind)}"
    if isinstance(function, str):
        raise TypeError(f"{decorator} takes its name by keyword: write @{decorator}(name={function!r}).")
    if inspect.isclass(function):
        raise TypeError(
            f"{decorator} cannot trace the class {function.__name__}. Put it on the method to run."
        )
    if not callable(function):
        raise TypeError(
            f"{decorator} needs a callable, not a {type(function).__name__}. Put it just above the `def`, "
            f"or wrap a method, as in {decorator}(graph.invoke)."
        )
    if not isinstance(name, str | None):
        raise TypeError(f"{decorator} needs text as its name, not a {type(name).__name__}.")


def found_by_name(function: Any) -> object:
    """What pickle would find under the function's own name."""
    found: object = sys.modules.get(getattr(function, "__module__", ""))
    for part in getattr(function, "__qualname__", "<none>").split("."):
        found = getattr(found, part, None)
    return found
