"""Moved to `_report.runs`."""

from swaycheck_analyzers._report.runs import run_to_dict, runs_to_dict

__all__ = ["run_to_dict", "runs_to_dict"]
