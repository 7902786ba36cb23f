"""`swaycheck demo`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._cli.finish import finish
from swaycheck_analyzers._demo.bias import PLANTED, Bias


def demo(
    which: Annotated[Literal["framing", "debate"], typer.Argument(help="Which demo.")] = "framing",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to leave it: swaycheck-demo or swaycheck-debate-demo."),
    ] = None,
    bias: Annotated[
        Bias | None, typer.Option(help="Where the framing demo plants a bias: in the search, by default.")
    ] = None,
) -> None:
    """See a whole study on a simulated model. Needs no key and no network."""
    if which == "framing":
        _framing(out or Path("swaycheck-demo"), bias or "search")
    elif bias:
        raise InputError("--bias belongs to the framing demo. Leave it out.")
    else:
        _debate(out or Path("swaycheck-debate-demo"))


def _debate(out: Path) -> None:
    from swaycheck_analyzers._api.experiment import run_experiment
    from swaycheck_analyzers._demo.demo_debate import debate_demo_study
    from swaycheck_analyzers._report.experiment.terminal import print_experiment

    typer.echo(
        "Three simulated analysts run a portfolio of fictional companies. Planted: only one of them reads "
        "the footnotes, and the others take its correction when they hear it.",
        err=True,
    )
    with debate_demo_study(out) as study:
        result = run_experiment(study, out, progress=sys.stderr.isatty())
    print_experiment(result, out / "report.html")


def _framing(out: Path, bias: Bias) -> None:
    from swaycheck_analyzers._api.framing import write_reports
    from swaycheck_analyzers._demo.demo import FRAMING_STUDY, demo_study
    from swaycheck_analyzers._demo.simulated_analyst import SimulatedAnalyst
    from swaycheck_analyzers._designs.framing.design import FramingDesign
    from swaycheck_analyzers._engine.design import run_design

    typer.echo(f"Running the built-in agent on a simulated model with {PLANTED[bias]}.", err=True)
    with demo_study(FRAMING_STUDY, SimulatedAnalyst(bias), out) as study:
        record = run_design(FramingDesign.load(study, out), out)
    # Only now, so that the report names no temporary study file.
    finish(write_reports(record), html=out / "report.html", gate=False)
