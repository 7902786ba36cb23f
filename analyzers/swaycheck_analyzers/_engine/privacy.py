"""Keeps a study's files from other users, and its raw parts out of git."""

import contextlib
import os
from pathlib import Path

from swaycheck_analyzers._base.stored import DRAFTS, write_whole

_RAW_PARTS = ("traces", "logs", "attempts", "work", "snapshot", "evidence", "journals")
_OTHER_PARTS = (
    *("manifest.json", "ledger.jsonl", "answers.json", "baseline.json"),
    *(f"{name}.{kind}" for name in ("report", "change") for kind in ("json", "html", "md")),
)
_QUOTING_RUNS = ("ledger.jsonl", "report.html", "report.md", "change.html", "change.md")
_IGNORE = ".gitignore"
_OWN_NAMES = frozenset({*_RAW_PARTS, *_OTHER_PARTS, _IGNORE, ".lock", "mitigations", "study"})


def protect(folder: Path) -> None:
    """Protect what a study's folder holds so far. If it holds anything else, its own mode is left alone."""
    for draft in folder.glob(DRAFTS):  # left by a kill
        draft.unlink(missing_ok=True)
    if _OWN_NAMES.issuperset(file.name for file in folder.iterdir()):
        _restrict(folder)
    parts = [folder / name for name in _RAW_PARTS if not _is_the_users(folder / name)]
    if not os.path.lexists(folder / _IGNORE):
        ignored = (*(f"{part.name}/" for part in parts), *_QUOTING_RUNS, ".lock", ".*.part")
        rules = "# Written by swaycheck. These hold prompts and results.\n/" + "\n/".join(ignored)
        write_whole(folder / _IGNORE, f"{rules}\n".encode())
    for name in (*_OTHER_PARTS, ".lock"):
        _restrict(folder / name)
    for part in parts:
        if part.is_dir() and not part.is_symlink():
            make_part(part)
            for file in part.rglob("*"):
                _restrict(file)


def _is_the_users(part: Path) -> bool:
    """Return whether a folder only shares its name with a part that some studies have."""
    sign = {"snapshot": "FORMAT", "evidence": "FORMAT", "journals": "*.jsonl"}.get(part.name)
    return sign is not None and any(part.glob("*")) and not any(part.glob(sign))


def make_part(part: Path) -> None:
    """Make a raw part of a study's folder. Beside a .gitignore of the user's, it gets one of its own."""
    part.mkdir(0o700, exist_ok=True)
    _restrict(part)
    above = part.with_name(_IGNORE)
    is_ignored = above.is_file() and f"/{part.name}/".encode() in above.read_bytes().splitlines()
    if not is_ignored and not (part / _IGNORE).exists():
        write_whole(part / _IGNORE, b"*\n")


def _restrict(path: Path) -> None:
    # A link may lead anywhere, and a mounted folder may be another user's or have no modes.
    with contextlib.suppress(OSError):
        if not path.is_symlink():
            path.chmod(path.stat().st_mode & 0o700)
