"""Reading a study's TOML file, with messages that name the line, the key and the fix."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as types

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._read.files.text import read_text

STUDY_FORMAT = 1
Schema = TypeVar("Schema", bound=msgspec.Struct)
_MAX_BYTES = 5_000_000
_TYPE_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text in quotes",
    "bool": "true or false",
    "array": "a list in [brackets]",
    "object": "a table",
}


def load_toml(path: Path, schema: type[Schema]) -> Schema:
    """The file as `schema`, whose fields are the only keys allowed."""
    if not path.is_file():
        beside = [file.name for file in path.parent.glob("*.toml")]
        close = difflib.get_close_matches(path.name, beside, n=1)
        fix = f'Did you mean "{path.with_name(close[0])}"?' if close else "`swaycheck init` writes one."
        raise InputError(f"{path}: {'a folder, not a' if path.is_dir() else 'no such'} study file. {fix}")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path}: over 5 MB, which is too large for a study. Put long lists in a table.")
    text = read_text(path)
    content = _parse(path, text)
    # Before the keys, of which a newer format may have some that are unknown here.
    if isinstance(stated := content.get("format"), int) and stated > STUDY_FORMAT:
        raise InputError(
            f"{path} has format {stated}, for a newer swaycheck; this one reads format {STUDY_FORMAT}. "
            "Upgrade swaycheck."
        )
    is_debate, wants_debate = "events" in content, "events" in schema.__struct_fields__
    if is_debate != wants_debate and is_debate != isinstance(content.get("agent"), str):
        kind, command = ("debate", "debate run") if is_debate else ("framing", "run")
        raise InputError(f"{path} is a {kind} study. Run it with: swaycheck {command} {path}")
    root = types.type_info(schema)
    _check_keys(content, root, root, _Source(path, text), "")
    try:
        return msgspec.convert(content, schema, strict=False)
    except msgspec.ValidationError as error:
        raise _reworded(str(error), _Source(path, text)) from error


class _Source:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self._text = path, text

    def place(self, key: str) -> str:
        """The file, and the key's line where only one line can be meant."""
        pattern = rf"^[ \t]*\[*\"?{re.escape(key)}\"?[ \t]*[=\].]"
        starts = [match.start() for match in re.finditer(pattern, self._text, re.MULTILINE)]
        line = self._text.count("\n", 0, starts[0]) + 1 if len(starts) == 1 else None
        return f"{self.path}, line {line}" if line else str(self.path)


def _parse(path: Path, text: str) -> dict[str, Any]:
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


def _check_keys(value: Any, kind: types.Type, root: types.Type, source: _Source, table: str) -> None:
    if isinstance(kind, types.UnionType):
        for option in kind.types:
            _check_keys(value, option, root, source, table)
    elif isinstance(kind, types.VarTupleType | types.ListType) and isinstance(value, list):
        for item in value:
            _check_keys(item, kind.item_type, root, source, table)
    elif isinstance(kind, types.DictType) and isinstance(value, dict):
        for item in value.values():
            _check_keys(item, kind.value_type, root, source, table)
    elif isinstance(kind, types.LiteralType) and isinstance(value, str) and value not in kind.values:
        fix = suggestion(value, [*map(str, kind.values)])
        raise InputError(f'{source.place(table)}: `{table}` cannot be "{value}". {fix}')
    elif isinstance(kind, types.StructType) and isinstance(value, dict):
        fields = {field.encode_name: field.type for field in kind.fields}
        for key, item in value.items():
            if key in fields:
                _check_keys(item, fields[key], root, source, key)
                continue
            assert isinstance(root, types.StructType)
            misplaced = any(field.encode_name == key for field in root.fields)
            fix = "Move it above the first [table]." if misplaced else suggestion(key, fields)
            raise InputError(f'{source.place(key)}: unknown key "{key}"{table and f" in [{table}]"}. {fix}')


def _reworded(message: str, source: _Source) -> InputError:
    problem, _, location = message.partition(" - at `$")
    location = location.strip(".`")
    name = re.sub(r"\[(\d+)\]", lambda index: f" (number {int(index[1]) + 1})", location).replace("[...]", "")
    if missing := re.search(r"missing required field `(.+)`", problem):
        return InputError(
            f"{source.path}: {name or 'the study'} has no `{missing[1]}`. Add it, as `swaycheck init` shows."
        )
    key = re.sub(r"\[.*?\]", "", location).rpartition(".")[2]
    problem = re.sub(
        r"`([a-z |]+)`",
        lambda found: " or ".join(_TYPE_WORDS.get(n, n) for n in found[1].split(" | ") if n != "null"),
        problem.replace("Expected", "must be").replace(", got", ", not"),
    )
    if "matching regex" in problem:
        problem = 'must be written "module:function", as in "my_agent:analyst"'
    elif problem.endswith("a list in [brackets], not a table"):
        problem = f"needs double brackets: [[{key}]]"
    return InputError(f"{source.place(key)}: `{name}` {problem}.")
