"""Keep work in threads, greenlets, pools and child processes with the run that asked for it.

Only our own context variables travel. Copying the whole context would change what the agent's code sees.
"""

import functools
import itertools
import pickle
import weakref
from collections.abc import Callable, Generator, Mapping
from contextvars import Context, ContextVar
from types import ModuleType
from typing import Any

from swaycheck import _integrations
from swaycheck._contract.hooks import Call, Hook, active_hooks
from swaycheck._contract.secrets import remember_environment
from swaycheck._record.agents import AgentStep, active_recording, nearest_agent
from swaycheck._record.guard import guarded
from swaycheck._record.labels import NO_LABELS, active_labels, current_labels
from swaycheck._record.steps import LiveRun, LiveStep, active_step, current_step

_POOL_METHODS = ("apply_async", "_map_async", "imap", "imap_unordered")
_Scope = tuple[LiveStep | None, Any, Any, tuple[Hook, ...]]
_NO_SCOPE: _Scope = (None, NO_LABELS, None, ())
# The labels that came with the work in hand. Any others are from a block that the worker itself has entered.
given_labels: ContextVar[Mapping[str, str]] = ContextVar("swaycheck_given_labels", default=NO_LABELS)
# In a forked child, the hooks that its parent had: these need no pickling.
_inherited_hooks: dict[int, Hook] = {}
# Runs with work in a process pool, by the id of the span that handed it over.
_waiting: weakref.WeakValueDictionary[str, LiveRun] = weakref.WeakValueDictionary()


class Carried:
    """A function that runs in the scope in which it was handed over, here or in another process."""

    def __init__(self, function: Callable[..., Any], scope: _Scope) -> None:
        self.function = function
        self.scope = scope

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        step, labels, recording, hooks = self.scope
        labels_token, recording_token = active_labels.set(labels), active_recording.set(recording)
        hooks_token, given_token = active_hooks.set(hooks), given_labels.set(labels)
        token = step.enter() if step else active_step.set(None)
        try:
            return self.function(*args, **kwargs)
        finally:
            if step:
                step.leave(token)
            else:
                active_step.reset(token)
            given_labels.reset(given_token)
            active_hooks.reset(hooks_token)
            active_recording.reset(recording_token)
            active_labels.reset(labels_token)

    def __reduce__(self) -> tuple[Any, ...]:
        step, labels, recording, hooks = self.scope
        while step and not step.span_id:
            step = step.parent
        place = None
        if step and (agent := nearest_agent(step)):
            run = _waiting[step.span_id] = step.run
            state = (run.settings, run.trace_id, run.is_recorded, run.in_study, run.clock_ns)
            place = (*state, step.span_id, agent.labels)
        packed = [_pack(hook) for hook in hooks]
        return self._arrival(), (self.function, place, dict(labels), recording, packed)

    def _arrival(self) -> Callable[..., Any]:
        return _arrive


class _PoolTask(Carried):
    """Work for a pool. If it is pickled on the way out, so is its result on the way back."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        self.scope = as_started(self.scope)
        return super().__call__(*args, **kwargs)

    def _arrival(self) -> Callable[..., Any]:
        return _arrive_in_pool


class _Counted:
    """A worker's result, which unpickles as that result alone, and adds the worker's spans to their run."""

    def __init__(self, result: object, span_id: str, spans: int) -> None:
        self.result, self.span_id, self.spans = result, span_id, spans

    def __reduce__(self) -> tuple[Any, ...]:
        return _count, (self.result, self.span_id, self.spans)

    def __repr__(self) -> str:
        return repr(self.result)  # a pool quotes a result that it cannot pickle


def _count(result: object, span_id: str, spans: int) -> object:
    if run := _waiting.get(span_id):
        for _ in range(spans):
            next(run.begun)
    return result


def _arrive_in_pool(*parcel: Any) -> Callable[..., Any]:
    carried = _arrive(*parcel)
    step = carried.scope[0]
    if step is None or not step.run.is_recorded:
        return carried

    def work(*args: Any, **kwargs: Any) -> Any:
        step.run.begun = itertools.count()  # one arrival serves a whole chunk of a `map`
        result = carried(*args, **kwargs)
        spans = next(step.run.begun)
        return _Counted(result, step.span_id, spans) if spans else result

    return work


class _LostHook(Hook):
    def intercept(self, call: Call) -> Generator[Call, Any, Any]:
        # Going ahead could place the very trade that the study was told to block.
        raise RuntimeError(
            f"swaycheck cannot freeze or block {call.name!r} in a process pool. Use a thread pool."
        )


def _pack(hook: Hook) -> tuple[int, bytes | None]:
    try:
        return id(hook), pickle.dumps(hook)
    except Exception:
        return id(hook), None


def _arrive(function: Any, place: Any, labels: Any, recording: Any, packed: Any) -> Carried:
    _integrations.install()
    remember_environment()  # no run starts here, which is when that is otherwise done
    hooks = tuple(
        _inherited_hooks.get(key) or (pickle.loads(data) if data else _LostHook()) for key, data in packed
    )
    step = None
    if place:
        settings, trace_id, recorded, study, clock_ns, span_id, agent_labels = place
        step = AgentStep(LiveRun(settings, trace_id, is_recorded=recorded, in_study=study), None, "")
        step.span_id, step.labels, step.ended = span_id, agent_labels, True
        step.run.clock_ns = clock_ns
    return Carried(function, (step, labels, recording, hooks))


def current_scope() -> _Scope | None:
    """Return what work that is handed over here must take along, if anything."""
    scope = (current_step(), current_labels(), active_recording.get(), active_hooks.get())
    return scope if any(scope) else None


def adopt(scope: _Scope) -> None:
    """Make a scope this context's own, until it adopts another."""
    active_step.set(scope[0])
    active_labels.set(scope[1])
    given_labels.set(scope[1])
    active_recording.set(scope[2])
    active_hooks.set(scope[3])


