"""The job engine of framing studies and debate experiments: isolation, resuming, caps and clusters."""
