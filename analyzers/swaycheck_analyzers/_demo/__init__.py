"""The built-in research agent, its fictional corpus and a simulated model."""
