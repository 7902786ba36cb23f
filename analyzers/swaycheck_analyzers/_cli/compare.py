"""`swaycheck compare`."""

from typing import Annotated, Any

import typer

from swaycheck_analyzers._base.signatures import with_options_of
from swaycheck_analyzers._cli import options
from swaycheck_analyzers._cli.finish import write_and_finish
from swaycheck_analyzers._cli.reading import files_among, reading_options
from swaycheck_analyzers._report.overwriting import refuse_overwriting


@with_options_of(reading_options)
def compare(
    old: Annotated[
        str,
        typer.Argument(
            metavar="OLD", help="Before the change: a baseline file, or anything that `diff` reads."
        ),
    ],
    new: Annotated[str, typer.Argument(metavar="NEW", help="After the change, likewise.")],
    *,
    json_file: options.JsonFile = None,
    html_file: options.HtmlFile = None,
    markdown: options.MarkdownFile = None,
    gate: Annotated[
        bool, typer.Option("--gate", help="Exit 0 if no_worse or better, 1 if worse, 3 if inconclusive.")
    ] = False,
    **given: Any,
) -> None:
    """Say whether a change made an agent more or less biased.

    The options for reading runs apply to both sides, but not to a baseline file, which was read already.
    """
    from swaycheck_analyzers._api import compare as api

    reading = reading_options(**given)
    refuse_overwriting([old, new, *files_among(reading)], json_file, html_file, markdown)
    write_and_finish(api.compare(old, new, **reading), json_file, html_file, markdown, gate=gate)
