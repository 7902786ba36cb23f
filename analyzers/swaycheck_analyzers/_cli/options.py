"""Arguments and options that several commands share."""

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
