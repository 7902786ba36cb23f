"""Record an agent's model calls, tool calls and retrievals as OpenTelemetry spans."""

from swaycheck._agents import cite, labels
from swaycheck._decorators import agent, model, reader, retriever, tool
from swaycheck._mitigate.wrapper import mitigate

__all__ = ["agent", "cite", "labels", "mitigate", "model", "reader", "retriever", "tool"]
