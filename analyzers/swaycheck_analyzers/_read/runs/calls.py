"""What a run's model calls were given, where each message came from, and what its tools returned."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Literal

import msgspec

from swaycheck_analyzers._read.actions.documents import Document
from swaycheck_analyzers._read.actions.gather import Action
from swaycheck_analyzers._read.dialects.values import as_text, mapping
from swaycheck_analyzers._read.runs.handovers import Handover, handovers_of
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Message, Step

# The system prompt, the run's own prompt, an earlier reply in this run, a recorded tool result, or none.
Origin = Literal["system", "prompt", "model", "tool", "unexplained"]


class GivenPassage(msgspec.Struct, frozen=True, gc=False):
    """One message that a model was given. An origin explains all of its text, so a mixture is unexplained."""

    role: str
    text: str
    origin: Origin


class ModelCall(msgspec.Struct, frozen=True, gc=False):
    """One request to a model. Its passages and replies are empty where their content was not recorded."""

    passages: tuple[GivenPassage, ...]
    replies: tuple[str, ...]  # the text of each message that came back, which is nearly always one

    @property
    def reply(self) -> str:
        """Everything that the model wrote."""
        return " ".join(self.replies)

    @property
    def system_prompt(self) -> str:
        """The call's instructions, which are empty if it had none."""
        return "\n".join([passage.text for passage in self.passages if passage.role == "system"])


class ToolUse(msgspec.Struct, frozen=True, gc=False):
    """A tool call or search that is known to have run."""

    name: str  # empty for a retrieval that is no named tool
    documents: tuple[Document, ...]  # those that it listed, then those that it opened


class RunLine(msgspec.Struct, frozen=True, gc=False):
    """One part of a run as a person reads it, such as its prompt or a query."""

    label: str
    text: str | None  # None: not recorded
    depth: int = 0
    # A list has an item on each line. A long text may be folded, and is often the same in many runs.
    form: Literal["text", "list", "long"] = "text"


class Calls(msgspec.Struct, frozen=True, gc=False):
    """The calls of one run, in order of starting."""

    models: tuple[ModelCall, ...]
    tools: tuple[ToolUse, ...]
    results: tuple[str, ...]  # of every tool and retrieval span, nested ones included; a structure as JSON
    arguments: str  # what the agent itself was called with, uncut; a structure as JSON
    end_ns: int  # when the last step ended, which may be after the agent returned
    answer: str | None = None  # as it was recorded; a structure as JSON
    handovers: tuple[Handover, ...] = ()  # only where the run has sub-agents or graph nodes
    story: tuple[RunLine, ...] = ()  # only under `KeepStory`

    def texts(self) -> Iterator[str]:
        """Yield each distinct text that any model was given, in order of first appearance."""
        yield from dict.fromkeys(passage.text for call in self.models for passage in call.passages)


class KeepStory(msgspec.Struct, frozen=True):
    """Asks for each run's story and whole answer in place of its calls, and for no trace but these."""

    trace_ids: frozenset[str | None]


# Whether runs keep their calls, or a function that cuts each run's calls down to those worth keeping.
KeepCalls = bool | KeepStory | Callable[[Calls], Calls]


def without_model_calls(calls: Calls) -> Calls:
    """Return only a run's answer and documents."""
    return Calls((), calls.tools, (), "", calls.end_ns, calls.answer)


# Each call repeats its run's history, and the runs of a study repeat each other's prompts and documents.
@lru_cache(maxsize=4096)
def _shared(value: Any) -> Any:
    return value


def calls_of(
    steps: list[Step], actions: list[Action], prompt: str, answer: Any = None, spans: Sequence[Span] = ()
) -> Calls:
    """Return the record of a run's calls.

    Args:
        steps: The run's steps, the root first.
        actions: Its tool calls, with their roles and documents.
        prompt: What the run was asked.
        answer: What it answered, or None.
        spans: Its spans, parents first, which name its sub-agents and graph nodes.
    """
    results = [
        _shared(as_text(step.result))
        for step in steps
        if step.kind in ("tool", "retrieval") and step.result is not None
    ]
    origins = _Origins(prompt, results, actions)
    models = []
    for step in steps:
        if step.kind == "model":
            passages = tuple([origins.passage(message) for message in step.input_messages])
            replies = tuple([_shared(message.text) for message in step.output_messages])
            origins.add_replies(replies)
            models.append(_shared(ModelCall(passages, replies)))
    tools = [
        _shared(
            ToolUse(action.name, tuple(map(_shared, (*(action.documents or ()), *(action.opened or ())))))
        )
        for action in actions
        if action.ran
    ]
    arguments = _shared(as_text(steps[0].arguments))
    end_ns, text = max(step.end_ns for step in steps), None if answer is None else _shared(as_text(answer))
    handovers = handovers_of(steps, spans, actions, _shared)
    return Calls(tuple(models), tuple(tools), tuple(results), arguments, end_ns, text, handovers)


class _Origins:
    """Tells where a message came from by its text, since a role only says how the agent presented it."""

    def __init__(self, prompt: str, results: list[str], actions: list[Action]) -> None:
        recorded = [*results, *(action.result for action in actions if type(action.result) is str)]
        asked = [prompt, *(value for value in mapping(prompt).values() if type(value) is str)]
        self._by_text: dict[str, Origin] = {text.strip(): "tool" for text in recorded}
        self._by_text |= {text.strip(): "prompt" for text in asked}
        self._call_ids = {action.call_id for action in actions if action.call_id}
        self._passages: dict[tuple[str, str, str | None], GivenPassage] = {}
        self._has_replies = False

    def add_replies(self, replies: tuple[str, ...]) -> None:
        self._has_replies = True
        for text in replies:
            self._by_text.setdefault(text.strip(), "model")

    def passage(self, message: Message) -> GivenPassage:
        key = (message.role, message.text, message.call_id)
        if (found := self._passages.get(key)) is None:
            found = _shared(GivenPassage(message.role, _shared(message.text), self._origin(message)))
            self._passages[key] = found
        return found

    def _origin(self, message: Message) -> Origin:
        if message.role in ("system", "developer"):
            return "system"
        if message.role == "tool" and message.call_id in self._call_ids:
            return "tool"  # however the agent formatted the result
        if text := message.text.strip():
            return self._by_text.get(text, "unexplained")
        return "model" if message.tool_calls and self._has_replies else "unexplained"
