"""Send the queued spans when the process is told to stop, and then let it stop as it would have."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType

from swaycheck._record.guard import guarded


class _FlushFirst:
    """A handler of SIGTERM that stands in front of the one that was there."""

    def __init__(self, previous: Callable[[int, FrameType | None], object] | signal.Handlers) -> None:
        self.previous = previous

    def __call__(self, number: int, frame: FrameType | None) -> None:
        _flush()
        if callable(self.previous):
            self.previous(number, frame)
        # Where a later handler calls us, it would have found the default, which cannot be called.
        elif signal.getsignal(number) is self:
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)


@guarded
def flush_on_sigterm() -> None:
    """Stand in front of the current handler. Only the main thread can, and an ignored signal stays so."""
    if threading.current_thread() is not threading.main_thread():
        return
    current = signal.getsignal(signal.SIGTERM)
    if current is signal.SIG_DFL or (callable(current) and not isinstance(current, _FlushFirst)):
        signal.signal(signal.SIGTERM, _FlushFirst(current))


@guarded
def _flush() -> None:
    if network := sys.modules.get("swaycheck._record.network"):
        network.flush_before_stopping()


def _step_aside() -> None:
    """Give a forked child the handler that it would have had, until it sends spans of its own."""
    if isinstance(current := signal.getsignal(signal.SIGTERM), _FlushFirst):
        signal.signal(signal.SIGTERM, current.previous)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_step_aside)
