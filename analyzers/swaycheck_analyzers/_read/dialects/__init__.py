"""What each tracing library writes, turned into the same steps."""
