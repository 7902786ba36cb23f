"""Runs and their steps, and where their spans go: local files, a host's provider and OTLP."""
