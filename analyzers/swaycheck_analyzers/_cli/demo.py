"""`swaycheck demo`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._cli.finish import finish
from swaycheck_analyzers._demo.bias import PLANTED, Bias
from swaycheck_analyzers._report.text import printable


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
    from swaycheck_analyzers._demo.demo_debate import leave_debate_study
    from swaycheck_analyzers._report.experiment.terminal import print_experiment

    study = leave_debate_study(out)
    typer.echo(
        "Three simulated analysts run a portfolio of fictional companies. Only one of them reads "
        "the footnotes, and the others take its correction when they hear it.",
        err=True,
    )
    print_experiment(run_experiment(study, out, progress=sys.stderr.isatty()), out / "report.html")
    _suggest(
        (f"Set rounds = 1 in {study}, and run it again", ["debate", "run", study, "--out", out / "again"]),
    )


def _framing(out: Path, bias: Bias) -> None:
    from swaycheck_analyzers._api.framing import write_reports
    from swaycheck_analyzers._demo.demo import leave_framing_study
    from swaycheck_analyzers._designs.framing.design import FramingDesign
    from swaycheck_analyzers._engine.design import run_design

    study = leave_framing_study(out, bias)
    typer.echo(f"Running the built-in agent on a simulated model with {PLANTED[bias]}.", err=True)
    record = run_design(FramingDesign.load(study, out), out)
    finish(write_reports(record), html=out / "report.html", gate=False)
    _suggest(
        (f"Change `bias` in {study}, and run it again", ["run", study, "--out", out / "again"]),
        ("Start a study of your own agent", ["init"]),
    )


def _suggest(*steps: tuple[str, list[str | Path]]) -> None:
    typer.echo("\nOpen the report in a browser. More to try:")
    for purpose, arguments in steps:
        typer.echo(f"  {printable(purpose)}:")
        typer.echo(f"    swaycheck {printable(shlex.join(map(str, arguments)))}")
