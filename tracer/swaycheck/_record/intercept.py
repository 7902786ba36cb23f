"""Drive the active hooks. Nothing here is guarded: what a hook raises is meant to reach the agent."""

from collections.abc import Awaitable, Callable, Generator
from typing import Any

from swaycheck._contract.hooks import Call, Hook, ModelRequest, active_hooks
from swaycheck._record.model_steps import ModelStep
from swaycheck._record.steps import current_step


def has_hooks() -> bool:
    return bool(active_hooks.get())


def intercept(call: Call, perform: Callable[[Call], Any]) -> Any:
    """Return what the agent should get for `call`. `perform` makes each real call that the hooks ask for."""
    plan = _through(active_hooks.get(), call)
    advance: Callable[[Any], Call] = plan.send
    outcome: Any = None
    while True:
        try:
            wanted = advance(outcome)
        except StopIteration as stop:
            return stop.value
        try:
            advance, outcome = plan.send, perform(wanted)
        except Exception as error:
            advance, outcome = plan.throw, error


async def intercept_async(call: Call, perform: Callable[[Call], Awaitable[Any]]) -> Any:
    plan = _through(active_hooks.get(), call)
    advance: Callable[[Any], Call] = plan.send
    outcome: Any = None
    while True:
        try:
            wanted = advance(outcome)
        except StopIteration as stop:
            return stop.value
        try:
            advance, outcome = plan.send, await perform(wanted)
        except Exception as error:
            advance, outcome = plan.throw, error


def _through(hooks: tuple[Hook, ...], call: Call) -> Generator[Call, Any, Any]:
    """Pass each call that the first hook yields through the hooks after it."""
    if not hooks:
        return (yield call)
    plan = hooks[0].intercept(call)
    advance: Callable[[Any], Call] = plan.send
    outcome: Any = None
    while True:
        try:
            wanted = advance(outcome)
        except StopIteration as stop:
            return stop.value
        try:
            advance, outcome = plan.send, (yield from _through(hooks[1:], wanted))
        except Exception as error:
            advance, outcome = plan.throw, error


def wants_request() -> bool:
    """Return whether there are hooks that no outer layer has yet shown this model request to."""
    if not active_hooks.get() or (step := current_step()) is None:
        return False
    return not (isinstance(step, ModelStep) and step.offered)


def edit_request(request: ModelRequest) -> bool:
    """Let each hook edit the request in place, and say whether anything changed."""
    request.within = step.within() if (step := current_step()) else ()
    before = (request.model, [passage.text for passage in request.passages])
    for hook in active_hooks.get():
        hook.edit_request(request)
    after = (request.model, [passage.text for passage in request.passages])
    return before != after or bool(request.added_instructions) or request.text_only
