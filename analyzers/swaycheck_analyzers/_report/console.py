"""The terminal that summaries print to."""

from rich.console import Console


def open_console(*, stderr: bool = False) -> Console:
    """A console that reads no markup, so that users' text stays text. Style with `rich.text.Text`."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    # A legacy code page must cost a character, not the report.
    reconfigure = getattr(console.file, "reconfigure", None)
    if reconfigure is not None and not console.encoding.startswith("utf"):
        reconfigure(errors="replace")
    if not console.is_terminal:
        console.width = max(console.width, 100)
    return console
