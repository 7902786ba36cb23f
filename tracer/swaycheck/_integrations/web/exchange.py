"""One HTTP call from start to end: its step, the hooks, and the reply that the agent gets."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from http import HTTPStatus
from typing import Any, ClassVar

from swaycheck._contract.hooks import Call, Hook, HttpReply, active_hooks
from swaycheck._contract.secrets import remember_secret
from swaycheck._integrations.web import purpose, spans
from swaycheck._integrations.web.request import WebRequest
from swaycheck._integrations.web.tap import Tap, taps
from swaycheck._model_apis import known
from swaycheck._model_apis.api import ModelApi
from swaycheck._record.guard import guarded
from swaycheck._record.intercept import intercept, intercept_async, wants_request
from swaycheck._record.model_steps import ModelStep, inside_model, start_model
from swaycheck._record.steps import LiveStep, current_step

_NOT_REPLAYED = frozenset(
    {"content-encoding", "content-length", "transfer-encoding", "connection", "set-cookie", "authorization"}
)
# Redirects, and one library used as another's transport, come back here for the same call.
_sending: ContextVar["Exchange | None"] = ContextVar("swaycheck_http", default=None)


class _Endless(BaseException):
    """Takes an event stream past the hooks, which could be given its body only by waiting for its end."""


class Exchange:
    """One HTTP call. Each library's subclass fills in the first six methods.

    `send` and `buffer` may be async.
    """

    decompresses: ClassVar[bool] = True
    models_only: ClassVar[bool] = False  # other requests pass untouched, so it needs no `buffer` or `rebuild`
    provider: ClassVar[str | None] = None

    def describe(self) -> WebRequest:
        raise NotImplementedError

    def send(self, altered: WebRequest | None) -> Any:
        """Send the agent's request, or this one in its place."""
        raise NotImplementedError

    def status(self, response: Any) -> int:
        raise NotImplementedError

    def loaded_body(self, response: Any) -> bytes | None:
        """Return the body, if the library has read it all."""
        return None

    def buffer(self, response: Any) -> Any:
        """Read the whole body, and leave the response readable."""
        raise NotImplementedError

    def rebuild(self, reply: HttpReply) -> Any:
        raise NotImplementedError

    def headers(self, response: Any) -> dict[str, str]:
        return {name.lower(): value for name, value in response.headers.items()}

    def watch(self, response: Any, tap: Tap) -> None:
        taps[response] = tap

    def __init__(self) -> None:
        self.step: LiveStep | None = None
        self.offered = False  # to the hooks' `intercept`
        self._request: WebRequest
        self._edited: WebRequest | None = None
        self._reader: spans.Reader | None = None
        self._live: list[tuple[HttpReply, Any]] = []
        self.within: LiveStep | None = None  # the current step, while the request is under way

    def run(self) -> Any:
        def perform(call: Call) -> HttpReply:
            response = self._unless_endless(self.send(self._altered(call)))
            return self._reply(response, self.buffer(response))

        if is_inner():
            return self.send(None)
        self._begin()
        with self._under_way():
            if not self.offered:
                return self._received(self.send(self._edited))
            try:
                return self._answered(intercept(self._request.as_call(), perform))
            except _Endless as stream:
                return self._received(stream.args[0])

    async def run_async(self) -> Any:
        async def perform(call: Call) -> HttpReply:
            response = self._unless_endless(await self.send(self._altered(call)))
            return self._reply(response, await self.buffer(response))

        if is_inner():
            return await self.send(None)
        self._begin()
        with self._under_way():
            if not self.offered:
                return self._received(await self.send(self._edited))
            try:
                return self._answered(await intercept_async(self._request.as_call(), perform))
            except _Endless as stream:
                return self._received(stream.args[0])

    def _begin(self) -> None:
        try:
            self._request = request = self.describe()
        except Exception:  # a malformed request, which is for the library to refuse in its own words
            return
        if request.method == "POST" and (found := _model_api(request)):
            self._begin_model(*found)
        elif not self.models_only and not inside_model() and _is_agents_own(request):
            self.step, self._reader = spans.start_web_step(request) or (None, None)
            self.offered = any(type(hook).intercept is not Hook.intercept for hook in active_hooks.get())

    def _begin_model(self, api: ModelApi, model: object) -> None:
        body = given = self._request.fields or {}
        offer = wants_request() and not self._request.is_signed
        if offer and api.edit and (body := api.edit(given)) is not given:  # type: ignore[assignment]
            self._edited = self._request.with_fields(body)
        if step := start_model(self.provider, body.get("model", model), operation=api.operation):
            step.offered |= offer
            step.set("server.address", self._request.host)
            _remember_credentials(self._request)
            guarded(api.record_request)(step, body)
            self.step, self._reader = step, spans.model_reader(step, api)

    @contextmanager
    def _under_way(self) -> Iterator[None]:
        self.within = self.step or current_step()
        token = _sending.set(self)
        try:
            if self.step is None:
                yield
            else:
                with self.step.running():
                    yield
        finally:
            self.within = None
            self._live.clear()
            with suppress(ValueError):  # a coroutine that was collected, and so closed in another context
                _sending.reset(token)

    def _altered(self, call: Call) -> WebRequest | None:
        return None if call == self._request.as_call() else self._request.altered(call)

    def _unless_endless(self, response: Any) -> Any:
        if (
            "event-stream" in self.headers(response).get("content-type", "")
            and self.loaded_body(response) is None
        ):
            raise _Endless(response)
        return response

    def _reply(self, response: Any, body: bytes) -> HttpReply:
        headers = self.headers(response)
        kept = {name: value for name, value in headers.items() if name not in _NOT_REPLAYED}
        reply = HttpReply(
            self.status(response), kept, body if self.decompresses else spans.inflated(body, headers)
        )
        self._live.append((reply, response))
        return reply

    def _answered(self, reply: HttpReply) -> Any:
        if not isinstance(reply, HttpReply):
            raise TypeError(f"a hook must answer an HTTP call with an HttpReply, not {type(reply).__name__}")
        self._record(reply.status, {name.lower(): value for name, value in reply.headers.items()}, reply.body)
        for live, response in self._live:
            if live == reply:
                return response
        headers = {name: value for name, value in reply.headers.items() if name.lower() not in _NOT_REPLAYED}
        return self.rebuild(
            HttpReply(reply.status, headers | {"content-length": str(len(reply.body))}, reply.body)
        )

    def _received(self, response: Any) -> Any:
        if self.step is not None:
            self._note(response)
        return response

    def _note(self, response: Any) -> None:
        assert self.step
        try:
            status, headers, body = self.status(response), self.headers(response), self.loaded_body(response)
            if body is not None or self._reader is None or not _is_success(status):
                self._record(status, headers, body or b"")
                return
            self.step.set("http.response.status_code", status)
            if self.decompresses:
                headers.pop("content-encoding", None)
            self.watch(response, Tap(self.step, self._reader, headers))
        except Exception:  # a mock, say, in place of a response
            self.step.end()

    @guarded
    def _record(self, status: int, headers: dict[str, str], body: bytes) -> None:
        if self.step is None:
            return
        self.step.set("http.response.status_code", status)
        if not _is_success(status):
            self.step.end(spans.HTTPStatusError(f"HTTP {status}"))
            return
        limit = spans.MODEL_BYTES if self.step.kind == "model" else spans.PAGE_BYTES
        whole = self._reader is None or guarded(self._reader)(body[:limit], headers.get("content-type", ""))
        self.step.end(incomplete=whole is False)


def is_inner() -> bool:
    """Return whether this request is part of a call that an outer layer is already recording."""
    above, outer = current_step(), _sending.get()
    if isinstance(above, ModelStep) and not above.provisional:
        return True
    return outer is not None and above is outer.within


def _is_success(status: int) -> bool:
    return status < HTTPStatus.MULTIPLE_CHOICES or status == HTTPStatus.NOT_MODIFIED


def reason(status: int) -> str:
    return next((known.phrase for known in HTTPStatus if known == status), "")


@guarded
def _model_api(request: WebRequest) -> tuple[ModelApi, object] | None:
    if request.fields is None or purpose.is_model_chore(request):
        return None
    return known.recognise(request.path, request.fields)


@guarded
def _is_agents_own(request: WebRequest) -> bool:
    if purpose.is_housekeeping(request):
        return False
    _remember_credentials(request)
    return True


@guarded
def _remember_credentials(request: WebRequest) -> None:
    """Note the request's credentials for redaction, since some services repeat a key in their reply."""
    for secret in request.credentials():
        remember_secret(secret)
