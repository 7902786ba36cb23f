"""What each decorator records of a call, and how it offers the call to the hooks."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Literal

from swaycheck import _integrations
from swaycheck._contract.hooks import Call
from swaycheck._contract.names import ROLE
from swaycheck._decorators.responses import is_plumbing
from swaycheck._record.agents import start_agent
from swaycheck._record.guard import report_fault
from swaycheck._record.intercept import wants_request
from swaycheck._record.labels import added_labels
from swaycheck._record.steps import LiveStep, active_step
from swaycheck._record.tool_steps import start_tool

RecordedAs = Literal["agent", "tool", "search", "read", "model"]
Args = tuple[Any, ...]
Kwargs = dict[str, Any]
MARK = "__swaycheck__"
_RECEIVERS = ("self", "cls")


class Decorated:
    """A decorated callable's kind, name and parameters, from which each call's step is started."""

    def __init__(self, function: Callable[..., Any], kind: RecordedAs, name: str | None) -> None:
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
        if above is None or not (above.run.open or above.is_in_live_agent()):
            return self._start_agent(args, kwargs) if self.kind == "agent" else None
        if above.inner_decorator is self:
            above.inner_decorator = self.inner or False
            return None
        if self.kind == "agent":
            return self._start_agent(args, kwargs)
        step: LiveStep | None
        if self.kind == "model":
            # Loaded on first use, since few agents decorate a model.
            from swaycheck._model_apis.custom import start_custom_model

            step = start_custom_model(self.name)
        else:
            role = None if self.kind == "tool" else self.kind
            if above.kind == "tool" and above.name == self.name and above.inner_decorator is None:
                # A framework is already recording this tool, so only say what it is for.
                above.set(ROLE, role)
                return None
            step = start_tool(self.name, self.arguments(args, kwargs), role=role, parent=above)
        if step is not None:
            step.inner_decorator = self.inner or False
        return step

    def _start_agent(self, args: Args, kwargs: Kwargs) -> LiveStep | None:
        _integrations.install()  # an agent that was pickled by value arrives already decorated
        given = {name: one for name, one in self.arguments(args, kwargs).items() if not is_plumbing(one)}
        step = start_agent(self.name, next(iter(given.values())) if len(given) == 1 else given or None)
        if step is not None:
            step.inner_decorator = self.inner
        return step

    def arguments(self, args: Args, kwargs: Kwargs) -> dict[str, Any]:
        """Return the arguments by name, without `self`."""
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
        """Turn named arguments, which a hook may have changed, back into `args` and `kwargs`."""
        kwargs = dict(arguments)
        pairs = zip(self.positional, args, strict=False)
        positional = [kwargs.pop(name, given) for name, given in pairs]
        if len(args) > len(self.positional):
            positional += kwargs.pop(self.rest, ())
        return tuple(positional), kwargs

    def as_call(self, args: Args, kwargs: Kwargs) -> Call | None:
        """Return the call as hooks see it, or None for an agent or a model, which hooks cannot intercept."""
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
        with added_labels(self._labels):
            return self._decorated.start(args, kwargs)


def _layers(function: Any) -> Any:
    """Yield a callable, and then each one that it wraps."""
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
