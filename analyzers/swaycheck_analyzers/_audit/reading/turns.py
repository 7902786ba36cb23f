"""Cuts a trace into turns: one agent speaking once, with the calls that it made."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from swaycheck._contract.names import LABEL_PREFIX
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.actions.gather import Action
from swaycheck_analyzers._read.actions.interpret import actions_of
from swaycheck_analyzers._read.actions.roles import Overrides
from swaycheck_analyzers._read.runs.calls import Calls, calls_of
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Execution, Step, Usage
from swaycheck_analyzers._read.tables.cells import as_structure, as_text

T = TypeVar("T")
_GRAPH_NODE = "langgraph.node"
_PERSONA = re.compile(r"\s*You are (?:an? |the )?([^,.:;!\n]{1,40})[,.:;!\n]")


@dataclass
class TracedTurn:
    """One agent speaking once."""

    name: str
    spans: list[Span]  # from the speaker's own span up to the root
    fields: Mapping[str, str]
    agent: Step | None  # None where the speaker is a node of a graph, or is named by an attribute
    steps: list[Step] = field(default_factory=list)
    leads: bool = False  # it is the root, and other turns happen inside it
    is_persona: bool = False  # only its system prompt tells it from its peers

    def label(self, name: str) -> Any:
        """Return the nearest `swaycheck.labels` value of that name, or the attribute that `fields` names."""
        theirs = self.fields.get(name)
        keys = (theirs, LABEL_PREFIX + theirs) if theirs else (LABEL_PREFIX + name,)
        return next(
            (span.attributes[key] for span in self.spans for key in keys if key in span.attributes), None
        )

    def label_as(self, name: str, convert: Callable[[Any], T], event: str) -> T | None:
        """Return a label's value, converted. An error names `event`."""
        value = self.label(name)
        try:
            return None if value is None else convert(value)
        except ValueError as error:
            raise InputError(f"Event {event}, label {name}: {str(value)[:60]!r} {error}.") from None

    @property
    def calls(self) -> list[Step]:
        return [step for step in self.steps if step.kind == "model"]

    @property
    def is_cut(self) -> bool:
        """Whether it failed, or its model's last reply was cut short or filtered."""
        return bool(self.agent and self.agent.failed) or any(call.unanswered for call in self.calls[-1:])

    @property
    def usage(self) -> tuple[Usage, ...] | None:
        """The tokens of its calls, or None if they are not all known."""
        usage = [call.usage for call in self.calls]
        return None if None in usage or not (usage or self.leads) else tuple(filter(None, usage))

    @property
    def latency_ms(self) -> float:
        return sum(one.end_ns - one.start_ns for one in (self.calls if self.leads else self.spans[:1])) / 1e6

    @cached_property
    def actions(self) -> list[Action]:
        """Its tool calls and searches."""
        return actions_of(self._own_steps(), Overrides(self.fields))

    @cached_property
    def record(self) -> Calls:
        """What its models were given, and what its tools returned."""
        return calls_of(self._own_steps(), self.actions, prompt="")

    def _own_steps(self) -> list[Step]:
        """Return its steps, with its agent's first."""
        return (
            [self.agent, *(one for one in self.steps if one is not self.agent)] if self.agent else self.steps
        )

    @cached_property
    def replies(self) -> list[str]:
        """What its model wrote."""
        return [text for call in self.record.models for text in call.replies if text]

    @cached_property
    def result(self) -> Any:
        """What it returned, or else what its model wrote last, which may be in the form of a tool's call."""
        if self.agent and (returned := as_structure(self.agent.result)) is not None:
            return returned
        last = [message for call in self.calls[-1:] for message in call.output_messages]
        if not any(message.text for message in last) and self.actions and not self.actions[-1].ran:
            return as_structure(self.actions[-1].arguments)
        return as_structure(self.replies[-1]) if self.replies else None

    @cached_property
    def words(self) -> list[str]:
        """Everything that it said, in any form in which a peer might be given it."""
        return list(dict.fromkeys([*self.replies[-1:], *texts_in(self.result)]))

    @cached_property
    def instructions(self) -> list[str]:
        """What its model was told. Its arguments stand in only where no call is on record."""
        told = [
            passage.text
            for call in self.record.models
            for passage in call.passages
            if passage.text and passage.role != "tool" and passage.text not in self.replies
        ]
        if not told and self.agent:
            told = list(texts_in(as_structure(self.agent.arguments)))
        return list(dict.fromkeys(told))

    @cached_property
    def heard(self) -> list[str]:
        """Its instructions, and what its tools returned."""
        return [*self.instructions, *filter(None, map(as_text, self.record.results))]


