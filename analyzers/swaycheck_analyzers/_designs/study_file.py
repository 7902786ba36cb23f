"""Reads a study's TOML file or dict, with messages that name the line or the key, and the fix."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as types

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import nearest, suggestion
from swaycheck_analyzers._base.stored import refuse_newer
from swaycheck_analyzers._designs.overrides import with_overrides
from swaycheck_analyzers._designs.study_source import StudyInput, StudySource, source_of_dict
from swaycheck_analyzers._engine.config import STUDY_FORMAT, EngineConfig
from swaycheck_analyzers._engine.plan import inner_types, with_defaults
from swaycheck_analyzers._engine.resuming import defaults_in_force
from swaycheck_analyzers._read.files.text import read_text

Config = TypeVar("Config", bound=EngineConfig)
_TYPE_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text in quotes",
    "bool": "true or false",
    "array": "a list in [brackets]",
    "object": "a table",
}
_PYTHON_WORDS = {
    "str": "text",
    "bool": "True or False",
    "array": "a list",
    "object": "a dict",
    "null": "None",
}


def open_study(study: StudyInput, overrides: Sequence[str] = ()) -> StudySource:
    """Return the keys of a study's file or dict, not yet checked."""
    if isinstance(study, Mapping):
        return source_of_dict(study)
    path = Path(study)
    if not path.is_file():
        close = nearest(path.name, [file.name for file in path.parent.glob("*.toml")])
        fix = f'Did you mean "{path.with_name(close)}"?' if close else "`swaycheck init` writes one."
        raise InputError(f"{path}: {'a folder, not a' if path.is_dir() else 'no such'} study file. {fix}")
    text = read_text(path)
    content = with_overrides(parse_toml(path, text), overrides)
    return StudySource(path, text, content, overrides=tuple(overrides))


def load_config(source: StudySource, schema: type[Config], out: Path | None = None) -> Config:
    """Return a study as `schema`, checked. If `out` holds runs, their defaults fill its gaps."""
    path, text, content = source.file, source.text, source.content
    # Before the keys, of which a newer format may have some that are unknown here.
    refuse_newer(path, content.get("format"), STUDY_FORMAT)
    is_debate, wants_debate = "events" in content, "events" in schema.__struct_fields__
    if is_debate != wants_debate and is_debate != isinstance(content.get("agent"), str | dict):
        kind, command = ("debate", "debate run") if is_debate else ("framing", "run")
        fix = f"sa.{command.split()[0]}" if text is None else f"swaycheck {command} {path}"
        raise InputError(f"{path} is a {kind} study. Run it with: {fix}")
    try:
        config = msgspec.convert(with_defaults(content, defaults_in_force(schema, out)), schema, strict=False)
    except msgspec.ValidationError as error:
        if source.overrides:  # the fault may be in no line of the file
            raise explained(str(error), schema, Path(f"{path} with --set"), "") from error
        raise explained(str(error), schema, path, text) from error
    config.check(path)
    return config


def parse_toml(path: Path, text: str) -> dict[str, Any]:
    """Return the content of a TOML file, given its text."""
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path}: lists or tables are nested too deeply. Flatten them.") from None
    except ValueError as error:
        lines = text.split("\n")
        found = re.search(r"at line (\d+)", str(error))
        number = int(found[1]) if found else len(text.rstrip().split("\n"))
        line = lines[number - 1].strip()
        if re.search("[“”„‘’«»]", line):
            fix = 'Use straight quotes (") around text.'
        elif re.search("[\u00a0\u200b\u202f\ufeff]", lines[number - 1]):
            fix = "The line holds an invisible or non-breaking space: type it again."
        elif "\\" in line:
            fix = "Put text with backslashes in single quotes, or write / in paths."
        elif "overwrite" in str(error) or "twice" in str(error):
            fix = "It is given twice: keep one."
        else:
            fix = 'Write key = value, with text in "quotes", lists in [brackets] and a point in decimals.'
        cause = str(error).partition(" (at ")[0]
        raise InputError(
            f"{path}, line {number}: not valid TOML ({cause}).\n  {line[:120]}\n{fix}"
        ) from error


def explained(message: str, schema: type[msgspec.Struct], path: object, text: str | None) -> InputError:
    """Return msgspec's complaint in the words of a study file, or of a dict if there is no `text`."""

    def place(key: str) -> str:
        found = [*re.finditer(rf"^[ \t]*\[*\"?{re.escape(key)}\"?[ \t]*[=\].]", text or "", re.MULTILINE)]
        line = text.count("\n", 0, found[0].start()) + 1 if text and len(found) == 1 else None
        return f"{path}, line {line}" if line else str(path)

    problem, _, location = message.partition(" - at `$")
    location = location.strip(".`")
    name = re.sub(r"\[(\d+)\]", lambda index: f" (number {int(index[1]) + 1})", location).replace("[...]", "")
    dotted = re.sub(r"\[.*?\]", "", location)
    key, allowed = dotted.rpartition(".")[2], _allowed(types.type_info(schema))
    if unknown := re.search(r"unknown field `(.*)`", problem, re.DOTALL):
        is_misplaced = unknown[1] in allowed[""]
        move = "Move it to the study's top level." if text is None else "Move it above the first [table]."
        fix = move if is_misplaced else suggestion(unknown[1], allowed[dotted])
        return InputError(f'{place(unknown[1])}: unknown key "{unknown[1]}"{key and f" in [{key}]"}. {fix}')
    if value := re.search(r"Invalid enum value .(.*).", problem):
        return InputError(
            f'{place(key)}: `{key}` cannot be "{value[1]}". {suggestion(value[1], allowed[dotted])}'
        )
    if missing := re.search(r"missing required field `(.+)`", problem):
        return InputError(
            f"{path}: {name or 'the study'} has no `{missing[1]}`. Add it, as `swaycheck init` shows."
        )
    words = _TYPE_WORDS | (_PYTHON_WORDS if text is None else {})
    problem = re.sub(
        r"`([a-z |]+)`",
        lambda found: " or ".join(words.get(n, n) for n in found[1].removesuffix(" | null").split(" | ")),
        problem.replace("Expected", "must be").replace(", got", ", not"),
    )
    if "matching regex" in problem:
        problem = (
            f'must be {"a function, or " * (text is None)}written "module:function", as in "my_agent:analyst"'
        )
    elif problem.endswith("a list in [brackets], not a table"):
        problem = f"needs double brackets: [[{key}]]"
    return InputError(f"{place(key)}: `{name}` {problem}.")


def _allowed(kind: types.Type, dotted: str = "") -> dict[str, list[str]]:
    """Return, by dotted name, the keys that each table may have and the values that each choice may take."""
    allowed: dict[str, list[str]] = defaultdict(list)
    for inner in inner_types(kind):
        if isinstance(inner, types.LiteralType):
            allowed[dotted] += map(str, inner.values)
        for key in inner.fields if isinstance(inner, types.StructType) else ():
            allowed[dotted].append(key.name)
            allowed |= _allowed(key.type, f"{dotted}.{key.name}".lstrip("."))
    return allowed
