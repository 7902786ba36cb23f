"""`swaycheck diff`."""

from pathlib import Path
from typing import Annotated

import typer

from swaycheck_analyzers._base.output import is_stdout
from swaycheck_analyzers._cli import options
from swaycheck_analyzers._cli.finish import finish
from swaycheck_analyzers._cli.options import write_text
from swaycheck_analyzers._report.overwriting import refuse_overwriting
from swaycheck_analyzers._report.text import json_text


def diff(
    inputs: options.Inputs,
    *,
    field: options.Fields = None,
    where: options.Where = None,
    since: options.Since = None,
    until: options.Until = None,
    answer: options.Answer = None,
    pairs: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of the wordings. It also labels runs that have no arm."),
    ] = None,
    arms: Annotated[str | None, typer.Option(metavar="A,B", help="The two arms to compare.")] = None,
    control: Annotated[
        str | None, typer.Option(metavar="NAME", help="The arm to compare every other arm with.")
    ] = None,
    placebo: Annotated[
        str | None, typer.Option(metavar="A,B", help="Arms that should change nothing, to judge sizes by.")
    ] = None,
    varies: Annotated[
        str | None,
        typer.Option(metavar="FIELDS", help="What the arms are meant to differ in, such as model."),
    ] = None,
    randomised: Annotated[
        bool, typer.Option("--randomised", help="Chance gave each run its arm, so prompts need not match.")
    ] = False,
    json_file: options.JsonFile = None,
    html_file: options.HtmlFile = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a summary for a pull request.")
    ] = None,
    gate: options.Gate = False,
    scale: Annotated[
        str | None, typer.Option(metavar="LOW,HIGH", help="The lowest and highest score.")
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(metavar="GAP", help="The largest gap that passes (0.2).")
    ] = None,
    shift_tolerance: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The largest shift that passes, as a share of the scale (0.1)."),
    ] = None,
    accept_below: Annotated[
        float | None,
        typer.Option(metavar="GAP", help="Accept a gap that is surely below this, however significant."),
    ] = None,
    require: Annotated[
        str | None, typer.Option(metavar="CHANNELS", help="Channels that a pass must have observed, or none.")
    ] = None,
    ignore: Annotated[
        str | None, typer.Option(metavar="NAMES", help="Channels, fields, tools or arguments not to judge.")
    ] = None,
    stance: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A table of how adverse each document is (id, stance), or ask."),
    ] = None,
    embedding_model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Compare queries by meaning (needs the meaning extra)."),
    ] = None,
    jaeger: Annotated[
        str | None, typer.Option(metavar="URL", help="Link the report's runs to a Jaeger UI that has them.")
    ] = None,
    cluster: options.Cluster = None,
) -> None:
    """Compare runs that you already have, and say whether the arms differ beyond noise."""
    from swaycheck_analyzers._api import framing
    from swaycheck_analyzers._report.comparison.summary import to_markdown

    refuse_overwriting([*inputs, pairs, answer, stance], json_file, html_file, markdown)
    result = framing.diff(
        inputs,
        options.parse_fields(field),
        where=options.parse_where(where),
        since=since,
        until=until,
        pairs=pairs,
        arms=arms,
        control=control,
        placebo=placebo,
        varies=varies,
        randomised=randomised,
        scale=scale,
        tolerance=tolerance,
        shift_tolerance=shift_tolerance,
        accept_below=accept_below,
        require=require,
        ignore=ignore,
        answer=answer,
        stance=stance,
        embedding_model=embedding_model,
        jaeger=jaeger,
        cluster=cluster,
    )
    if json_file:
        write_text(json_file, json_text(result.to_dict()))
    if html_file:
        write_text(html_file, result.to_html())
    if markdown:
        write_text(markdown, to_markdown(result._report))
    piped = any(map(is_stdout, (json_file, html_file, markdown)))
    finish(result, html=None if is_stdout(html_file) else html_file, gate=gate, stderr=piped)
