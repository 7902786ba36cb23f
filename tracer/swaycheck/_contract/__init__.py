"""What the tracer and the analyzers agree on. With `_mitigate`, it is all that the analyzers may import."""
