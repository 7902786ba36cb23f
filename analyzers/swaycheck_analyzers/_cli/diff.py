"""`swaycheck diff`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from swaycheck_analyzers._base.signatures import with_options_of
from swaycheck_analyzers._cli import options
from swaycheck_analyzers._cli.finish import write_and_finish
from swaycheck_analyzers._cli.reading import files_among, reading_options
from swaycheck_analyzers._report.overwriting import refuse_overwriting


@with_options_of(reading_options)
def diff(
    inputs: options.Inputs,
    *,
    json_file: options.JsonFile = None,
    html_file: options.HtmlFile = None,
    markdown: options.MarkdownFile = None,
    save_baseline: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Save this result in a small file, for a later `swaycheck compare`."
        ),
    ] = None,
    gate: options.Gate = False,
    **given: Any,
) -> None:
    """Compare runs that you already have, and say whether the arms differ beyond noise."""
    from swaycheck_analyzers._api import framing

    reading = reading_options(**given)
    refuse_overwriting(
        [*inputs, *files_among(reading)], json_file, html_file, markdown, baseline=save_baseline
    )
    result = framing.diff(inputs, **reading)
    if save_baseline:
        from swaycheck_analyzers._api.baselines import baseline_of
        from swaycheck_analyzers._designs.framing.baseline.file import baseline_text

        options.write_text(save_baseline, baseline_text(baseline_of(result)))
    write_and_finish(result, json_file, html_file, markdown, save_baseline, gate=gate)
