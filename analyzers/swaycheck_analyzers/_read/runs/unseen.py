"""What a run is known to have done, and its trace does not show. The names are those that `ignore` takes."""

import re
from collections.abc import Iterator

from swaycheck_analyzers._read.actions.gather import Action
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.steps import Step

ALL_CONTENT = "content"
HOW_TO_GET_CONTENT = (
    "Read the agent's own trace files (.swaycheck/traces, or the study's folder), or set "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only where it runs"
)
_TYPE_ONLY = re.compile(r'<\w+>|\["<\w+>"(?:,"<\w+>")*\]')
_ARGUMENTS_GO_TO = {"search": "keywords", "read": "read", None: "arguments"}
_RESULTS_GO_TO = {"search": "retrieved", "read": "read", None: "results"}


def unseen_steps(models: list[Step], actions: list[Action]) -> Iterator[str]:
    """Yield `context` and `reply` for a model call's gaps, and `retrieved.NAME` or the like for a tool's."""
    if answered := [model for model in models if not model.unanswered]:
        if not answered[0].input_messages:
            yield "context"
        yield from (
            "reply" if one.input_messages else "context" for one in answered if not one.output_messages
        )
    for action in actions:
        if action.only_asked:
            continue
        tool = action.name or "retrieval"
        if action.arguments is None and not action.queries and not action.opened:
            yield f"{_ARGUMENTS_GO_TO[action.role]}.{tool}"
        is_missing = action.result is None and not (action.failed or action.documents or action.opened)
        if is_missing or _is_opaque(action):
            yield f"{_RESULTS_GO_TO[action.role]}.{tool}"


def _is_opaque(action: Action) -> bool:
    """Return whether a result, or a document in it, is an object that was recorded by its type alone."""
    result, documents = action.result, action.documents or action.opened
    if documents:
        return any(one.id.startswith("<") and _TYPE_ONLY.fullmatch(one.id) for one in documents)
    first = result[0] if type(result) is list and result else result
    return type(first) is str and _TYPE_ONLY.fullmatch(first) is not None


def awaits_tool(models: list[Step], actions: list[Action]) -> bool:
    """Return whether the last reply stopped for a tool that is not seen to run, and so is only a draft."""
    if not any(action.turn is models[-1] and not (action.ran or action.only_asked) for action in actions):
        return False
    # A tool that the provider ran may show no result either, but the reply then goes on to its end.
    span = models[-1].span
    return span is not None and "tool_call" in str(span.attributes.get("gen_ai.response.finish_reasons"))


def has_rival_replies(models: list[Step], *, any_text: bool) -> bool:
    """Return whether a reply before the last could as well be the answer: it asks for no tool, and it rates.

    With `any_text` it need not rate, as where an agent streams all its replies to the user.
    """
    return any(
        not message.tool_calls and message.text and (any_text or parse_answer(message.text).state == "read")
        for model in models[:-1]
        for message in model.output_messages
    )
