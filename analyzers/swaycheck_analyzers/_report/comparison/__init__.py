"""The reports on a comparison: terminal, Markdown, JSON and HTML."""
