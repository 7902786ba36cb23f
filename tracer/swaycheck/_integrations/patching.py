"""Wrap a library's methods, and run a framework's tool call as a step that hooks may reach."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import Any

from swaycheck._contract.hooks import Call
from swaycheck._record.guard import guarded
from swaycheck._record.intercept import has_hooks, intercept, intercept_async
from swaycheck._record.steps import LiveStep, current_step
from swaycheck._record.unpatched import note_unpatched

Function = Callable[..., Any]


class ToolError(Exception):
    """Marks the span of a tool that reported its failure in its result. It is never raised."""


def around(owner: Any, name: str, wrapper: Function, *, optional: bool = False) -> None:
    """Inside a run, send calls of `owner.name` to `wrapper(original, ...)`.

    A missing name is reported, unless it is `optional`: part of a feature that older releases lack.
    The replacement is a plain function, since a bound method of wrapt's cannot be pickled.
    """
    original = getattr(owner, name, None)
    if original is None:
        if not optional:
            note_unpatched(getattr(owner, "__module__", owner.__name__), f"{owner.__name__} has no {name}")
        return

    def patched(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs) if current_step() else original(*args, **kwargs)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await patched(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Any:
        return (yield from patched(*args, **kwargs))

    async def async_generator(*args: Any, **kwargs: Any) -> Any:
        async with aclosing(patched(*args, **kwargs)) as items:
            async for item in items:
                yield item

    shapes: list[tuple[Function, Function]] = [
        (inspect.iscoroutinefunction, coroutine),
        (inspect.isgeneratorfunction, generator),
        (inspect.isasyncgenfunction, async_generator),
    ]
    replacement = next((shape for matches, shape in shapes if matches(original)), patched)
    setattr(owner, name, functools.wraps(original)(replacement))


class FrameworkCall:
    """A tool call or search. Subclasses turn the framework's result into data for hooks, and back."""

    def __init__(self, step: LiveStep, call: Call) -> None:
        self.step = step
        self.call = call
        self._live: list[Any] = []

    def dump(self, result: Any) -> Any:
        return result

    def load(self, data: Any) -> Any:
        return data

    def record(self, result: Any) -> None:
        self.step.set_result(self.dump(result))

    def run(self, perform: Callable[[Call], Any]) -> Any:
        with self.step.running():
            if not has_hooks():
                return self._end(perform(self.call))
            return self._end(self._result(intercept(self.call, lambda call: self._offer(perform(call)))))

    async def run_async(self, perform: Callable[[Call], Awaitable[Any]]) -> Any:
        async def offer(call: Call) -> Any:
            return self._offer(await perform(call))

        with self.step.running():
            if not has_hooks():
                return self._end(await perform(self.call))
            return self._end(self._result(await intercept_async(self.call, offer)))

    def _offer(self, result: Any) -> Any:
        self._live.append(result)
        return self.dump(result)

    def _result(self, data: Any) -> Any:
        """Return the framework's own result if the hooks left it alone, or else one built from their data."""
        for result in self._live:
            if is_same(self.dump(result), data):
                return result
        return self.load(data)

    def _end(self, result: Any) -> Any:
        guarded(self.record)(result)
        self.step.end()
        return result


def is_same(first: Any, second: Any) -> bool:
    try:
        return first is second or (first == second) is True
    except Exception:  # arrays and tables refuse to be compared
        return False


def is_recorded(tool_name: str) -> bool:
    """Return whether a layer above is already recording this tool call."""
    above = current_step()
    return above is not None and above.kind == "tool" and above.name == tool_name
