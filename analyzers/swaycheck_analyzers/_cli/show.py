"""`swaycheck show`."""

from pathlib import Path
from typing import Annotated

import typer

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.output import is_stdout
from swaycheck_analyzers._cli.options import (
    Answer,
    Fields,
    Inputs,
    JsonFile,
    Since,
    Until,
    Where,
    parse_fields,
    parse_where,
    write_text,
)
from swaycheck_analyzers._report.overwriting import refuse_overwriting
from swaycheck_analyzers._report.text import json_text

TableFile = Annotated[
    Path | None,
    typer.Option("--table", metavar="FILE", help="Write one row per run, as .csv or .parquet."),
]
RunIds = Annotated[
    list[str] | None,
    typer.Option(
        "--run", metavar="ID", help="Print this run whole. Give it twice to put two runs side by side."
    ),
]


def show(
    inputs: Inputs,
    *,
    run: RunIds = None,
    every: Annotated[bool, typer.Option("--all", help="Print every run whole.")] = False,
    field: Fields = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
    answer: Answer = None,
    json: JsonFile = None,
    table: TableFile = None,
) -> None:
    """Print each run's steps, and what was extracted from them."""
    from swaycheck_analyzers._api.shown_runs import runs_to_show
    from swaycheck_analyzers._read.runs.selection import selection_of
    from swaycheck_analyzers._report.console import open_console
    from swaycheck_analyzers._report.runs import print_runs, print_whole, runs_to_dict

    if run and (every or len(run) > 2):
        raise InputError("--run: give one id, or two to put side by side. For every run, give --all alone.")
    refuse_overwriting([*inputs, answer], json, table)
    selection, whole = selection_of(parse_where(where), since, until), every or bool(run)
    runs, archive = runs_to_show(inputs, parse_fields(field), answer, selection, whole=whole)
    if json:
        write_text(json, json_text(runs_to_dict(runs)))
    if table:
        from swaycheck_analyzers._read.run_tables.export import write_table

        write_table(runs.runs, table)
    if is_stdout(json):
        return
    if whole:
        print_whole(archive, run or [], open_console())
    else:
        print_runs(runs, open_console())
