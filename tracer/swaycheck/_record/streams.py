"""End a streamed call's span exactly once, however the stream is left."""

import atexit
import os
import sys
import weakref
from collections.abc import Callable, Container

from swaycheck._record.guard import guarded
from swaycheck._record.steps import LiveStep


@guarded
def _summary(summarise: Callable[[], bool | None]) -> bool | None:
    return summarise()


class OpenStream:
    """Holds a step open while its stream is read. `summarise` records what came, and says if it is all."""

    def __init__(self, step: LiveStep, summarise: Callable[[], bool | None]) -> None:
        self.step = step
        self._summarise = summarise
        self._pid = os.getpid()
        _open[id(self)] = self

    def finish(self, error: BaseException | None = None, *, exhausted: bool = False) -> None:
        # A forked child inherits its parent's streams, but their spans are the parent's to write.
        if not self.step.ended and self._pid == os.getpid():
            whole = _summary(self._summarise) or exhausted
            self.step.end(None if isinstance(error, GeneratorExit) else error, incomplete=not whole)

    def __del__(self) -> None:
        self.finish()


_open: weakref.WeakValueDictionary[int, OpenStream] = weakref.WeakValueDictionary()


def finish_streams(trace_ids: Container[str] | None = None) -> None:
    """End the streams that these runs, or all runs, left open."""
    for reference in _open.valuerefs():
        stream = reference()
        if stream is not None and (trace_ids is None or stream.step.run.trace_id in trace_ids):
            stream.finish()


@atexit.register
def _finish_at_exit() -> None:
    finish_streams()
    if network := sys.modules.get("swaycheck._record.network"):
        network.flush_at_exit()
