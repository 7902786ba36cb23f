"""Identifies the files that a report was made from."""

import hashlib
from dataclasses import dataclass
from pathlib import Path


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
        """None where the file has changed or gone since."""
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
