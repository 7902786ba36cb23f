"""Read the Responses API's format, hosted tools and their citations included."""

from collections.abc import Iterable, Mapping
from typing import Any

from swaycheck._contract.endings import bad_ending
from swaycheck._model_apis.api import Body, Editor, decode, end_in_error
from swaycheck._model_apis.openai_chat import (
    ROLES,
    as_dict,
    convert_content,
    convert_tools,
    record_usage,
    text_of,
)
from swaycheck._record.model_steps import Message, ModelStep
from swaycheck._record.tool_steps import parse_arguments

_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


def record_request(step: ModelStep, body: Body) -> None:
    given = body.get("input")
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    messages: list[Message] = []
    for role, parts in _convert(items if isinstance(items, list | tuple) else ()):
        if messages and role == "assistant" == messages[-1]["role"]:
            messages[-1]["parts"] += parts
        else:
            messages.append({"role": role, "parts": parts})
    system = convert_content(body.get("instructions"))
    step.set_request(messages, system=system, tools=convert_tools(body.get("tools")), settings=body)
    conversation = body.get("conversation")
    step.set(
        "gen_ai.conversation.id", conversation.get("id") if isinstance(conversation, dict) else conversation
    )
    step.set("gen_ai.request.previous_response.id", body.get("previous_response_id"))


def record_reply(step: ModelStep, reply: Body) -> None:
    parts = [
        part for role, parts in _convert(reply.get("output") or ()) if role == "assistant" for part in parts
    ]
    message: Message = {"role": "assistant", "parts": parts}
    ending = _refusal(reply) or bad_ending({"incomplete_details": None, **reply})
    if ending:
        message["finish_reason"] = ending
    elif reply.get("status") == "completed":
        message["finish_reason"] = "tool_call" if any(p["type"] == "tool_call" for p in parts) else "stop"
    messages = [message] if parts or ending else []
    step.set_response(messages, model=reply.get("model"), response_id=reply.get("id"))
    record_usage(step, reply.get("usage"))
    if reply.get("error"):
        end_in_error(step, reply["error"])


def _refusal(reply: Body) -> str | None:
    for item in map(as_dict, reply.get("output") or ()):
        blocks = item.get("content")
        if isinstance(blocks, list) and any(as_dict(block).get("type") == "refusal" for block in blocks):
            return "refusal"
    return None


def _convert(items: Iterable[Any]) -> Iterable[tuple[str, list[dict[str, Any]]]]:
    for item in map(as_dict, items):
        kind = item.get("type") or "message"
        if kind == "message":
            yield item.get("role") or "user", convert_content(item.get("content"))
        elif kind in _CALLS:
            call_id, name, arguments = _call(item)
            yield "assistant", [{"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}]
        elif kind in _RESULTS:
            result = text_of(item.get("output"))
            yield "tool", [{"type": "tool_call_response", "id": item.get("call_id"), "response": result}]
        elif kind == "reasoning":
            if summary := text_of(item.get("summary") or item.get("content") or ()):
                yield "assistant", [{"type": "reasoning", "content": summary}]
        elif kind.endswith("_call"):
            yield "assistant", _hosted(kind.removesuffix("_call"), item)


def _call(item: Mapping[str, Any]) -> tuple[str, str, Any]:
    return (
        item.get("call_id") or "",
        item.get("name") or "",
        parse_arguments(item.get("arguments", item.get("input"))),
    )


def _hosted(kind: str, item: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the parts for a tool that the provider ran, with its results if the reply has them."""
    action = dict(item.get("action") or {})
    found = item.get("results") or action.get("sources")
    action.pop("sources", None)
    action |= {key: parse_arguments(item[key]) for key in ("queries", "code") if item.get(key)}
    if isinstance(arguments := parse_arguments(item.get("arguments")), dict):
        action |= arguments
    name = item.get("name") or kind
    parts = [{"type": "server_tool_call", "id": item.get("id"), "name": name, "server_tool_call": action}]
    response: Any = None
    if isinstance(found, list):
        response = {"results": [_document(as_dict(result)) for result in found]}
    elif found is None and item.get("results") is None and isinstance(item.get("output"), str):
        response = {"output": parse_arguments(item["output"])}
    if response is not None:
        parts.append(
            {"type": "server_tool_call_response", "id": item.get("id"), "server_tool_call_response": response}
        )
    return parts


def _document(result: Mapping[str, Any]) -> dict[str, Any]:
    document = {
        "id": result.get("file_id"),
        "url": result.get("url"),
        "title": result.get("title") or result.get("filename"),
        "content": result.get("text") or result.get("snippet"),
        "score": result.get("score"),
    }
    return {key: value for key, value in document.items() if value is not None}


def record_events(step: ModelStep, events: list[str]) -> bool:
    """Record a streamed reply, and return whether it was whole.

    The last event holds the whole reply, so the others are read only if the stream was left early.
    """
    for text in reversed(events[-2:]):
        last = decode(text)
        if (
            isinstance(last, dict)
            and last.get("type") in _ENDINGS
            and (last.get("response") or {}).get("output")
        ):
            record_reply(step, last["response"])
            return True
    reply: dict[str, Any] = {}
    items: dict[Any, dict[str, Any]] = {}
    deltas: dict[Any, list[str]] = {}
    whole = False
    for event in map(decode, events):
        if not isinstance(event, dict):
            continue
        kind, index = event.get("type"), event.get("output_index")
        whole |= kind in _ENDINGS
        if isinstance(event.get("response"), dict):
            reply |= event["response"]
        elif kind == "error":
            reply["error"] = event.get("error") or event
        elif kind in ("response.output_item.added", "response.output_item.done"):
            items[index] = event["item"]
            deltas.pop(index, None)
        elif kind in ("response.output_text.delta", "response.function_call_arguments.delta"):
            deltas.setdefault(index, []).append(event["delta"])
    for index, pieces in deltas.items():
        item = items.setdefault(index, {"role": "assistant"})
        item["arguments" if item.get("type") in _CALLS else "content"] = "".join(pieces)
    record_reply(step, reply | {"output": list(items.values())})
    return whole


def edit(body: Body) -> Body:
    """Offer a request to the hooks. Return it unchanged, or an edited copy."""
    editor = Editor(body.get("model"))
    copy = dict(body)
    editor.add(copy, "instructions", "system")
    if isinstance(copy.get("input"), list | tuple):
        copy["input"] = [dict(as_dict(item)) for item in copy["input"]]
        for item in copy["input"]:
            if item.get("type") in _CALLS:
                editor.note_call(*_call(item))
            elif item.get("type") in _RESULTS:
                editor.add(item, "output", "tool", item.get("call_id"))
            elif "role" in item:
                editor.add(item, "content", ROLES.get(item["role"], "user"))
    else:
        editor.add(copy, "input", "user")
    if not editor.offer():
        return body
    if added := editor.request.added_instructions:
        copy["instructions"] = "\n\n".join(added)
    return editor.apply_options(copy)
