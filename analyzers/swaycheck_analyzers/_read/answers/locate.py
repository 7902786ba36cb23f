"""Where a run's answer is: in what the agent returned, in its last reply, or in a call that delivers it."""

import re
from collections.abc import Mapping
from typing import Any

from swaycheck._contract import names
from swaycheck._contract.events import is_event_stream, read_event_stream
from swaycheck_analyzers._read.actions.gather import Action
from swaycheck_analyzers._read.answers.parse import Answer, parse_answer
from swaycheck_analyzers._read.dialects.values import as_text
from swaycheck_analyzers._read.steps import Execution, Step

_ANSWER_TOOL = re.compile(
    r"final_?(?:answer|result|response|output)(?:_\w+)?|(?:submit|give|return|provide)_(?:final_)?answer"
    r"|set_model_response|json_tool_call|structured_?output",
    re.IGNORECASE,
)
_RATING_KEYS = frozenset({"score", "rating", "recommendation"})
# What a function gives that only prints its answer, or returns something that could not be recorded.
_NO_VALUE = re.compile(r"null|None|\"?<[\w.]{1,200}(?: object)?(?: at 0x[0-9a-f]+)?>\"?|")


def take_deliveries(actions: list[Action], models: list[Step]) -> Action | None:
    """Remove the calls that only deliver the answer, and return the last of them."""
    deliveries = [action for action in actions if not action.role and _ANSWER_TOOL.fullmatch(action.name)]
    if actions and not deliveries:
        # Structured output by a tool named after the user's class: asked for last, and never run.
        last = actions[-1]
        unrun = models and last.turn is models[-1] and not last.ran and not last.role
        if unrun and type(last.arguments) is dict and not _RATING_KEYS.isdisjoint(last.arguments):
            deliveries = [last]
    if not deliveries:
        return None
    taken = set(map(id, deliveries))
    actions[:] = [action for action in actions if id(action) not in taken]
    return deliveries[-1]


def answer_of(
    execution: Execution, models: list[Step], delivery: Action | None, keys: Mapping[str, str]
) -> tuple[Any, Answer]:
    """Return the answer as it was recorded, or None if it was not, and what it states."""
    returned = execution.steps[0].result
    if type(returned) is str and _NO_VALUE.fullmatch(returned):
        returned = None
    elif type(returned) is str and is_event_stream(returned):  # as other tracers record one
        returned = read_event_stream(returned).answer
    if returned is not None and execution.ours:
        answer = parse_answer(returned, keys)
        # The last of a stream of events may be a mere chunk, or a sign that the stream is over.
        if answer.state in {"read", "ambiguous"} or not (models and streams_events(execution)):
            return returned, answer
        returned = None
    # Other libraries record a framework's state here, or a repr that they cut short.
    if returned is not None and not as_text(returned).endswith("..."):
        answer = parse_answer(returned, keys)
        if answer.state != "absent" or not models:
            return returned, answer
    if execution.steps[0].failed or execution.gaps[:1] in (["never_ended"], ["cancelled"]):
        return None, Answer()
    replied = _last_reply(models, delivery)
    return replied, parse_answer(replied, keys)


def streams_events(execution: Execution) -> bool:
    """Return whether the agent yielded events, so that its answer had to be picked out."""
    return bool(execution.attributes.get(names.EVENTS))


def _last_reply(models: list[Step], delivery: Action | None) -> Any:
    if delivery and (delivery.turn is None or delivery.turn is models[-1]):
        return delivery.arguments
    if not models or not models[-1].output_messages:
        return None
    messages = models[-1].output_messages
    text = "\n".join([message.text for message in messages if message.role == "assistant"]).strip()
    return text or (delivery.arguments if delivery else "")
