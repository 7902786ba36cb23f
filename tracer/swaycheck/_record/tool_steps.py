"""Start tool calls, searches and graph nodes, and match tool calls to the model's requests for them.

Each `start_` function returns None outside a run. The caller then makes the call untouched.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal

import msgspec

from swaycheck._contract import names
from swaycheck._record.guard import guarded, report_fault
from swaycheck._record.steps import AskedCall, LiveStep, clean_name, current_step
from swaycheck._record.values import clean_text

Role = Literal["search", "read"]

_DETAIL_CHARACTERS = 48
_SUBJECT_NAMES = ("query", "q", "url", "doc_id", "document_id", "id")
_REQUESTS = frozenset({"http_read", "http_request"})


def start_tool(
    name: str,
    arguments: object,
    *,
    role: Role | None = None,
    call_id: str | None = None,
    parent: LiveStep | None = None,
) -> LiveStep | None:
    """Start a tool call. Give it its result with `set_result`."""
    parent = parent or current_step()
    if parent is None:
        return None
    try:
        step = _tool_step(parent, name, arguments, role)
        if parent.run.asked and (call_id or parent.kind != "tool"):
            call_id = _claim(parent.run.asked, name, arguments, call_id)
        if call_id:
            step.set("gen_ai.tool.call.id", call_id)
        if name in _REQUESTS:
            _begin_under_caller(step, arguments)
        else:
            step.begin()
    except Exception as error:
        report_fault("start_tool", error)
        return None
    return step


@guarded
def start_retrieval(name: str, query: object) -> LiveStep | None:
    """Start a search. Give it its documents with `set_content("gen_ai.retrieval.documents", ...)`."""
    parent = _outside_provisional(current_step())
    if parent is None:
        return None
    step = LiveStep(parent.run, parent, "retrieval", "retrieval", clean_name(name))
    step.attributes["gen_ai.data_source.id"] = step.name
    if query is not None:
        step.set_content("gen_ai.retrieval.query.text", query)
        step.detail = _detail(step, query)
    _begin_under_caller(step, query)
    return step


@guarded
def start_node(name: str) -> LiveStep | None:
    """Start a named stage of a framework's graph, which only groups the steps inside it."""
    parent = _outside_provisional(current_step())
    if parent is None:
        return None
    step = LiveStep(parent.run, parent, "node", "invoke_workflow", clean_name(name))
    step.attributes["gen_ai.workflow.name"] = step.name
    step.run.nodes.add(name)
    step.begin()
    return step


def _outside_provisional(step: LiveStep | None) -> LiveStep | None:
    """Return the step, or its parent if it is provisional and so may never be written."""
    return step.parent if step is not None and not step.span_id else step


def _tool_step(parent: LiveStep, name: str, arguments: object, role: Role | None) -> LiveStep:
    step = LiveStep(parent.run, _outside_provisional(parent), "tool", "execute_tool", clean_name(name))
    step.attributes["gen_ai.tool.name"] = step.name
    if role:
        step.attributes[names.ROLE] = role
    if arguments is not None:
        step.set_content("gen_ai.tool.call.arguments", arguments)
    if step.run.settings.detailed_names:
        step.detail = _detail(step, step.attributes.get("gen_ai.tool.call.arguments"))
    return step


def _begin_under_caller(step: LiveStep, subject: object) -> None:
    """Begin a request or a search, below the undecorated tool that makes it if that can be told."""
    run = step.run
    call = _caller(step, subject) if run.asked else None
    if call is None:
        step.begin()
        return
    tool = next((early for asked, early in run.early[:] if asked is call), None)
    if tool is None:
        tool = _tool_step(call.parent, call.name, call.arguments, None)
        tool.start_ns, tool.attributes = call.time_ns, {}  # it is a tool call only once its result is seen
        tool.begin()
        run.early.append((call, tool))
    step.parent, step.parent_id = tool, tool.span_id
    token = tool.enter()  # a host's tracer takes the parent from the context
    try:
        step.begin()
    finally:
        tool.leave(token)


