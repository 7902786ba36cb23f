"""Trace a Stainless-generated SDK, such as openai's, at the one method that all its requests pass through.

There the arguments are already JSON, and every helper (parse, stream, raw responses) looks the same. Replies
are read as they go by, so the agent gets the SDK's own objects and never a stand-in.
"""

import functools
import weakref
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from swaycheck._contract import names
from swaycheck._contract.secrets import remember_secret
from swaycheck._integrations.stainless_taps import ByteTap, EventTap, tap_bytes, tap_closing
from swaycheck._model_apis.api import Body, ModelApi, decode
from swaycheck._record.guard import guarded
from swaycheck._record.intercept import wants_request
from swaycheck._record.model_steps import ModelStep, start_model
from swaycheck._record.steps import active_step, current_step
from swaycheck._record.streams import OpenStream


class _SdkExchange:
    """One request, and what has come back so far."""

    __slots__ = ("api", "chunks", "encoding", "events", "step")

    def __init__(self, step: ModelStep, api: ModelApi) -> None:
        self.step = step
        self.api = api
        self.chunks: list[bytes] = []
        self.events: list[str] | None = None  # those that the SDK's stream has handed on, if it has one
        self.encoding: Callable[[], Any] | None = None

    @guarded
    def summarise(self, streamed: bool) -> bool:
        record_events = self.api.record_events
        if record_events and self.events is not None:
            return record_events(self.step, self.events)
        body = b"".join(self.chunks)
        if self.encoding:
            body = _decompress(self.encoding(), body)
        if record_events and streamed:
            lines = body.decode(errors="replace").split("\n")
            return record_events(self.step, [line[5:].strip() for line in lines if line.startswith("data:")])
        reply = decode(body)
        if isinstance(reply, dict):
            self.api.record_reply(self.step, reply)
        return reply is not None


def _decompress(decoder: Any, body: bytes) -> bytes:
    decoded = decoder.decode(body)
    return decoded if isinstance(decoded, bytes) else b"".join(decoded)


# Streamed responses, until the SDK builds their `Stream`; for a raw response that is in `parse`.
_awaiting: weakref.WeakKeyDictionary[Any, tuple[_SdkExchange, OpenStream]] = weakref.WeakKeyDictionary()
_exchanges: dict[ModelStep, _SdkExchange] = {}


def _begin(client: Any, options: Any, api: ModelApi, provider: str) -> tuple[_SdkExchange | None, Any]:
    """Return the exchange, and the options to send. What a hook raises passes through."""
    body = options.json_data
    if type(body) is not dict and not isinstance(body, Mapping):
        return None, options
    if options.extra_json and isinstance(options.extra_json, Mapping):
        body = {**body, **options.extra_json}
    offer = api.edit is not None and wants_request()
    if offer and api.edit and (edited := api.edit(body)) is not body:
        options = options.model_copy() if hasattr(options, "model_copy") else options.copy()
        options.json_data = body = edited
        if options.extra_json:
            options.extra_json = {key: edited[key] for key in options.extra_json if key in edited}
    step = start_model(provider, body.get("model"), operation=api.operation)
    if step is None:
        return None, options
    step.offered |= offer
    _record_request(client, step, api, body)
    exchange = _exchanges[step] = _SdkExchange(step, api)
    return exchange, options


@guarded
def _record_request(client: Any, step: ModelStep, api: ModelApi, body: Body) -> None:
    remember_secret(vars(client).get("api_key") or vars(client).get("auth_token"))
    step.set("server.address", client.base_url.raw_host.decode())  # `host` would also undo IDNA, slowly
    api.record_request(step, body)


@guarded
def note_response(response: Any, streamed: bool) -> None:
    """Note the response that the agent is to get. One whose body is still to be read keeps the step open."""
    if (exchange := current_exchange()) is None:
        return
    if response.is_closed:
        exchange.chunks.append(response.content)
        if not streamed:
            return
    held = OpenStream(exchange.step, functools.partial(exchange.summarise, streamed))
    if response.is_closed:
        tap_closing(response, held)
    else:
        if "content-encoding" in response.headers:
            exchange.encoding = type(response)(200, headers=response.headers)._get_content_decoder
        response.stream = tap_bytes(response.stream, exchange.chunks, held)
    _awaiting[response] = exchange, held
    _exchanges.pop(exchange.step, None)


