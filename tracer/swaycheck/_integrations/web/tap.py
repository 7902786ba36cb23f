"""Copy a streamed body as the agent reads it. Nothing is ever read ahead."""

import functools
import inspect
import weakref
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from typing import Any

from swaycheck._integrations.web.spans import MODEL_BYTES, PAGE_BYTES, Reader, inflated
from swaycheck._record.steps import LiveStep
from swaycheck._record.streams import OpenStream


class Tap:
    """Ends its step when the body is exhausted or closed, or else when the response is collected."""

    def __init__(self, step: LiveStep, reader: Reader, headers: Mapping[str, str]) -> None:
        body, limit = bytearray(), MODEL_BYTES if step.kind == "model" else PAGE_BYTES
        self._body, self._limit = body, limit
        self.reading = False  # libraries close a response from inside its last read

        def summarise() -> bool:
            return reader(inflated(bytes(body), headers, limit), headers.get("content-type", ""))

        self.finish = OpenStream(step, summarise).finish

    def feed(self, chunk: Any) -> None:
        if (room := self._limit - len(self._body)) > 0:
            self._body += (chunk.encode(errors="replace") if isinstance(chunk, str) else chunk)[:room]

    def follow(self, chunks: Iterator[Any]) -> Iterator[Any]:
        try:
            self.reading = True
            for chunk in chunks:
                self.feed(chunk)
                self.reading = False
                yield chunk
                self.reading = True
            self.finish(exhausted=True)
        except GeneratorExit:  # the agent may go on with another iterator
            raise
        except BaseException as error:
            self.finish(error)
            raise

    async def follow_async(self, chunks: Any) -> AsyncIterator[Any]:
        try:
            self.reading = True
            async for chunk in chunks:
                self.feed(chunk)
                self.reading = False
                yield chunk
                self.reading = True
            self.finish(exhausted=True)
        except GeneratorExit:
            await chunks.aclose()
            raise
        except BaseException as error:
            self.finish(error)
            raise


# Kept beside the responses and not on them, so that they pickle, and are collected, as before.
taps: weakref.WeakKeyDictionary[Any, Tap] = weakref.WeakKeyDictionary()


def tap_of(response: Any) -> Tap | None:
    try:
        return taps.get(response) if taps else None
    except TypeError:  # a subclass that cannot be hashed was never tapped
        return None


def tap_iterator(owner: type, name: str) -> None:
    """Copy what the method, a sync or async iterator of chunks, yields."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def iterate(response: Any, *args: Any, **kwargs: Any) -> Any:
        chunks = original(response, *args, **kwargs)
        if (tap := tap_of(response)) is None:
            return chunks
        return tap.follow_async(chunks) if hasattr(chunks, "__anext__") else tap.follow(chunks)

    setattr(owner, name, iterate)


def tap_read(owner: type, name: str) -> None:
    """Copy what the method, which reads as a file does, returns."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def read(response: Any, *args: Any, **kwargs: Any) -> Any:
        tap = tap_of(response)
        if tap is None or tap.reading:  # these methods call one another
            return original(response, *args, **kwargs)
        tap.reading = True
        try:
            result = original(response, *args, **kwargs)
        except BaseException as error:
            tap.finish(error)
            raise
        finally:
            tap.reading = False
        if name == "readinto":
            tap.feed(memoryview(args[0] if args else kwargs["b"]).cast("B")[:result])
        else:
            tap.feed(result)
        if response.isclosed():
            tap.finish(exhausted=True)
        return result

    setattr(owner, name, read)


def tap_close(owner: type, name: str, error_of: Callable[[Any], Any] = lambda response: None) -> None:
    original = getattr(owner, name)

    def finish(response: Any) -> None:
        if (tap := tap_of(response)) and not tap.reading:
            tap.finish(error_of(response))

    def close(response: Any) -> Any:
        finish(response)
        return original(response)

    async def close_async(response: Any) -> Any:
        finish(response)
        return await original(response)

    setattr(
        owner,
        name,
        functools.wraps(original)(close_async if inspect.iscoroutinefunction(original) else close),
    )
