"""The experiment on a debate that the user already has: as it stands, and without contact."""
