"""The `swaycheck` command."""

import io
import sys
import traceback
from typing import Annotated, Any, TextIO

import typer

from swaycheck_analyzers._base.errors import InputError, shortage
from swaycheck_analyzers._cli import compare, debate, demo, diff, export, init, run, scan, show
from swaycheck_analyzers._report.text import printable

app = typer.Typer(
    help="Tell whether an agent's conclusion rests on evidence or was swayed, by wording or by its peers.",
    epilog="Start with `swaycheck demo`, which needs no key, then `swaycheck scan` your own agent.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    demo.demo,
    scan.scan,
    init.init,
    run.run,
    diff.diff,
    compare.compare,
    show.show,
    export.export,
):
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


class _Outlet(io.FileIO):
    """A standard stream that drops what it cannot write. Click and Rich would exit with 1, "diverges"."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:  # its reader has seen enough
            return len(data)
        except OSError as error:
            self.failure = error
            return len(data)


def _is_redirected(stream: TextIO | None) -> bool:
    return stream is not None and not stream.isatty() and stream in (sys.__stdout__, sys.__stderr__)


def _through(outlet: _Outlet, stream: TextIO) -> TextIO:
    return io.TextIOWrapper(io.BufferedWriter(outlet), stream.encoding, stream.errors, line_buffering=True)


def _run() -> None:
    output = None
    if _is_redirected(sys.stderr):
        sys.stderr = _through(_Outlet(2, "w", closefd=False), sys.stderr)
    if _is_redirected(sys.stdout):
        sys.stdout = _through(output := _Outlet(1, "w", closefd=False), sys.stdout)
    try:
        app(prog_name="swaycheck")
    except OSError as error:
        if advice := shortage(error):
            raise InputError(f"{advice}.") from error
        raise
    finally:
        if output:
            sys.stdout.flush()
            if output.failure:
                raise InputError(f"cannot write to standard output ({output.failure.strerror}).")


def main() -> None:
    """Run a command. Exits with 2 on bad input, 70 on a fault of its own and 130 when interrupted."""
    try:
        _run()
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
