"""`swaycheck scan`."""

from pathlib import Path
from typing import Annotated

import typer

from swaycheck_analyzers._cli.options import Answer, Gate, Since, Until, Where, parse_where
from swaycheck_analyzers._cli.run import run
from swaycheck_analyzers._cli.studies import print_lines


def scan(
    agent: Annotated[
        str,
        typer.Argument(
            metavar="AGENT",
            help="A function that takes a prompt, as module:function, found from the current folder.",
        ),
    ],
    prompts: Annotated[
        str, typer.Argument(metavar="PROMPTS", help="A table with a `prompt` column, or the agent's traces.")
    ],
    *,
    out: Annotated[
        Path,
        typer.Option(
            "--out",
            metavar="DIR",
            help="A new folder for study.toml, the runs and the report; or one to resume.",
        ),
    ],
    answer: Answer = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
    sample: Annotated[
        int, typer.Option("--sample", metavar="N", min=1, help="Of more prompts than this, run a sample.")
    ] = 200,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Write the study, and show its runs and cost; call no agent.")
    ] = False,
    gate: Gate = False,
) -> None:
    """Find what sways an agent on its own prompts.

    It tries a share restated as its complement, reordered options, an irrelevant number and the user's own
    opinion, and sizes each against a change of whitespace.
    """
    from swaycheck_analyzers._designs.scan.study import STUDY, ScanRequest, write_study

    request = ScanRequest(
        agent=agent,
        prompts=prompts,
        answer=answer,
        where=parse_where(where),
        since=since,
        until=until,
        sample=sample,
    )
    print_lines(write_study(request, out))
    run(out / STUDY, out=out, dry_run=dry_run, gate=gate)
