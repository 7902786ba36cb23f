"""Arguments and options that several commands share, and writing the files that they name."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from swaycheck_analyzers._base.errors import InputError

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
Gate = Annotated[
    bool, typer.Option("--gate", help="Exit 0 if invariant, 1 if it diverges, 3 if inconclusive.")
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


def is_stdout(path: Path | None) -> bool:
    """Return whether a file option asks for standard output, which the summary must then leave alone."""
    return path is not None and str(path) in {"-", "/dev/stdout"}


def refuse_overwriting(inputs: Iterable[str | Path | None], *outputs: Path | None) -> None:
    """Raise InputError if an output would replace an input or another output."""
    read = {os.path.realpath(one) for one in inputs if one and one != "-"}
    written: set[str] = set()
    for path in filter(None, outputs):
        place = "-" if is_stdout(path) else os.path.realpath(path)
        if place in read:
            raise InputError(f"{path} is an input, and would be overwritten. Name another file to write.")
        if place in written and place != os.devnull:
            raise InputError(f"{path} is named for two outputs. Give each its own file.")
        written.add(place)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8, making the folder if need be."""
    data = text.encode(errors="replace")
    if is_stdout(path):
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"{path}: cannot write it ({error.strerror}). Choose another place.") from error
