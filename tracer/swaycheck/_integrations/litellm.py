"""LiteLLM's `completion` and `responses`, sync and async.

Each call is provisional: where LiteLLM sends a request in a format that we read, that request is recorded in
its place, with the provider's own token counts and not LiteLLM's estimates.
"""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from swaycheck._contract.secrets import remember_secret
from swaycheck._integrations.patching import Function, around
from swaycheck._integrations.stream_proxies import watch_stream
from swaycheck._model_apis import known
from swaycheck._model_apis.api import ModelApi
from swaycheck._model_apis.openai_chat import as_dict
from swaycheck._record.guard import guarded
from swaycheck._record.intercept import wants_request
from swaycheck._record.model_steps import start_model
from swaycheck._record.unpatched import note_unpatched

# By route: the format, and the names of the arguments that callers pass by position.
_ROUTES = {
    "chat_completions": (known.CHAT, ("model", "messages")),
    "responses": (known.RESPONSES, ("input", "model")),
    "messages": (known.MESSAGES, ("max_tokens", "messages", "model")),
}


class _LiteLlmCall:
    def __init__(self, route: str, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> None:
        self._api: ModelApi = _ROUTES[route][0]
        names = _ROUTES[route][1][: len(args)]
        body: Mapping[str, Any] = {**dict(zip(names, args, strict=False)), **kwargs}
        offer = wants_request()
        if offer and self._api.edit:
            body = self._api.edit(body)
        self._body = body
        self.args = (*(body[name] for name in names), *args[len(names) :])
        self.kwargs = {key: value for key, value in body.items() if key in kwargs or key not in names}
        remember_secret(kwargs.get("api_key"))
        provider, slash, model = str(body.get("model")).partition("/")
        self.step = start_model(provider if slash else None, model or provider, provisional=True)
        if self.step:
            self.step.offered |= offer

    @contextmanager
    def running(self) -> Iterator[None]:
        assert self.step
        with self.step.running():
            try:
                yield
            except BaseException:
                self.record(None)
                raise

    def end(self, result: Any) -> Any:
        assert self.step
        if self.step.superseded or not (hasattr(result, "__next__") or hasattr(result, "__anext__")):
            self.record(result)
            self.step.end()
            return result
        chunks: list[Any] = []
        return watch_stream(result, self.step, chunks.append, lambda: self._record_stream(chunks))

    @guarded
    def record(self, reply: Any) -> None:
        if self.step and not self.step.superseded:
            self._api.record_request(self.step, self._body)
            if reply is not None:
                self._api.record_reply(self.step, as_dict(reply))

    def _record_stream(self, chunks: list[Any]) -> bool:
        if not self.step or self.step.superseded or not self._api.record_events:
            return True
        self.record(None)
        events = [
            chunk.model_dump_json(warnings=False) for chunk in chunks if hasattr(chunk, "model_dump_json")
        ]
        return self._api.record_events(self.step, events)


def _start(dispatch: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> _LiteLlmCall | None:
    route = dispatch.route.value
    return _LiteLlmCall(route, args, kwargs) if route in _ROUTES else None


def _run(original: Function, dispatch: Any, args: Any, kwargs: Any, **options: Any) -> Any:
    call = _start(dispatch, args, kwargs)
    if call is None or call.step is None:
        return original(dispatch, args, kwargs, **options)
    with call.running():
        result = original(dispatch, call.args, call.kwargs, **options)
    return call.end(result)


async def _run_async(original: Function, dispatch: Any, args: Any, kwargs: Any, **options: Any) -> Any:
    call = _start(dispatch, args, kwargs)
    if call is None or call.step is None:
        return await original(dispatch, args, kwargs, **options)
    with call.running():
        result = await original(dispatch, call.args, call.kwargs, **options)
    return call.end(result)


def install(module: ModuleType) -> None:
    # Every public function passes through here, also one that was imported by name before we were.
    dispatch = getattr(sys.modules.get(f"{module.__name__}.rust_bridge.dispatch"), "PublicDispatch", None)
    if dispatch is None:
        note_unpatched(module.__name__, "it has no PublicDispatch")
        return
    around(dispatch, "run", _run)
    around(dispatch, "arun", _run_async)
