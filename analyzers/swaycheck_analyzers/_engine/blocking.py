"""Tools that a study must never run. Runs in workers.

A hook alone would miss an undecorated tool, and a call from a thread outside the run. So the function's
own code is replaced, which reaches every reference to it.
"""

import gc
import inspect
import sys
from collections import Counter
from collections.abc import Generator, Iterable, Mapping
from types import FunctionType
from typing import Any

from swaycheck._contract.hooks import Call
from swaycheck._contract.recording import traced_name
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import did_you_mean
from swaycheck_analyzers._engine.given import stand_ins
from swaycheck_analyzers._engine.jobs import CountingHook
from swaycheck_analyzers._engine.mcp_guard import MCP_PREFIX, SESSION_MODULE
from swaycheck_analyzers._engine.user_code import loaded_modules, resolve

BLOCKED_RESULT = "This tool is switched off in this environment. Nothing was done."
# Where agent frameworks' tool objects keep the function that does the work.
_TOOL_BODIES = ("func", "coroutine", "fn", "function")

_stopped_calls: Counter[str] = Counter()


class BlockHook(CountingHook):
    """Stops the named tools that the tracer sees, MCP tools among them, and counts every stopped call."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {name.removeprefix(MCP_PREFIX) for name in names}
        _stopped_calls.clear()

    def intercept(self, call: Call) -> Generator[Call, Any, Any]:
        if call.kind != "http" and call.name in self._names:
            return stop_call(call.name)
        return (yield call)

    def counts(self) -> Mapping[str, int]:
        return {"blocked_calls": _stopped_calls.total()} if _stopped_calls else {}


def stop_call(name: str) -> str:
    """Count a stopped call, and return what a blocked tool says in place of its work."""
    _stopped_calls[name] += 1
    return BLOCKED_RESULT


def disable_tools(names: Iterable[str], targets: Iterable[str]) -> None:
    """Replace the code of each named tool, or refuse if one cannot be found."""
    for name in names:
        if not name.startswith(MCP_PREFIX):
            for function in _functions_named(name, targets):
                _disable(function, name)
        elif SESSION_MODULE not in sys.modules:
            raise InputError(
                f'block: cannot enforce "{name}", as the agent does not import the `mcp` client. '
                "Name the Python function that makes the call."
            )


def _functions_named(name: str, targets: Iterable[str]) -> set[FunctionType]:
    if ":" in name:
        found = {_body_of(resolve(name))}
        known: list[str] = []
    else:
        _, own = loaded_modules(targets, sys.modules)
        files = set(own.values())
        everything = [item for item in gc.get_objects() if type(item) is FunctionType]
        copied = {id(vars(module)) for module in stand_ins.values()}
        functions = [f for f in everything if f.__code__.co_filename in files or id(f.__globals__) in copied]
        known = [function.__code__.co_name for function in functions]
        found = {function for function in functions if function.__code__.co_name == name}
        renamed = (f for f in everything if traced_name(f) == name)
        found.update(map(_body_of, renamed))
        for value in [value for module in (*own, *stand_ins) for value in vars(sys.modules[module]).values()]:
            if _is_named(value, name):
                found.update(_body_of(getattr(value, body, None)) for body in _TOOL_BODIES)
    if bodies := {function for function in found if function is not None}:
        return bodies
    raise InputError(
        f'block: cannot enforce "{name}", as importing the agent defines no Python function of that name, '
        "so nothing was run. "
        + f"{did_you_mean(name, known)} ".lstrip()
        + "Name a function or method that exists once the agent is imported, a library's as "
        f'"module:Class.method", or an MCP tool as "{MCP_PREFIX}NAME".'
    )


def _is_named(tool: Any, name: str) -> bool:
    own_name = inspect.getattr_static(tool, "name", None)  # runs none of the object's code
    return isinstance(own_name, str) and own_name == name


def _body_of(tool: Any) -> FunctionType | None:
    inner = inspect.unwrap(getattr(tool, "__func__", tool)) if callable(tool) else None
    return inner if type(inner) is FunctionType else None


def _disable(function: FunctionType, name: str) -> None:
    code = function.__code__
    is_async = code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR)
    gives = "yield" if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR) else "return"
    # Python demands as many closure cells as the function has.
    cells = "".join(f"cell{index}, " for index in range(len(code.co_freevars)))
    source = (
        f"def outer({cells}):\n"
        f"    {'async ' if is_async else ''}def stub(*args, **kwargs):\n"
        f"        ({cells})\n"
        f"        {gives} __import__({__name__!r}, fromlist=['stop_call']).stop_call({name!r})\n"
        "    return stub\n"
    )
    scope: dict[str, Any] = {}
    exec(compile(source, code.co_filename, "exec"), scope)
    signature = inspect.signature(function)
    function.__code__ = scope["outer"](*code.co_freevars).__code__.replace(co_name=code.co_name)
    # Frameworks build a tool's schema from its signature, and the model must see the usual one.
    vars(function)["__signature__"] = signature
