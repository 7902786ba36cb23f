"""Replace a callable by a traced one: a new function where that will do, and otherwise a proxy."""

import copy
import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

import wrapt

from swaycheck import _integrations
from swaycheck._decorators.decorated import MARK, Decorated, Labelled, RecordedAs
from swaycheck._decorators.wrappers import starts_later, wrap
from swaycheck._record.labels import current_labels
from swaycheck._record.settings import read_settings
from swaycheck._record.termination import flush_on_sigterm

_DECORATORS = {"search": "retriever", "read": "reader"}


def decorate(kind: RecordedAs, name: str | None, function: Any) -> Any:
    """Return `function` with each of its calls recorded as a step of this kind."""
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(kind, name, function.__func__))
    _check(kind, name, function)
    _integrations.install()
    if kind == "agent" and read_settings().endpoint:
        flush_on_sigterm()  # now, since the agent may only ever run in other threads
    decorated = Decorated(function, kind, name)
    traced = wrap(function, decorated)
    needs_labels = kind == "agent" and starts_later(traced)
    if type(function) is FunctionType:
        functools.update_wrapper(traced, function)
        setattr(traced, MARK, decorated)
        if not needs_labels and _found_by_name(function) is not function:
            return traced
    return TracedCallable(function, traced, decorated, needs_labels=needs_labels)


def _check(kind: RecordedAs, name: object, function: object) -> None:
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


def _found_by_name(function: Any) -> object:
    """Return what pickle would find under the function's own name."""
    found: object = sys.modules.get(getattr(function, "__module__", ""))
    for part in getattr(function, "__qualname__", "<none>").split("."):
        found = getattr(found, part, None)
    return found


class TracedCallable(wrapt.ObjectProxy):  # type: ignore[misc,type-arg,unused-ignore]
    """A proxy for the three kinds of callable that a new function cannot replace.

    - An object with attributes of its own.
    - A function whose name, by which pickle finds it, still refers to the original.
    - An async or generator agent. It must note its labels when it is called, and a function of that shape
      runs nothing until it is awaited or advanced.
    """

    def __init__(
        self, function: Any, traced: Callable[..., Any], decorated: Decorated, *, needs_labels: bool
    ) -> None:
        # cloudpickle copies whatever looks like a function by its code, so that must be the traced code.
        super().__init__(traced if type(function) is FunctionType else function)
        self._self_function = function
        self._self_traced = traced
        self._self_decorated = decorated
        self._self_needs_labels = needs_labels

    @property
    def __swaycheck__(self) -> Decorated:
        return self._self_decorated

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        traced = self._self_traced
        if not self._self_needs_labels or not (labels := current_labels()):
            return traced(*args, **kwargs)
        pending = wrap(self._self_function, Labelled(self._self_decorated, labels))(*args, **kwargs)
        pending.__name__, pending.__qualname__ = traced.__name__, traced.__qualname__
        return pending

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        binds = hasattr(type(self.__wrapped__), "__get__") and not inspect.ismethod(self.__wrapped__)
        return MethodType(self, instance) if binds and instance is not None else self

    def __reduce_ex__(self, protocol: object) -> Any:
        if _found_by_name(self) is self:
            return self.__qualname__
        return decorate, (self._self_decorated.kind, self._self_decorated.name, self._self_function)

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        decorated, copied = self._self_decorated, copy.deepcopy(self._self_function, memo)
        return self if copied is self._self_function else decorate(decorated.kind, decorated.name, copied)
