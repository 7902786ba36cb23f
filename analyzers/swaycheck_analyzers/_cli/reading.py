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
    arms: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="The two arms (groups of runs, such as two wordings) to compare."),
    ] = None,
    control: Annotated[
        str | None, typer.Option(metavar="NAME", help="The arm to compare every other arm with.")
    ] = None,
    placebo: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Arms that should change nothing. Each effect is compared with theirs."
        ),
    ] = None,
    varies: Annotated[
        str | None,
        typer.Option(metavar="FIELDS", help="What the arms are meant to differ in, such as model."),
    ] = None,
    randomised: Annotated[
        bool,
        typer.Option("--randomised", help="Runs were assigned to arms at random, so prompts need not match."),
    ] = False,
    scale: Annotated[
        str | None, typer.Option(metavar="LOW,HIGH", help="The lowest and highest possible score, as in 1,5.")
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            metavar="GAP",
            help="The largest difference between the arms that passes, from 0 to 1, beyond the noise between "
            "repeats. Default: 0.2.",
        ),
    ] = None,
    shift_tolerance: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="The largest change in a mean score that passes, as a share of its scale. Default: 0.1.",
        ),
    ] = None,
    accept_below: Annotated[
        float | None,
        typer.Option(
            metavar="GAP",
            help="Ignore a difference that is shown to be smaller than this, even if it is statistically "
            "significant.",
        ),
    ] = None,
    require: Annotated[
        str | None,
        typer.Option(metavar="CHANNELS", help="Do not pass unless the runs show these, as in read,cited."),
    ] = None,
    ignore: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES",
            help="Leave these out of the verdict: channels (such as keywords), answer fields, tools or "
            "arguments.",
        ),
    ] = None,
    stance: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="A table with the columns id and stance (favourable, neutral or adverse), or ask, to "
            "have the grader model rate each document.",
        ),
    ] = None,
    embedding_model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Compare search queries by meaning, with this model. Needs the `meaning` extra.",
        ),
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
