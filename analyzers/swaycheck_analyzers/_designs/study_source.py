"""A study as it was handed over: a TOML file, or a dict of the same keys."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, time
from functools import partial
from pathlib import Path
from typing import Any

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.given import MODULE, GivenCode
from swaycheck_analyzers._engine.user_code import library_roots
from swaycheck_analyzers._read.tables.read import is_frame, table_from_frame
from swaycheck_analyzers._read.tables.table import Table

StudyInput = str | os.PathLike[str] | Mapping[str, Any]
# A dict stands where a file of this name would: messages name the argument, and paths start from here.
_AS_FILE = Path("study")
_TABLE_KEYS = re.compile(r"cases|pairs|stance|events|documents|portfolio/prices")
_FUNCTION_KEYS = re.compile(
    r"agent|system|reset|block/\d+|arm/\d+/(agent|sway)|(answer/.+|mitigations/\d+|agent/\d+|judge)/function"
)
_SPEAKER_KEYS = re.compile(r"agent/\d+|judge")


@dataclass(frozen=True, slots=True)
class StudySource:
    """A study's keys as TOML would give them. A function or a DataFrame is there by its name."""

    file: Path = _AS_FILE
    text: str | None = None  # of a file
    content: dict[str, Any] = field(default_factory=dict)
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    overrides: tuple[str, ...] = ()  # lines of TOML that `content` has in place of the file's

    def table(self, name: str) -> Path | Table:
        """Return the DataFrame's table or the file that a key names."""
        return self.tables.get(name, self.file.parent / name)

    def code(self) -> GivenCode:
        """Return what workers need of this process: nothing, for a file."""
        if self.text is not None:
            return GivenCode()
        from swaycheck_analyzers._engine.function_hashes import given_code

        first = [self.content["code_folder"]] if "code_folder" in self.content else []
        folders = (str(Path(folder).resolve()) for folder in (*first, *sys.path))
        copied = {
            name.partition(":")[2]: function
            for name, function in self.functions.items()
            if name.startswith(f"{MODULE}:")
        }
        return given_code(copied, tuple(one for one in folders if not one.startswith(library_roots())))


def source_of_dict(study: Mapping[str, Any]) -> StudySource:
    """Return a dict as a source, or raise InputError at a value that its key cannot hold."""
    source = StudySource()
    try:
        source.content.update(_plain(study, (), source))
    except RecursionError:
        raise InputError("study: it holds itself, or is nested too deeply. Flatten it.") from None
    return source


def _plain(value: Any, keys: tuple[str | int, ...], source: StudySource) -> Any:
    path, place = "/".join(map(str, keys)), "study" + "".join(f"[{key!r}]" for key in keys)
    if is_frame(value):
        if _TABLE_KEYS.fullmatch(path):
            source.tables[place] = table_from_frame(place, value, [])
            return place
    elif callable(value):
        if _SPEAKER_KEYS.fullmatch(path):
            return _plain({"function": value}, keys, source)
        if _FUNCTION_KEYS.fullmatch(path):
            return _name_for(value, source.functions)
    elif isinstance(value, Mapping):
        return {str(key): _plain(item, (*keys, key), source) for key, item in value.items()}
    elif isinstance(value, list | tuple | range):
        return [_plain(item, (*keys, index), source) for index, item in enumerate(value)]
    elif hasattr(value, "tolist"):
        return _plain(value.tolist(), keys, source)
    elif isinstance(value, os.PathLike):
        return os.fspath(value)
    elif value is None or isinstance(value, str | int | float | date | time):
        return value
    fix = "Give text, a number, a list or a dict"
    if _TABLE_KEYS.fullmatch(path):
        fix = "Give a pandas DataFrame, or a file"
    elif _FUNCTION_KEYS.fullmatch(path):
        fix = "Give a function, such as one that calls it"
    elif "arguments" in keys:
        fix = "Bind it to the function with functools.partial"
    raise InputError(f"{place} cannot be a {type(value).__name__}. {fix}.")


def _name_for(function: Callable[..., Any], known: dict[str, Callable[..., Any]]) -> str:
    """Return a function's "module:name", and enter it in `known`."""
    from swaycheck_analyzers._engine.copying import reference_to

    inner = function.func if isinstance(function, partial) else function
    word = re.sub(r"\W", "", getattr(inner, "__name__", type(inner).__name__))
    name, count = reference_to(function) or f"{MODULE}:{word}", 1
    while known.setdefault(name, function) != function:
        count += 1
        name = f"{MODULE}:{word}_{count}"
    return name
