"""Wrap a callable in another of the same shape: plain, coroutine, generator or async generator."""

import functools
import inspect
import sys
import weakref
from collections.abc import AsyncGenerator, Callable, Generator
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

from swaycheck._decorators.decorated import Args, Decorated, Kwargs
from swaycheck._decorators.items import keep, record_items
from swaycheck._decorators.responses import is_view_tuple, take_response
from swaycheck._record.guard import guarded
from swaycheck._record.intercept import has_hooks, intercept, intercept_async
from swaycheck._record.steps import LiveStep

_DEFERRED = frozenset({CoroutineType, GeneratorType, AsyncGeneratorType})
Function = Callable[..., Any]


def starts_later(traced: Function) -> bool:
    """Return whether calling a wrapper only creates a coroutine or a generator."""
    later = inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
    return bool(traced.__code__.co_flags & later)


def wrap(function: Function, decorated: Decorated) -> Function:
    shape: Any = function
    if not inspect.isroutine(function) and not isinstance(function, functools.partial):
        shape = type(function).__call__
    if inspect.iscoroutinefunction(shape):
        return _wrap_coroutine(function, decorated)
    if inspect.isgeneratorfunction(shape):
        return _wrap_generator(function, decorated)
    if inspect.isasyncgenfunction(shape):
        return _wrap_async_generator(function, decorated)
    return _wrap_plain(function, decorated)


def _wrap_plain(function: Function, decorated: Decorated) -> Function:
    def traced(*args: Any, **kwargs: Any) -> Any:
        step = decorated.start(args, kwargs)
        if step is None:
            return function(*args, **kwargs)
        result = _call(step, function, decorated, args, kwargs)
        # A lambda or another decorator can hide an async function or a generator behind a plain call.
        if type(result) in _DEFERRED:
            return _defer(step, result)
        if hasattr(type(result), "add_done_callback") and _is_future(result):
            result.add_done_callback(functools.partial(_end_with_future, step))
            return result
        return _end_with(step, result)

    return traced


def _wrap_coroutine(function: Function, decorated: Decorated) -> Function:
    async def traced(*args: Any, **kwargs: Any) -> Any:
        step = decorated.start(args, kwargs)
        if step is None:
            return await function(*args, **kwargs)
        token = step.enter()
        try:
            if decorated.kind == "model":
                args, kwargs = decorated.prepare_model(step, args, kwargs)
            if has_hooks() and (call := decorated.as_call(args, kwargs)):
                result = await intercept_async(call, _performer(step, function, decorated, args))
            else:
                result = await function(*args, **kwargs)
        except BaseException as error:
            step.end(error)
            raise
        finally:
            step.leave(token)
        if type(result) in (GeneratorType, AsyncGeneratorType):
            return _defer(step, result)
        return _end_with(step, result)

    return traced


