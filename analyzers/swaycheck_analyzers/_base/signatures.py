"""Lets two functions share a list of options that is written once."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def with_options_of(source: Callable[..., Any]) -> Callable[[Function], Function]:
    """Return a decorator that declares a function's `**options` to be the optional parameters of `source`."""
    shared = [
        one.replace(kind=one.KEYWORD_ONLY)
        for one in inspect.signature(source).parameters.values()
        if one.default is not one.empty
    ]

    def declare(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, rest = signature.parameters.values()
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *shared])
        del function.__annotations__[rest.name]
        function.__annotations__.update({one.name: one.annotation for one in shared})
        return function

    return declare
