"""Stand-ins for streams that can be read only by passing their items on."""

from collections.abc import Callable
from typing import Any

import wrapt

from swaycheck._record.guard import report_fault
from swaycheck._record.steps import LiveStep
from swaycheck._record.streams import OpenStream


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
    stream: Any, step: LiveStep, on_item: Callable[[Any], object], summarise: Callable[[], bool | None]
) -> Any:
    """Return a stand-in for a sync or async stream, which ends `step` when exhausted, closed or dropped.

    The step is current while each item is fetched. `summarise` runs once, just before the step ends; it may
    return True to say that the reply was whole although the stream was not read to its end.
    """
    is_sync, is_async = hasattr(stream, "__iter__"), hasattr(stream, "__aiter__")
    proxy = _EitherItems if is_sync and is_async else _AsyncItems if is_async else _SyncItems
    return proxy(stream, OpenStream(step, summarise), on_item)
