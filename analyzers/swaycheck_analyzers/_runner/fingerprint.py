"""Hashes of the user's own modules, whose code is part of a study's plan."""

import ast
import hashlib
from collections.abc import Mapping
from pathlib import Path


class CodeFingerprint:
    """Comments and layout do not count, so that tidying a file does not cost a paid study."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = {module: Path(file) for module, file in sorted(files.items()) if file.endswith(".py")}
        self._times = {module: _modified(file) for module, file in self._files.items()}
        hashes = {module: _digest(file) for module, file in self._files.items()}
        self.hashes = {module: digest for module, digest in hashes.items() if digest is not None}

    def edited_file(self) -> Path | None:
        """A file whose code has changed since. Each run imports anew, so it would get the new code."""
        for module, file in self._files.items():
            if (modified := _modified(file)) != self._times[module]:
                if _digest(file) != self.hashes.get(module):
                    return file
                self._times[module] = modified
        return None


def _modified(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.is_file() else None


def _digest(file: Path) -> str | None:
    try:
        code = ast.unparse(ast.parse(file.read_bytes()))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()[:16]
