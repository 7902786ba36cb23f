"""A run's tool calls and searches, and the documents that they gave."""