def texts_in(value: Any) -> Iterator[str]:
    """Yield the strings inside a value. A short one keeps its key, as in "bull: buy"."""
    if isinstance(value, dict):
        for key, inner in value.items():
            short = not isinstance(inner, dict | list) and len(str(inner)) < 40
            yield from [f"{key}: {inner}"] if short else texts_in(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from texts_in(inner)
    elif text := as_text(value):
        yield text


def turns_of(execution: Execution, fields: Mapping[str, str]) -> list[TracedTurn]:
    """Return a trace's turns, with the root's own steps as the last.

    An agent speaks if it calls a model or has no agent below it. Helpers that it calls are part of its turn.
    """
    spans = {span.span_id: span for span in execution.spans}
    root, *steps = execution.steps
    agents = {step.span_id: step for step in steps if step.kind == "agent"}
    chains = {step.span_id: _ancestry(step.span_id, spans) for step in execution.steps}
    parents = {step.parent_id for step in agents.values()}
    speakers = {key: step.name for key, step in agents.items() if key not in parents}
    for step in steps:
        if step.kind == "model" and (found := _speaker(chains[step.span_id], agents, fields.get("agent"))):
            speakers[found[0]] = found[1]
    speakers.pop(root.span_id, None)
    lead = TracedTurn(root.name, chains[root.span_id] or execution.spans[:1], fields, root)
    turns: dict[str, TracedTurn] = {}
    for step in steps:
        chain = chains[step.span_id]
        outermost = next((at for at in reversed(range(len(chain))) if chain[at].span_id in speakers), None)
        if outermost is None:
            lead.steps.append(step)
            continue
        key = chain[outermost].span_id
        turn = turns.setdefault(key, TracedTurn(speakers[key], chain[outermost:], fields, agents.get(key)))
        turn.steps.append(step)
    if not turns and (turns := _personas(lead.steps, chains, fields)):
        lead.steps = []
    lead.leads = bool(turns)
    return [*turns.values(), lead] if lead.spans else list(turns.values())


def _personas(
    steps: list[Step], chains: Mapping[str, list[Span]], fields: Mapping[str, str]
) -> dict[str, TracedTurn]:
    """Return a turn for each reply, where one function asks its model under several system prompts."""
    turns: dict[str, TracedTurn] = {}
    names: dict[str, str] = {}  # by system prompt
    latest: dict[str, TracedTurn] = {}
    turn = None
    for step in steps:
        if step.kind == "model" and chains[step.span_id]:
            prompt = "\n".join(one.text for one in step.input_messages if one.role in ("system", "developer"))
            if prompt not in names:
                named = _PERSONA.match(prompt)
                names[prompt] = (
                    named[1] if named and named[1] not in names.values() else f"persona {len(names) + 1}"
                )
            turn = latest.get(prompt)
            if turn is None or not _goes_on(turn.calls[-1], step):
                turn = TracedTurn(names[prompt], chains[step.span_id], fields, None, is_persona=True)
                turns[step.span_id] = latest[prompt] = turn
        if turn:
            turn.steps.append(step)
    return turns if len(names) > 1 else {}


def _goes_on(call: Step, later: Step) -> bool:
    """Return whether a later call is a retry of this one, or follows the tool that it asked for."""
    texts = [message.text for message in call.input_messages]
    is_open = call.unanswered or any(message.tool_calls for message in call.output_messages)
    return is_open and [message.text for message in later.input_messages[: len(texts)]] == texts


def _ancestry(span_id: str | None, spans: Mapping[str, Span]) -> list[Span]:
    chain: dict[str, Span] = {}
    while span_id and span_id in spans and span_id not in chain:
        chain[span_id] = spans[span_id]
        span_id = spans[span_id].parent_id
    return list(chain.values())


def _speaker(chain: list[Span], agents: Mapping[str, Step], attribute: str | None) -> tuple[str, str] | None:
    """Return the id of the span that stands for whoever made a model call, and their name."""
    for span in chain:
        if attribute in span.attributes:
            return span.span_id, str(span.attributes[attribute])
        if span.span_id in agents:
            return span.span_id, agents[span.span_id].name
    node = next((span for span in reversed(chain) if _GRAPH_NODE in span.attributes), None)
    return (node.span_id, str(node.attributes[_GRAPH_NODE])) if node else None
