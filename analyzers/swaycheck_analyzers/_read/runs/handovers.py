"""Which sub-agent or graph node gave what to each model and tool, and what it got back."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

import msgspec

from swaycheck_analyzers._read.actions.gather import Action
from swaycheck_analyzers._read.dialects.values import as_text
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Message, Step

Visit = tuple[str, int]  # an agent or a node, and how often it had run before


class Handover(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """One call of a model or a tool. Structures, such as a tool call's arguments, are given as JSON."""

    kind: str  # "model", "tool", "search" or "read"
    within: tuple[Visit, ...]  # outermost first; a tool that a model asked for is within that model's
    given: tuple[str, ...]
    made: tuple[str, ...]
    start_ns: int
    end_ns: int
    # Where a server keeps the history: the reply and the conversation that the call continues, and its id.
    continues: tuple[str, ...] = ()
    known_as: tuple[str, ...] = ()


def handovers_of(
    steps: list[Step], spans: Sequence[Span], actions: list[Action], shared: Callable[[str], str]
) -> tuple[Handover, ...]:
    """Return a run's calls in order of starting, or none if it has no sub-agent and no node."""
    within = _visits(spans)
    if all(len(visits) < 2 for visits in within.values()):
        return ()

    def texts(messages: Iterable[Message]) -> tuple[str, ...]:
        parts = ((one.text, *(call.arguments for call in one.tool_calls)) for one in messages)
        return tuple(shared(as_text(part)) for own in parts for part in own if part)

    def of_model(step: Step) -> Handover:
        get = (step.span.attributes if step.span else {}).get
        conversation, previous = get("gen_ai.conversation.id"), get("gen_ai.request.previous_response.id")
        return Handover(
            kind="model",
            within=within.get(step.span_id, ()),
            given=texts(step.input_messages),
            made=texts(step.output_messages),
            start_ns=step.start_ns,
            end_ns=step.end_ns,
            continues=tuple(str(one) for one in (previous, conversation) if one),
            known_as=tuple(str(one) for one in (step.call_id, conversation) if one),
        )

    found = [of_model(step) for step in steps if step.kind == "model"]
    found += [
        Handover(
            kind=action.role or "tool",
            within=within.get((action.turn or step).span_id, ()),
            given=(shared(as_text(action.arguments)),),
            made=(shared(as_text(action.result)),),
            start_ns=step.end_ns,  # so that it follows any model call inside it
            end_ns=step.end_ns,
        )
        for action in actions
        if action.result is not None and (step := action.step or action.turn)
    ]
    return tuple(sorted(found, key=attrgetter("start_ns")))


def _visits(spans: Sequence[Span]) -> dict[str, tuple[Visit, ...]]:
    """Return the agents and nodes around each span."""
    within: dict[str, tuple[Visit, ...]] = {}
    earlier: Counter[str] = Counter()
    for span in sorted(spans, key=attrgetter("start_ns")):
        within[span.span_id] = within.get(span.parent_id or "", ())
        if name := span.attributes.get("gen_ai.agent.name") or span.attributes.get("gen_ai.workflow.name"):
            within[span.span_id] += ((name, earlier[name]),)
            earlier[name] += 1
    return within
