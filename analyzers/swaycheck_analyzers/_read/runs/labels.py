"""Finds a run's labels, and the attributes that the user named, among its spans."""

from collections.abc import Sequence
from typing import Any

from swaycheck._contract import names
from swaycheck_analyzers._read.answers.parse import value_at
from swaycheck_analyzers._read.dialects.values import decoded, mapping, word
from swaycheck_analyzers._read.runs.findings import MAX_ARMS
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Execution

_MAX_CANDIDATES = 500
_MAX_LABEL = 60
_SPANS_SEARCHED = 4  # for candidates, from the root down
_REVISION_KEYS = ("vcs.ref.head.revision", "vcs.repository.ref.revision", "service.version")
_TECHNICAL = (
    "gen_ai.usage.",
    "gen_ai.response.",
    "llm.",
    "input.",
    "output.",
    "logfire.",
    "code.",
    "thread.",
)


def attribute(span: Span, name: str) -> Any:
    """Return the value under exactly this name, as one of our labels, or inside JSON (`metadata.arm`)."""
    attributes = span.attributes
    if name in attributes:
        return attributes[name]
    found = attributes.get(names.LABEL_PREFIX + name)
    place = name.find(".")
    while found is None and place > 0:
        if name[:place] in attributes:
            found = value_at(attributes[name[:place]], name[place + 1 :])
        place = name.find(".", place + 1)
    return found


def spans_above(execution: Execution, trace: Sequence[Span]) -> list[Span]:
    """Return the spans of the trace that enclose a run, such as a server's request, the nearest first."""
    parent = execution.spans[0].parent_id
    by_id = {span.span_id: span for span in trace} if parent else {}
    above = []
    while parent and (span := by_id.pop(parent, None)):
        above.append(span)
        parent = span.parent_id
    return above


def inherited(above: Sequence[Span]) -> dict[str, Any]:
    """Return the `swaycheck.label.NAME` attributes of the spans above a run. The nearest wins."""
    return {
        key.removeprefix(names.LABEL_PREFIX): value
        for span in reversed(above)
        for key, value in span.attributes.items()
        if key.startswith(names.LABEL_PREFIX)
    }


def find(execution: Execution, name: str, above: Sequence[Span] = ()) -> Any:
    """Return an attribute of the root, else of the nearest span below it, above it, or of the resource."""
    for span in (*execution.spans, *above):
        if (found := attribute(span, name)) is not None:
            return found
    return execution.spans[0].resource.get(name) if execution.spans else None


def revision_of(execution: Execution) -> str | None:
    """Return the commit, or else the version, in the resource of the service that ran the agent."""
    # Where a study calls a service, the first span is the study's own.
    for span in execution.spans[:2]:
        if names.STEPS_ELSEWHERE not in span.attributes:
            stated = (label_text(span.resource[key]) for key in _REVISION_KEYS if key in span.resource)
            return next(filter(None, stated), None)
    return None


def label_text(value: Any) -> str | None:
    """Return a label as text, without stray spaces."""
    # Langfuse and MLflow write even text as JSON.
    text = word(decoded(value) if type(value) is str and value.startswith('"') else value)
    return (text.strip() or None) if text else None


def add_candidates(execution: Execution, above: Sequence[Span], candidates: dict[str, set[str]]) -> None:
    """Note the short values of a run that has no arm, so that the user can be shown what could be one."""
    if not execution.spans:
        return
    found: dict[str, Any] = dict(execution.spans[0].resource)
    for span in reversed([*execution.spans[:_SPANS_SEARCHED], *above]):
        found |= span.attributes
        found |= {f"metadata.{key}": value for key, value in mapping(span.attributes.get("metadata")).items()}
    candidates.setdefault("", set())  # marks that traces were looked at
    for name, value in found.items():
        values = candidates.get(name)
        if values is None:
            if name.startswith(_TECHNICAL) or len(candidates) > _MAX_CANDIDATES:
                continue
            values = candidates[name] = set()
        if len(values) <= MAX_ARMS and (text := word(value)) and len(text) <= _MAX_LABEL:
            values.add(text)
