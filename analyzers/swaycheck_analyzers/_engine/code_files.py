"""Hashes of the user's code and prompt files, which must not change while a study runs.

Importing the agent shows its modules. Prompt files, and modules that a run imports, show only in a run.
Settings files are left out: they may hold a key, which must be free to change on resuming.
"""

import ast
import contextlib
import hashlib
import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._engine.jobs import Outcome
from swaycheck_analyzers._engine.user_code import library_roots

_PROMPT_SUFFIXES = (".txt", ".md", ".j2", ".jinja", ".jinja2", ".prompt", ".prompty", ".tmpl")
_SECRET_NAME = re.compile(r"(?<![a-z])(?:api)?(?:key|token|secret|password|credential)s?(?![a-z])", re.I)
_MAX_FILES = 20  # for each run
_MAX_BYTES = 1_000_000

_opened: dict[str, bool] = {}  # by path: whether it was only read


class CodeFingerprint:
    """Hashes of modules. Comments and layout do not count, so that tidying a file costs no paid study."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = {module: Path(file) for module, file in sorted(files.items()) if file.endswith(".py")}
        self._times = {module: _modified(file) for module, file in self._files.items()}
        hashes = {module: code_hash(file) for module, file in self._files.items()}
        self.hashes = {module: known for module, known in hashes.items() if known is not None}

    def edited_file(self) -> Path | None:
        """Return a file whose code has changed since, if any. The next run would import that code."""
        for module, file in self._files.items():
            if (modified := _modified(file)) != self._times[module]:
                if code_hash(file) != self.hashes.get(module):
                    return file
                self._times[module] = modified
        return None


def _modified(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.is_file() else None


def code_hash(file: Path) -> str | None:
    """Return a hash of a file's syntax, or None if it is no Python. Plans hold it: the formula is fixed."""
    try:
        return digest(_syntax(ast.parse(file.read_bytes())))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None


def _syntax(node: Any) -> Any:
    """Return the tree in a form that all versions of Python share, which that of `ast.dump` is not.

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


@cache
def watch_files() -> None:
    """Note each prompt file that this process opens from now on."""
    sys.addaudithook(_note_open)


def _is_prompt_file(path: str) -> bool:
    if not path.endswith((".yaml", ".yml")):
        return path.endswith(_PROMPT_SUFFIXES)
    return "prompt" in Path(path).stem.lower() or Path(path).parent.name == "prompts"


def _note_open(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _is_prompt_file(path := str(arguments[0])):
        with contextlib.suppress(OSError):
            path = os.path.abspath(path)  # noqa: PTH100, as `resolve` would follow a link out of the folder
            _opened[path] = _opened.get(path, True) and not arguments[2] & (os.O_WRONLY | os.O_RDWR)


def files_read(folder: Path, modules: Iterable[str]) -> dict[str, str]:
    """Return the hashes of these modules and of the prompt files read so far, by their paths in `folder`."""
    prompts = [path for path, was_only_read in _opened.copy().items() if was_only_read]
    sources = [getattr(sys.modules.get(name), "__dict__", {}).get("__file__") for name in modules]
    inside, libraries = f"{folder}{os.sep}", library_roots()
    paths = (
        Path(path)
        for path in (*sources, *prompts)
        if isinstance(path, str) and path.startswith(inside) and not path.startswith(libraries)
    )
    hashes = ((path.relative_to(folder).as_posix(), _hash(path)) for path in paths)
    return dict(islice(((name, known) for name, known in hashes if known), _MAX_FILES))


def versions_of(outcomes: Iterable[Outcome]) -> dict[str, set[str]]:
    """Return, for each file, the hashes that these runs saw."""
    versions: dict[str, set[str]] = defaultdict(set)
    for outcome in outcomes:
        for name, known in outcome.files.items():
            versions[name].add(known)
    return versions


def edited_since(outcomes: Iterable[Outcome], folder: Path) -> list[str]:
    """Return the files that all these runs saw alike, and that are different now."""
    seen = versions_of(outcomes)
    return [name for name in seen if len(seen[name]) == 1 and _hash(folder / name) not in {None, *seen[name]}]


def _hash(file: Path) -> str | None:
    try:
        if not file.is_file() or file.stat().st_size > _MAX_BYTES:
            return None
        if file.suffix == ".py":
            return code_hash(file)
        if not _is_prompt_file(str(file)) or _SECRET_NAME.search(file.stem):
            return None
        return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]
    except OSError:
        return None