def _returned(exchange: _SdkExchange, error: BaseException | None) -> None:
    is_ours_to_end = _exchanges.pop(exchange.step, None) is not None
    if is_ours_to_end and exchange.chunks:
        # Also after an error, such as a reply that `parse` refused: it was paid for all the same.
        exchange.summarise(False)
    if is_ours_to_end or error is not None:
        exchange.step.end(error)


def patch_sdk(sdk: ModuleType, provider: Callable[[Any], str], apis: Mapping[str, ModelApi]) -> None:
    """Trace the SDK's POSTs to each path in `apis`. `provider` returns the name of a client's provider."""
    base = sdk._base_client

    def begin(client: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[_SdkExchange | None, Any]:
        options: Any = args[1] if len(args) > 1 else kwargs.get("options")
        is_post = getattr(options, "method", None) == "post"
        api = apis.get(options.url.partition("?")[0]) if is_post else None
        if api is None:
            return None, args
        exchange, options = _begin(client, options, api, provider(client))
        if len(args) > 1:
            return exchange, (args[0], options, *args[2:])
        kwargs["options"] = options
        return exchange, args

    _patch_requests(base.SyncAPIClient, base.AsyncAPIClient, begin)
    _patch_attempts(base.BaseClient)
    for client_class in (base.SyncAPIClient, base.AsyncAPIClient):
        _patch_responses(client_class)
    for stream_class in (sdk.Stream, sdk.AsyncStream):
        _patch_stream(stream_class)


def _patch_requests(
    sync_class: Any, async_class: Any, begin: Callable[..., tuple[_SdkExchange | None, Any]]
) -> None:
    send, send_async = sync_class.request, async_class.request

    @functools.wraps(send)
    def request(client: Any, *args: Any, **kwargs: Any) -> Any:
        exchange, args = begin(client, args, kwargs) if current_step() else (None, args)
        if exchange is None:
            return send(client, *args, **kwargs)
        token = exchange.step.enter()
        try:
            result = send(client, *args, **kwargs)
        except BaseException as error:
            _returned(exchange, error)
            raise
        finally:
            exchange.step.leave(token)
        _returned(exchange, None)
        return result

    @functools.wraps(send_async)
    async def request_async(client: Any, *args: Any, **kwargs: Any) -> Any:
        exchange, args = begin(client, args, kwargs) if current_step() else (None, args)
        if exchange is None:
            return await send_async(client, *args, **kwargs)
        token = exchange.step.enter()
        try:
            result = await send_async(client, *args, **kwargs)
        except BaseException as error:
            _returned(exchange, error)
            raise
        finally:
            exchange.step.leave(token)
        _returned(exchange, None)
        return result

    sync_class.request, async_class.request = request, request_async


def current_exchange() -> _SdkExchange | None:
    """Return the SDK call that is under way in this context, or None once its response has come."""
    step: Any = active_step.get()
    return _exchanges.get(step)


def _patch_attempts(client_class: Any) -> None:
    build = client_class._build_request

    @functools.wraps(build)
    def build_request(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get("retries_taken") and (exchange := current_exchange()):
            exchange.step.set(names.ATTEMPTS, kwargs["retries_taken"] + 1)
        return build(*args, **kwargs)

    client_class._build_request = build_request


def has_middleware(client: Any) -> bool:
    """Return whether the client has middleware, which may keep any response from reaching the agent."""
    return bool(getattr(client, "_middleware", None))


def _patch_responses(client_class: Any) -> None:
    process = client_class._process_response

    @functools.wraps(process)
    def process_response(client: Any, *args: Any, **kwargs: Any) -> Any:
        if not has_middleware(client):
            note_response(kwargs.get("response"), bool(kwargs.get("stream")))
        return process(client, *args, **kwargs)

    client_class._process_response = process_response


def _patch_stream(stream_class: Any) -> None:
    create = stream_class.__init__

    @functools.wraps(create)
    def create_stream(stream: Any, *args: Any, **kwargs: Any) -> None:
        create(stream, *args, **kwargs)
        if _awaiting:
            _tap_events(stream, stream_class)

    stream_class.__init__ = create_stream


@guarded
def _tap_events(stream: Any, stream_class: Any) -> None:
    found = _awaiting.pop(stream.response, None)
    # A subclass that finds its events without the decoder is recorded from its bytes.
    if found is not None and type(stream)._iter_events is stream_class._iter_events:
        exchange, held = found
        exchange.events = []
        if isinstance(stream.response.stream, ByteTap):
            stream.response.stream.stop_keeping()
        stream._decoder = EventTap(stream._decoder, exchange.events, held)
