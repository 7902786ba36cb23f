"""Calls made with httpx or httpx2, which have one interface."""

import functools
from datetime import timedelta
from types import ModuleType
from typing import Any

from swaycheck._contract.hooks import HttpReply
from swaycheck._integrations.patching import Function, around
from swaycheck._integrations.web.exchange import Exchange, is_inner
from swaycheck._integrations.web.propagation import add_traceparent
from swaycheck._integrations.web.request import WebRequest
from swaycheck._integrations.web.tap import tap_close, tap_iterator


class _HttpxExchange(Exchange):
    def __init__(self, httpx: ModuleType, send: Function, request: Any, options: dict[str, Any]) -> None:
        super().__init__()
        self._httpx, self._send, self._own, self._options = httpx, send, request, options

    def describe(self) -> WebRequest:
        own = self._own
        return WebRequest.of(own.method, own.url, own.headers, getattr(own, "_content", None))

    def send(self, altered: WebRequest | None) -> Any:
        request = self._own
        if altered:
            request = self._httpx.Request(
                altered.method,
                altered.url,
                headers=altered.sent_headers(),
                content=request.stream if altered.body is None else altered.body,
                extensions=request.extensions,
            )
        add_traceparent(request.headers)
        return self._send(request, **self._options)

    def status(self, response: Any) -> int:
        return int(response.status_code)

    def loaded_body(self, response: Any) -> bytes | None:
        return getattr(response, "_content", None)

    def buffer(self, response: Any) -> Any:
        return response.read()

    def rebuild(self, reply: HttpReply) -> Any:
        response = self._httpx.Response(
            reply.status, headers=reply.headers, content=reply.body, request=self._own
        )
        response.elapsed = timedelta(0)
        return response


class _AsyncHttpxExchange(_HttpxExchange):
    def buffer(self, response: Any) -> Any:
        return response.aread()


def install(module: ModuleType) -> None:
    def send(original: Function, client: Any, request: Any, **options: Any) -> Any:
        if is_inner():  # as every request of a model's SDK is, so it is spared the rest
            add_traceparent(request.headers)
            return original(client, request, **options)
        return _HttpxExchange(module, functools.partial(original, client), request, options).run()

    def send_async(original: Function, client: Any, request: Any, **options: Any) -> Any:
        return _AsyncHttpxExchange(module, functools.partial(original, client), request, options).run_async()

    around(module.Client, "send", send)
    around(module.AsyncClient, "send", send_async)
    tap_iterator(module.Response, "iter_bytes")
    tap_iterator(module.Response, "aiter_bytes")
    tap_close(module.Response, "close")
    tap_close(module.Response, "aclose")
