"""A chat transcript as the steps that a trace of it would have held."""

import re
from typing import Any

from swaycheck_analyzers._read.dialects.messages import exchanges, messages_from
from swaycheck_analyzers._read.steps import Execution, Message, Step, ToolRequest

_ROOT = "0"
_LANGCHAIN_TYPES = ("human", "ai", "system", "constructor")
_BARE_RATING = re.compile(r"\s*[\w./+-]{1,12}\s*")


def is_transcript(value: Any) -> bool:
    """Return whether a value is a list of chat messages."""
    if not isinstance(value, list) or not value or not all(isinstance(item, dict) for item in value):
        return False
    first = value[0]
    if "role" in first:
        return not first.keys().isdisjoint({"content", "parts", "tool_calls"})
    return first.get("type") in _LANGCHAIN_TYPES and not first.keys().isdisjoint(
        {"content", "data", "kwargs"}
    )


def execution_of(transcript: Any, *, system: Any = None) -> Execution:
    """Return a run with a model call for each assistant turn, and a tool step for each answered call.

    `system` is for Anthropic's transcripts, which keep the system prompt beside the messages.
    """
    messages = messages_from(transcript)
    if system:
        messages = messages_from([{"role": "system", "content": system}]) + messages
    prompt = next((message.text for message in messages if message.role == "user"), None)
    steps = [Step("agent", "transcript", _ROOT, None, arguments=prompt)]
    results = {id(call): result for call, result in exchanges(messages) if call and result}
    turn: Step | None = None
    answered = 0
    for index, message in enumerate(messages):
        if message.role != "assistant":
            turn = turn if message.hosted else None
            continue
        if turn is None:  # the Responses API lists one turn as several items
            # Each call is given only what is new, or a long transcript would cost its square.
            sent = ToolRequest(messages[answered:index])
            turn = _add(steps, Step("model", "", "", _ROOT, sent=sent))
        turn.output_messages += (message,)
        turn.bad_ending = turn.bad_ending or message.bad_ending
        # A transcript does not keep the request, so a lone word is taken as all that was asked for.
        turn.token_limit = 1 if message.bad_ending and _BARE_RATING.fullmatch(message.text) else None
        answered = index + 1
        _add_tools(steps, message, results)
    return Execution(None, steps)


def _add_tools(steps: list[Step], message: Message, results: dict[int, Message]) -> None:
    for call in message.tool_calls:
        if result := results.get(id(call)):
            step = _add(steps, Step("tool", call.name, "", _ROOT, failed=result.failed, call_id=call.id))
            step.arguments, step.result = call.arguments, result.text


def _add(steps: list[Step], step: Step) -> Step:
    step.span_id = str(len(steps))
    step.start_ns = step.end_ns = len(steps)
    steps.append(step)
    return step
