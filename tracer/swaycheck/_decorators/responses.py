"""Keep a run open until the web response that its agent returned has been sent.

Frameworks are known by their shape, and none is imported: a server's response, unlike a client's, can set a
cookie.
"""

from collections.abc import AsyncIterable, Iterable, Sized
from contextlib import suppress
from types import GeneratorType
from typing import Any

from swaycheck._decorators.items import as_frame, keep, record_items
from swaycheck._record.guard import guarded
from swaycheck._record.steps import LiveStep
from swaycheck._record.streams import OpenStream

# Starlette's, Django's and Werkzeug's streams; then whole bodies, Django REST framework's before Django's.
_STREAMS = ("body_iterator", "streaming_content", "response")
_BODIES = (*_STREAMS, "body", "data", "content")
_FIRST_ERROR = 400


class ErrorResponse(Exception):  # noqa: N818 (it is never raised)
    """Marks the run of an agent that answered with an HTTP error."""


def is_plumbing(argument: object) -> bool:
    """Return whether an argument is a server's request or response, whose headers are no part of a prompt."""
    kind = type(argument)
    return kind is not str and any(hasattr(kind, name) for name in ("query_params", "get_host", "set_cookie"))


def is_view_tuple(result: Any) -> bool:
    """Return whether a result is a generator with a status or headers, as a Flask view may return."""
    if type(result) is not tuple or len(result) not in (2, 3) or type(result[0]) is not GeneratorType:
        return False
    return (
        result[1] == 200
        if type(result[1]) is int
        else type(result[1]) is dict and "Content-Type" in result[1]
    )


@guarded
def take_response(step: LiveStep, result: Any) -> bool:
    """Return whether the result is a web response, whose body then gives the step its result and its end."""
    response, *rest = result if type(result) is tuple and len(result) in (2, 3) else (result,)
    if not hasattr(type(response), "set_cookie"):
        return False
    status = rest[0] if rest and isinstance(rest[0], int) else getattr(response, "status_code", None)
    error = ErrorResponse(f"HTTP {status}") if isinstance(status, int) and status >= _FIRST_ERROR else None
    name, body = _body_of(response)
    is_file = getattr(response, "direct_passthrough", False) or getattr(response, "file_to_stream", None)
    if name in _STREAMS and not isinstance(body, Sized) and not (error or is_file):
        if isinstance(body, Iterable):
            setattr(response, name, _SyncBody(step, body, response))
        elif isinstance(body, AsyncIterable) and not hasattr(body, "__aenter__"):
            setattr(response, name, _AsyncBody(step, body, response))
        else:
            return False
        return True
    if isinstance(body, bytes | memoryview) or (name in _STREAMS and isinstance(body, list | tuple)):
        items: list[Any] = []
        for chunk in body if isinstance(body, list | tuple) else [body]:
            keep(step, items, chunk)
        record_items(step, items)
    elif name not in _STREAMS:
        step.set_result(body)
    step.end(error)
    return True


def _body_of(response: object) -> tuple[str | None, Any]:
    for name in _BODIES:
        with suppress(Exception):  # there is none, or a template has yet to be rendered
            return name, getattr(response, name)
    return None, None


class _Body:
    """Passes a body's chunks on. The step is current while they are made, and incomplete unless all are."""

    def __init__(self, step: LiveStep, source: Any, response: Any) -> None:
        items: list[Any] = []
        self._step, self._source, self._items = step, source, items
        self._iterator: Any = None
        self._stream = OpenStream(step, lambda: record_items(step, items))
        self._makes_frames = hasattr(type(response), "ping_interval")  # as sse-starlette's does, of any item
        kind = getattr(response, "headers", {}).get("content-type", "")
        self._is_json_lines = "ndjson" in kind or "jsonl" in kind

    @guarded
    def _keep(self, chunk: Any) -> None:
        if self._makes_frames and type(chunk) is dict:
            chunk = as_frame(chunk.get("data"), chunk.get("event"))
        elif self._makes_frames and isinstance(chunk, str):
            chunk = as_frame(chunk)
        elif self._is_json_lines:
            text = chunk if isinstance(chunk, str) else str(chunk, "utf-8", "surrogateescape")
            chunk = ("" if self._items else "\n\ndata: ") + text.replace("\n", "\n\ndata: ")
        keep(self._step, self._items, chunk)

    def _stop(self, error: BaseException, end: type[Exception]) -> None:
        self._stream.finish(None if isinstance(error, end) else error, exhausted=isinstance(error, Exception))

    def _closer(self, name: str) -> Any:
        return getattr(self._source, name, None) or getattr(self._iterator, name, None)


class _SyncBody(_Body):
    def __iter__(self) -> "_SyncBody":
        return self

    def __next__(self) -> Any:
        token = self._step.enter()
        try:
            if self._iterator is None:
                self._iterator = iter(self._source)
            chunk = next(self._iterator)
        except BaseException as error:
            self._stop(error, StopIteration)
            raise
        finally:
            self._step.leave(token)
        self._keep(chunk)
        return chunk

    def close(self) -> None:
        token = self._step.enter()
        try:
            if close := self._closer("close"):
                close()
        finally:
            self._step.leave(token)
            self._stream.finish()


class _AsyncBody(_Body):
    def __aiter__(self) -> "_AsyncBody":
        return self

    async def __anext__(self) -> Any:
        token = self._step.enter()
        try:
            if self._iterator is None:
                self._iterator = aiter(self._source)
            chunk = await anext(self._iterator)
        except BaseException as error:
            self._stop(error, StopAsyncIteration)
            raise
        finally:
            self._step.leave(token)
        self._keep(chunk)
        return chunk

    async def aclose(self) -> None:
        token = self._step.enter()
        try:
            if close := self._closer("aclose"):
                await close()
        finally:
            self._step.leave(token)
            self._stream.finish()
