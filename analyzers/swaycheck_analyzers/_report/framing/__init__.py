"""The framing report."""