def _wrap_generator(function: Function, decorated: Decorated) -> Function:
    def traced(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        step = decorated.start(args, kwargs)
        if step is None:
            return (yield from function(*args, **kwargs))
        source = _call(step, function, decorated, args, kwargs)
        return (yield from _follow(step, source if isinstance(source, Generator) else _replay(source)))

    return traced


def _wrap_async_generator(function: Function, decorated: Decorated) -> Function:
    def begin(*args: Any, **kwargs: Any) -> tuple[LiveStep | None, Any]:
        step = decorated.start(args, kwargs)
        if step is None:
            return None, function(*args, **kwargs)
        source = _call(step, function, decorated, args, kwargs)
        return step, source if isinstance(source, AsyncGenerator) else _replay_async(source)

    return _async_follower(begin)


def _call(step: LiveStep, function: Function, decorated: Decorated, args: Args, kwargs: Kwargs) -> Any:
    token = step.enter()
    try:
        if decorated.kind == "model":
            args, kwargs = decorated.prepare_model(step, args, kwargs)
        if has_hooks() and (call := decorated.as_call(args, kwargs)):
            return intercept(call, _performer(step, function, decorated, args))
        return function(*args, **kwargs)
    except BaseException as error:
        step.end(error)
        raise
    finally:
        step.leave(token)


def _performer(step: LiveStep, function: Function, decorated: Decorated, given: Args) -> Function:
    def perform(call: Any) -> Any:
        step.inner_decorator = decorated.inner or False  # afresh for each call that a hook makes
        args, kwargs = decorated.rebind(call.arguments, given)
        return function(*args, **kwargs)

    return perform


def _end_with(step: LiveStep, result: Any) -> Any:
    """Return what the caller gets, and end the step unless that is a response which has yet to stream."""
    if step.kind == "agent":
        if is_view_tuple(result):
            return _defer(step, result[0]), *result[1:]
        if take_response(step, result):
            return result
    step.set_result(result)
    step.end()
    return result


def _defer(step: LiveStep, source: Any) -> Any:
    """Keep the step open until a coroutine or generator, which has yet to start, is done or dropped."""
    follower: Any
    if type(source) is CoroutineType:
        follower = _await(step, source)
    elif type(source) is GeneratorType:
        follower = _follow(step, source)
    else:
        follower = _async_follower(lambda: (step, source))()
    follower.__name__, follower.__qualname__ = source.__name__, source.__qualname__
    weakref.finalize(follower, _abandon, step, source)
    return follower


def _abandon(step: LiveStep, source: Any) -> None:
    if type(source) is CoroutineType and inspect.getcoroutinestate(source) == inspect.CORO_CREATED:
        source.close()  # or Python would warn twice that it was never awaited
    step.end(incomplete=True)


async def _await(step: LiveStep, source: Any) -> Any:
    with step.running():
        result = await source
    return _end_with(step, result)


def _follow(step: LiveStep, source: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """Pass a generator's items on. The step is current while the generator runs, never in its consumer."""
    items: list[Any] = []
    advance: Function = source.send
    sent: Any = None
    while True:
        token = step.enter()
        try:
            item = advance(sent)
        except StopIteration as stop:
            if stop.value is None:
                record_items(step, items)
            else:
                step.set_result(stop.value)
            step.end(incomplete=isinstance(sent, GeneratorExit))
            return stop.value
        except BaseException as error:
            record_items(step, items)
            step.end(error)
            raise
        finally:
            step.leave(token)
        keep(step, items, item)
        try:
            advance, sent = source.send, (yield item)
        except BaseException as error:
            advance, sent = source.throw, error


def _async_follower(begin: Callable[..., tuple[LiveStep | None, Any]]) -> Function:
    """Return an async generator function that passes on the items of the source that `begin` returns.

    An async generator has no `yield from`, so this one loop serves traced and untraced calls alike.
    """

    async def follow(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        step, source = begin(*args, **kwargs)
        items: list[Any] = []
        sent: Any = None
        pending = _first_item(source)
        while True:
            token = step.enter() if step else None
            try:
                item = await pending
            except BaseException as error:
                done = isinstance(error, StopAsyncIteration)
                if step:
                    record_items(step, items)
                    step.end(None if done else error, incomplete=isinstance(sent, GeneratorExit))
                if done:
                    return
                raise
            finally:
                if step:
                    step.leave(token)
            if step:
                keep(step, items, item)
            try:
                sent = yield item
                pending = source.asend(sent)
            except BaseException as error:
                sent, pending = error, source.athrow(error)

    return follow


def _first_item(source: Any) -> Any:
    """Hide the inner generator from the event loop, which at shutdown would close it and us at once."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return source.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _replay(result: Any) -> Generator[Any, Any, None]:
    """Yield the items of what a hook returned in place of a generator."""
    yield from result if isinstance(result, list | tuple) else [result]


async def _replay_async(result: Any) -> AsyncGenerator[Any, Any]:
    for item in _replay(result):
        yield item


def _is_future(value: object) -> bool:
    modules = (sys.modules.get("asyncio"), sys.modules.get("concurrent.futures"))
    return any(module and isinstance(value, module.Future) for module in modules)


@guarded
def _end_with_future(step: LiveStep, future: Any) -> None:
    if future.cancelled():
        step.end(incomplete=True)
    elif (error := future.exception()) is not None:
        step.end(error)
    else:
        step.set_result(future.result())
        step.end()
