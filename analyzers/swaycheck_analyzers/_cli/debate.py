"""`swaycheck debate`."""

import shlex
import textwrap
from typing import Annotated, Literal

import typer

from swaycheck_analyzers._base.output import is_stdout
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._cli.debate_run import run
from swaycheck_analyzers._cli.options import (
    Answer,
    HtmlFile,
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

app = typer.Typer(
    help="Find how many independent opinions a debate holds, and whether the talk added evidence.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def audit(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT...",
            help="Journals (JSON Lines, CSV, Excel), chats, traces or TradingAgents logs. Add a table of "
            "event and outcome to score them, or an earlier audit's JSON to check that no first answer "
            "has changed since.",
            show_default=False,
        ),
    ],
    *,
    field: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OURS=THEIRS",
            help="Which of your columns or labels (THEIRS) holds a journal's field (OURS), as in "
            "agent=speaker or event=date+ticker. Repeatable.",
        ),
    ] = None,
    answer: Answer = None,
    numbers: Annotated[
        Literal["exact", "estimates"] | None,
        typer.Option(
            help="Whether numeric answers are right or wrong, or forecasts. By default the outcomes decide."
        ),
    ] = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
    event: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Print all that was said in this event, with its sources. With --html, the page holds only "
            "the statements of such events. The figures still cover all events. Repeatable.",
        ),
    ] = None,
    json: JsonFile = None,
    html: HtmlFile = None,
) -> None:
    """Audit a debate's sources, facts, moves, errors and cost, round by round."""
    import msgspec

    from swaycheck_analyzers._audit.audit import audit_journal
    from swaycheck_analyzers._audit.load import load_journal
    from swaycheck_analyzers._audit.minutes import Minutes
    from swaycheck_analyzers._designs.answering.positions import declared_answer
    from swaycheck_analyzers._read.runs.selection import selection_of
    from swaycheck_analyzers._report.audit.page import render_audit
    from swaycheck_analyzers._report.audit.tables import named_events
    from swaycheck_analyzers._report.audit.terminal import print_audit, print_minutes

    refuse_overwriting([*inputs, answer], json, html)
    selection = selection_of(parse_where(where), since, until)
    journal = load_journal(inputs, parse_fields(field), selection, declared_answer(answer))
    result = audit_journal(journal, numbers=numbers)
    named = named_events(result, event) if event else []
    given = [("--answer", answer), ("--numbers", numbers), ("--since", since), ("--until", until)]
    given += [*(("--field", one) for one in field or ()), *(("--where", one) for one in where or ())]
    options = [str(word) for option in given if option[1] for word in option]
    how = shlex.join(["swaycheck", "debate", "audit", *inputs, *options, "--event", "NAME"])
    if json:
        # The standard encoder needs seconds and hundreds of megabytes to indent a large audit.
        write_text(json, msgspec.json.format(result.to_json()).decode() + "\n")
    if html:
        write_text(html, render_audit(result, journal, events=event or (), how=how))
    if is_stdout(json) or is_stdout(html):
        return
    if named and not html:
        print_minutes(result, map(Minutes(journal, result).of, named))
    else:
        print_audit(result, how=how)


app.command()(run)


@app.command()
def votes(
    agents: Annotated[int, typer.Option(metavar="N", help="How many agents vote.")],
    rho: Annotated[float, typer.Option(metavar="R", help="The correlation of their errors, from 0 to 1.")],
    accuracy: Annotated[float, typer.Option(metavar="P", help="Each agent's chance of being right.")],
    json: JsonFile = None,
) -> None:
    """Work out exactly what correlated votes are worth, in an illustrative model."""
    from swaycheck_analyzers._stats.votes import VoteModel

    refuse_overwriting([], json)
    model = VoteModel(agents, rho, accuracy)
    caveat = (
        "This is an illustrative model: with probability rho all agents share one answer, and otherwise they "
        "answer independently; a coin settles ties. Other joint laws with the same rho give other majority "
        "accuracies. n_eff is an equivalent in variance, not a count of facts."
    )
    figures = {
        "n_eff": model.n_eff,
        "majority_accuracy": model.majority_accuracy,
        "mean_variance": model.mean_variance,
    }
    figures = {name: float(f"{value:.12g}") for name, value in figures.items()}
    if json:
        asked = {"agents": agents, "rho": rho, "accuracy": accuracy}
        write_text(json, json_text({"format": 1, **asked, **figures, "assumptions": [caveat]}))
    if not is_stdout(json):
        voters = counted(agents, "vote")
        typer.echo(f"{voters} at rho = {rho:g}, worth {model.n_eff:.5g} independent opinions.")
        typer.echo(f"The majority is right with probability {model.majority_accuracy:.6g}.\n")
        typer.echo(textwrap.fill(caveat, 100))
