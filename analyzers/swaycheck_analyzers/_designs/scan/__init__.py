"""Writes the study that tries every sway on an agent's own prompts."""
