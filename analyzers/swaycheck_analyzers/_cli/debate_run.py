"""`swaycheck debate run`."""

from pathlib import Path
from typing import Annotated

import typer

from swaycheck_analyzers._cli.output import Cluster
from swaycheck_analyzers._problems import InputError


def run(
    file: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study.", show_default=False)],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="DIR", help="The study's folder. One that exists is resumed and rescored."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the runs, their cost and the first prompt; call no agent.")
    ] = False,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Also run and score the held-out period. This is recorded.")
    ] = False,
    cluster: Cluster = None,
) -> None:
    """Test whether debate beats an ensemble and self-review, after its bill."""
    if dry_run:
        from swaycheck_analyzers._experiment.preview import preview
        from swaycheck_analyzers._experiment.study import load_study
        from swaycheck_analyzers._report.console import open_console
        from swaycheck_analyzers._report.text import printable

        lines = preview(load_study(file), out, held_out=held_out)
        open_console().print(printable("\n".join(lines), keep_lines=True), soft_wrap=True)
        return
    if out is None:
        raise InputError("say where the answers are to be kept, as in --out results.")

    from swaycheck_analyzers._api.experiment import run_experiment
    from swaycheck_analyzers._report.experiment_terminal import print_experiment

    try:
        result = run_experiment(file, out, held_out=held_out, cluster=cluster, progress=True)
    except KeyboardInterrupt:
        typer.echo("Interrupted. Finished runs are kept: repeat the command to resume.", err=True)
        raise typer.Exit(130) from None
    print_experiment(result, out / "report.html")
