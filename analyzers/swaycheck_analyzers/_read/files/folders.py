"""Which files of a folder are input."""

from pathlib import Path

from swaycheck_analyzers._read.files import streams

_UNSEARCHED = frozenset({"__pycache__", "__MACOSX", "node_modules", "site-packages"})


def inner_folder(path: Path) -> Path:
    """An archive of a folder has that folder as its one entry."""
    entries = list(path.iterdir())
    is_wrapper = len(entries) == 1 and entries[0].is_dir() and entries[0].name != ".swaycheck"
    return inner_folder(entries[0]) if is_wrapper else path


def files_in(path: Path) -> list[Path]:
    """Return the files at any depth, and links to folders. Of a study or a project, only its traces."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    if (path / "manifest.json").is_file() and (path / "traces").is_dir():
        return files_in(path / "traces")
    if (path / ".swaycheck" / "traces").is_dir():
        return files_in(path / ".swaycheck" / "traces")
    try:
        entries = sorted(path.iterdir())
    except OSError as error:
        raise streams.unreadable(str(path), error) from error
    return [
        file
        for entry in entries
        # Excel's lock files start with ~$. A linked folder could lead in a circle.
        if not entry.name.startswith((".", "~$")) and entry.name not in _UNSEARCHED
        for file in ([entry] if entry.is_symlink() and entry.is_dir() else files_in(entry))
    ]
