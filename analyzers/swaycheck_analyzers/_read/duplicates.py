"""One step for each real action, however many libraries recorded it."""

from swaycheck_analyzers._read.steps import Step

# Two records of one call start almost together, so only this many recent steps are compared.
_WINDOW = 200


def without_duplicates(steps: list[Step]) -> list[Step]:
    """Merge second records, and lift out the agent spans that frameworks wrap around the whole run.

    `steps` holds the root and then the others by start time, each pointing to the nearest step above it.
    """
    root = steps[0]
    # Most runs are one library's calls directly under the root, which leaves nothing to do.
    shapes = {(step.kind, _recorder(step), step.parent_id == root.span_id) for step in steps[1:]}
    kinds = [kind for kind, _ in {shape[:2] for shape in shapes}]
    if not all(under_root for _, _, under_root in shapes):
        steps = _without_nested(steps)
    if len(kinds) > len(set(kinds)):
        steps = _without_twins(steps)
    return _without_wrapping_agents(steps) if "agent" in kinds else steps


def _recorder(step: Step) -> object:
    """Return a key that differs between the libraries in a trace. Console output has no scope."""
    span = step.span
    if span is None or span.scope:
        return span and span.scope
    family = [key in span.attributes for key in ("openinference.span.kind", "traceloop.span.kind")]
    return *family, step.kind == "model" and span.name


def _without_nested(steps: list[Step]) -> list[Step]:
    """Merge nested records of one call. Of two model spans, the inner one is the real request."""
    by_id = {step.span_id: step for step in steps}
    gone: dict[str, str | None] = {}
    inner_calls: dict[str, list[Step]] = {}
    under_model = False
    for step in steps[1:]:
        parent = by_id[step.parent_id or ""]
        under_model = under_model or parent.kind == "model"
        if parent.kind == step.kind == "model":
            inner_calls.setdefault(parent.span_id, []).append(step)
        elif (
            parent.kind == step.kind == "tool" and parent.name == step.name and _same_tool_call(parent, step)
        ):
            _fill(parent, step)
            gone[step.span_id] = parent.span_id
    if not gone and not under_model:
        return steps
    for outer_id, inner in inner_calls.items():
        answered = [step for step in inner if not step.failed]
        if len(answered) == 1:
            _fill(answered[0], by_id[outer_id])
    models = {step.span_id: step.parent_id for step in steps if step.kind == "model"}
    return _reparented([step for step in steps if step.span_id not in inner_calls], gone, gone | models)


def _without_twins(steps: list[Step]) -> list[Step]:
    gone: dict[str, str | None] = {}
    kept: list[Step] = []
    paired: set[tuple[str, object]] = set()
    for step in steps:
        recorder = _recorder(step)
        for earlier in kept[-_WINDOW:]:
            if (earlier.span_id, recorder) not in paired and _are_twins(earlier, step):
                _fill(earlier, step)
                paired.add((earlier.span_id, recorder))
                gone[step.span_id] = earlier.span_id
                break
        else:
            kept.append(step)
    return _reparented(kept, gone, gone)


def _are_twins(earlier: Step, step: Step) -> bool:
    if earlier.kind != step.kind or earlier.end_ns < step.start_ns:
        return False
    if _recorder(earlier) == _recorder(step) or earlier.parent_id == step.span_id:
        return False
    if step.kind in ("tool", "retrieval"):
        return earlier.name == step.name and _same_tool_call(earlier, step)
    # One library may mark a call with a bad ending as failed, and another not.
    if step.kind != "model" or (
        earlier.failed != step.failed and not (earlier.bad_ending or step.bad_ending)
    ):
        return False
    if earlier.call_id and step.call_id:
        return earlier.call_id == step.call_id
    if earlier.usage and step.usage and earlier.usage.input_tokens and step.usage.input_tokens:
        tokens = [(usage.input_tokens, usage.output_tokens) for usage in (earlier.usage, step.usage)]
        return tokens[0] == tokens[1]
    if earlier.failed or step.failed:
        return True
    if earlier.output_messages and step.output_messages:
        return _said(earlier) == _said(step)
    # With no id, count or reply to compare, a record within another of the same model is of the same call.
    short, long = sorted((earlier.name, step.name), key=len)
    return bool(short) and short in long and step.end_ns <= earlier.end_ns


def _said(step: Step) -> tuple[str, list[tuple[str, object]]]:
    """Return a reply without what libraries record differently: its calls' ids, and its division."""
    messages = [message for message in step.output_messages if message.role == "assistant"]
    calls = [(call.name, call.arguments) for message in messages for call in message.tool_calls]
    return "".join(word for message in messages for word in message.text.split()), calls


def _names_calls(step: Step) -> bool:
    return any(call.id for message in step.output_messages for call in message.tool_calls)


def _same_tool_call(first: Step, second: Step) -> bool:
    if first.call_id and second.call_id:
        return first.call_id == second.call_id
    if first.arguments is None or second.arguments is None:
        return True
    return argument_values(first.arguments) == argument_values(second.arguments)


def argument_values(arguments: object) -> list[object]:
    """Return arguments without their names, since some libraries record a lone one as a bare value."""
    if isinstance(arguments, dict):
        return [arguments[name] for name in sorted(arguments)]
    return arguments if isinstance(arguments, list) else [arguments]


def _fill(step: Step, other: Step) -> None:
    """Copy into `step` whatever it lacks and the second record has."""
    if step.arguments is None:
        step.arguments = other.arguments
    if step.result is None:
        step.result = other.result
    step.call_id = step.call_id or other.call_id
    step.role = step.role or other.role
    step.bad_ending = step.bad_ending or other.bad_ending
    step.has_choices = step.has_choices or other.has_choices
    if step.token_limit is None:
        step.token_limit = other.token_limit
    if other.output_messages and (not step.output_messages or _names_calls(other) > _names_calls(step)):
        step.output_messages, step.sent = other.output_messages, other.request
    if other.usage and (step.usage is None or step.usage.input_tokens is None):
        step.usage = other.usage


def _without_wrapping_agents(steps: list[Step]) -> list[Step]:
    """Merge an agent span into its parent agent if it is the only child and the user did not mark it."""
    children: dict[str | None, list[Step]] = {}
    for step in steps:
        children.setdefault(step.parent_id, []).append(step)
    gone: dict[str, str | None] = {}
    for step in steps:
        if step.kind != "agent" or step.span_id in gone:
            continue
        below = children.get(step.span_id, ())
        while len(below) == 1 and (only := below[0]).kind == "agent" and not _is_marked(only):
            if not _is_marked(step):
                _fill(step, only)
                step.failed = step.failed or only.failed
            gone[only.span_id] = step.span_id
            below = children.get(only.span_id, ())
    return _reparented(steps, gone, gone)


def _is_marked(step: Step) -> bool:
    return bool(step.labels) or (step.span is not None and step.span.scope.startswith("swaycheck"))


def _reparented(steps: list[Step], gone: dict[str, str | None], moves: dict[str, str | None]) -> list[Step]:
    if not moves:
        return steps
    kept = [step for step in steps if step.span_id not in gone]
    for step in kept[1:]:
        parent = step.parent_id
        for _ in moves:
            if parent is None or parent not in moves:
                break
            parent = moves[parent]
        # Only a clock that ran backwards can merge a step into its own child.
        step.parent_id = kept[0].span_id if parent == step.span_id or parent in moves else parent
    return kept
