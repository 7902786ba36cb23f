"""What a framing study makes of its probe, its evidence swap and its mitigations."""
