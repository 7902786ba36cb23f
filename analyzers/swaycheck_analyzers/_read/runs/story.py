"""All that a run was given and did, uncut and in the order in which it happened, for a person to read."""

from collections.abc import Iterable, Iterator
from typing import Any

from swaycheck._contract.secrets import redact_data
from swaycheck_analyzers._read.actions.gather import Action
from swaycheck_analyzers._read.dialects.values import as_text, mapping
from swaycheck_analyzers._read.runs.calls import Calls, ModelCall, RunLine
from swaycheck_analyzers._read.steps import Step


def story_of(steps: list[Step], actions: list[Action], calls: Calls, prompt: str) -> tuple[RunLine, ...]:
    """Return a run's instructions, prompt and steps. Steps are in order of starting, parallel ones too."""
    place = {id(step): at for at, step in enumerate(steps)}
    depths = {steps[0].span_id: -1}
    for step in steps[1:]:
        depths[step.span_id] = depths.get(step.parent_id or "", -1) + 1
    models = dict(zip((id(step) for step in steps if step.kind == "model"), calls.models, strict=True))
    instructions = calls.models[0].system_prompt if calls.models else ""
    told = {instructions, prompt}
    events: list[tuple[int, list[RunLine]]] = []
    for at, step in enumerate(steps[1:], start=1):
        depth = depths[step.span_id]
        if step.kind == "agent":
            lines = [RunLine(f"Agent {step.name}", readable(step.arguments) or "", depth)]
            lines += [RunLine("Result", as_text(step.result), depth + 1, "long")] * bool(step.result)
            events.append((at, [*lines, *_failure(step, depth)]))
        elif step.kind == "model":
            events.append((at, [*_model(step, models[id(step)], told, calls.answer, depth)]))
    for action in actions:
        # A call without a span of its own follows the reply that asked for it.
        origin = action.step or action.turn or next(iter(action.inner), steps[-1])
        depth = max(depths.get(origin.span_id, 0), 0)
        events.append((place.get(id(origin), len(steps)), [*_action(action, depth)]))
    events.sort(key=lambda event: event[0])
    return (
        *[RunLine("Instructions", instructions, form="long")] * bool(instructions),
        RunLine("Prompt", readable(prompt)),
        *(line for _, lines in events for line in lines),
    )


def readable(value: Any) -> str | None:
    """Return a text as it is, and an object as a line for each of its keys. None if there is nothing."""
    # Redacted here, while a value still stands under its name.
    lines = [f"{name}: {as_text(part)}" for name, part in redact_data(mapping(value)).items()]
    return "\n".join(lines) or as_text(value) or None


def listing(documents: Iterable[tuple[str, str | None]]) -> str:
    """Return a line for each document, from its id and its title."""
    lines = (f"{title} [{name}]" if title and title != name else name for name, title in documents)
    return "\n".join(" ".join(line.split()) for line in lines) or "nothing"


def _model(step: Step, call: ModelCall, told: set[str], answer: str | None, depth: int) -> Iterator[RunLine]:
    """Yield what is new in a model's input, and its reply. `told` gains what was shown."""
    given = [one.text for one in call.passages if one.origin == "unexplained"]
    for label, text in (("Instructions", call.system_prompt), *(("Model is given", text) for text in given)):
        if text and text not in told:
            told.add(text)
            yield RunLine(label, text, depth, "long" if label == "Instructions" else "text")
    asked = ", ".join(one.name for message in step.output_messages for one in message.tool_calls)
    reply = "(gives the answer below)" if answer and call.reply.strip() == answer.strip() else call.reply
    said = "\n".join(filter(None, (reply.strip(), asked and f"(calls {asked})")))
    yield RunLine("Model", said if step.output_messages or step.failed else None, depth)
    yield from _failure(step, depth)


def _action(action: Action, depth: int) -> Iterator[RunLine]:
    label = f"Tool {action.name}" if action.name else "Retrieval"
    values = list(mapping(action.arguments).values()) or [action.arguments]
    arguments = "" if values == action.queries else readable(action.arguments)
    has_record = action.ran or (action.failed and not action.only_asked)
    if not has_record:
        label += " (asked for, not run)" if action.only_asked else " (requested, no record that it ran)"
    yield RunLine(label, arguments, depth)
    for query in action.queries or ():
        yield RunLine("Query", query, depth + 1)
    for name, role, documents in (("Found", "search", action.documents), ("Read", "read", action.opened)):
        if documents or (has_record and action.role == role):
            listed = None if documents is None else listing((one.id, one.title) for one in documents)
            yield RunLine(name, listed, depth + 1, "list")
    if has_record:
        results = [one for one in (action.result, *(step.result for step in action.inner)) if one is not None]
        yield RunLine("Result", as_text(results[0]) if results else None, depth + 1, "long")
    if action.failed:
        yield from _failure(action.step, depth) if action.step else [RunLine("Failed", None, depth + 1)]


def _failure(step: Step, depth: int) -> list[RunLine]:
    reason = (step.span and step.span.status_message) or step.bad_ending
    return [RunLine("Failed", reason or None, depth + 1)] * step.unanswered
