"""Model calls through lm15, the client inside DSPy, which speaks HTTP over sockets of its own."""

import dataclasses
import functools
from types import ModuleType
from typing import Any

from swaycheck._integrations.patching import Function, around
from swaycheck._integrations.web.exchange import Exchange
from swaycheck._integrations.web.request import WebRequest
from swaycheck._integrations.web.tap import tap_close, tap_iterator


class _Lm15Exchange(Exchange):
    models_only = True

    def __init__(self, send: Function, request: Any) -> None:
        super().__init__()
        self._send, self._own = send, request

    def describe(self) -> WebRequest:
        own = self._own
        return WebRequest.of(own.method, own.url, dict(own.headers), own.body)

    def send(self, altered: WebRequest | None) -> Any:
        if altered is None:
            return self._send(self._own)
        headers = list(altered.sent_headers().items())
        return self._send(dataclasses.replace(self._own, headers=headers, body=altered.body))

    def status(self, response: Any) -> int:
        return int(response.status)

    def headers(self, response: Any) -> dict[str, str]:
        return {name.lower(): value for name, value in response.headers}


def _stream(original: Function, transport: Any, request: Any) -> Any:
    return _Lm15Exchange(functools.partial(original, transport), request).run()


def _stream_async(original: Function, transport: Any, request: Any) -> Any:
    return _Lm15Exchange(functools.partial(original, transport), request).run_async()


def install(module: ModuleType) -> None:
    around(module.StdlibTransport, "stream", _stream)
    around(module.StdlibAsyncTransport, "_do_stream", _stream_async)
    tap_iterator(module.TransportResponse, "__iter__")
    tap_iterator(module.AsyncTransportResponse, "__aiter__")
    tap_close(module.TransportResponse, "close")
    tap_close(module.AsyncTransportResponse, "aclose")
