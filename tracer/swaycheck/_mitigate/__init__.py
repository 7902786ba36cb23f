"""Mitigations. A study and production run this same code, so what was tested is what ships."""
