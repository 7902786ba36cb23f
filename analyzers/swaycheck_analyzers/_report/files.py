"""The files that a report is made from, and those that it is saved to."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.output import write_output
from swaycheck_analyzers._report.text import json_text


@dataclass(frozen=True, slots=True)
class InputFile:
    """A file as it stood when it was read. It is hashed only for a report that shows the hash."""

    name: str
    path: Path
    stamp: tuple[int, int] | None  # size and time of modification

    @classmethod
    def of(cls, name: str) -> "InputFile":
        path = Path(name).expanduser().absolute()
        return cls(name, path, _stamp(path))

    def sha256(self) -> str | None:
        """Return the file's hash, or None if it has changed or gone since it was read."""
        if not self.path.is_file():  # a pipe cannot be read again
            return None
        try:
            with self.path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            return None
        return digest if _stamp(self.path) == self.stamp else None


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def save_reports(folder: Path, data: Mapping[str, object], pages: Mapping[str, str], *, kept: str) -> None:
    """Write `data` as report.json and each page by its name. An error says that the `kept` are safe."""
    save_files(folder, {"report.json": json_text(data), **pages}, kept=kept)


def save_files(folder: Path, texts: Mapping[str, str], *, kept: str) -> None:
    """Write each text under its name. An error says that the `kept` are safe."""
    for name, content in texts.items():
        try:
            write_output(folder / name, content.encode(errors="replace"))
        except OSError as error:
            raise InputError(
                f"{folder / name}: cannot write it ({error.strerror}). The {kept} are kept."
            ) from error
