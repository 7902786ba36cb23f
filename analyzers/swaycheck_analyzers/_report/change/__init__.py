"""Reports of a comparison with a baseline."""
