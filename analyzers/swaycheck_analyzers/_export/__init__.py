"""Send stored spans to an OTLP receiver."""