def as_started(scope: _Scope) -> _Scope:
    """Return the scope of a job that starts now. If its run ended while it waited, it keeps the labels."""
    step = scope[0]
    return (None, *scope[1:]) if step and not (step.run.open or step.is_in_live_agent()) else scope


def _submitting(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def submit(pool: Any, /, *args: Any, **kwargs: Any) -> Any:
        scope = current_scope()
        if scope is None:
            return original(pool, *args, **kwargs)
        if args:
            args = (_PoolTask(args[0], scope), *args[1:])
        elif "func" in kwargs:
            kwargs["func"] = _PoolTask(kwargs["func"], scope)
        return _unscoped(original, scope)(pool, *args, **kwargs)

    return submit


def _unscoped(function: Callable[..., Any], scope: _Scope) -> Carried:
    """Wrap a function to run outside any run, since a worker that it starts goes on to serve other runs."""
    _inherited_hooks.clear()
    _inherited_hooks.update({id(hook): hook for hook in scope[3]})
    return Carried(function, _NO_SCOPE)


def _creating(original: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(original)
    def create(*args: Any, **kwargs: Any) -> None:
        scope = current_scope()
        (_unscoped(original, scope) if scope else original)(*args, **kwargs)

    return create


def _starting_thread(original: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(original)
    def start(thread: Any, /, *args: Any, **kwargs: Any) -> None:
        scope = current_scope()
        if scope and thread.ident is None:
            own = vars(thread).get("run")
            carried = Carried(thread.run, scope)

            def run() -> None:
                if own is None:
                    vars(thread).pop("run", None)
                else:
                    thread.run = own
                carried()

            thread.run = run
        original(thread, *args, **kwargs)

    return start


def _starting_process(original: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(original)
    def start(process: Any, /) -> None:
        scope = current_scope()
        # A forked child keeps the scope by itself, but a spawned one gets only what is pickled.
        if scope and getattr(process, "_target", None) is not None:
            process._target = Carried(process._target, scope)
        original(process)

    return start


@guarded
def _starting_greenlet(greenlet: Any) -> None:
    if greenlet.gr_context is None and (scope := current_scope()):
        greenlet.gr_context = Context()
        greenlet.gr_context.run(adopt, scope)


def install(module: ModuleType) -> None:
    match module.__name__:
        case "threading":
            module.Thread.start = _starting_thread(module.Thread.start)
        case "concurrent.futures.thread":
            module.ThreadPoolExecutor.submit = _submitting(module.ThreadPoolExecutor.submit)
        case "concurrent.futures.process":
            module.ProcessPoolExecutor.submit = _submitting(module.ProcessPoolExecutor.submit)
        case "gevent":
            module.Greenlet.add_spawn_callback(_starting_greenlet)
        case "gevent.threadpool":
            module.ThreadPool.spawn = _submitting(module.ThreadPool.spawn)
        case "multiprocessing.process":
            module.BaseProcess.start = _starting_process(module.BaseProcess.start)
        case "multiprocessing.pool":
            module.Pool.__init__ = _creating(module.Pool.__init__)
            for name in _POOL_METHODS:
                setattr(module.Pool, name, _submitting(getattr(module.Pool, name)))
