"""Runs any design's jobs: isolation, resuming, caps, replay and clusters. Start at `design.py`."""
