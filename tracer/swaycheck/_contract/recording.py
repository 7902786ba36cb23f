"""What a study's engine asks of the tracer: record runs in its folder, and prepare its workers."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType

from swaycheck import _integrations
from swaycheck._contract import names
from swaycheck._contract.spoiling import spoil
from swaycheck._decorators.decorated import MARK
from swaycheck._record.agents import Recording, active_recording
from swaycheck._record.labels import current_labels
from swaycheck._record.settings import CONTENT_VARIABLE, read_settings
from swaycheck._record.steps import current_step, outside_run
from swaycheck._record.streams import finish_streams

__all__ = [
    "CONTENT_VARIABLE",
    "current_labels",
    "flush",
    "handed_over",
    "install_patches",
    "is_patch_module",
    "recording_to",
    "records_content",
    "spoil_recording",
    "traced_name",
]


@contextmanager
def recording_to(folder: str | os.PathLike[str]) -> Iterator[Recording]:
    """Record every run started inside the block to `folder`, with no sampling and no size cap."""
    install_patches()
    recording = Recording(os.path.abspath(folder))  # noqa: PTH100
    token = active_recording.set(recording)
    try:
        yield recording
    finally:
        active_recording.reset(token)
        finish_streams(recording.trace_ids)


def spoil_recording() -> None:
    """Say that the study's run under way lost something that it had to store."""
    if recording := active_recording.get():
        spoil(Path(recording.folder))


@contextmanager
def handed_over(*, has_spans: bool) -> Iterator[str]:
    """Yield the W3C `traceparent` with which another program carries on the run, and record no call to it."""
    step = current_step()
    assert step is not None
    if has_spans:
        step.set(names.STEPS_ELSEWHERE, True)
    with outside_run():
        yield f"00-{step.run.trace_id}-{step.span_id}-01"


def flush(seconds: float = 1.5) -> bool:
    """Wait for queued spans to leave over OTLP; False means that time ran out. Files need no flushing."""
    network = sys.modules.get("swaycheck._record.network")
    return network is None or bool(network.flush(seconds))


def records_content() -> bool:
    """Return whether spans hold prompts and answers. The variable `CONTENT_VARIABLE` can turn that off."""
    return read_settings().content


def traced_name(function: FunctionType) -> str | None:
    """Return the name under which a decorated function is recorded, or None if it is not decorated."""
    return getattr(vars(function).get(MARK), "name", None)


def install_patches() -> None:
    """Trace each known library, whether it is imported before or after this call. Safe to repeat."""
    _integrations.install()


def is_patch_module(name: str) -> bool:
    """Return whether this module is one of the tracer's patches, which must not be imported directly.

    A patch is applied as its library loads. That fails if the patch's own import is what loads the library.
    """
    return name.startswith(_integrations.__name__)
