"""`swaycheck debate run`."""

from pathlib import Path
from typing import Annotated

import typer

from swaycheck_analyzers._cli.options import Cluster, StudyFile
from swaycheck_analyzers._cli.studies import print_lines, running_into


def run(
    file: StudyFile,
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
        bool,
        typer.Option(
            "--held-out", help="Also run and score the events from `held_out_from` on. This is recorded."
        ),
    ] = False,
    cluster: Cluster = None,
) -> None:
    """Test whether a debate between agents is worth its cost.

    It is compared with one agent, a vote and self-review. A debate system of your own is compared with the
    same system when its agents cannot hear each other.
    """
    if dry_run:
        from swaycheck_analyzers._api.experiment import design_of
        from swaycheck_analyzers._designs.debate.preview import preview

        print_lines(preview(design_of(file, out, held_out=held_out), out))
        return

    from swaycheck_analyzers._api.experiment import run_experiment
    from swaycheck_analyzers._report.experiment.terminal import print_experiment

    with running_into(out) as folder:
        result = run_experiment(file, folder, held_out=held_out, cluster=cluster, progress=True)
    print_experiment(result, folder / "report.html")
