"""JSON schemas for the replies and tool calls of models."""

from typing import Any


def strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of an object with exactly these properties, as OpenAI's strict mode requires."""
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
