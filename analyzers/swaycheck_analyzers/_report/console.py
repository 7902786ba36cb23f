"""The terminal that summaries print to."""

from typing import IO

from rich.console import Console


def open_console(*, stderr: bool = False, file: IO[str] | None = None) -> Console:
    """A console that reads no markup, so that users' text stays text. Style with `rich.text.Text`."""
    console = Console(
        file=file, stderr=stderr, force_jupyter=False, markup=False, emoji=False, highlight=False
    )
    # A legacy code page must cost a character, not the report.
    reconfigure = getattr(console.file, "reconfigure", None)
    if reconfigure is not None and not console.encoding.startswith("utf"):
        reconfigure(errors="replace")
    if not console.is_terminal:
        # In a log, a line break would split a command that someone wants to copy.
        console.width, console.soft_wrap = max(console.width, 120), True
    return console
