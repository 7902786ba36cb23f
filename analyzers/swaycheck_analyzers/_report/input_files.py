"""Moved to `_report.files`."""

from swaycheck_analyzers._report.files import InputFile

__all__ = ["InputFile"]
