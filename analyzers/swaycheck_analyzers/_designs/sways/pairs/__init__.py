"""Checks that two wordings state one fact."""
