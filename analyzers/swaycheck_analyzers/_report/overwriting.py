"""No output replaces an input, or a file that swaycheck did not write."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.output import is_stdout, is_stream
from swaycheck_analyzers._designs.framing.baseline.place import BASELINE, is_baseline

_REPORTS = ("report.json", "report.html", "report.md")
_CHANGE_REPORTS = ("change.json", "change.html", "change.md")
# What a study adds to its folder, besides its reports and the engine's own files.
_STUDY_NAMES = ("answers.json", BASELINE, "journals", "mitigations")
_END_BYTES = 1 << 16
# How outputs begin, in every release. Those of the second kind can be read back as inputs.
_REPORT = re.compile(
    r'### swaycheck: \w+\n|\{\n  "format": \d+,\n  "(verdict|advice|agents)": '
    r"|<!doctype html>\n(.*\n){1,12}<title>.* · swaycheck</title>".encode()
)
_REPORT_END = re.compile(rb"(?:^\}|</html>|^\*\*Next:\*\* .*)\s*\Z", re.MULTILINE)
_DATA = re.compile(
    rb'\{\n  "format": \d+,\n  "(runs|summary)": |\xef\xbb\xbf"trace_id".*"swaycheck_details"\r?\n'
)


def refuse_overwriting(
    inputs: Iterable[str | Path | None], *outputs: Path | None, baseline: Path | None = None
) -> None:
    """Raise InputError if an output would replace an input, another output, or someone else's file.

    `baseline` is one more output, and the only one that may replace a baseline.
    """
    names = ["/dev/stdin" if one == "-" else os.fspath(one) for one in inputs if one]
    written: set[str] = set()
    for path in filter(None, (*outputs, baseline)):
        place = "-" if is_stdout(path) else os.path.realpath(path)
        if place in written and place != os.devnull:
            raise InputError(f"{path} is named for two outputs. Give each its own file.")
        written.add(place)
        if is_stream(path) or not os.path.isfile(path) or not path.stat().st_size:  # noqa: PTH113
            continue
        head, tail = _ends_of(path)
        is_report = _REPORT.match(head) and _REPORT_END.search(tail)  # not one that was added to
        if any(_is_same(name, path) or (not is_report and _is_found_in(name, path)) for name in names):
            raise InputError(f"{path} is an input, and would be overwritten. Name another file to write.")
        if is_baseline(path):
            if path == baseline:
                continue
            raise InputError(f"{path} is a baseline, and would be overwritten. Name another file to write.")
        is_table = head.startswith(b"PAR1") and b"swaycheck_details" in tail
        if not (is_report or is_table or _DATA.match(head)):
            raise InputError(
                f"{path} is not a report of swaycheck's, and would be overwritten. "
                "Move it, or write elsewhere."
            )


def refuse_taken_folder(out: Path, *, with_change: bool = False) -> None:
    """Raise InputError if a study in this folder would replace files that are not its own."""
    from swaycheck_analyzers._engine.folder import is_study_folder

    refuse_overwriting(
        [], *(out / name for name in _REPORTS + _CHANGE_REPORTS * with_change), baseline=out / BASELINE
    )
    for path in () if is_study_folder(out) else (out / name for name in _STUDY_NAMES):
        if any(path.glob("*")) or path.is_file():
            raise InputError(f"{out} already holds {path.name}, which is no study's. Use a new folder.")


def _ends_of(path: Path) -> tuple[bytes, bytes]:
    try:
        with path.open("rb") as file:
            head = file.read(_END_BYTES)
            file.seek(max(path.stat().st_size - _END_BYTES, 0))
            return head, file.read()
    except OSError:
        return b"", b""


def _is_same(name: str | Path, path: Path) -> bool:
    try:
        return path.samefile(os.path.expanduser(name))  # noqa: PTH111
    except OSError:
        return False


def _is_found_in(name: str, path: Path) -> bool:
    """Return whether reading a folder or a glob would read this file. A study's runs are in `traces`."""
    from swaycheck_analyzers._engine.folder import is_study_folder
    from swaycheck_analyzers._read.files.sources import find_sources

    place = os.path.expanduser(name)  # noqa: PTH111
    is_listed = os.path.isdir(place) or (re.search(r"[*?[]", name) and "://" not in name)  # noqa: PTH112
    if not is_listed or is_study_folder(Path(place)):
        return False
    return any(_is_same(source.local_file or "", path) for source in find_sources([name]))
