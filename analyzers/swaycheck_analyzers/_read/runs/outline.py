"""A run's steps as a tree that is the same under every tracing stack."""

from bisect import insort
from functools import lru_cache
from typing import Any

from swaycheck_analyzers._read.actions.gather import Action
from swaycheck_analyzers._read.runs.record import Node
from swaycheck_analyzers._read.steps import Step, StepKind

_DETAIL_LENGTH = 80
_MAX_DEPTH = 100  # what lies deeper is left out

_Branch = tuple[StepKind, str, list["_Branch"], str]  # kind, name, what lies below, detail
_Below = dict[str | None, list[Step | Action]]  # by span id
# Runs share most nodes, and an archive holds millions.
_node = lru_cache(maxsize=16384)(Node)


def outline_of(steps: list[Step], actions: list[Action]) -> tuple[Node, ...]:
    """List the tree depth first. Calls of one turn, and steps that overlapped, are sorted by name.

    Threads start in any order, so start times alone would invent differences between runs.
    """
    root = steps[0]
    below: _Below = {}
    unasked = {}
    for action in actions:
        if action.only_asked:
            continue
        if action.turn or not action.step:
            below.setdefault((action.turn or root).span_id, []).append(action)
        else:
            unasked[action.step.span_id] = action
    unrecorded: dict[str | None, str | None] = {}
    for step in steps[1:]:
        if step.kind == "model":
            if not step.failed:  # a retry is the provider's doing, not the agent's
                below.setdefault(step.parent_id, []).append(step)
                unrecorded[step.parent_id] = None if step.output_messages else step.span_id
        elif step.kind == "agent":
            below.setdefault(step.parent_id, []).append(step)
        elif step.span_id in unasked:
            # With content off, a tool is taken to follow from the model call before it.
            below.setdefault(unrecorded.get(step.parent_id) or step.parent_id, []).append(
                unasked[step.span_id]
            )
    nodes = [_node("agent", "agent", -1, root.name[:_DETAIL_LENGTH])]
    _flatten(_branches(below.get(root.span_id, []), below, 0), 0, nodes)
    return tuple(nodes)


def _branches(
    items: list[Step | Action], below: _Below, depth: int, *, one_turn: bool = False
) -> list[_Branch]:
    """Return siblings in order of time, but sorted where they overlap or were asked for in one turn."""
    branches: list[_Branch] = []
    if depth > _MAX_DEPTH:
        return branches
    end = first = 0
    for item in items:
        step = item.step if isinstance(item, Action) else item
        if isinstance(item, Action):
            branch = _call(item, below, depth)
        else:
            inside = below.get(item.span_id)
            children = _branches(inside, below, depth + 1, one_turn=item.kind == "model") if inside else []
            if item.kind == "model":
                branch = ("model", "model", children, (item.usage and item.usage.model) or "")
            else:
                branch = ("agent", item.name, children, "")
        if one_turn:
            branches.append(branch)
        elif step is None or step.start_ns < end:
            insort(branches, branch, first, key=_shape)
        else:
            first = len(branches)
            branches.append(branch)
        end = max(end, step.end_ns) if step else end
    return sorted(branches, key=_shape) if one_turn and len(branches) > 1 else branches


def _shape(branch: _Branch) -> tuple[Any, ...]:
    """Return a sibling's sort key. Details come last, as they are never compared between runs."""
    kind, name, children, detail = branch
    return kind, name, [_shape(child)[:3] for child in children] if children else children, detail


def _call(action: Action, below: _Below, depth: int) -> _Branch:
    step = action.step
    inside = below.get(step.span_id) if step else None
    for inner in action.inner:
        if inner.span_id in below:
            inside = [*(inside or ()), *below[inner.span_id]]
    detail = action.queries[0] if action.queries else action.opened[0].id if action.opened else ""
    return (
        "retrieval" if not action.turn and step and step.kind == "retrieval" else "tool",
        action.name or "retrieval",
        _branches(inside, below, depth + 1) if inside else [],
        detail[:_DETAIL_LENGTH],
    )


def _flatten(branches: list[_Branch], parent: int, nodes: list[Node]) -> None:
    for kind, name, children, detail in branches:
        nodes.append(_node(kind, name, parent, detail))
        if children:
            _flatten(children, len(nodes) - 1, nodes)
