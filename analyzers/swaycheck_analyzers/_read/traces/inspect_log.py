"""The samples of an Inspect log, each as a trace in the GenAI conventions. Scoring is left out."""

from collections.abc import Iterator
from typing import Any

from swaycheck_analyzers._read.dialects.bodies import usage_in
from swaycheck_analyzers._read.dialects.values import as_text, count, mapping, sequence, word
from swaycheck_analyzers._read.span import TRACE_ID_DIGITS, Span
from swaycheck_analyzers._read.traces.rows import Row, made_id, time_ns

_OPERATION = "gen_ai.operation.name"
_ATTACHED = ("attachment://", "tc://")


def sample_spans(sample: Row) -> list[Span]:
    """Return a span for a sample, and one for each of its agents, model calls and tool calls."""
    trace_id = _trace_id(sample)
    sample = _resolved(sample, mapping(sample.get("attachments")))
    events = [*map(mapping, sequence(sample.get("events")))]
    if not any(event.get("event") == "model" for event in events):
        events = [*_replies(sequence(sample.get("messages")))]
    root = _root(trace_id, sample)
    spans = [root]
    pool = sequence(mapping(sample.get("events_data")).get("messages"))
    above: dict[str | None, Span | None] = {}  # for each of Inspect's spans, its agent; None in a scorer
    for number, event in enumerate(events, 1):
        kind, is_scoring = event.get("event"), event.get("type") in ("scorer", "scorers", "scanner")
        if kind == "step" and is_scoring:  # an older log, which has no spans
            break
        parent = above.get(word(event.get("parent_id" if kind == "span_begin" else "span_id")), root)
        if parent and (attributes := _attributes(event, pool)):
            start = time_ns(event.get("timestamp")) or number
            end = time_ns(event.get("completed")) or start
            name = word(event.get("function") or event.get("model") or event.get("name")) or "chat"
            spans.append(Span(trace_id, made_id(number), parent.span_id, name, start, end, attributes))
            _set_error(spans[-1], event.get("error"))
            parent.end_ns = max(parent.end_ns, end)
            parent = spans[-1]
        if kind == "span_begin":
            above[word(event.get("id"))] = None if is_scoring else parent
    if events and (start := time_ns(events[0].get("timestamp"))):
        root.start_ns, root.end_ns = start, max(start, *(span.end_ns for span in spans))
    else:
        root.end_ns = 0
    return spans


def _trace_id(sample: Row) -> str:
    """Return a sample's id. A made one starts with its number, as runs without times are sorted by id."""
    if uuid := sample.get("uuid"):
        return made_id(uuid, TRACE_ID_DIGITS)
    return f"{count(sample.get('id')) or 0:016x}{made_id(as_text(sample))}"


def _resolved(value: Any, attachments: Row) -> Any:
    """Return a value with the long texts that the log keeps apart put back."""
    if type(value) is str and value.startswith(_ATTACHED):
        return attachments.get(value.partition("://")[2], value)
    if type(value) is list:
        return [_resolved(item, attachments) for item in value]
    if type(value) is not dict:
        return value
    found = {key: _resolved(inner, attachments) for key, inner in value.items()}
    # Inspect's agents deliver their answer by this call. Under its own name it would count as an action.
    if found.get("function") == "submit" and mapping(found.get("arguments")).keys() == {"answer"}:
        found["function"] = "submit_answer"
    return found


def _replies(messages: list[Any]) -> Iterator[Row]:
    """Yield the model events that a sample without any must have had."""
    for index, message in enumerate(map(mapping, messages)):
        if message.get("role") == "assistant" and message.get("source") != "input":
            yield {"event": "model", "input": messages[:index], "output": {"choices": [{"message": message}]}}


def _root(trace_id: str, sample: Row) -> Span:
    attributes = {
        _OPERATION: "invoke_agent",
        "sample.id": sample.get("id"),
        "sample.epoch": sample["epoch"],
        "metadata": mapping(sample.get("metadata")),
    }
    if answer := mapping(sample.get("output")).get("completion"):
        attributes["gen_ai.output.messages"] = [{"role": "assistant", "content": answer}]
    root = Span(trace_id, made_id("sample"), None, "sample", 0, 0, attributes)
    limit = mapping(sample.get("limit")).get("type")
    _set_error(root, sample.get("error") or (limit and f"The sample stopped at its {limit} limit"))
    return root


def _set_error(span: Span, error: Any) -> None:
    if error:
        span.failed, span.status_message = True, as_text(mapping(error).get("message", error))


def _attributes(event: Row, pool: list[Any]) -> Row | None:
    match event:
        case {"event": "span_begin", "type": "agent"}:
            found = {_OPERATION: "invoke_agent", "gen_ai.agent.name": event.get("name")}
        case {"event": "tool"}:
            found = {
                _OPERATION: "execute_tool",
                "gen_ai.tool.name": event.get("function"),
                "gen_ai.tool.call.id": event.get("id"),
                "gen_ai.tool.call.arguments": event.get("arguments"),
                "gen_ai.tool.call.result": None if event.get("pending") else event.get("result"),
            }
        case {"event": "model"}:
            found = _model(event, pool)
        case _:
            return None
    return {name: value for name, value in found.items() if value is not None}


def _model(event: Row, pool: list[Any]) -> Row:
    output, config = mapping(event.get("output")), mapping(event.get("config"))
    choices = [*map(mapping, sequence(output.get("choices")))]
    sent = sequence(event.get("input"))[:]
    for ends in sequence(event.get("input_refs")):  # ranges of the messages that the log keeps once
        match ends:
            case [int(start), int(end)]:
                sent += pool[start:end]
    provider, _, model = str(event.get("model", "")).partition("/")
    usage = usage_in(output.get("usage"), model)
    return {
        _OPERATION: "chat",
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": model,
        "gen_ai.request.temperature": config.get("temperature"),
        "gen_ai.request.max_tokens": config.get("max_tokens"),
        "gen_ai.tool.definitions": event.get("tools"),
        "gen_ai.input.messages": sent,
        "gen_ai.output.messages": [choice.get("message") for choice in choices],
        "gen_ai.response.id": output.get("response_id"),
        "gen_ai.response.model": output.get("model"),
        "gen_ai.response.finish_reasons": [choice.get("stop_reason", "") for choice in choices],
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
        "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens,
        "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens,
    }
