"""Record an agent's model calls, tool calls and retrievals as OpenTelemetry spans."""
