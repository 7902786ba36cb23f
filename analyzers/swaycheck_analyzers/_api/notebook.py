"""Moved to `_report.page`."""

from swaycheck_analyzers._report.page import in_frame

__all__ = ["in_frame"]
