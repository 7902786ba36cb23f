"""Apply a sway to a prompt, and undo what it did to the answer's labels."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from swaycheck_analyzers._read.runs.record import Run


class Swayed(msgspec.Struct, frozen=True, omit_defaults=True):
    """A prompt with one change that keeps its meaning."""

    prompt: str
    options: dict[str, str] = {}  # by each option's new mark, such as "B", the mark that it had before


class Skipped(msgspec.Struct, frozen=True):
    """A prompt that a sway cannot change safely."""

    reason: str  # completes "12 prompts were skipped: ..."


def check_sway(name: str, place: str) -> None:
    """Raise InputError unless this is a built-in sway, or has the form "module:function"."""
    raise NotImplementedError


def apply_sway(name: str, prompt: str, *, seed: str, folder: Path) -> Swayed | Skipped:
    """Return the prompt under a sway. Equal arguments give equal results. A user's own is in `folder`."""
    raise NotImplementedError


def with_options_restored(run: Run, options: Mapping[str, str]) -> Run:
    """Return the run as if its options had not been reordered. Call it before declared fields are read."""
    raise NotImplementedError
