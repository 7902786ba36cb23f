"""The `swaycheck` command."""

import sys
import traceback
from typing import Annotated

import typer

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._cli import debate, demo, diff, export, init, run, show
from swaycheck_analyzers._report.text import printable

app = typer.Typer(
    help="Tell whether an agent's conclusion rests on evidence or was swayed, by wording or by its peers.",
    epilog="Start with `swaycheck demo`, which needs no key, then `swaycheck init`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (demo.demo, init.init, run.run, diff.diff, show.show, export.export):
    app.command()(_command)
app.add_typer(debate.app, name="debate")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"swaycheck {version('swaycheck')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run a command. Exits with 2 on bad input, 70 on a fault of its own and 130 when interrupted."""
    try:
        app(prog_name="swaycheck")
    except InputError as error:
        print(f"error: {printable(str(error), keep_lines=True)}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        # Python would exit with 1, which a gate reads as `diverges`.
        traceback.print_exc()
        print("error: this is a fault in swaycheck, and no verdict was reached.", file=sys.stderr)
        sys.exit(70)
