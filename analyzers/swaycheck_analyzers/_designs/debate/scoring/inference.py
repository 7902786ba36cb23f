"""Moved to `_stats.gain` and `scoring.period`."""

from swaycheck_analyzers._designs.debate.scoring.period import blocks_of
from swaycheck_analyzers._stats.gain import FEWEST_BLOCKS

__all__ = ["FEWEST_BLOCKS", "blocks_of"]
