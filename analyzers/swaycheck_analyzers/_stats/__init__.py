"""Estimators and tests over plain arrays."""
