"""Checks the arguments of every public function against its annotations."""

import inspect
import os
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._read.tables.read import is_frame


class _Frame:
    """Stands for a DataFrame in annotations, so that checking them does not load pandas."""


_LAZY_NAMES = {"Input": str | os.PathLike | _Frame}
_LISTS = (Iterable, Sequence)
_WORDS = {
    str: "text",
    float: "a number",
    int: "a whole number",
    bool: "True or False",
    os.PathLike: "a path",
    Mapping: "a dict",
    _Frame: "a DataFrame",
    object: "anything",
    Any: "anything",
}


def checked(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function such that a wrong argument raises InputError, with the argument's name."""
    signature, hints = inspect.signature(function), get_type_hints(function, localns=_LAZY_NAMES)

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True  # pytest shows the caller's line
        place = f"{function.__name__}()"
        for name in kwargs.keys() - hints.keys():
            raise InputError(f"{place} has no argument `{name}`. {suggestion(name, signature.parameters)}")
        try:
            given = {name: _plain(one) for name, one in signature.bind(*args, **kwargs).arguments.items()}
        except TypeError as error:
            raise InputError(f"{place}: {error}.") from None
        for name, value in given.items():
            if not _fits(value, hints[name]):
                shown = reprlib.repr(value) if isinstance(value, int | float | None) else _kind_of(value)
                raise InputError(f"{place}: `{name}` must be {_in_words(hints[name])}, not {shown}.")
        try:
            return function(**given)
        except InputError as error:
            error.args = (_with_argument(str(error), given),)
            raise error.with_traceback(None) from None
        except OSError as error:
            if error.filename is None:
                raise
            raise InputError(_with_argument(f"{error.filename}: {error.strerror}.", given)) from error

    return call


def _with_argument(message: str, given: Mapping[str, Any]) -> str:
    """Return a message about a file that is not there, led by the argument that named it."""
    for name, value in given.items():
        for path in value if isinstance(value, list | tuple) else [value]:
            is_path = isinstance(path, str | os.PathLike) and message.startswith(f"{path}:")
            if is_path and not os.path.exists(path):  # noqa: PTH110, as Path raises on a long name
                return f"`{name}`: {message}"
    return message


def _plain(value: Any) -> Any:
    """Return NumPy's values as Python's, and an iterator as a list, which checking does not use up."""
    if hasattr(value, "tolist") and not is_frame(value) and not isinstance(value, type):
        return value.tolist()
    if isinstance(value, list | tuple | Iterator):
        return [item.tolist() if hasattr(item, "dtype") else item for item in value]
    return value


def _fits(value: Any, hint: Any) -> bool:
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_fits(value, one) for one in inner)
    if kind is Literal:
        return isinstance(value, str) and value in inner
    if kind is Mapping:
        return isinstance(value, Mapping) and all(all(map(_fits, item, inner)) for item in value.items())
    if kind in _LISTS:
        is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
        return is_list and not is_frame(value) and all(_fits(item, inner[0]) for item in value)
    if kind in (int, float):
        return isinstance(value, int | kind) and not isinstance(value, bool)
    return is_frame(value) if kind is _Frame else kind is Any or isinstance(value, kind)


def _in_words(hint: Any) -> str:
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType, Literal):
        return " or ".join(dict.fromkeys(_in_words(one) for one in inner if one is not NoneType))
    if kind in _LISTS:
        return f"a list (each item {_in_words(inner[0])})"
    if kind is Mapping and inner[1] is str:
        return "a dict of text to text"
    return f'"{kind}"' if isinstance(kind, str) else _WORDS.get(kind) or f"a {kind.__name__}"


def _kind_of(value: object) -> str:
    """Return what a value is, without showing it: it may be large, or hold a secret."""
    if isinstance(value, list | Mapping):
        items = value.values() if isinstance(value, Mapping) else value
        kinds = ", ".join(sorted({type(item).__name__ for item in items})) or "nothing"
        return f"a {type(value).__name__} of {kinds}"
    return "this text" if isinstance(value, str) else f"a {type(value).__name__}"
