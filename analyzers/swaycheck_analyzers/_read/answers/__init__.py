"""A run's answer, and the ratings and citations in it."""
