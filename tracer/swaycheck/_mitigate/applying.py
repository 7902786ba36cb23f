"""Calls a sync, async or streaming agent under a mitigation."""

import asyncio
import functools
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from swaycheck._mitigate.combining import combine
from swaycheck._mitigate.facts import Phrasebook
from swaycheck._mitigate.recipe import Recipe, imported
from swaycheck._mitigate.treatment import treatments

_END = object()


def mitigated(recipe: Recipe, agent: Callable[..., Any]) -> Callable[..., Any]:
    """A function of the same shape as `agent`."""
    calls = _Calls(recipe, agent)

    def plain(*args: Any, **kwargs: Any) -> Any:
        return calls.answer(args, kwargs)

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        return await calls.answer_async(args, kwargs)

    def streamed(*args: Any, **kwargs: Any) -> Iterator[Any]:
        yield from calls.stream(args, kwargs)

    async def streamed_async(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        async for part in calls.stream_async(args, kwargs):
            yield part

    shapes: dict[Callable[[Any], bool], Callable[..., Any]] = {
        inspect.iscoroutinefunction: awaited,
        inspect.isgeneratorfunction: streamed,
        inspect.isasyncgenfunction: streamed_async,
    }
    wrapper = next((one for fits, one in shapes.items() if fits(agent) or fits(type(agent).__call__)), plain)
    # Not its __dict__, which would mark the wrapper as traced already.
    return functools.update_wrapper(wrapper, agent, updated=())


class _Calls:
    """Hooks are active for each step of a stream, and never while its consumer runs."""

    def __init__(self, recipe: Recipe, agent: Callable[..., Any]) -> None:
        self._plan = functools.partial(treatments, recipe, Phrasebook(recipe.wordings))
        self._combine = functools.partial(combine, recipe) if recipe.kind == "combine" else None
        self._call = agent
        if recipe.kind == "function":
            self._call = functools.partial(imported(recipe.function or ""), agent)

    def answer(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        answers = []
        for treatment in self._plan(args, kwargs):
            with treatment.active():
                answer = self._call(*treatment.args, **treatment.kwargs)
                answers.append(
                    _whole(list(answer)) if self._combine and inspect.isgenerator(answer) else answer
                )
        return self._combine(*answers) if self._combine else answers[0]

    async def answer_async(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        answers = []
        for treatment in await asyncio.to_thread(self._plan, args, kwargs):  # it may call a model
            with treatment.active():
                answer = self._call(*treatment.args, **treatment.kwargs)
                if inspect.isasyncgen(answer):
                    answer = _whole([part async for part in answer])
                answers.append(await answer if inspect.isawaitable(answer) else answer)
        return await asyncio.to_thread(self._combine, *answers) if self._combine else answers[0]

    def stream(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[Any]:
        if self._combine:
            yield self.answer(args, kwargs)
            return
        [treatment] = self._plan(args, kwargs)
        with treatment.active():
            parts = self._call(*treatment.args, **treatment.kwargs)
        while True:
            with treatment.active():
                part = next(parts, _END)
            if part is _END:
                return
            yield part

    async def stream_async(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> AsyncIterator[Any]:
        if self._combine:
            yield await self.answer_async(args, kwargs)
            return
        [treatment] = await asyncio.to_thread(self._plan, args, kwargs)
        parts = self._call(*treatment.args, **treatment.kwargs)
        while True:
            with treatment.active():
                part = await anext(parts, _END)
            if part is _END:
                return
            yield part


def _whole(parts: list[Any]) -> Any:
    """A stream of text is one text; any other stream ends with its answer."""
    return "".join(parts) if all(isinstance(part, str) for part in parts) else parts[-1]
