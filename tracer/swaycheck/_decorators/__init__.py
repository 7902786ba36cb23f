"""The public functions, and the wrappers that the decorators put round a callable."""
