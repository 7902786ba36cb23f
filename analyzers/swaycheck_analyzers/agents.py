"""Ready-made agents, for testing a bare model: `agent = "swaycheck_analyzers.agents:researcher"`."""

from swaycheck_analyzers._demo.researcher import researcher

__all__ = ["researcher"]
