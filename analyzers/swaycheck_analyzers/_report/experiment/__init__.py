"""The views of a debate experiment."""
