"""Record a study's runs in its own folder, and see their spans off."""

import dataclasses
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from swaycheck import _integrations
from swaycheck._record.streams import finish_streams


@dataclasses.dataclass(slots=True)
class Recording:
    """Where a study's runs go, and the trace ids of those started so far."""

    folder: str
    trace_ids: list[str] = dataclasses.field(default_factory=list)


active_recording: ContextVar[Recording | None] = ContextVar("swaycheck_recording", default=None)


@contextmanager
def recording_to(folder: str | os.PathLike[str]) -> Iterator[Recording]:
    """Record the runs started inside to `folder`: all, whatever the sampler says, with no size cap."""
    _integrations.install()
    recording = Recording(os.path.abspath(folder))  # noqa: PTH100
    token = active_recording.set(recording)
    try:
        yield recording
    finally:
        active_recording.reset(token)
        finish_streams(recording.trace_ids)


def flush(seconds: float = 1.5) -> bool:
    """Wait for queued spans to leave over OTLP; False means that time ran out. Files need no flushing."""
    network = sys.modules.get("swaycheck._record.network")
    return network is None or bool(network.flush(seconds))
