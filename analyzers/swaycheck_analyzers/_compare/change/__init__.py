"""Says whether a change made an agent more or less biased than a baseline."""
