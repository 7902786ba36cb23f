"""Finds where a bias enters, by intervention, and tests mitigations against it."""
