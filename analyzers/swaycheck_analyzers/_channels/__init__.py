"""What is compared of a run: its steps, and the fields of its answer."""
