"""`swaycheck show`."""

from pathlib import Path
from typing import Annotated

import typer

from swaycheck_analyzers._cli.output import Fields, Inputs, JsonFile, is_stdout, parse_fields, write_json

TableFile = Annotated[
    Path | None,
    typer.Option("--table", metavar="FILE", help="Write one row per run, as .csv or .parquet."),
]


def show(inputs: Inputs, field: Fields = None, json: JsonFile = None, table: TableFile = None) -> None:
    """Print each run's steps, and what was extracted from them."""
    from swaycheck_analyzers._report.console import open_console
    from swaycheck_analyzers._report.tree import print_runs, runs_to_dict
    from swaycheck_analyzers._runs.load import load_runs

    runs = load_runs(inputs, fields=parse_fields(field), progress=True)
    if json:
        write_json(json, runs_to_dict(runs))
    if table:
        from swaycheck_analyzers._runs.tables.export import write_table

        write_table(runs.runs, table)
    if not is_stdout(json):
        print_runs(runs, open_console())
