"""Record an agent's model calls, tool calls and retrievals as OpenTelemetry spans."""

from swaycheck._decorators.public import agent, cite, label, labels, mitigate, model, reader, retriever, tool

__all__ = ["agent", "cite", "label", "labels", "mitigate", "model", "reader", "retriever", "tool"]
