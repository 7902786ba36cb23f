"""Ready-made agents: `researcher` tests a bare model, and the simulated ones run the demos with no key."""

from swaycheck_analyzers._demo.researcher import researcher
from swaycheck_analyzers._demo.simulated_agents import simulated_debater, simulated_researcher

__all__ = ["researcher", "simulated_debater", "simulated_researcher"]
