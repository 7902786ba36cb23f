"""What a turn's trace shows, whatever the turn was meant to be told."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from swaycheck_analyzers._audit.journal import Source
from swaycheck_analyzers._audit.reading.citations import SourceReader
from swaycheck_analyzers._audit.reading.turns import texts_in
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.actions.gather import Action
from swaycheck_analyzers._read.actions.interpret import actions_of
from swaycheck_analyzers._read.runs.load import load_traces
from swaycheck_analyzers._read.steps import Step
from swaycheck_analyzers._read.tables.cells import as_structure


class Observed(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """One attempt, from its trace."""

    heard: tuple[str, ...]  # what its models were sent and its tools returned
    drafts: tuple[str, ...]  # what its models wrote before its last call
    tools: tuple[str, ...]
    found: tuple[Source, ...]
    response_ids: tuple[str, ...]
    start_ns: int
    end_ns: int


def observe(trace: Path) -> Observed | None:
    """None if the attempt left no trace that can be read."""
    try:
        runs = list(load_traces(trace)) if trace.is_file() else []
    except InputError:
        return None
    steps = [step for run in runs for step in run]
    if not steps:
        return None
    calls = [step for step in steps if step.kind == "model"]
    actions = [action for run in runs for action in actions_of(run) if action.ran]
    said = [message.text for call in calls for message in call.output_messages if message.text]
    return Observed(
        heard=tuple(dict.fromkeys(_heard(steps, calls, said))),
        drafts=tuple(message.text for call in calls[:-1] for message in call.output_messages),
        tools=tuple(action.name or "search" for action in actions),
        found=tuple(dict.fromkeys(source for action in actions for source in _found(action))),
        response_ids=tuple(call.call_id for call in calls if call.call_id),
        start_ns=steps[0].start_ns,
        end_ns=max(step.end_ns for step in steps),
    )


def _heard(steps: list[Step], calls: list[Step], said: list[str]) -> Iterator[str]:
    sent = [message.text for call in calls for message in call.input_messages]
    yield from (text for text in sent if text and text not in said)
    if not any(sent):  # its arguments stand in where no call is on record
        yield from texts_in(as_structure(steps[0].arguments))
    for step in steps:
        if step.kind in {"tool", "retrieval"}:
            yield from texts_in(as_structure(step.result))


def _found(action: Action) -> Iterator[Source]:
    for one in (*(action.documents or ()), *(action.opened or ())):
        yield from SourceReader().read(
            {"id": one.id, "text": one.text, "url": one.url, "published": one.published}
        )
