"""Moved to `_designs.debate.inputs.market`."""

from swaycheck_analyzers._designs.debate.inputs.market import was_cut, within_limits

__all__ = ["was_cut", "within_limits"]
