"""Hashes of the user's own modules, whose code is part of a study's plan."""

import ast
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from swaycheck_analyzers._base.digest import digest


class CodeFingerprint:
    """Comments and layout do not count, so that tidying a file does not cost a paid study."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = {module: Path(file) for module, file in sorted(files.items()) if file.endswith(".py")}
        self._times = {module: _modified(file) for module, file in self._files.items()}
        hashes = {module: code_hash(file) for module, file in self._files.items()}
        self.hashes = {module: known for module, known in hashes.items() if known is not None}

    def edited_file(self) -> Path | None:
        """A file whose code has changed since. Each run imports anew, so it would get the new code."""
        for module, file in self._files.items():
            if (modified := _modified(file)) != self._times[module]:
                if code_hash(file) != self.hashes.get(module):
                    return file
                self._times[module] = modified
        return None


def _modified(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.is_file() else None


def code_hash(file: Path) -> str | None:
    """None if the file is missing, or is not Python. Stored in plans, so the formula is fixed."""
    try:
        return digest(_syntax(ast.parse(file.read_bytes())))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None


def _syntax(node: Any) -> Any:
    """The tree in a form that all versions of Python share, as `ast.dump` and `ast.unparse` are not.

    Later versions add fields that older code leaves empty, and cut f-strings into other pieces.
    """
    if isinstance(node, list):
        return [_syntax(item) for item in node]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["f", _joined(node.values)]
    if isinstance(node, ast.AST):
        fields = {name: _syntax(value) for name, value in ast.iter_fields(node) if value not in (None, [])}
        return [type(node).__name__, sorted(fields.items())]
    return node


def _joined(parts: list[ast.expr]) -> str:
    return "".join(
        str(part.value) if isinstance(part, ast.Constant) else f"\0{json.dumps(_syntax(part))}\0"
        for part in parts
    )
