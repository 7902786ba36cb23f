"""Writing a file that the user asked for."""

import os
from pathlib import Path

from swaycheck_analyzers._base.stored import write_whole


def is_stdout(path: Path | None) -> bool:
    """Return whether a file option asks for standard output, which the summary must then leave alone."""
    return path is not None and str(path) in {"-", "/dev/stdout"}


def write_output(path: Path, data: bytes) -> None:
    """Write a file whole, for its owner alone, since it may quote prompts. Makes the folder if need be."""
    if is_stream(path):
        with path.open("ab") as stream:
            stream.write(data)
        return
    target = Path(os.path.realpath(path))  # a link stays one
    target.parent.mkdir(parents=True, exist_ok=True)
    write_whole(target, data)


def is_stream(path: Path) -> bool:
    """Return whether this is a pipe, a device or an open descriptor, which is added to and not replaced."""
    is_special = os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113
    return is_special or is_stdout(path) or str(path).startswith(("/dev/fd/", "/dev/stderr"))
