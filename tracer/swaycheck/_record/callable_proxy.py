"""A traced stand-in for a callable that a new function could not replace."""

import copy
import inspect
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

import wrapt

from swaycheck._record import decorators as _decorators
from swaycheck._record.decorated import Decorated, Labelled
from swaycheck._record.labels import active_labels
from swaycheck._record.wrappers import wrap


class TracedCallable(wrapt.ObjectProxy):  # type: ignore[misc,type-arg,unused-ignore]
    """Stands in where a new function could not.

    That is for an object with attributes of its own; for a function whose name, by which pickle finds it,
    stays with the original; and for an async or generator agent, which must note its labels when it is
    called, though a function of that shape runs nothing until it is awaited or advanced.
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
        if not self._self_needs_labels or not (labels := active_labels.get()):
            return traced(*args, **kwargs)
        pending = wrap(self._self_function, Labelled(self._self_decorated, labels))(*args, **kwargs)
        pending.__name__, pending.__qualname__ = traced.__name__, traced.__qualname__
        return pending

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        binds = hasattr(type(self.__wrapped__), "__get__") and not inspect.ismethod(self.__wrapped__)
        return MethodType(self, instance) if binds and instance is not None else self

    def __reduce_ex__(self, protocol: object) -> Any:
        if _decorators.found_by_name(self) is self:
            return self.__qualname__
        return _decorators.decorate, (
            self._self_decorated.kind,
            self._self_decorated.name,
            self._self_function,
        )

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        decorated, copied = self._self_decorated, copy.deepcopy(self._self_function, memo)
        return (
            self
            if copied is self._self_function
            else _decorators.decorate(decorated.kind, decorated.name, copied)
        )
