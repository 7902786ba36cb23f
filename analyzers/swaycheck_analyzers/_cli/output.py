"""Moved to `_cli.options`."""

from swaycheck_analyzers._cli.options import is_stdout, refuse_overwriting, write_text

__all__ = ["is_stdout", "refuse_overwriting", "write_text"]
