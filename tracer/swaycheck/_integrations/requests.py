"""Calls made with requests."""

import importlib
import io
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from swaycheck._contract.hooks import HttpReply
from swaycheck._integrations.patching import Function, around
from swaycheck._integrations.web.exchange import Exchange, reason
from swaycheck._integrations.web.propagation import add_traceparent
from swaycheck._integrations.web.request import WebRequest
from swaycheck._integrations.web.tap import tap_close, tap_iterator


class _RequestsExchange(Exchange):
    def __init__(self, original: Function, session: Any, prepared: Any, options: dict[str, Any]) -> None:
        super().__init__()
        self._original, self._session, self._prepared, self._options = original, session, prepared, options

    def describe(self) -> WebRequest:
        prepared = self._prepared
        return WebRequest.of(prepared.method, prepared.url, prepared.headers, prepared.body)

    def send(self, altered: WebRequest | None) -> Any:
        prepared = self._prepared
        if altered:
            prepared = prepared.copy()
            prepared.prepare_method(altered.method)
            prepared.prepare_url(altered.url, None)
            prepared.prepare_headers(altered.sent_headers())
            prepared.body = prepared.body if altered.body is None else altered.body
            prepared.prepare_content_length(prepared.body)
        add_traceparent(prepared.headers)
        return self._original(self._session, prepared, **self._options)

    def status(self, response: Any) -> int:
        return int(response.status_code)

    def loaded_body(self, response: Any) -> bytes | None:
        return None if response._content is False else response._content or b""

    def buffer(self, response: Any) -> bytes:
        was_streamed = self.loaded_body(response) is None
        body = response.content or b""
        if was_streamed:
            response.raw = _raw(response.status_code, {}, body)
        return body

    def rebuild(self, reply: HttpReply) -> Any:
        adapter = importlib.import_module("requests.adapters").HTTPAdapter()
        response = adapter.build_response(self._prepared, _raw(reply.status, reply.headers, reply.body))
        response._content, response._content_consumed = reply.body, True
        hooks = importlib.import_module("requests.hooks")
        return hooks.dispatch_hook("response", self._prepared.hooks, response, **self._options)


def _raw(status: int, headers: Mapping[str, str], body: bytes) -> Any:
    return importlib.import_module("urllib3").HTTPResponse(
        io.BytesIO(body), headers, status, reason=reason(status), preload_content=False
    )


def _send(original: Function, session: Any, request: Any, **options: Any) -> Any:
    return _RequestsExchange(original, session, request, options).run()


def install(module: ModuleType) -> None:
    around(module.Session, "send", _send)
    tap_iterator(module.Response, "iter_content")
    tap_close(module.Response, "close")
