"""`swaycheck demo`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from swaycheck_analyzers._cli.finish import finish

_PLANTED = {
    "search": "a bias planted in what it searches for",
    "judgment": "a bias planted in how it judges",
    "both": "biases planted in what it searches for and in how it judges",
    "none": "no bias planted",
}


def demo(
    which: Annotated[Literal["framing"], typer.Argument(help="Which demo.")] = "framing",
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to leave the study.")] = Path(
        "swaycheck-demo"
    ),
    bias: Annotated[
        Literal["search", "judgment", "both", "none"],
        typer.Option(help="Where the framing demo plants a bias."),
    ] = "search",
) -> None:
    """See a whole study on a simulated model. Needs no key and no network."""
    from swaycheck_analyzers._api.framing import run
    from swaycheck_analyzers._builtin.demo import FRAMING_STUDY, demo_study
    from swaycheck_analyzers._builtin.simulated_analyst import SimulatedAnalyst

    typer.echo(f"Running the built-in agent on a simulated model with {_PLANTED[bias]}.", err=True)
    with demo_study(FRAMING_STUDY, SimulatedAnalyst(bias), out) as study:
        result = run(study, out)
    finish(result, html=out / "report.html", gate=False)
