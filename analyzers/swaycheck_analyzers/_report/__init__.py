"""Terminal, Markdown and HTML views. They format results and compute nothing."""
