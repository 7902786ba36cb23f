"""From what the user named to bytes or text of a known format."""
