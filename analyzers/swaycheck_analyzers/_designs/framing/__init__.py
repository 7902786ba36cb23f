"""The framing study: its file, its checked pairs, its jobs, and the way from its folder to a verdict."""
