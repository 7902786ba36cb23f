"""Plans runs, executes them in isolation and keeps the study folder."""
