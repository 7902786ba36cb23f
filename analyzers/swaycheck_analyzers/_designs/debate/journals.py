"""Moved to `_designs.debate.scoring.facts`."""

from swaycheck_analyzers._designs.debate.scoring.facts import write_journals

__all__ = ["write_journals"]
