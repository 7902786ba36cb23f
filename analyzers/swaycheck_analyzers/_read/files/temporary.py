"""Private folders for input that cannot be read where it is: a pipe, Jaeger's answers, an archive's files."""

import shutil
import tempfile
import weakref
from pathlib import Path

from swaycheck_analyzers._base.errors import InputError

_existing: "weakref.WeakValueDictionary[Path, TemporaryFolder]" = weakref.WeakValueDictionary()


class TemporaryFolder:
    """It stands in for the input called `name`, and is removed when nothing refers to it."""

    def __init__(self, name: str, archive: Path | None = None) -> None:
        self.name = name
        self.archive = archive  # that it was unpacked from
        try:
            self.path = Path(tempfile.mkdtemp(prefix="swaycheck-"))
        except OSError as error:
            raise no_room(name, error) from error
        self.remove = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        _existing[self.path] = self

    def as_named(self, text: str) -> str:
        """Return text with the input's name in place of this folder's path."""
        return text.replace(str(self.path), self.name)


def folder_holding(path: Path) -> TemporaryFolder | None:
    """Return the temporary folder that a path is or lies in, if any."""
    return next(filter(None, map(_existing.get, (path, *path.parents))), None) if _existing else None


def no_room(name: str, error: OSError) -> InputError:
    """The refusal of an input that could not be copied."""
    return InputError(
        f"{name}: cannot keep a temporary copy ({error.strerror}). Point TMPDIR at a disk with room."
    )
