"""The anthropic SDK: messages, in every form and on every cloud, and the tools that its runner calls."""

import inspect
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType, SimpleNamespace
from typing import Any

from swaycheck._contract.hooks import Call
from swaycheck._integrations.patching import FrameworkCall, Function, around
from swaycheck._integrations.stainless import current_exchange, has_middleware, note_response, patch_sdk
from swaycheck._model_apis import known
from swaycheck._model_apis.anthropic_messages import readable_result
from swaycheck._record.steps import outside_run
from swaycheck._record.tool_steps import start_tool

_PATH = "/v1/messages"


def _provider(client: Any) -> str:
    return getattr(getattr(client, "_otel", None), "provider_name", None) or "anthropic"


def _needs_preparing(client: Any, options: Any) -> bool:
    return options.url.partition("?")[0] == _PATH and hasattr(client, "_copy_and_prepare")


# This SDK turns its arguments into JSON only inside `request`, so that is done ahead of our wrapper.
def _request(original: Function, client: Any, cast_to: Any, options: Any, **kwargs: Any) -> Any:
    if _needs_preparing(client, options):
        options = client._copy_and_prepare(options)
    return original(client, cast_to, options, **kwargs)


async def _request_async(original: Function, client: Any, cast_to: Any, options: Any, **kwargs: Any) -> Any:
    if _needs_preparing(client, options):
        options = await client._copy_and_prepare(options)
    return await original(client, cast_to, options, **kwargs)


def _after_middleware(original: Function, client: Any, result: Any, request: Any) -> Any:
    if hasattr(result, "http_response"):
        note_response(result.http_response, request.stream)
    return original(client, result, request)


def _attempt_scope(client: Any) -> AbstractContextManager[None]:
    """Return a block that hides the requests that middleware sends while its own stream is being read."""
    return outside_run() if has_middleware(client) and current_exchange() is None else nullcontext()


def _attempt(original: Function, client: Any, *args: Any, **kwargs: Any) -> Any:
    with _attempt_scope(client):
        return original(client, *args, **kwargs)


async def _attempt_async(original: Function, client: Any, *args: Any, **kwargs: Any) -> Any:
    with _attempt_scope(client):
        return await original(client, *args, **kwargs)


class _RunnerCall(FrameworkCall):
    def record(self, result: Any) -> None:
        is_blocks = isinstance(result, list) and all(isinstance(b, dict) and "type" in b for b in result)
        self.step.set_result(readable_result(result) if is_blocks else result)


def _run_tool(original: Function, runner: Any, tool: Any, tool_use: Any) -> Any:
    """Trace the tool inside the runner, which turns what a tool raises into an ordinary result."""
    is_async = "Async" in type(runner).__name__

    def call(given: Any) -> Any:
        step = start_tool(tool_use.name, given, call_id=tool_use.id) if isinstance(given, dict) else None
        if step is None:
            return tool.call(given)
        traced = _RunnerCall(step, Call("tool", tool_use.name, dict(given)))
        return (traced.run_async if is_async else traced.run)(lambda call: tool.call(dict(call.arguments)))

    return original(runner, SimpleNamespace(name=tool.name, call=call), tool_use)


class _ToolsetCall(FrameworkCall):
    """A member of a toolset, whose result is a whole block."""

    use: Any

    def dump(self, result: Any) -> Any:
        return result.get("content")

    def load(self, data: Any) -> Any:
        block = {"type": "tool_result", "tool_use_id": self.use.id, "content": data}
        return block | {"toolset_name": self.use.toolset_name}

    def record(self, result: Any) -> None:
        self.step.set_result(readable_result(result.get("content")))


def _run_toolset_member(original: Function, runner: Any, tool_use: Any) -> Any:
    step = start_tool(tool_use.name, tool_use.input, call_id=tool_use.id)
    if step is None:
        return original(runner, tool_use)
    traced = _ToolsetCall(step, Call("tool", tool_use.name, dict(tool_use.input)))
    traced.use = tool_use
    run = traced.run_async if "Async" in type(runner).__name__ else traced.run
    return run(lambda call: original(runner, tool_use.model_copy(update={"input": dict(call.arguments)})))


def install(module: ModuleType) -> None:
    if module.__name__ == "anthropic":
        patch_sdk(module, _provider, {_PATH: known.MESSAGES})
        for client, request, attempt in (
            (module._base_client.SyncAPIClient, _request, _attempt),
            (module._base_client.AsyncAPIClient, _request_async, _attempt_async),
        ):
            around(client, "request", request)
            is_old = "middleware" not in inspect.signature(client.__init__).parameters
            around(client, "_attempt_request", attempt, optional=is_old)
            around(client, "_finalize_middleware_result", _after_middleware, optional=is_old)
        return
    for runner in (module.BaseSyncToolRunner, module.BaseAsyncToolRunner):
        around(runner, "_run_tool", _run_tool)
        around(runner, "_run_toolset_member", _run_toolset_member, optional=True)
