"""A run's queries, tools and documents. What could not be seen is None, and never empty."""

import re
import sys
from functools import lru_cache

import msgspec

from swaycheck._contract import names
from swaycheck_analyzers._read.actions.documents import Document, is_error, urls_in
from swaycheck_analyzers._read.actions.gather import Action
from swaycheck_analyzers._read.actions.text_calls import observations
from swaycheck_analyzers._read.answers.citations import is_marker, references_in, resolve
from swaycheck_analyzers._read.answers.parse import Answer
from swaycheck_analyzers._read.dialects.values import as_text
from swaycheck_analyzers._read.runs.matching import holds_whole
from swaycheck_analyzers._read.steps import Execution, Step

Items = tuple[str, ...] | None

# How prompts set retrieved text apart: a heading or a tag, or lines that start with an id.
_SOURCES = r"(?:context|documents?|passages?|excerpts?|sources|snippets|search results)"
_PASTED = re.compile(
    rf"^[#* ]{{0,6}}(?:\w+ )?{_SOURCES}(?: information)?\**(?::|$| is below)|<{_SOURCES}[ >]"
    r"|^\[[\w.:/#-]{0,80}\d[\w.:/#-]{0,80}\]:? \w",
    re.IGNORECASE | re.MULTILINE,
)


class Evidence(msgspec.Struct, gc=False):
    """What a run did and saw before it answered."""

    tools: Items
    queries: Items
    retrieved: Items
    read: Items
    seen: dict[str, Document]  # retrieved or read, by id


def evidence_of(actions: list[Action], models: list[Step], asked: str) -> Evidence:
    """Return a run's tools, queries and documents. Each is empty only if the trace would have shown any."""
    queries: list[str] = []
    retrieved: dict[str, Document] = {}
    read: dict[str, Document] = {}
    unseen = set()
    for action in actions:
        if action.queries is not None:
            queries += action.queries
        elif action.role == "search":
            unseen.add("queries")
        if action.documents is not None:
            for document in action.documents:
                retrieved.setdefault(document.id, document)
        elif action.role == "search":
            unseen.add("retrieved")
        if action.opened is not None:
            for document in action.opened:
                read[document.id] = document
        elif action.role == "read":
            unseen.add("read")
    if not any(action.role for action in actions) and _has_pasted_sources(models, actions, asked):
        unseen |= {"queries", "retrieved"}
    # A recorded reply shows every call that the model asked for. Without one, spans show only some.
    replies = [bool(model.output_messages) for model in models if not model.failed]
    shown = all(replies) if replies else any(action.arguments is not None for action in actions)
    tools = tuple([action.name for action in actions if action.name and not action.only_asked])
    return Evidence(
        tools if tools or shown else None,
        _items(queries, shown and "queries" not in unseen),
        _items(retrieved, shown and "retrieved" not in unseen),
        _items(read, shown and "read" not in unseen),
        retrieved | read,
    )


def _has_pasted_sources(models: list[Step], actions: list[Action], asked: str) -> bool:
    """Return whether a model was given documents that neither the run's prompt nor a tool supplied."""
    if not models or models[0].request.tools:  # an agent that was offered tools, and used none
        return False
    if not actions and observations(models[0], models[1:], 1):  # of a call in a format that is not read
        return True
    ends = models[:1] if actions else models[:1] + models[1:][-1:]
    return any(
        _looks_pasted(message.text.replace(asked, ""))
        for model in ends
        for message in model.input_messages
        if message.role in ("user", "system")
    )


@lru_cache(maxsize=1024)
def _looks_pasted(text: str) -> bool:
    return _PASTED.search(text) is not None


def _items(found: list[str] | dict[str, Document], observed: bool) -> Items:
    return tuple(map(sys.intern, found)) if found or observed else None


def cited_by(
    answer: Answer | None, execution: Execution, actions: list[Action], seen: dict[str, Document]
) -> tuple[Items, tuple[str, ...]]:
    """Return what a run cited, and which of that it never saw. Calls of `cite` replace the answer's list."""
    declared = [
        step.span.attributes[names.CITED]
        for step in execution.steps
        if step.kind == "agent" and step.span and names.CITED in step.span.attributes
    ]
    if declared:
        references, text = [reference for value in declared for reference in references_in(value)], ""
    elif answer is None:
        return None, ()
    else:
        references, text = list(answer.citations), answer.text
        last = next((step for step in reversed(execution.steps) if step.kind == "model"), None)
        for message in last.output_messages if last else ():
            references += message.citations
    cited, unknown = resolve(references, text, seen)
    if not cited and any(map(is_marker, references)):
        return None, ()
    return tuple(map(sys.intern, cited)), _never_seen(unknown, execution, actions) if unknown else ()


def _never_seen(unknown: list[str], execution: Execution, actions: list[Action]) -> tuple[str, ...]:
    """Return the cited names that no prompt or result holds, or none if the trace has gaps."""
    models = [step for step in execution.steps if step.kind == "model" and not step.failed]
    if not all(model.input_messages for model in (*models[:1], *models[-1:])) or not (models or actions):
        return ()
    if any(action.role == "search" and action.documents is None for action in actions):
        return ()
    shown = [as_text(action.result) for action in actions if action.opened != []]
    shown.append(as_text(execution.steps[0].arguments) if execution.ours else "")
    for model in models:
        shown += [message.text for message in model.input_messages if message.role in ("user", "system")]
    # The first call's history holds what tools returned in the session's earlier turns.
    earlier = [message for model in models[:1] for message in model.input_messages if message.role == "tool"]
    shown += [message.text for message in earlier if not message.failed and not is_error(message.text)]
    attached = {name for model in models for message in model.output_messages for name in message.citations}
    text = "\n".join({*shown, *attached})
    urls = set(urls_in(text))
    return tuple(name for name in unknown if name not in urls and not holds_whole(text, name))
