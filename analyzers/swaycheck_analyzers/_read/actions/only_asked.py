"""Requests that are no tool calls: refused or waiting ones, and replies in the form of a call."""

import re
from typing import Any

from swaycheck_analyzers._read.actions.gather import Action, is_inferred
from swaycheck_analyzers._read.dialects.values import payload
from swaycheck_analyzers._read.results import is_paused
from swaycheck_analyzers._read.steps import Step

_CALL = r"(?:tool|function)[ _](?:call|execution|use)"
_REFUSED = r"(?:rejected|denied|declined|refused|not approved)"
_REFUSAL = re.compile(
    rf".{{0,40}}(?:{_CALL} (?:was |is |has been )?{_REFUSED}|{_REFUSED} (?:the|this) {_CALL})", re.IGNORECASE
)
_CLASS_NAME = re.compile(r"(?:[A-Z][a-z\d]*)+")


def is_only_asked(action: Action, root: Step) -> bool:
    """Return whether a request is known not to have run. One that may have run unseen is not."""
    if action.turn is None or action.inner or (action.step and not is_inferred(action.step)):
        return False
    if action.result is not None:
        return type(action.result) is str and _REFUSAL.match(action.result) is not None
    if is_paused(root.result):
        return True
    # A library asks for structured output by offering one tool, named after the user's class.
    if _CLASS_NAME.fullmatch(action.name) and action.turn.request.tools == (action.name,):
        return True
    return type(action.arguments) is dict and _was_returned(action.arguments, payload(root.result))


def _was_returned(arguments: dict[str, Any], returned: Any) -> bool:
    """Return whether a request's arguments are the agent's answer, or one part of it."""
    return (
        bool(arguments)
        and type(returned) is dict
        and any(
            type(part) is dict and arguments.items() <= part.items()
            for part in (returned, *returned.values())
        )
    )
