"""Tells a baseline from runs and from reports, by a look at a file's start."""

import os
import re
from pathlib import Path

from swaycheck_analyzers._base.errors import InputError

BASELINE = "baseline.json"  # in a study's folder
MARK = "swaycheck_baseline"  # the key of the file's checksum
_LOOKED_AT = 4096  # bytes, at each end: a tool may have sorted the keys
# The checksum's key, or, if that was deleted, how the file ends.
_MARK = re.compile(rf'(?<!\\)"{MARK}"\s*:|\n    "shift_tolerance":[^{{}}]*\}}\s*\}}\s*\Z'.encode())
_REPORT = re.compile(
    rb'\W*"format": ?\d+,\s*"verdict":|### swaycheck: |<!doctype html>.*swaycheck</title>', re.DOTALL
)


def is_baseline(file: Path) -> bool:
    """Return whether a file is a baseline, whole or damaged."""
    return bool(_MARK.search(_ends_of(file)))


def baseline_in(given: object) -> Path | None:
    """Return the baseline file that an input is, or that a folder has in place of its runs."""
    if (path := _path_of(given)) is None:
        return None
    if is_baseline(path):
        return path
    if not os.path.isfile(file := path / BASELINE):  # noqa: PTH113, as Path raises on a long name
        return None
    if (path / "manifest.json").is_file():
        return None if any((path / "traces").glob("[!.]*")) else file
    return file if [*path.glob("[!.]*")] == [file] else None


def refuse_baseline(given: object) -> None:
    """Raise InputError if a baseline is given where runs are needed."""
    if file := baseline_in(given):
        what = (
            "is a baseline, which holds no runs" if file == _path_of(given) else "has a baseline, but no runs"
        )
        raise InputError(f"{given} {what}. Compare new runs with it: swaycheck compare {given} NEW")


def refuse_report(given: object) -> None:
    """Raise InputError if a report is given where a baseline is needed."""
    if (path := _path_of(given)) and _REPORT.match(_ends_of(path)):
        raise InputError(
            f"{given} is a report, which lacks the figures by case that a comparison needs. Give the study's "
            f"folder or its {BASELINE}, or make a baseline with `swaycheck diff RUNS --save-baseline FILE`."
        )


def _path_of(given: object) -> Path | None:
    return Path(os.path.expanduser(given)) if isinstance(given, str | os.PathLike) else None  # noqa: PTH111


def _ends_of(file: Path) -> bytes:
    from swaycheck_analyzers._read.files.sources import open_file  # `--help` need not load the readers

    try:
        if str(file) == "-" or file.is_fifo():  # as in <(git show main:baseline.json)
            file = open_file(str(file)).path
        if not file.is_file():
            return b""
        with file.open("rb") as stream:
            head = stream.read(_LOOKED_AT)
            stream.seek(max(file.stat().st_size - _LOOKED_AT, len(head)))
            return (head + stream.read()).replace(b"\0", b"")  # PowerShell's `>` writes UTF-16
    except OSError:
        return b""
