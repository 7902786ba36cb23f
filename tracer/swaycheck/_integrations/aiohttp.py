"""Calls made with aiohttp's client."""

import asyncio
import functools
import importlib
import weakref
from collections.abc import Mapping
from types import ModuleType, SimpleNamespace
from typing import Any
from urllib.parse import urlencode

from swaycheck._contract.hooks import HttpReply
from swaycheck._integrations.patching import Function, around
from swaycheck._integrations.web.exchange import Exchange, reason
from swaycheck._integrations.web.request import WebRequest
from swaycheck._integrations.web.tap import Tap, tap_close, taps

# Responses by the id of their `content`, which has slots and so can be neither marked nor weakly referred to.
_readers: dict[int, weakref.ref[Any]] = {}


class _AiohttpExchange(Exchange):
    def __init__(
        self, original: Function, session: Any, method: str, url: Any, options: dict[str, Any]
    ) -> None:
        super().__init__()
        self._send = functools.partial(original, session)
        self._session, self._method, self._url, self._options = session, method, url, options

    def _full_url(self) -> Any:
        url, params = self._session._build_url(self._url), self._options.get("params")
        return url.extend_query(params) if params else url

    def describe(self) -> WebRequest:
        body, given = self._options.get("data"), self._options.get("headers") or {}
        if not isinstance(given, Mapping | list | tuple):
            given = self._options["headers"] = list(given)
        headers = dict(self._session.headers) | dict(given)
        if self._options.get("json") is not None:
            body = self._session.json_serialize(self._options["json"])
            headers = {"content-type": "application/json"} | headers
        elif isinstance(body, Mapping) and all(
            isinstance(value, str | int | float) for value in body.values()
        ):
            body = urlencode(body)
        return WebRequest.of(self._method, self._full_url(), headers, body)

    def send(self, altered: WebRequest | None) -> Any:
        # Hooks get an error status as a reply, as from any other library; `_request` then raises it.
        options = self._options | {"raise_for_status": False} if self.offered else self._options
        if altered is None:
            return self._send(self._method, self._url, **options)
        options = options | {"params": None, "headers": altered.sent_headers()}
        if altered.body is not None:
            options |= {"json": None, "data": altered.body}
        return self._send(altered.method, altered.url, **options)

    def status(self, response: Any) -> int:
        return int(response.status)

    def loaded_body(self, response: Any) -> bytes | None:
        return response._body or (b"" if response.content.at_eof() else None)

    async def buffer(self, response: Any) -> bytes:
        try:
            body: bytes = response._body or await response.content.read()
        except BaseException:
            response.close()
            raise
        response.content = _reader_of(body)
        return body

    def rebuild(self, reply: HttpReply) -> Any:
        aiohttp, multidict = importlib.import_module("aiohttp"), importlib.import_module("multidict")
        url = self._full_url()
        # Its constructor wants a live connection's writer, and changes from release to release.
        response = object.__new__(aiohttp.ClientResponse)
        vars(response).update(
            method=self._method.upper(),
            version=aiohttp.HttpVersion11,
            status=reply.status,
            reason=reason(reply.status),
            content=_reader_of(reply.body),
            _url=url,
            _real_url=url,
            _headers=multidict.CIMultiDictProxy(multidict.CIMultiDict(reply.headers)),
            _raw_headers=tuple((name.encode(), value.encode()) for name, value in reply.headers.items()),
            _request_info=aiohttp.RequestInfo(url, self._method.upper(), self._session.headers, url),
            _resolve_charset=self._session._resolve_charset,
            _loop=asyncio.get_running_loop(),
            _cache={},
            _traces=[],
        )
        return response

    def watch(self, response: Any, tap: Tap) -> None:
        taps[response] = tap
        key = id(response.content)
        _readers[key] = weakref.ref(response)
        weakref.finalize(response, _readers.pop, key, None)
        response.content.on_eof(functools.partial(_finish_at_end, key))


def _reader_of(body: bytes) -> Any:
    def ignore(*args: Any, **kwargs: Any) -> None:
        """Do nothing, since there is no connection to pause or resume."""

    protocol = SimpleNamespace(pause_reading=ignore, resume_reading=ignore, _reading_paused=False)
    reader = importlib.import_module("aiohttp").StreamReader(protocol, 2**16)
    reader.feed_data(body)
    reader.feed_eof()
    return reader


def _response_of(key: int) -> Any:
    response = reference() if (reference := _readers.get(key)) else None
    return response if response is not None and id(response.content) == key else None


def _finish_at_end(key: int) -> None:
    response = _response_of(key)
    if response is not None and response.content.at_eof() and not taps[response].reading:
        taps[response].finish(exhausted=True)


async def _request(original: Function, session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
    exchange = _AiohttpExchange(original, session, method, str_or_url, options)
    response = await exchange.run_async()
    if exchange.offered:
        check = options.get("raise_for_status")
        check = session.raise_for_status if check is None else check
        if callable(check):
            await check(response)
        elif check:
            response.raise_for_status()
    return response


def _tap_reader(owner: Any) -> None:
    original = owner._read_nowait_chunk  # every way to read a body ends here

    @functools.wraps(original)
    def read_chunk(reader: Any, size: int) -> Any:
        if not _readers or (response := _response_of(id(reader))) is None:
            return original(reader, size)
        tap = taps[response]
        tap.reading = True
        try:
            tap.feed(chunk := original(reader, size))
        finally:
            tap.reading = False
        _finish_at_end(id(reader))
        return chunk

    owner._read_nowait_chunk = read_chunk


def install(module: ModuleType) -> None:
    around(module.ClientSession, "_request", _request)
    _tap_reader(module.StreamReader)
    for name in ("release", "close"):
        tap_close(module.ClientResponse, name, lambda response: response.content.exception())
