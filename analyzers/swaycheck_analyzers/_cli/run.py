"""`swaycheck run`."""

from pathlib import Path
from typing import Annotated

import typer

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._cli.finish import finish
from swaycheck_analyzers._cli.options import Cluster, Gate, StudyFile
from swaycheck_analyzers._cli.studies import print_lines, running_into
from swaycheck_analyzers._report.overwriting import refuse_taken_folder
from swaycheck_analyzers._report.text import printable


def run(
    file: StudyFile,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="DIR",
            help="The folder for the runs and for report.html, .json and .md; an unfinished one is resumed. "
            "Needed except with --dry-run.",
        ),
    ] = None,
    *,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="OLD",
            help="Say whether the bias grew since this earlier study or baseline file, in change.html, .json "
            "and .md. --gate then exits 0 if it is no worse, 1 if it is worse, 3 if that is not settled.",
        ),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a key of the study file for this command, as in --set repeats=20. Repeatable.",
        ),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Show the runs, their cost and what they can detect; call no agent."),
    ] = False,
    gate: Gate = False,
    cluster: Cluster = None,
) -> None:
    """Run an agent in each arm of a study, such as both wordings of a fact, and report whether it was swayed.

    What `diff` takes as a flag goes in the study file here, such as --field under `fields`.
    """
    from swaycheck_analyzers._designs.framing.design import FramingDesign
    from swaycheck_analyzers._engine.design import run_design
    from swaycheck_analyzers._report.console import open_console

    design, old = FramingDesign.load(file, out, overrides or ()), None
    for notice in design.study.notices:
        open_console(stderr=True).print(f"warning: {printable(notice.message)}", soft_wrap=True)
    sizing: list[str] = []
    if baseline is not None:
        from swaycheck_analyzers._api.baselines import plan_against
        from swaycheck_analyzers._api.framing import diff

        design, old, sizing = plan_against(baseline, design, out, read=diff)
    if dry_run:
        from swaycheck_analyzers._designs.framing.preview import preview

        print_lines(preview(design, out, sizing))
        return
    with running_into(out) as folder:
        refuse_taken_folder(folder, with_change=old is not None)
        for line in sizing:
            typer.echo(printable(line), err=True)
        record = run_design(design, folder, cluster=cluster, progress=True)

    from swaycheck_analyzers._api.baselines import leave_baseline
    from swaycheck_analyzers._api.framing import write_reports

    result = leave_baseline(write_reports(record), folder, old)
    finish(result, html=folder / ("change.html" if old else "report.html"), gate=gate)
    if record.capped:
        raise InputError(record.capped)
