"""Turns tables, traces and other tools' logs into statements."""
