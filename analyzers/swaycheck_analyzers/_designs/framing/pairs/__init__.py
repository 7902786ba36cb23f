"""Reads pairs of wordings, and checks that each pair states one fact."""
