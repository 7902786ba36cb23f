"""A run's steps as a tree that is the same under every tracing stack."""

from collections.abc import Iterator
from functools import lru_cache

from swaycheck_analyzers._readers.steps import Step, StepKind
from swaycheck_analyzers._runs.actions import Action
from swaycheck_analyzers._runs.record import Node

_DETAIL_LENGTH = 80
_MAX_DEPTH = 100  # what lies deeper is left out

# Kind, name, what lies below, detail: the order in which siblings are compared.
_Branch = tuple[StepKind, str, tuple["_Branch", ...], str]
# Runs share most nodes, and an archive holds millions.
_node = lru_cache(maxsize=16384)(Node)


def outline_of(steps: list[Step], actions: list[Action]) -> tuple[Node, ...]:
    """List the tree depth first. Calls of one turn, and agents that ran together, are sorted by name.

    Threads start in any order, so start times alone would invent differences between runs.
    """
    root = steps[0]
    below: dict[str | None, list[Step | Action]] = {}
    owners = {action.step.span_id: action for action in actions if action.step}
    for action in actions:
        if action.turn or not action.step:
            below.setdefault((action.turn or root).span_id, []).append(action)
    unrecorded: dict[str | None, str | None] = {}
    for step in steps[1:]:
        if step.kind == "model":
            if not step.failed:  # a retry is the provider's doing, not the agent's
                below.setdefault(step.parent_id, []).append(step)
                unrecorded[step.parent_id] = None if step.output_messages else step.span_id
        elif step.kind == "agent":
            below.setdefault(step.parent_id, []).append(step)
        elif (owner := owners.get(step.span_id)) and not owner.turn:
            # With content off, a tool is taken to follow from the model call before it.
            below.setdefault(unrecorded.get(step.parent_id) or step.parent_id, []).append(owner)
    nodes = [_node("agent", "agent", -1, root.name[:_DETAIL_LENGTH])]
    _flatten(_branches(below.get(root.span_id, []), below, 0), 0, nodes)
    return tuple(nodes)


def _branches(
    items: list[Step | Action], below: dict[str | None, list[Step | Action]], depth: int
) -> tuple[_Branch, ...]:
    if depth > _MAX_DEPTH:
        return ()
    if len(items) == 1:
        return (_branch(items[0], below, depth),)
    branches: list[_Branch] = []
    for group in _together(items):
        branches += sorted([_branch(item, below, depth) for item in group])
    return tuple(branches)


def _together(items: list[Step | Action]) -> Iterator[list[Step | Action]]:
    """Consecutive calls, or steps that overlap in time."""
    group: list[Step | Action] = []
    end = 0
    for item in items:
        step = item.step if isinstance(item, Action) else item
        both_calls = bool(group) and isinstance(item, Action) and isinstance(group[-1], Action)
        overlaps = bool(group) and step is not None and step.start_ns < end and type(item) is type(group[-1])
        if group and not both_calls and not overlaps:
            yield group
            group, end = [], 0
        group.append(item)
        end = max(end, step.end_ns if step else 0)
    yield group


def _branch(item: Step | Action, below: dict[str | None, list[Step | Action]], depth: int) -> _Branch:
    if isinstance(item, Step):
        children = below.get(item.span_id)
        branches = _branches(children, below, depth + 1) if children else ()
        if item.kind == "model":
            return "model", "model", branches, (item.usage and item.usage.model) or ""
        return "agent", item.name, branches, ""
    detail = item.queries[0] if item.queries else item.opened[0].id if item.opened else ""
    step = item.step
    children = below.get(step.span_id) if step else None
    for inner in item.inner:
        if inner.span_id in below:
            children = [*(children or ()), *below[inner.span_id]]
    branches = _branches(children, below, depth + 1) if children else ()
    kind: StepKind = "retrieval" if step and step.kind == "retrieval" and not item.turn else "tool"
    return kind, item.name or "retrieval", branches, detail[:_DETAIL_LENGTH]


def _flatten(branches: tuple[_Branch, ...], parent: int, nodes: list[Node]) -> None:
    for kind, name, children, detail in branches:
        nodes.append(_node(kind, name, parent, detail))
        if children:
            _flatten(children, len(nodes) - 1, nodes)
