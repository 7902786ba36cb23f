"""End a streamed call's span exactly once, however the stream is left."""

import atexit
import os
import sys
import weakref
from collections.abc import Callable, Container
from typing import Any

import wrapt

from swaycheck._guard import guarded, report_fault
from swaycheck._steps import Step


class OpenStream:
    """Holds a step open while its stream is read. `summarise` records what came, and says if it is all."""

    def __init__(self, step: Step, summarise: Callable[[], bool | None]) -> None:
        self.step = step
        self._summarise = summarise
        self._pid = os.getpid()
        _open[id(self)] = self

    def finish(self, error: BaseException | None = None, *, exhausted: bool = False) -> None:
        # A forked child inherits its parent's streams, but their spans are the parent's to write.
        if not self.step.ended and self._pid == os.getpid():
            whole = guarded(self._summarise)() or exhausted
            self.step.end(None if isinstance(error, GeneratorExit) else error, incomplete=not whole)

    def __del__(self) -> None:
        self.finish()


_open: weakref.WeakValueDictionary[int, OpenStream] = weakref.WeakValueDictionary()


def finish_streams(trace_ids: Container[str] | None = None) -> None:
    """End the streams that these runs, or all runs, left open."""
    for reference in _open.valuerefs():
        stream = reference()
        if stream is not None and (trace_ids is None or stream.step.run.trace_id in trace_ids):
            stream.finish()


@atexit.register
def _finish_at_exit() -> None:
    finish_streams()
    if network := sys.modules.get("swaycheck._network"):
        network.flush_at_exit()


class _Watched(wrapt.ObjectProxy):  # type: ignore[misc,type-arg,unused-ignore]
    def __init__(self, stream: Any, held: OpenStream, on_item: Callable[[Any], object]) -> None:
        super().__init__(stream)
        self._self_held = held
        self._self_on_item = on_item
        self._self_iterator: Any = None

    def _self_note(self, item: Any) -> Any:
        try:
            self._self_on_item(item)
        except Exception as error:
            report_fault("a stream", error)
        return item

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self.__wrapped__, name)
        if name not in ("close", "aclose"):
            return attribute

        def close(*args: Any, **kwargs: Any) -> Any:
            self._self_held.finish()
            return attribute(*args, **kwargs)

        return close


class _SyncItems(_Watched):
    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        held = self._self_held
        token = held.step.enter()
        try:
            if self._self_iterator is None:
                self._self_iterator = iter(self.__wrapped__)
            return self._self_note(next(self._self_iterator))
        except StopIteration:
            held.finish(exhausted=True)
            raise
        except BaseException as error:
            held.finish(error)
            raise
        finally:
            held.step.leave(token)

    def __enter__(self) -> Any:
        entered = self.__wrapped__.__enter__()
        return self if entered is self.__wrapped__ else entered

    def __exit__(self, *details: Any) -> Any:
        self._self_held.finish()
        return self.__wrapped__.__exit__(*details)


class _AsyncItems(_Watched):
    def __aiter__(self) -> Any:
        return self

    async def __anext__(self) -> Any:
        held = self._self_held
        token = held.step.enter()
        try:
            if self._self_iterator is None:
                self._self_iterator = aiter(self.__wrapped__)
            return self._self_note(await anext(self._self_iterator))
        except StopAsyncIteration:
            held.finish(exhausted=True)
            raise
        except BaseException as error:
            held.finish(error)
            raise
        finally:
            held.step.leave(token)

    async def __aenter__(self) -> Any:
        entered = await self.__wrapped__.__aenter__()
        return self if entered is self.__wrapped__ else entered

    async def __aexit__(self, *details: Any) -> Any:
        self._self_held.finish()
        return await self.__wrapped__.__aexit__(*details)


class _EitherItems(_SyncItems, _AsyncItems):
    pass


def watch_stream(
    stream: Any, step: Step, on_item: Callable[[Any], object], summarise: Callable[[], bool | None]
) -> Any:
    """Return a stand-in for a sync or async stream, which ends `step` when exhausted, closed or dropped.

    The step is current while each item is fetched. `summarise` runs once, just before the step ends; it may
    return True to say that the reply was whole although the stream was not read to its end.
    """
    is_sync, is_async = hasattr(stream, "__iter__"), hasattr(stream, "__aiter__")
    proxy = _EitherItems if is_sync and is_async else _AsyncItems if is_async else _SyncItems
    return proxy(stream, OpenStream(step, summarise), on_item)
