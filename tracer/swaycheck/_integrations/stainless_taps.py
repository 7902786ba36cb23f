"""Copy a reply as the SDK reads it, and end its span when the reading stops."""

import functools
from collections.abc import AsyncIterator, Iterator
from typing import Any

from swaycheck._record.streams import OpenStream

_MAX_REPLY_BYTES = 64 * 1024 * 1024


class ByteTap:
    """Takes the place of a response's byte stream. It is mixed with the HTTP library's own base classes."""

    def __init__(self, stream: Any, chunks: list[bytes], held: OpenStream) -> None:
        self._stream, self._chunks, self._held = stream, chunks, held
        self._room = _MAX_REPLY_BYTES

    def stop_keeping(self) -> None:
        self._room = 0

    def _keep(self, chunk: bytes) -> None:
        self._room -= len(chunk)
        self._chunks.append(chunk)

    def __iter__(self) -> Iterator[bytes]:
        try:
            for chunk in self._stream:
                if self._room > 0:
                    self._keep(chunk)
                yield chunk
        except BaseException as error:
            self._held.finish(error)
            raise

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = aiter(self._stream)
        try:
            async for chunk in chunks:
                if self._room > 0:
                    self._keep(chunk)
                yield chunk
        except BaseException as error:
            self._held.finish(error)
            raise
        finally:
            if hasattr(chunks, "aclose"):
                await chunks.aclose()

    def close(self) -> None:
        self._held.finish()
        self._stream.close()

    async def aclose(self) -> None:
        self._held.finish()
        await self._stream.aclose()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def tap_bytes(stream: Any, chunks: list[bytes], held: OpenStream) -> Any:
    kind: type = type(stream)
    return _tap_class(kind)(stream, chunks, held)


def tap_closing(response: Any, held: OpenStream) -> None:
    """End the span when the agent closes a response whose body has already arrived whole."""

    async def finish() -> None:
        held.finish()

    response.close, response.aclose = held.finish, finish


@functools.cache
def _tap_class(stream_class: type) -> type:
    bases = [base for base in stream_class.__mro__ if base.__name__ in ("SyncByteStream", "AsyncByteStream")]
    return type(stream_class.__name__, (ByteTap, *bases), {})


class EventTap:
    """Takes the place of a stream's decoder, so that only events that reached the agent are recorded."""

    def __init__(self, decoder: Any, events: list[str], held: OpenStream) -> None:
        self._decoder, self._events, self._held = decoder, events, held

    def iter_bytes(self, chunks: Any) -> Iterator[Any]:
        keep = self._events.append
        try:
            for event in self._decoder.iter_bytes(chunks):
                keep(data := event.data)
                if data == "[DONE]":
                    self._held.finish()
                yield event
        except BaseException as error:
            self._held.finish(error)
            raise
        self._held.finish()

    async def aiter_bytes(self, chunks: Any) -> AsyncIterator[Any]:
        keep = self._events.append
        events = self._decoder.aiter_bytes(chunks)
        try:
            async for event in events:
                keep(data := event.data)
                if data == "[DONE]":
                    self._held.finish()
                yield event
        except BaseException as error:
            self._held.finish(error)
            raise
        finally:
            await events.aclose()
        self._held.finish()
