"""Records an agent's steps as spans: the decorators, the local files and OTLP."""
