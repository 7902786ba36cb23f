"""`swaycheck show`."""

from pathlib import Path
from typing import Annotated

import typer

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


def show(
    inputs: Inputs,
    *,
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
    from swaycheck_analyzers._report.runs import print_runs, runs_to_dict

    refuse_overwriting([*inputs, answer], json, table)
    runs = runs_to_show(inputs, parse_fields(field), answer, selection_of(parse_where(where), since, until))
    if json:
        write_text(json, json_text(runs_to_dict(runs)))
    if table:
        from swaycheck_analyzers._read.run_tables.export import write_table

        write_table(runs.runs, table)
    if not is_stdout(json):
        print_runs(runs, open_console())
