"""How a study learns that a run lost spans. The sign is a deleted file, which a full disk still allows."""

from contextlib import suppress
from pathlib import Path

_MARK = ".no-span-lost"


def watch_for_spoiling(folder: Path) -> None:
    """Prepare the folder of one run."""
    (folder / _MARK).touch(0o600)


def spoil(folder: Path) -> None:
    """Say, from any process, that something could not be recorded in this folder."""
    with suppress(OSError):
        (folder / _MARK).unlink()


def is_spoilt(folder: Path) -> bool:
    """Return whether a loss was noted since `watch_for_spoiling`."""
    return not (folder / _MARK).exists()
