"""`swaycheck init`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.stored import write_whole
from swaycheck_analyzers._report.text import printable


def init(
    file: Annotated[Path, typer.Argument(metavar="[FILE]", help="Where to write it.")] = Path("study.toml"),
) -> None:
    """Write a commented study to start from."""
    from importlib.resources import files

    from swaycheck_analyzers._designs.framing.preview import power_lines
    from swaycheck_analyzers._designs.framing.study import load_study

    file = file / "study.toml" if file.is_dir() else file
    if os.path.lexists(file):
        raise InputError(
            f"{file} is already there, and was left as it is. Name another: swaycheck init other.toml"
        )
    starters = files("swaycheck_analyzers._designs.framing")
    _create(file, (starters / "starter.toml").read_text("utf-8").replace("STUDY_FILE", printable(file.name)))
    agent = file.with_name("my_agent.py")
    if not os.path.lexists(agent) and not agent.with_suffix("").exists():
        _create(agent, (starters / "starter_agent.txt").read_text("utf-8"))
        typer.echo(printable(f"Wrote {agent}, an agent that makes one model call. Put yours in its place."))
    study = load_study(file)
    size = f"{len(study.pairs)} pairs of wordings, {study.config.repeats} repeats of each wording"
    lines = [
        f"Wrote {file}: {size}, at most {study.planned_runs} runs.",
        *power_lines(study),
        f"Next, set `agent` in {file} to your function. Then see the plan and its cost:",
        f"swaycheck run {shlex.quote(str(file))} --dry-run",
    ]
    typer.echo("\n".join(map(printable, lines)))


def _create(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, text.encode(), mode=0o666)
    except OSError as error:
        raise InputError(f"{file}: cannot write it ({error.strerror}). Choose another place.") from error
