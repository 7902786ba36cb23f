"""From the spans of one trace to the runs that it holds, each as steps."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from swaycheck._contract import names
from swaycheck_analyzers._read.clock import put_retries_last
from swaycheck_analyzers._read.dialects.detect import step_of
from swaycheck_analyzers._read.dialects.genai import new_step
from swaycheck_analyzers._read.dialects.openinference import unless_hidden
from swaycheck_analyzers._read.dialects.values import count
from swaycheck_analyzers._read.duplicates import without_duplicates
from swaycheck_analyzers._read.results import is_paused
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Execution, Step

ArmOf = Callable[[Span], str | None]
_Children = dict[str | None, list[Span]]
_ENTRY_KINDS = (2, 5)  # SERVER and CONSUMER, whose parent is in another service
_start = attrgetter("start_ns")


def executions(
    spans: Iterable[Span], *, arm_of: ArmOf | None = None, orphans: list[Span] | None = None
) -> list[Execution]:
    """Return the runs of one trace, by start time. Spans may be repeated, and in any order.

    `arm_of` reads a span's arm, which tells apart several runs that another library put in one trace.
    Steps that belong to no run, because the spans above them are missing, are added to `orphans`.
    """
    by_id: dict[str, Span] = {}
    for span in spans:
        if span.span_id not in by_id or names.START_RECORD not in span.attributes:
            by_id[span.span_id] = span
    children: _Children = {}
    ours = []
    for span in sorted(by_id.values(), key=_start):
        parent = span.parent_id if span.parent_id in by_id else None
        if parent in children:
            children[parent].append(span)
        else:
            children[parent] = [span]
        if names.ROOT in span.attributes:
            ours.append(span)
    lost = orphans if orphans is not None else []
    if ours:
        return _our_runs(ours, children, lost)
    tops = children.get(None, [])
    if not tops:  # parents that form a ring
        lost += [span for span in by_id.values() if step_of(span)]
    return _other_runs(tops, children, arm_of, lost)


def _our_runs(roots: list[Span], children: _Children, orphans: list[Span]) -> list[Execution]:
    tops = children.get(None, [])
    adopted: dict[str, list[Span]] = {}
    if roots != tops:
        roots = _topmost(tops, children, lambda span: names.ROOT in span.attributes)
        # Our files hold no spans of the host, so a step under one of those seems to have no parent.
        for top in tops:
            if top.parent_id and not _topmost([top], children, lambda span: names.ROOT in span.attributes):
                around = roots if len(roots) == 1 else [root for root in roots if _covers(root, top)]
                if len(around) == 1:
                    adopted.setdefault(around[0].span_id, []).append(top)
                else:
                    orphans += _topmost([top], children, step_of)
    return [_our_run(root, adopted.get(root.span_id, []), children) for root in roots]


def _covers(root: Span, span: Span) -> bool:
    return root.start_ns <= span.start_ns and (span.start_ns <= root.end_ns or _never_ended(root))


def _never_ended(root: Span) -> bool:
    return bool(root.attributes.get(names.START_RECORD))


def _our_run(root: Span, adopted: list[Span], children: _Children) -> Execution:
    get = root.attributes.get
    run = _execution(root, adopted, children)
    run.ours = True
    if _never_ended(root):
        run.gaps = ["never_ended"]
    elif get(names.INCOMPLETE):
        run.gaps = ["cancelled"]
    elif [span.scope for span in run.spans].count(root.scope) < (count(get(names.SPAN_COUNT)) or 0):
        run.gaps = ["lost_spans"]
    return run


def _other_runs(
    tops: list[Span], children: _Children, arm_of: ArmOf | None, orphans: list[Span]
) -> list[Execution]:
    if arm_of and not (len(tops) == 1 and arm_of(tops[0])):
        labelled = _topmost(tops, children, arm_of)
        if len({arm_of(span) for span in labelled}) > 1:
            return [_execution(span, [], children) for span in labelled]
    roots = [top for top in tops if not top.parent_id]
    detached = [top for top in tops if top.parent_id and _topmost([top], children, step_of)]
    if not roots and len(detached) == 1 and _is_entry(detached[0], arm_of):
        roots, detached = detached, []
    if len(roots) != 1 or not detached:
        orphans += _topmost(detached, children, step_of)
        return [_execution(root, [], children) for root in roots]
    run = _execution(roots[0], detached, children)
    # Where one whole agent came loose from the request around it, none of its work is missing.
    loose = [step_of(span) for span in _topmost(detached, children, step_of)]
    attached = _topmost(roots, children, lambda span: (step := step_of(span)) and step.kind != "agent")
    if attached or [step.kind for step in loose if step] != ["agent"]:
        run.gaps = ["missing_parent"]
    else:
        run.flaws = ("missing_parent",)
    return [run]


def _is_entry(span: Span, arm_of: ArmOf | None) -> bool:
    """Return whether a span may be a run's root although its parent was not exported."""
    step = step_of(span)
    return (step is None or step.kind == "agent") and (
        span.kind in _ENTRY_KINDS or bool(arm_of and arm_of(span))
    )


def _topmost(tops: list[Span], children: _Children, wanted: Callable[[Span], object]) -> list[Span]:
    found = []
    queue = list(tops)
    for span in queue:
        if wanted(span):
            found.append(span)
        else:
            queue += children.get(span.span_id, ())
    return sorted(found, key=_start)


def _execution(root: Span, adopted: list[Span], children: _Children) -> Execution:
    top = step_of(root)
    steps: list[Step] = []
    bare = top is not None and top.kind != "agent"
    if top is None or bare:
        head = new_step("agent", root.name, root)
        if top is None:
            head.result = unless_hidden(root, "output.value") or root.attributes.get(
                "traceloop.entity.output"
            )
        else:
            head.span_id = top.parent_id = f"{root.span_id}-run"
            steps.append(top)
    else:
        head = top
    head.parent_id = None
    spans = [root]
    queue = [(children.get(root.span_id, []) + adopted, root.span_id)]
    for siblings, above in queue:
        spans += siblings
        for span in siblings:
            if step := step_of(span):
                step.parent_id = above
                steps.append(step)
            if span.span_id in children:
                queue.append((children[span.span_id], span.span_id if step else above))
    put_retries_last(root, steps)
    steps.sort(key=_start)
    steps = without_duplicates([head, *steps])
    return Execution(
        root.trace_id, steps, spans, bare=bare, gaps=["paused"] if is_paused(head.result) else []
    )
