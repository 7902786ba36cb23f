"""What the tracer and the analyzers agree on. With `_mitigate`, it is all that the analyzers may import.

`recording` drives the rest of the tracer, so it sits above it. The other modules import only each other.
"""
