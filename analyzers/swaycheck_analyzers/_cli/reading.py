"""The options with which `diff` and `compare` read runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from swaycheck_analyzers._cli import options


def reading_options(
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
) -> dict[str, Any]:
    """Return these options as the keyword arguments of `swaycheck_analyzers.diff`."""
    given = dict(locals())
    del given["field"]
    return given | {"fields": options.parse_fields(field), "where": options.parse_where(where)}


def files_among(reading: dict[str, Any]) -> list[str | Path | None]:
    """Return the inputs that the options name, which no output may replace."""
    return [reading[name] for name in ("pairs", "answer", "stance")]
