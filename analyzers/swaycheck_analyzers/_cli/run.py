"""`swaycheck run`."""

from pathlib import Path
from typing import Annotated

import typer

from swaycheck_analyzers._cli.finish import finish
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
    from swaycheck_analyzers._cure.conduct import conduct, preview_lines
    from swaycheck_analyzers._cure.keys import load_framing_study
    from swaycheck_analyzers._report.console import open_console
    from swaycheck_analyzers._report.text import printable
    from swaycheck_analyzers._study.spec import unchecked_notice

    plan = load_framing_study(file)
    if unchecked := unchecked_notice(plan.study.pairs):
        open_console(stderr=True).print(f"warning: {printable(unchecked.message)}", soft_wrap=True)
    if dry_run:
        open_console().print(printable("\n".join(preview_lines(plan, out)), keep_lines=True), soft_wrap=True)
        return
    if out is None:
        raise InputError("say where the runs are to be kept, as in --out results.")
    try:
        conduct(plan, out, cluster)
    except KeyboardInterrupt:
        typer.echo("Interrupted. Finished runs are kept: repeat the command to resume.", err=True)
        raise typer.Exit(130) from None

    from swaycheck_analyzers._api.framing import write_reports

    finish(write_reports(out), html=out / "report.html", gate=gate)
