"""What each decorator records of a call, and how it offers the call to the hooks."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Literal

from swaycheck._contract import names as _names
from swaycheck._contract.hooks import Call
from swaycheck._record.agents import start_agent
from swaycheck._record.guard import report_fault
from swaycheck._record.intercept import wants_request
from swaycheck._record.labels import active_labels
from swaycheck._record.model_steps import start_model
from swaycheck._record.steps import LiveStep, active_step
from swaycheck._record.tool_steps import start_tool

Kind = Literal["agent", "tool", "search", "read", "model"]
Args = tuple[Any, ...]
Kwargs = dict[str, Any]
MARK = "__swaycheck__"
_RECEIVERS = ("self", "cls")


class Decorated:
    """A decorated callable."""

    def __init__(self, function: Callable[..., Any], kind: Kind, name: str | None) -> None:
        self.kind = kind
        inner = _decorated_inside(function)
        self.inner: Decorated | None = inner if inner and inner.kind == kind else None
        self.name: str = name or (self.inner.name if self.inner else _name_of(function))
        self.positional: tuple[str, ...] = ()
        self.rest = "args"
        try:
            parameters = inspect.signature(function).parameters.values()
        except (TypeError, ValueError):  # some built-ins have none
            return
        self.positional = tuple(p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD)
        self.rest = next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), "args")

    def start(self, args: Args, kwargs: Kwargs) -> LiveStep | None:
        """Start the call's step. None means that the call is to be made untouched."""
        above = active_step.get()
        if above is None or not above.run.open:
            return self._start_agent(args, kwargs) if self.kind == "agent" else None
        if above.inner_decorator is self:
            above.inner_decorator = self.inner or False
            return None
        if self.kind == "agent":
            return self._start_agent(args, kwargs)
        step: LiveStep | None
        if self.kind == "model":
            step = start_model(None, self.name, provisional=True)
        else:
            role = None if self.kind == "tool" else self.kind
            if above.kind == "tool" and above.name == self.name and above.inner_decorator is None:
                # A framework is already recording this tool, so only say what it is for.
                above.set(_names.ROLE, role)
                return None
            step = start_tool(self.name, self.arguments(args, kwargs), role=role, parent=above)
        if step is not None:
            step.inner_decorator = self.inner or False
        return step

    def _start_agent(self, args: Args, kwargs: Kwargs) -> LiveStep | None:
        given = self.arguments(args, kwargs)
        step = start_agent(self.name, next(iter(given.values())) if len(given) == 1 else given or None)
        if step is not None:
            step.inner_decorator = self.inner
        return step

    def arguments(self, args: Args, kwargs: Kwargs) -> dict[str, Any]:
        """The arguments by name, without `self`."""
        names = self.positional
        named = dict(zip(names, args, strict=False))
        if len(args) > len(names):
            named[self.rest] = args[len(names) :]
        if names and names[0] in _RECEIVERS:
            named.pop(names[0], None)
        if kwargs:
            named.update(kwargs)
        return named

    def rebind(self, arguments: Mapping[str, Any], args: Args) -> tuple[Args, Kwargs]:
        """Undo `arguments`, for a call that a hook may have changed."""
        kwargs = dict(arguments)
        pairs = zip(self.positional, args, strict=False)
        positional = [kwargs.pop(name, given) for name, given in pairs]
        if len(args) > len(self.positional):
            positional += kwargs.pop(self.rest, ())
        return tuple(positional), kwargs

    def as_call(self, args: Args, kwargs: Kwargs) -> Call | None:
        """The call as hooks see it. Agents and models are never offered as one."""
        if self.kind == "agent" or self.kind == "model":
            return None
        return Call(self.kind, self.name, self.arguments(args, kwargs))

    def prepare_model(self, step: Any, args: Args, kwargs: Kwargs) -> tuple[Args, Kwargs]:
        """Let the hooks edit a model's prompt, and record it as edited."""
        from swaycheck._model_apis.custom import edit_prompt, record_prompt

        arguments = self.arguments(args, kwargs)
        if wants_request() and (edited := edit_prompt(self.name, arguments)) is not None:
            step.offered, arguments = True, edited
            args, kwargs = self.rebind(arguments, args)
        try:
            record_prompt(step, arguments)
        except Exception as error:
            report_fault("a model's prompt", error)
        return args, kwargs


class Labelled(Decorated):
    """One call of an agent, with the labels that were in force when its coroutine or generator was made."""

    def __init__(self, decorated: Decorated, labels: Mapping[str, str]) -> None:
        vars(self).update(vars(decorated))
        self._decorated, self._labels = decorated, labels

    def start(self, args: Args, kwargs: Kwargs) -> LiveStep | None:
        token = active_labels.set({**active_labels.get(), **self._labels})
        try:
            return self._decorated.start(args, kwargs)
        finally:
            active_labels.reset(token)


def _layers(function: Any) -> Any:
    """A callable, and then each one that it is known to pass its call to."""
    for _ in range(32):
        yield function
        if isinstance(function, functools.partial):
            function = function.func
        elif inspect.ismethod(function):
            function = function.__func__
        elif hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        elif not inspect.isroutine(function) and callable(function):
            function = type(function).__call__
        else:
            return


def _decorated_inside(function: Any) -> Decorated | None:
    marks = (getattr(layer, MARK, None) for layer in _layers(function))
    return next((mark for mark in marks if isinstance(mark, Decorated)), None)


def _name_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    name = getattr(function, "__name__", None)
    if name == "__call__":
        name = getattr(function, "__qualname__", name).removesuffix(".__call__").rpartition(".")[2]
    return name if isinstance(name, str) else type(function).__name__
