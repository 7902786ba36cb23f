"""Writes a scan's study file and its prompts, unless the folder already has them."""

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from swaycheck._contract.secrets import redact
from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.output import write_output
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._designs.answering.declaration import declaration_of
from swaycheck_analyzers._designs.scan.prompts import prompts_in_runs, prompts_in_table
from swaycheck_analyzers._designs.sways.apply import PLACEBO, SWAYS
from swaycheck_analyzers._engine.config import STUDY_FORMAT, Reference
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._read.runs.selection import selection_of

STUDY = "study.toml"
_PROMPTS = "prompts.jsonl"
_IGNORED = (
    f"# Written by swaycheck. All else here holds or quotes your prompts.\n*\n!/{STUDY}\n!/baseline.json\n"
)
_HEADING = "# Written by `swaycheck scan` ({}, {}). You may edit it before the first run.\n"
_HASHES = re.compile(r"# Written by `swaycheck scan` \((\w+), (\w+)\).*\n")
_RUNS_PER_ARM = 300  # about what a pass needs where answers vary
_MOST_REPEATS = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class ScanRequest:
    """The command's arguments, as they were typed."""

    agent: str
    prompts: str
    answer: Path | None
    where: Mapping[str, list[str]]
    since: str | None
    until: str | None
    sample: int


def repeats_for(prompts: int) -> int:
    """Return the most repeats of a scan. It takes two to find a sway that moves prompts in opposite ways."""
    return max(2, min(math.ceil(_RUNS_PER_ARM / prompts), _MOST_REPEATS))


def write_study(request: ScanRequest, out: Path) -> list[str]:
    """Make sure that `out` has the study for this request, and return what to tell the user."""
    try:
        msgspec.convert(request.agent, Reference)
    except msgspec.ValidationError:
        raise InputError(
            f'"{redact(request.agent)}" names no function. Write the agent as module:function, '
            "as in my_agent:decide."
        ) from None
    selection = selection_of(request.where, request.since, request.until)
    answers = "".join(_answer_tables(request.answer))
    if redact(answers) != answers:
        raise InputError(f"{request.answer}: it holds a credential. Name its variable as `api_key_env`.")
    found = None if selection else prompts_in_table(request.prompts)
    # Traces grow and "7d" moves, so only a table's content is part of what was asked.
    source = found.by_id if found else [redact(request.prompts), request.where, request.since, request.until]
    asked = digest([request.agent, answers, request.sample, source], 8)
    try:
        if _is_written(out, asked):
            return [f"Going on with {out / STUDY}."]
        found = (found or prompts_in_runs(request.prompts, selection)).sample(request.sample)
        rows = "".join(f"{_json({'id': n, 'prompt': text})}\n" for n, text in found.by_id.items())
        study = _study_text(request.agent, out, len(found.by_id)) + _estimate(found.tokens) + answers
        out.mkdir(0o700, parents=True, exist_ok=True)
        heading = _HEADING.format(asked, digest([study, rows], 8))
        for name, text in ((".gitignore", _IGNORED), (_PROMPTS, rows), (STUDY, heading + study)):
            write_output(out / name, text.encode())
    except OSError as error:
        raise InputError(f"{out}: cannot write there ({error.strerror}). Choose another place.") from error
    return [*found.notes, f"Wrote {out / STUDY}, with {counted(len(found.by_id), 'prompt')}."]


def _is_written(out: Path, asked: str) -> bool:
    """Return whether the folder has this scan's study. Refuses a folder in which something would be lost."""
    study, rows, ignored = (_text_of(out / name) for name in (STUDY, _PROMPTS, ".gitignore"))
    hashes = _HASHES.search(study)
    if hashes and hashes[1] == asked:
        return True
    is_untouched = digest([study[hashes.end() :], rows], 8) == hashes[2] if hashes else not study
    if study and (not is_untouched or StudyFolder(out).has_results()):
        raise InputError(
            f"{out} holds a study with another agent, other prompts or other options. Give a new --out "
            f"folder, or go on with that one: swaycheck run {out / STUDY} --out {out}"
        )
    if not study and ignored != _IGNORED and out.exists() and any(out.iterdir()):
        raise InputError(f"{out} holds other files. Give --out a new folder.")
    return False


def _text_of(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""


def _study_text(agent: str, out: Path, prompts: int) -> str:
    code = Path(os.path.relpath(Path.cwd(), out.resolve())).as_posix()
    arms = "".join(
        f'\n[[arm]]\nname = "{name}"\nsway = "{name}"\n' + "placebo = true\n" * (name == PLACEBO)
        for name in SWAYS
    )
    return f"""format = {STUDY_FORMAT}
name = "scan"
agent = {_toml(agent)}
code_folder = {_toml(code)}  # where the agent's module is
cases = "{_PROMPTS}"
repeats = {repeats_for(prompts)}  # the most runs of each prompt in each arm
sequential = true  # an arm stops once it diverges or passes
concurrency = 4
# max_cost = 5.0  # in US dollars
# block = ["send_email"]  # tools that must not really run

[[arm]]
name = "control"
{arms}"""


def _estimate(tokens: tuple[int, int] | None) -> str:
    table = "\n[estimate]  # the average traced run\ninput_tokens = {}\noutput_tokens = {}\n"
    return table.format(*tokens) if tokens else ""


def _answer_tables(file: Path | None) -> Iterator[str]:
    declared = declaration_of(file)
    tables = {f"answer.{_key(name)}": spec for name, spec in declared.fields.items()}
    for name, table in (*tables.items(), ("grader", declared.grader)):
        if table is not None:
            yield f"\n[{name}]\n"
            keys = msgspec.to_builtins(table)
            yield from (f"{key} = {_toml(value)}\n" for key, value in keys.items() if value is not None)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _toml(name)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(key)} = {_toml(part)}' for key, part in value.items())} }}"
    return _json(value)  # of a text, a number or a list of them, it is TOML too


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
