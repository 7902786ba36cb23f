"""Gather the items of a stream, and record them as its step's result."""

import json
import re
from typing import Any

from swaycheck._contract import names
from swaycheck._contract.events import is_event_stream, read_event_stream
from swaycheck._record.flatten import Flattener
from swaycheck._record.guard import guarded
from swaycheck._record.steps import LiveStep

_MAX_ITEMS = 20_000
_STREAM_END = 2**21  # characters kept at each end of a stream of text, which may never stop
_EVENT_KEYS = frozenset({"data", "event", "id", "retry", "comment"})
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")


def keep(step: LiveStep, items: list[Any], item: object) -> None:
    """Add a stream's item to those that may become its result."""
    if step.run.content:
        if len(items) == _MAX_ITEMS:
            _shorten(step, items)
        if step.kind == "agent" and not isinstance(item, str):
            if (sent := _as_sent(item)) is not None:
                item = sent
            else:
                item = _as_state(item, items[-1] if items else None, step.run.nodes)
                items.clear()  # a progress event, or the answer: only the last can be the answer
        items.append(item)


def _shorten(step: LiveStep, items: list[Any]) -> None:
    """Make room in a long stream's items, keeping both of its ends."""
    if not _is_one_text(step, items):
        items[_MAX_ITEMS // 4 : -_MAX_ITEMS // 4] = ["[cut]"]
        step.mark_cut("gen_ai.tool.call.result")
        return
    text = "".join([item for item in items if isinstance(item, str)])
    # Far more is kept than is written, so that this join falls in the middle that is cut and marked later.
    kept = max(_STREAM_END, 2 * step.run.settings.value_bytes)
    if len(text) > 2 * kept and step.kind == "agent":
        step.mark_cut("gen_ai.output.messages")  # the text inside events may be too short to be cut again
    items[:] = [text if len(text) <= 2 * kept else text[:kept] + text[-kept:]]


def _is_one_text(step: LiveStep, items: list[Any]) -> bool:
    """Return whether a stream's items are pieces of one text, as an agent's texts always are."""
    if step.kind == "agent":
        return True
    return step.attributes.get(names.ROLE) != "search" and all(isinstance(item, str) for item in items)


class _State(dict[Any, Any]):
    """The newest value of each key that a graph's nodes have written."""


def _as_state(item: object, before: object, nodes: set[str]) -> object:
    """Merge a LangGraph `{node: update}` item into the state so far, and return other items as they are.

    The last update alone may not hold the answer, since the last node may be a critic or a logger.
    """
    if type(item) is not dict or len(item) != 1:
        return item
    ((node, update),) = item.items()
    if type(node) is not str or node not in nodes or not (update is None or type(update) is dict):
        return item
    return _State({**(before if type(before) is _State else {}), **(update or {})})


@guarded
def record_items(step: LiveStep, items: list[Any]) -> None:
    """Record a generator's result: its texts joined, or else a tool's every item and an agent's last."""
    if not items:
        return
    texts = [item for item in items if isinstance(item, str)]
    if step.kind == "agent" and texts:
        _record_text(step, "".join(texts))
    elif step.kind == "agent":
        step.set_result(items[-1])
        step.set(names.EVENTS, True)
    elif _is_one_text(step, items):
        step.set_result("".join(texts))
    else:
        step.set_result(list(items))


def _record_text(step: LiveStep, text: str) -> None:
    try:
        text = _STRAY_BYTES.sub(lambda found: found[0].encode(errors="surrogateescape").decode(), text)
    except UnicodeDecodeError:  # audio, say
        step.set(names.EVENTS, True)
        return
    if not is_event_stream(text):
        step.set_result(text)
        return
    streamed = read_event_stream(text)
    # Where nothing is read, the model's reply must not stand in: the service may have changed it.
    step.set_result(streamed.answer or {})
    if streamed.failed:
        step.set(names.INCOMPLETE, True)


@guarded
def _as_sent(item: Any) -> str | None:
    """Return the text that a server sends for bytes or a server-sent event, and None for any other item."""
    if isinstance(item, bytes | bytearray | memoryview):
        return str(item, "utf-8", "surrogateescape")  # a character may be split between two chunks
    if type(item).__name__.endswith("ServerSentEvent"):
        return as_frame(getattr(item, "raw_data", None) or item.data, item.event)
    if type(item) is dict and type(item.get("data")) is str and _EVENT_KEYS.issuperset(item):
        return as_frame(item["data"], item.get("event"))
    return None


def as_frame(data: object, event: object = None) -> str:
    """Return a server-sent event as it is on the wire."""
    # Not redacted yet: a piece under the key `token` is no credential, and one may span several pieces.
    plain = Flattener(open_objects=False).flatten("" if data is None else data)
    text = plain if isinstance(plain, str) else json.dumps(plain)
    return f"event: {event or ''}\ndata: " + text.replace("\n", "\ndata: ") + "\n\n"
