"""What each format provides, and what they all need."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from swaycheck._record.model_steps import ModelStep

Body = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class ModelApi:
    """How to read one API's JSON."""

    operation: str
    record_request: Callable[[ModelStep, Body], None]
    record_reply: Callable[[ModelStep, Body], None]
    # Takes the data of each server-sent event so far, and says whether the reply was whole.
    record_events: Callable[[ModelStep, list[str]], bool] | None = None
    # Offers the request to the hooks, and returns the body to send. It must not change the one it is given.
    edit: Callable[[Body], Body] | None = None


def decode(data: str | bytes) -> Any:
    """JSON from a server, or None if it is not JSON."""
    try:
        return msgspec.json.decode(data)
    except ValueError:
        try:
            return json.loads(data)  # also takes NaN and half a surrogate pair, as the SDK does
        except ValueError:
            return None


class APIError(Exception):
    """An error that the server sent inside a reply, named as the SDK names it."""


def stream_error(error: object) -> APIError:
    return APIError(error.get("message") if isinstance(error, dict) else error)
