"""Arms that explain a verdict: the probe, the evidence swap and mitigations."""
