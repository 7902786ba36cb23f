"""Arguments and options that several commands share, and writing the files that they name."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.output import is_stdout, write_output

Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...",
        help="Study folders, trace files, tables, globs, a Jaeger URL, or - for standard input.",
        show_default=False,
    ),
]
Fields = Annotated[
    list[str] | None,
    typer.Option(
        "--field",
        metavar="OURS=THEIRS",
        help="Which of your attributes or columns (THEIRS) holds a field of swaycheck's (OURS), as in "
        "arm=exp.arm. Repeatable.",
    ),
]
Answer = Annotated[
    Path | None,
    typer.Option(
        "--answer", metavar="FILE", help="A TOML file of [answer.NAME] tables: what an answer looks like."
    ),
]
Where = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="KEY=VALUE",
        help="Only runs with this label, agent, model or resource attribute. Repeatable.",
    ),
]
Since = Annotated[
    str | None,
    typer.Option(
        "--since", metavar="WHEN", help="Only runs from this date or time (UTC), or age such as 7d."
    ),
]
Until = Annotated[
    str | None, typer.Option("--until", metavar="WHEN", help="Only runs up to this date, time or age.")
]
JsonFile = Annotated[
    Path | None,
    typer.Option("--json", metavar="FILE", help="Write the result as JSON (- for standard output)."),
]
HtmlFile = Annotated[
    Path | None, typer.Option("--html", metavar="FILE", help="Write the offline HTML report.")
]
MarkdownFile = Annotated[
    Path | None, typer.Option("--markdown", metavar="FILE", help="Write a summary for a pull request.")
]
Gate = Annotated[
    bool, typer.Option("--gate", help="For CI: exit 0 if invariant, 1 if it diverges, 3 if inconclusive.")
]
StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study.", show_default=False)]
Cluster = Annotated[
    str | None,
    typer.Option("--cluster", metavar="ADDRESS", help="Do the work on this Dask scheduler's workers."),
]


def parse_fields(options: list[str] | None) -> dict[str, str]:
    """Turn each `--field OURS=THEIRS` into an entry."""
    fields: dict[str, str] = {}
    for option in options or []:
        ours, _, theirs = (part.strip() for part in option.partition("="))
        if not ours or not theirs:
            raise InputError(f"--field {option}: write it as OURS=THEIRS, as in --field arm=exp.arm.")
        if fields.setdefault(ours, theirs) != theirs:
            raise InputError(f"--field {ours} is given twice, as {fields[ours]} and as {theirs}. Keep one.")
    return fields


def parse_where(options: list[str] | None) -> dict[str, list[str]]:
    """Return the values that `--where KEY=VALUE` allows for each key."""
    where: dict[str, list[str]] = {}
    for option in options or []:
        key, _, value = (part.strip() for part in option.partition("="))
        if not key or not value:
            raise InputError(f"--where {option}: write it as KEY=VALUE, as in --where model=gpt-5.")
        where.setdefault(key, []).append(value)
    return where


def write_text(path: Path, text: str) -> None:
    """Write an output as UTF-8."""
    data = text.encode(errors="replace")
    if is_stdout(path):
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        return
    try:
        write_output(path, data)
    except OSError as error:
        raise InputError(f"{path}: cannot write it ({error.strerror}). Choose another place.") from error
