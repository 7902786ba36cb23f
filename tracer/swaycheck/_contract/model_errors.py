"""Remember which errors came out of a model call, since a tool's lost connection raises the same ones."""

import weakref
from contextlib import suppress

# By id, since an error need not be hashable. Nothing is set on the error, which is the agent's.
_errors: weakref.WeakValueDictionary[int, BaseException] = weakref.WeakValueDictionary()


class AuthenticationError(Exception):
    """A key is missing or was refused. A study knows it by the name that SDKs give it, and stops."""


def note_model_error(error: BaseException) -> None:
    with suppress(TypeError):  # a built-in error, which HTTP libraries wrap in their own
        _errors[id(error)] = error


def is_model_error(error: BaseException) -> bool:
    return _errors.get(id(error)) is error
