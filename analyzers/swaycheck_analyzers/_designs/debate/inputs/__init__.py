"""Reads a study's tables of events, documents and prices."""
