"""Call an agent under a mitigation, whether it is sync, async or streaming."""

import asyncio
import functools
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import aclosing, closing
from typing import Any

from swaycheck._mitigate.combining import combine
from swaycheck._mitigate.facts import Phrasebook
from swaycheck._mitigate.recipe import Recipe, imported
from swaycheck._mitigate.treatment import Treatment, treatments

_END = object()


def mitigated(recipe: Recipe, agent: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function of the same shape as `agent`, which calls it under the mitigation."""
    plan = functools.partial(treatments, recipe, Phrasebook(recipe.wordings))
    call = functools.partial(imported(recipe.function or ""), agent) if recipe.kind == "function" else agent

    def run(planned: list[Treatment]) -> Any:
        first = _treated(call, planned[0])
        return _combined(recipe, first, lambda: _treated(call, planned[1])) if planned[1:] else first

    def plain(*args: Any, **kwargs: Any) -> Any:
        return run(plan(args, kwargs))

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        result = run(await asyncio.to_thread(plan, args, kwargs))  # planning may call a model
        return await result if inspect.isawaitable(result) else result

    def streamed(*args: Any, **kwargs: Any) -> Generator[Any, None, None]:
        yield from run(plan(args, kwargs))

    async def streamed_async(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, None]:
        async with aclosing(run(await asyncio.to_thread(plan, args, kwargs))) as parts:
            async for part in parts:
                yield part

    shapes: dict[Callable[[Any], bool], Callable[..., Any]] = {
        inspect.iscoroutinefunction: awaited,
        inspect.isgeneratorfunction: streamed,
        inspect.isasyncgenfunction: streamed_async,
    }
    wrapper = next((one for fits, one in shapes.items() if fits(agent) or fits(type(agent).__call__)), plain)
    # Not its __dict__, which would mark the wrapper as traced already.
    return functools.update_wrapper(wrapper, agent, updated=())


def _treated(call: Callable[..., Any], treatment: Treatment) -> Any:
    """Call the agent under the hooks. They apply while a coroutine or stream runs, never to its consumer."""

    async def awaited() -> Any:
        with treatment.active():
            return await result

    def streamed() -> Generator[Any, None, None]:
        with closing(result):
            while True:
                with treatment.active():
                    part = next(result, _END)
                if part is _END:
                    return
                yield part

    async def streamed_async() -> AsyncGenerator[Any, None]:
        async with aclosing(result):
            while True:
                with treatment.active():
                    part = await anext(result, _END)
                if part is _END:
                    return
                yield part

    with treatment.active():
        result: Any = call(*treatment.args, **treatment.kwargs)
    # The result decides, since a lambda or a decorator can hide any of these behind a plain call.
    if inspect.iscoroutine(result):
        return awaited()
    if inspect.isgenerator(result):
        return streamed()
    return streamed_async() if inspect.isasyncgen(result) else result


def _combined(recipe: Recipe, first: Any, call_again: Callable[[], Any]) -> Any:
    """Combine two calls' results into one of the same shape. The second starts when the first has ended."""

    async def awaited(answer_of: Callable[[Any], Awaitable[Any]]) -> Any:
        return await asyncio.to_thread(combine, recipe, await answer_of(first), await answer_of(call_again()))

    def streamed() -> Generator[Any, None, None]:
        yield combine(recipe, _whole(list(first)), _whole(list(call_again())))

    async def streamed_async() -> AsyncGenerator[Any, None]:
        yield await awaited(_whole_async)

    if inspect.isawaitable(first):
        return awaited(lambda pending: pending)
    if inspect.isgenerator(first):
        return streamed()
    return streamed_async() if inspect.isasyncgen(first) else combine(recipe, first, call_again())


def _whole(parts: list[Any]) -> Any:
    """Return a stream's answer: its texts joined, or else its last item."""
    return "".join(parts) if all(isinstance(part, str) for part in parts) else parts[-1]


async def _whole_async(parts: AsyncGenerator[Any, None]) -> Any:
    return _whole([part async for part in parts])
