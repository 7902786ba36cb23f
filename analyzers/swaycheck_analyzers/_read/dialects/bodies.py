"""A model's request and reply as its provider, or LangChain, wrote them. Several tools record just those."""

from typing import Any

from swaycheck._contract.endings import bad_ending
from swaycheck_analyzers._read.dialects.messages import messages_from, tool_names
from swaycheck_analyzers._read.dialects.values import count, decoded, mapping, real, sequence, word
from swaycheck_analyzers._read.steps import Message, Step, ToolRequest, Usage

_SYSTEM_KEYS = ("system", "instructions", "system_instruction")
_HISTORY_KEYS = ("messages", "input", "contents", "prompts", "prompt")
_CHOICE_KEYS = ("choices", "candidates", "generations")
_MESSAGE_KEYS = frozenset({"role", "type", "content", "parts", "tool_calls", "message"})
_TOTALS = {"prompt_tokens": "input", "completion_tokens": "output"}


def request_in(recorded: Any) -> ToolRequest:
    """Return what a request holds. It may be only its messages, or only its text."""
    body = mapping(recorded)
    history = next((body[key] for key in _HISTORY_KEYS if key in body), None) if body else decoded(recorded)
    system = next((body[key] for key in _SYSTEM_KEYS if body.get(key)), None)
    tools = sequence(body.get("tools"))[:]
    items: list[Any] = [{"role": "system", "content": system}] if system else []
    for item in _unbatched(history):
        if type(item) is str:
            items.append({"role": "user", "content": item})
        elif _is_definition(item):
            tools.append(item["content"])
        elif _is_message(item):
            items.append(item)
    return ToolRequest(messages_from(items), real(body.get("temperature")), tool_names(tools))


def _unbatched(value: Any) -> list[Any]:
    """Return a value as a list. LangChain records a batch, which holds one."""
    items = value if type(value) is list else [value]
    return items[0] if items and type(items[0]) is list else items


def _is_message(item: Any) -> bool:
    return type(item) is dict and not _MESSAGE_KEYS.isdisjoint(item)


def _is_definition(item: Any) -> bool:
    """Return whether an item is a tool on offer, which Langfuse lists among LangChain's messages."""
    is_tool = type(item) is dict and item.keys() == {"role", "content"} and item["role"] == "tool"
    return is_tool and not mapping(item["content"]).keys().isdisjoint({"function", "input_schema"})


def add_reply(step: Step, recorded: Any) -> None:
    """Give a model call its reply's messages, id and ending. A reply of unknown shape gives no message."""
    reply = decoded(recorded)
    body = mapping(reply)
    items = _items(reply)
    step.has_choices = len(items) > 1 and any(map(body.get, _CHOICE_KEYS))
    step.output_messages = messages_from(items, "assistant")
    if ending := bad_ending(body):
        step.output_messages = step.output_messages or (Message("assistant"),)
        step.output_messages[0].bad_ending = ending
    # A LangChain message has an id of its own, and the provider's in its metadata.
    own_id = body.get("id") if "model" in body else None
    step.call_id = step.call_id or word(
        mapping(first_message(reply).get("response_metadata")).get("id") or own_id
    )


def first_message(reply: Any) -> dict[str, Any]:
    """Return the fields of a reply's first message."""
    first = next(iter(_items(reply)), {})
    return mapping(first.get("kwargs")) or first


def _items(reply: Any) -> list[dict[str, Any]]:
    body = mapping(reply)
    choices = next((_unbatched(body[key]) for key in _CHOICE_KEYS if body.get(key)), [])
    items = [_chosen(mapping(choice)) for choice in choices] or _unbatched(body.get("output", reply))
    return [*filter(_is_message, ({"content": item} if type(item) is str else item for item in items))]


def _chosen(choice: dict[str, Any]) -> Any:
    return choice.get("message") or choice.get("delta") or choice.get("content") or choice.get("text")


def usage_in(recorded: Any, model: str | None) -> Usage:
    """Return tokens from counts that do not overlap, such as `input` and `input_cached_tokens`.

    Counts that are nested, as in `prompt_tokens_details`, are parts of the others.
    """
    given = mapping(recorded)
    counts = {
        _TOTALS.get(name, name): number
        for name, value in given.items()
        # These two repeat tokens that another count holds.
        if (number := count(value)) is not None and "priority" not in name and "ephemeral" not in name
    }
    parts = counts | {
        name: count(value) for inner in given.values() for name, value in mapping(inner).items()
    }

    def total(side: str) -> int | None:
        found = [number for name, number in counts.items() if side in name]
        return sum(found) if found else None

    def part(*words: str) -> int | None:
        return next((n for name, n in parts.items() if any(one in name for one in words)), None)

    usage = Usage(
        model,
        None,
        total("input"),
        total("output"),
        part("cache_read", "cached_tokens"),
        part("cache_write", "cache_creation"),
        part("reasoning"),
    )
    return usage.with_reasoning(counts.get("total_tokens", counts.get("total")))
