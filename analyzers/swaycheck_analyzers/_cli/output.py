"""Writing the files that a command's options name."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from swaycheck_analyzers._base.errors import InputError


def is_stdout(path: Path | None) -> bool:
    """Whether a file option asks for standard output, which the summary must then leave alone."""
    return path is not None and str(path) in {"-", "/dev/stdout"}


def refuse_overwriting(inputs: Iterable[str | Path | None], *outputs: Path | None) -> None:
    """A slip of the keyboard must not replace someone's traces with a report, or one report with another."""
    read = {os.path.realpath(one) for one in inputs if one and one != "-"}
    written: set[str] = set()
    for path in filter(None, outputs):
        place = "-" if is_stdout(path) else os.path.realpath(path)
        if place in read:
            raise InputError(f"{path} is an input, and would be overwritten. Name another file to write.")
        if place in written and place != os.devnull:
            raise InputError(f"{path} is named for two outputs. Give each its own file.")
        written.add(place)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8, making the folder if need be."""
    data = text.encode(errors="replace")
    if is_stdout(path):
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"{path}: cannot write it ({error.strerror}). Choose another place.") from error
