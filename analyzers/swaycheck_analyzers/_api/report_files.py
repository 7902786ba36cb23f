"""Moved to `_report.files`."""

from swaycheck_analyzers._report.files import save_reports

__all__ = ["save_reports"]
