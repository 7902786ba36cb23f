"""The views of a debate audit."""
