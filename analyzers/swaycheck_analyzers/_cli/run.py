"""`swaycheck run`."""

from pathlib import Path
from typing import Annotated

import typer

from swaycheck_analyzers._cli.output import Cluster, Gate
from swaycheck_analyzers._problems import InputError


def run(
    file: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study.", show_default=False)],
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="The study's folder. An unfinished one is resumed."),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Show the runs, their cost and what they can detect; call no agent."),
    ] = False,
    gate: Gate = False,
    cluster: Cluster = None,
) -> None:
    """Run an agent under both wordings of each fact, and report whether it was swayed."""
    from swaycheck_analyzers._report.console import open_console
    from swaycheck_analyzers._report.text import printable
    from swaycheck_analyzers._study.spec import load_study, unchecked_notice

    study = load_study(file)
    if unchecked := unchecked_notice(study.pairs):
        open_console(stderr=True).print(f"warning: {printable(unchecked.message)}", soft_wrap=True)
    if dry_run:
        from swaycheck_analyzers._study.preview import preview

        open_console().print(printable("\n".join(preview(study, out)), keep_lines=True), soft_wrap=True)
        return
    if out is None:
        raise InputError("say where the runs are to be kept, as in --out results.")

    from swaycheck_analyzers._study.conduct import run_study

    try:
        run_study(study, out, cluster=cluster, progress=True)
    except KeyboardInterrupt:
        typer.echo("Interrupted. Finished runs are kept: repeat the command to resume.", err=True)
        raise typer.Exit(130) from None

    from swaycheck_analyzers._cli.finish import finish_study

    finish_study(out, gate=gate)
