"""A traced stand-in for a callable that a new function could not replace."""

import copy
import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any

import wrapt

from swaycheck import _decorators
from swaycheck._subjects import Subject


class TracedCallable(wrapt.ObjectProxy):  # type: ignore[misc,type-arg,unused-ignore]
    """Stands in where a new function could not: for an object with attributes of its own, or for a function
    whose name, by which pickle finds it, stays with the original."""

    def __init__(self, function: Any, traced: Callable[..., Any], subject: Subject) -> None:
        super().__init__(function)
        self._self_traced = traced
        self._self_subject = subject

    @property
    def __swaycheck__(self) -> Subject:
        return self._self_subject

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._self_traced(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        binds = hasattr(type(self.__wrapped__), "__get__") and not inspect.ismethod(self.__wrapped__)
        return MethodType(self, instance) if binds and instance is not None else self

    def __reduce_ex__(self, protocol: object) -> Any:
        if _decorators.found_by_name(self) is self:
            return self.__qualname__
        return _decorators.decorate, (self._self_subject.kind, self._self_subject.name, self.__wrapped__)

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        subject = self._self_subject
        return _decorators.decorate(subject.kind, subject.name, copy.deepcopy(self.__wrapped__, memo))