def _caller(step: LiveStep, subject: object) -> AskedCall | None:
    """Return the only call that waits for a result, or the one whose arguments `subject` repeats most."""
    run = step.run
    waiting = [
        call for call in run.asked[:] if call.parent is step.parent and call.time_ns > run.last_request_ns
    ]
    if len(waiting) < 2 or not isinstance(subject, str):
        return waiting[0] if len(waiting) == 1 else None
    text = subject.casefold()

    def repeated(call: AskedCall) -> int:
        values = call.arguments.values() if isinstance(call.arguments, dict) else [call.arguments]
        return sum(len(value) for value in values if isinstance(value, str) and value.casefold() in text)

    *_, second, best = sorted(waiting, key=repeated)
    return best if repeated(best) > repeated(second) else None


def _detail(step: LiveStep, arguments: object) -> str:
    """Return a short query or document label, for the span's name."""
    if not (step.run.settings.detailed_names and step.run.content):
        return ""
    subject = parse_arguments(arguments)
    if isinstance(subject, dict):
        values = [*(subject.get(name) for name in _SUBJECT_NAMES), *subject.values()]
        subject = next((value for value in values if isinstance(value, str | int) and value != ""), "")
    if not isinstance(subject, str | int):
        return ""
    text = (
        " ".join(clean_text(str(subject), 1024)[0].split()).removeprefix("https://").removeprefix("http://")
    )
    return text if len(text) <= _DETAIL_CHARACTERS else text[: _DETAIL_CHARACTERS - 1] + "…"


def parse_arguments(arguments: object) -> Any:
    """Return a tool call's arguments as data, or as they came if they are not JSON."""
    if not (isinstance(arguments, str) and arguments.lstrip().startswith(("{", "["))):
        return arguments
    try:
        return msgspec.json.decode(arguments)
    except (ValueError, RecursionError):
        return arguments


def _claim(asked: list[AskedCall], name: str, arguments: object, call_id: str | None) -> str | None:
    """Find the model's request that a tool step answers, so that no second span is inferred for it."""

    def likeness(call: AskedCall) -> int:
        if call_id:
            return int(call.id == call_id)
        return 2 * (call.name == name) + _same_values(call.arguments, arguments)

    while (best := max(asked[:], key=likeness, default=None)) and likeness(best):
        with suppress(ValueError):  # a parallel tool took it first
            asked.remove(best)
            return best.id
    return call_id


def _same_values(requested: object, given: object) -> bool:
    """Return whether a function got what the model asked for, perhaps under other names."""
    if not (isinstance(requested, dict) and isinstance(given, dict) and requested):
        return False
    plain = [value for value in given.values() if isinstance(value, str | int | float | list | dict | None)]
    return all(value in plain for value in requested.values())


def infer_tool_steps(model: LiveStep, newest_first: Iterable[Mapping[str, Any]]) -> None:
    """Give a span to each undecorated tool whose result is now going back to the model."""
    # By call id, the first one last. Calls share an id where the provider gives them none.
    results: dict[object, list[object]] = {}
    for message in newest_first:
        # Only the newest results count, since some servers reuse call ids from turn to turn.
        if message["role"] == "assistant" and results:
            break
        for part in reversed(message["parts"]):
            if part["type"] == "tool_call_response":
                results.setdefault(part.get("id"), []).append(part.get("response"))
    asked, model.run.last_request_ns = model.run.asked, model.start_ns
    for call in asked[:]:
        if results.get(call.id):
            with suppress(ValueError):  # a parallel model call took it first
                asked.remove(call)
                step = _tool_step(call.parent, call.name, call.arguments, None)
                step.start_ns = call.time_ns
                step.attributes[names.INFERRED] = True
                step.set("gen_ai.tool.call.id", call.id)
                step = _begun(step, call)
                step.set_result(results[call.id].pop())
                step.end(end_ns=model.start_ns)


def _begun(step: LiveStep, call: AskedCall) -> LiveStep:
    """Return a call's inferred step, begun: as the span that its requests are already under, if any."""
    for entry in step.run.early[:]:
        if entry[0] is call:
            step.run.early.remove(entry)
            entry[1].attributes = step.attributes
            return entry[1]
    step.begin()
    return step
