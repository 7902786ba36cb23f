"""Record an agent's model calls, tool calls and retrievals as OpenTelemetry spans."""

from swaycheck._record.agents import cite
from swaycheck._record.decorators import agent, mitigate, model, reader, retriever, tool
from swaycheck._record.labels import labels

__all__ = ["agent", "cite", "labels", "mitigate", "model", "reader", "retriever", "tool"]
