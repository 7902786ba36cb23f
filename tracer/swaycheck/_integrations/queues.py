"""Let a worker thread that is fed through a `queue.Queue` work in the scope of whoever put each job there."""

import sys
import threading
from collections import deque
from types import FrameType, ModuleType
from typing import Any

from swaycheck._contract.hooks import active_hooks
from swaycheck._integrations import concurrency
from swaycheck._record.agents import active_recording
from swaycheck._record.guard import guarded
from swaycheck._record.labels import NO_LABELS, active_labels

_SENDERS = "_swaycheck_senders"
_PLUMBING = frozenset({"queue", "threading", __name__, concurrency.__name__, guarded.__module__})
_LOOP_DEPTH = 2  # the thread's own function, and one that it calls
_NO_JOB: Any = object()


class _Senders:
    """The scopes of a queue's newest items. The queue's own lock guards them."""

    def __init__(self) -> None:
        self.scopes: deque[Any] = deque()
        self.thread = threading.local()
        self.had_scope = False


def _senders_of(queue: Any) -> _Senders:
    senders: _Senders = vars(queue).get(_SENDERS) or vars(queue).setdefault(_SENDERS, _Senders())
    return senders


@guarded
def _after_put(queue: Any) -> None:
    senders = _senders_of(queue)
    # What a taker puts is no job: it is giving back a connection, say.
    scope = _NO_JOB if hasattr(senders.thread, "takes") else concurrency.current_scope()
    senders.had_scope |= scope is not None and scope is not _NO_JOB
    if senders.had_scope:
        senders.scopes.append(scope)
    while len(senders.scopes) > len(queue.queue):  # items were removed in some other way
        senders.scopes.popleft()


@guarded
def _after_get(queue: Any) -> None:
    senders, scope = _senders_of(queue), _NO_JOB
    senders.thread.takes = True
    while len(senders.scopes) > len(queue.queue):
        scope = senders.scopes.popleft()
    if scope is not _NO_JOB and _is_workers_loop():
        outside = (None, NO_LABELS, active_recording.get(), active_hooks.get())  # a study's blocks still hold
        concurrency.adopt(concurrency.as_started(scope or outside))


def _is_workers_loop() -> bool:
    """Return whether a thread's outermost code is taking its next job, and not a request awaiting a reply."""
    depth = 0
    frame: FrameType | None = sys._getframe()
    while frame and depth <= _LOOP_DEPTH:
        depth += frame.f_globals.get("__name__") not in _PLUMBING
        frame = frame.f_back
    return (
        depth <= _LOOP_DEPTH
        and threading.current_thread() is not threading.main_thread()
        and active_labels.get() is concurrency.given_labels.get()
    )


def install(module: ModuleType) -> None:
    if module.Queue.__module__ != "queue":  # gevent has put its own there
        return
    put, get = module.Queue._put, module.Queue._get

    # These are the methods that subclasses replace, so a queue with another order is left alone.
    def _put(queue: Any, item: Any) -> None:
        put(queue, item)
        _after_put(queue)

    def _get(queue: Any) -> Any:
        item = get(queue)
        _after_get(queue)
        return item

    module.Queue._put, module.Queue._get = _put, _get
