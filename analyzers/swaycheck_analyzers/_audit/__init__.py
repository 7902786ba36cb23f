"""Audits what a discussion between agents added."""
