"""Calls made with the standard library's `urllib.request`."""

import http.client
import io
import urllib.request
from types import ModuleType, SimpleNamespace
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote

from swaycheck._contract.hooks import HttpReply
from swaycheck._integrations.patching import Function, around
from swaycheck._integrations.web.exchange import Exchange, reason
from swaycheck._integrations.web.request import WebRequest
from swaycheck._integrations.web.tap import tap_close, tap_read


class _UrllibExchange(Exchange):
    """A call through urllib. An `HTTPError` is passed around as a response, and raised at the end."""

    decompresses = False

    def __init__(self, open_url: Function, opener: Any, target: Any, data: Any) -> None:
        super().__init__()
        self._open, self._opener, self._target, self._data = open_url, opener, target, data

    def describe(self) -> WebRequest:
        own = urllib.request.Request(self._target) if isinstance(self._target, str) else self._target
        body = own.data if self._data is None else self._data
        method = getattr(own, "method", "GET" if body is None else "POST")
        return WebRequest.of(
            method, own.full_url, dict([*self._opener.addheaders, *own.header_items()]), body
        )

    def send(self, altered: WebRequest | None) -> Any:
        try:
            if altered is None:
                return self._open(self._target, self._data)
            url = quote(altered.url, safe="%/:=&?~#+!$,;'@()*[]")
            own = urllib.request.Request(url, altered.body, altered.sent_headers(), method=altered.method)
            return self._open(own, None)
        except HTTPError as error:
            return error

    def status(self, response: Any) -> int:
        return int(response.code)

    def buffer(self, response: Any) -> bytes:
        body: bytes = response.read()
        inner = response.fp if isinstance(response, HTTPError) else response
        if isinstance(inner, http.client.HTTPResponse):
            inner.fp, inner.length, inner.chunked = io.BufferedReader(io.BytesIO(body)), len(body), False
        return body

    def rebuild(self, reply: HttpReply) -> Any:
        lines = [f"HTTP/1.1 {reply.status} {reason(reply.status)}", *map(": ".join, reply.headers.items())]
        wire = "\r\n".join([*lines, "", ""]).encode("latin-1", "replace") + reply.body
        socket: Any = SimpleNamespace(makefile=lambda mode: io.BufferedReader(io.BytesIO(wire)))
        response: Any = http.client.HTTPResponse(socket)
        response.begin()
        response.url, response.msg = getattr(self._target, "full_url", self._target), response.reason
        if reply.status >= http.HTTPStatus.MULTIPLE_CHOICES:
            return HTTPError(response.url, reply.status, response.reason, response.headers, response)
        return response


def _open(original: Function, opener: Any, fullurl: Any, data: Any = None, *args: Any, **kwargs: Any) -> Any:
    def open_url(target: Any, body: Any) -> Any:
        return original(opener, target, body, *args, **kwargs)

    response = _UrllibExchange(open_url, opener, fullurl, data).run()
    if not isinstance(response, HTTPError):
        return response
    try:
        raise response
    finally:
        del response  # or its traceback would hold it, and its connection, in a cycle


def install(module: ModuleType) -> None:
    around(module.OpenerDirector, "open", _open)
    for name in ("read", "read1", "readinto", "readline"):
        tap_read(http.client.HTTPResponse, name)
    tap_close(http.client.HTTPResponse, "close")
